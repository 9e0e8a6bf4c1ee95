"""Body models in SMPL's file layout: the default body, or a user's own SMPL `.pkl` or `.npz`."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np
import torch

from climbcap.body.model import Body, BodyPoints, as_tensor
from climbcap.body.skeleton import JOINT_COUNT, PARENTS
from climbcap.errors import InputError, reading
from climbcap.io.safe_pickle import read_pickle
from climbcap.result import Capture

DEFAULT_BODY = "anny-1"
_DEFAULT_PATH = Path(__file__).parents[1] / "body" / "anny.npz"
_REQUIRED = ("v_template", "shapedirs", "J_regressor", "weights", "kintree_table", "f")
_SMPL_SHAPE_COUNT = 10


@cache
def default_body() -> Body:
    return _body_from(DEFAULT_BODY, _read_arrays(_DEFAULT_PATH))


def load_body(path: Path | None) -> Body:
    """The SMPL file at `path`, named by its content, or the default body."""
    if path is None:
        return default_body()
    arrays = _read_arrays(path)
    arrays["shapedirs"] = arrays["shapedirs"][..., :_SMPL_SHAPE_COUNT]
    digest = hashlib.sha256(arrays["v_template"].astype("<f4").tobytes()).hexdigest()
    return _body_from(f"smpl-{digest[:12]}", arrays)


def body_named(name: str, path: Path | None) -> Body | None:
    """The body that a motion names: the default one, or the SMPL file at `path` if it is that."""
    body = load_body(None if name == DEFAULT_BODY else path)
    return body if body.name == name else None


def body_of(result: Capture) -> Body:
    if (body := body_named(result.motion.body, result.settings.body)) is None:
        raise InputError(f"{result.settings.body}: is no longer the body model that was captured with")
    return body


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    with reading(path, "SMPL model"):
        content = read_pickle(path) if path.suffix.lower() == ".pkl" else np.load(path)
        if missing := [key for key in _REQUIRED if key not in content]:
            raise InputError(f"{path}: not an SMPL model: it lacks {', '.join(missing)}")
        arrays = {
            key: np.asarray(content[key], np.float64) for key in (*_REQUIRED, "posedirs") if key in content
        }
        _check_layout(path, arrays)
    return arrays


def _check_layout(path: Path, arrays: dict[str, np.ndarray]) -> None:
    if tuple(arrays["kintree_table"][0, 1:]) != PARENTS[1:]:
        raise InputError(
            f"{path}: its skeleton of {arrays['kintree_table'].shape[1]} joints is not SMPL's of 24; "
            "SMPL-H and SMPL-X files are not supported"
        )
    count = len(arrays["v_template"])
    shapes = {
        "v_template": (count, 3),
        "shapedirs": (count, 3, arrays["shapedirs"].shape[-1]),
        "posedirs": (count, 3, 9 * (JOINT_COUNT - 1)),
        "J_regressor": (JOINT_COUNT, count),
        "weights": (count, JOINT_COUNT),
        "f": (len(arrays["f"]), 3),
    }
    for key, shape in shapes.items():
        if key in arrays and arrays[key].shape != shape:
            raise InputError(f"{path}: {key} has shape {arrays[key].shape}, not {shape}")


def _body_from(name: str, arrays: dict[str, np.ndarray]) -> Body:
    rest, shape_dirs, weights = (as_tensor(arrays[key]) for key in ("v_template", "shapedirs", "weights"))
    pose_dirs = as_tensor(arrays["posedirs"]) if "posedirs" in arrays else None
    regressor = as_tensor(arrays["J_regressor"])
    joint_dirs = torch.einsum("jv,vcb->jcb", regressor, shape_dirs)
    joints = BodyPoints(regressor @ rest, joint_dirs, torch.eye(JOINT_COUNT))
    return Body(name, BodyPoints(rest, shape_dirs, weights, pose_dirs), arrays["f"].astype(np.int64), joints)
