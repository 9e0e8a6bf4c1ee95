"""The part of scoring that poses a body model."""

from pathlib import Path

import numpy as np

from climbcap.evaluate.metrics import distances
from climbcap.io.body_file import body_named

_FRAMES_AT_ONCE = 128


def posed_errors(
    ours: dict[str, np.ndarray],
    theirs: dict[str, np.ndarray],
    body_path: Path | None,
    root: list[int],
    keep_shape: bool,
) -> tuple[tuple[np.ndarray, np.ndarray], float] | None:
    """Both motions' joints, and the mean vertex error from their `root` joints; None without their body."""
    body = body_named(str(ours["body"]), body_path)
    if body is None or any(motion["betas"].shape != (body.shape_count,) for motion in (ours, theirs)):
        return None
    joints: tuple[list[np.ndarray], list[np.ndarray]] = ([], [])
    errors = []
    for start in range(0, len(ours["poses"]), _FRAMES_AT_ONCE):
        rows, meshes = slice(start, start + _FRAMES_AT_ONCE), []
        for motion, found in zip((ours, theirs), joints, strict=True):
            skeleton = body.pose_smpl(
                motion["poses"][rows], motion["trans"][rows], motion["betas"] * keep_shape
            )
            found.append(skeleton.joints.double().numpy())
            meshes.append(skeleton.skin(body.mesh).numpy() - found[-1][:, root].mean(1, keepdims=True))
        errors.append(distances(*meshes).mean(1))
    return (np.concatenate(joints[0]), np.concatenate(joints[1])), float(np.concatenate(errors).mean())
