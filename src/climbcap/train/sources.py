"""Where training examples come from: labelled takes and the simulator."""

from collections.abc import Sequence
from pathlib import Path

from climbcap.errors import InputError
from climbcap.io.body_file import body_named, default_body
from climbcap.io.fingerprint import fingerprint
from climbcap.io.motion_file import MOTION_KEYS, motion_from
from climbcap.io.stamped import visible_entries
from climbcap.io.take_folder import open_take
from climbcap.io.tensor_file import read_tensors, write_tensors
from climbcap.io.truth import read_truth, truth_of
from climbcap.motion import Motion
from climbcap.observations import Observations
from climbcap.observe.observer import observe
from climbcap.progress import Progress
from climbcap.refine.refit import refit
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


def take_pools(
    takes: Sequence[Path], smpl: Path | None, folder: Path, vit: bool, progress: Progress
) -> list[Pool]:
    """One pool of labelled takes, if there are any. What is seen in each is cached in `folder`."""
    for take in takes:  # A missing label must not show only after hours of work.
        read_truth(truth_of(take), smpl, MOTION_KEYS)
    paths = [folder / f"take-{fingerprint([take, *filter(None, [smpl])], vit)}.safetensors" for take in takes]
    for take, path in zip(takes, paths, strict=True):
        if not path.exists():
            columns = examples(observe(open_take(take), Settings(vit=vit), progress), read_labels(take, smpl))
            if columns is None:
                raise InputError(f"{truth_of(take)}: labels none of the frames in which the climber is seen")
            write_tensors(path, columns)
    return [_pool(paths, 1)] if paths else []


def examples(seen: Observations, labels: Motion) -> Columns | None:
    """Each unbroken stretch that is both seen and labelled, as one sequence."""
    stretches = runs(seen.usable & covered(labels.times, labels.valid, seen.times))
    return (
        joined([labelled(seen.select(rows), labels, default_body()) for rows in stretches])
        if stretches
        else None
    )


def read_labels(take: Path, smpl: Path | None) -> Motion:
    """For the default body, which the network learns."""
    truth = motion_from(read_truth(truth_of(take), smpl, MOTION_KEYS))
    if (body := body_named(truth.body, smpl)) is None:
        raise InputError(f"{truth_of(take)}: is of the body {truth.body}; give that SMPL file with --body")
    return refit(truth, body, default_body())[0]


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
