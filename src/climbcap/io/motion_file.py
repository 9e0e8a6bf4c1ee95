"""`motion.npz`, and the looser files of truth that share its keys."""

from dataclasses import fields
from pathlib import Path

import numpy as np

from climbcap.errors import InputError, reading
from climbcap.motion import ROW_SHAPES, Motion

FORMAT_VERSION = 1
MOTION_KEYS = [field.name for field in fields(Motion)]


def write_motion(path: Path, motion: Motion) -> None:
    with path.open("wb") as file:
        np.savez_compressed(file, format_version=FORMAT_VERSION, **vars(motion))


def read_motion(path: Path) -> Motion:
    return motion_from(read_motion_arrays(path, MOTION_KEYS))


def motion_from(arrays: dict[str, np.ndarray]) -> Motion:
    return Motion(**{name: arrays[name] for name in MOTION_KEYS if name != "body"}, body=str(arrays["body"]))


def read_motion_arrays(path: Path, required: list[str]) -> dict[str, np.ndarray]:
    """Those of `motion.npz`'s keys that the file holds, with their shapes checked."""
    with reading(path, "motion file (.npz)"), np.load(path) as content:
        if missing := [key for key in required if key not in content]:
            raise InputError(f"{path}: lacks {', '.join(missing)}; it holds {', '.join(content)}")
        if (version := int(content.get("format_version", 1))) > FORMAT_VERSION:
            raise InputError(f"{path}: has format version {version}; upgrade climbcap to read it")
        arrays = {key: content[key] for key in MOTION_KEYS if key in content}
        for key, row in ROW_SHAPES.items():
            if key in arrays and arrays[key].shape != (shape := (arrays["times"].size, *row)):
                raise InputError(f"{path}: {key} has shape {arrays[key].shape}, not {shape}")
        if not arrays["times"].size or not (np.diff(arrays["times"]) > 0).all():
            raise InputError(f"{path}: times must hold at least one value, and rise from row to row")
    return arrays
