"""Body models in SMPL's file layout: the default body, or a user's own SMPL `.pkl` or `.npz`."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

from climbcap.body.model import Body, BodyPoints, as_tensor

DEFAULT_BODY = "anny-1"
_DEFAULT_PATH = Path(__file__).parents[1] / "body" / "anny.npz"


@cache
def default_body() -> Body:
    with np.load(_DEFAULT_PATH) as arrays:
        return _body_from(DEFAULT_BODY, arrays)


def _body_from(name: str, arrays: Mapping[str, Any]) -> Body:
    pose_dirs = as_tensor(arrays["posedirs"]) if "posedirs" in arrays else None
    mesh = BodyPoints(*(as_tensor(arrays[key]) for key in ("v_template", "shapedirs", "weights")), pose_dirs)
    regressor = as_tensor(arrays["J_regressor"])
    joint_dirs = torch.einsum("jv,vcb->jcb", regressor, mesh.shape_dirs)
    joints = BodyPoints(regressor @ mesh.rest, joint_dirs, torch.eye(len(regressor)))
    return Body(name, mesh, arrays["f"].astype(np.int64), joints)
