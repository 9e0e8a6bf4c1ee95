"""The labels of a take: its truth.npz, or what a data set's sequence holds."""

from pathlib import Path

import numpy as np

from climbcap.errors import InputError
from climbcap.io.motion_file import read_motion_arrays

TRUTH_NAME = "truth.npz"


def truth_of(take: Path) -> Path:
    return take / TRUTH_NAME if take.is_dir() else take


def read_truth(path: Path, body: Path | None, required: list[str]) -> dict[str, np.ndarray]:
    """Those of `motion.npz`'s keys that a motion file or a sequence gives. `body` is the sequence's SMPL file."""
    if path.suffix.lower() != ".pkl":
        return read_motion_arrays(path, required)
    # These need torch, which scoring joints does not.
    from climbcap.io.body_file import load_body
    from climbcap.io.data_set import Sequence

    sequence = Sequence.read(path)
    if body is None:
        raise InputError(f"{path}: its labels are SMPL parameters; give your SMPL model file with --body")
    return {name: np.asarray(value) for name, value in vars(sequence.labels(load_body(body))).items()}
