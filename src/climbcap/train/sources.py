"""Where training examples come from: labelled takes and the simulator."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from climbcap.errors import InputError
from climbcap.io.body_file import DEFAULT_BODY, default_body
from climbcap.io.motion_file import read_motion
from climbcap.io.stamped import visible_entries
from climbcap.io.take_folder import TRUTH_NAME, open_take
from climbcap.io.tensor_file import read_tensors, write_tensors
from climbcap.motion import Motion
from climbcap.observe.observations import Observations
from climbcap.observe.observer import observe
from climbcap.progress import Progress
from climbcap.settings import Settings
from climbcap.simulate.recorded import MOTION_SUFFIXES, motion_seconds
from climbcap.timeline import covered, runs
from climbcap.train.batches import Pool
from climbcap.train.dataset import build_shards
from climbcap.train.examples import Columns, joined, labelled

_FILMED_PER_SENSED = 1 / 4
_FILMED_SHARE = 0.06


def simulated_pools(
    folder: Path, shards: int, motions: Sequence[Path], seed: int, progress: Progress
) -> tuple[list[Pool], list[Pool]]:
    """For training, and for validation: the last shard, whose bodies, walls and rigs are its own."""
    if not shards:
        return [], []
    files = _motion_files(motions)
    folder = folder / f"simulated-{fingerprint(files, None)}"
    filmed, sensed = build_shards(
        folder, max(1, round(shards * _FILMED_PER_SENSED)), shards, files, seed, progress
    )
    held_out = [sensed.pop()] if len(sensed) > 1 else []
    pools = [_pool(sensed, 1 - _FILMED_SHARE), _pool(filmed, _FILMED_SHARE)]
    return pools, [_pool(held_out, 1)] if held_out else []


def take_pools(takes: Sequence[Path], folder: Path, vit: bool, progress: Progress) -> list[Pool]:
    """One pool of labelled takes, if there are any. What is seen in each is cached in `folder`."""
    truths, paths = [read_labels(take) for take in takes], []
    for take, truth in zip(takes, truths, strict=True):
        paths.append(folder / f"take-{fingerprint([take], vit)}.safetensors")
        if not paths[-1].exists():
            columns = examples(observe(open_take(take), Settings(vit=vit), progress), truth)
            if columns is None:
                raise InputError(
                    f"{take / TRUTH_NAME}: labels none of the frames in which the climber is seen"
                )
            write_tensors(paths[-1], columns)
    return [_pool(paths, 1)] if paths else []


def examples(seen: Observations, labels: Motion) -> Columns | None:
    """Each unbroken stretch that is both seen and labelled, as one sequence."""
    stretches = runs(seen.usable & covered(labels.times, labels.valid, seen.times))
    return (
        joined([labelled(seen.select(rows), labels, default_body()) for rows in stretches])
        if stretches
        else None
    )


def read_labels(take: Path) -> Motion:
    truth = read_motion(take / TRUTH_NAME)
    if truth.body != DEFAULT_BODY:
        raise InputError(
            f"{take / TRUTH_NAME}: is of the body {truth.body}; the network learns {DEFAULT_BODY}"
        )
    return truth


def _pool(paths: list[Path], share: float) -> Pool:
    return Pool.of(joined([read_tensors(path)[0] for path in paths]), default_body(), share)


def _motion_files(paths: Sequence[Path]) -> list[Path]:
    files = []
    for path in paths:
        found = (
            [each for each in visible_entries(path) if each.suffix.lower() in MOTION_SUFFIXES]
            if path.is_dir()
            else [path]
        )
        if not found:
            raise InputError(f"{path}: holds no {' or '.join(MOTION_SUFFIXES)} file")
        files += found
    if short := next((file for file in files if motion_seconds(file) < 2), None):
        raise InputError(f"{short}: lasts under 2 s, which is too short to learn from")
    return files


def fingerprint(paths: Sequence[Path], settings: object) -> str:
    """Changes when a file in or at `paths` does, or the settings do."""
    files = sorted(
        file for path in paths for file in (path.resolve(), *path.resolve().rglob("*")) if file.is_file()
    )
    stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(repr((stamps, settings)).encode()).hexdigest()[:16]
