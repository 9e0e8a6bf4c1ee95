"""Folders whose files are named by their time in seconds."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from climbcap.errors import InputError, reading
from climbcap.timeline import period

_LONGEST_PERIOD = 0.9


def visible_entries(folder: Path) -> list[Path]:
    with reading(folder, "folder"):
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


def stamped_files(folder: Path, suffixes: Collection[str]) -> tuple[np.ndarray, list[Path]]:
    """The times and paths of the folder's files of these kinds, in order of time."""
    by_time: dict[float, Path] = {}
    for path in visible_entries(folder):
        if path.suffix.lower() in suffixes and by_time.setdefault(_stamp(path), path) != path:
            raise InputError(f"{path}: has the same time as {by_time[_stamp(path)].name}; remove one of them")
    if not by_time:
        raise InputError(f"{folder}: holds no {', '.join(suffixes)} file")
    times = np.array(sorted(by_time))
    if period(times) > _LONGEST_PERIOD:
        raise InputError(
            f"{folder}: its files are named {period(times):g} apart, which is no sensor's period in seconds; "
            "name each by its time in seconds, not by a counter or in nanoseconds"
        )
    return times, [by_time[time] for time in times]


def _stamp(path: Path) -> float:
    try:
        # float() would read 12_35 as 1235.
        time = float(path.stem.replace("_", " "))
    except ValueError:
        time = np.nan
    if not np.isfinite(time):
        raise InputError(f"{path}: name it by its time in seconds, such as 12.350000{path.suffix}")
    return time
