"""Real motion from BVH and AMASS files, acted out by a simulated body."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from climbcap.body.model import Body
from climbcap.body.posing import interpolate_poses, local_poses
from climbcap.body.retarget import retarget
from climbcap.errors import InputError
from climbcap.io.amass import read_amass
from climbcap.io.body_file import default_body
from climbcap.io.bvh import read_bvh
from climbcap.timeline import interpolate, thinned

MOTION_SUFFIXES = (".bvh", ".npz")
_AMASS_HEIGHT = 1.72
_KEPT_RATE_HZ = 60


def motion_seconds(path: Path) -> float:
    return float(_read(path)[0][-1])


def act_out(path: Path, body: Body, betas: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Poses and translations at the file's `times`, with z up and the lowest moment on the floor at z = 0."""
    known, poses, path_in_heights = _read(path)
    if times[-1] > known[-1] + 0.1:
        raise InputError(f"{path}: lasts {known[-1]:.1f} s, not the {times[-1]:.1f} s that are asked for")
    trans = path_in_heights * body.height(betas)
    some = thinned(known, 5)
    lowest = body.pose_smpl(poses[some], trans[some], betas).joints[..., 2].min(1).values
    floor = float(lowest.quantile(0.05)) - 0.025
    return interpolate_poses(known, poses, times), interpolate(known, trans, times) - (0, 0, floor)


@lru_cache(maxsize=32)
def _read(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Times, poses, and the pelvis's path in body heights."""
    if path.suffix.lower() == ".bvh":
        times, poses, trans = _retarget_bvh(path)
    else:
        times, poses, trans = read_amass(path)
        trans = trans / _AMASS_HEIGHT
    kept = thinned(times, _KEPT_RATE_HZ)
    return times[kept], poses[kept], trans[kept]


def _retarget_bvh(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    recording, body = read_bvh(path), default_body()
    rotations, pelvis = retarget(recording, body.joints.rest.numpy())
    # Facing -y, as AMASS's people do.
    turn = Rotation.from_euler("z", -np.pi / 2).as_matrix()
    return (
        recording.times - recording.times[0],
        local_poses(turn @ rotations),
        pelvis @ turn.T / float(body.stature[0]),
    )
