"""Folders whose files are named by their time, or by a counter."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np

from climbcap.errors import InputError, reading
from climbcap.timeline import period

_LONGEST_PERIOD = 0.9
_STAMP = re.compile(r"(?:[^\W\d_][^\W\d]*[-_ ]?)?(-?[0-9]{1,20})(?:([._,])([0-9]{1,18}))?")
_EPOCHS = (1e9, 4e9)
_LEAST_TICKS = 4000
"""Between scans that count microseconds from zero. A smaller step could be a counter's."""


def visible_entries(folder: Path) -> list[Path]:
    with reading(folder, "folder"):
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


def stamped_files(
    folder: Path, suffixes: Collection[str], rate: float | None, rate_name: str
) -> tuple[np.ndarray, list[Path]]:
    """The times in seconds and the paths of the folder's files of these kinds, in order of time."""
    paths = [path for path in visible_entries(folder) if path.suffix.lower() in suffixes]
    if not paths:
        raise InputError(f"{folder}: holds no {', '.join(suffixes)} file")
    numbers = _numbers(paths)
    order = np.argsort(numbers, kind="stable")
    numbers, paths = numbers[order], [paths[index] for index in order]
    for index in np.flatnonzero(np.diff(numbers) == 0)[:1]:
        raise InputError(f"{paths[index + 1]}: has the same time as {paths[index].name}; remove one of them")
    if not (numbers % 1).any() and (per_second := _ticks_per_second(numbers, rate)):
        return numbers / per_second, paths
    if period(numbers) > _LONGEST_PERIOD:
        raise InputError(
            f"{folder}: its files are named {period(numbers):g} apart, which is no sensor's period in seconds; if "
            f"that is a counter or milliseconds, state the files per second with --{rate_name.replace('_', '-')}, "
            f"or {rate_name} in calibration.json"
        )
    return numbers, paths


def _numbers(paths: list[Path]) -> np.ndarray:
    found = []
    for path in paths:
        if not (match := _STAMP.fullmatch(path.stem)):
            raise InputError(f"{path}: name it by its time in seconds, such as 12.350000{path.suffix}")
        found.append((match[1], match[3] or ""))
    readings = [[float(f"{whole}.{part}") for whole, part in found]]
    if max(len(part) for _, part in found) == 9:
        # Seconds and nanoseconds, joined by a script that did not pad them.
        readings.append([float(f"{whole}.{part:0>9}") for whole, part in found])
    return np.array(min(readings, key=lambda times: np.square(np.diff(np.sort(times))).sum()))


def _ticks_per_second(numbers: np.ndarray, rate: float | None) -> float | None:
    for ticks in (1e9, 1e6, 1e3):
        is_epoch = _EPOCHS[0] < numbers[0] / ticks < _EPOCHS[1]
        if is_epoch or max(_LEAST_TICKS, ticks / 1000) <= period(numbers) < _LONGEST_PERIOD * ticks:
            return ticks
    return rate and rate * (period(numbers) or 1)
