"""Poses without optimisation, in NumPy: limbs from their joints' positions, and poses between poses."""

import numpy as np
from scipy.spatial.transform import Rotation

from climbcap.body.skeleton import HINGE_AXES, LIMBS, PARENTS
from climbcap.geometry import frame_from, unit
from climbcap.timeline import bracket


def limb_rotations(
    limb: int, rest_joints: np.ndarray, upper: np.ndarray, lower: np.ndarray, hinge_axis: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(F, 3, 3) world rotations that lay a limb's two bones along `upper` and `lower`."""
    root, hinge, end, _ = rest_joints[list(LIMBS[limb])]
    rest_axis = np.array(HINGE_AXES[limb])
    return (
        frame_from(upper, hinge_axis) @ frame_from(hinge - root, rest_axis).T,
        frame_from(lower, hinge_axis) @ frame_from(end - hinge, rest_axis).T,
    )


def hinged(turns: np.ndarray, rest: np.ndarray, new_rest: np.ndarray) -> np.ndarray:
    """The same limbs on the skeleton `new_rest`, twisted so that knees and elbows bend about their hinges only."""
    turns = turns.copy()
    for limb, (root, hinge, end, tip) in enumerate(LIMBS):
        upper, lower = (
            unit(turns[:, start] @ (rest[stop] - rest[start]))
            for start, stop in ((root, hinge), (hinge, end))
        )
        bend, predicted = np.cross(upper, lower), turns[:, root] @ HINGE_AXES[limb]
        axis = bend * ((bend * predicted).sum(-1, keepdims=True) > 0) + 0.05 * predicted
        turns[:, root], turns[:, hinge] = limb_rotations(limb, new_rest, upper, lower, axis)
        turns[:, tip] = turns[:, end]
    return turns


def shortest_turn(source: np.ndarray, target: np.ndarray) -> Rotation:
    """The least rotations that take (..., 3) `source` directions to `target` directions."""
    halfway = unit(unit(source) + unit(target) + 1e-9)
    return Rotation.from_quat(
        np.concatenate([np.cross(unit(source), halfway), _dot(unit(source), halfway)], -1)
    )


def relative_rotvecs(parent: np.ndarray, child: np.ndarray) -> np.ndarray:
    """(F, 3) local rotations from two (F, 3, 3) world rotations."""
    return Rotation.from_matrix(parent.transpose(0, 2, 1) @ child).as_rotvec()


def local_poses(rotations: np.ndarray) -> np.ndarray:
    """(F, 72) poses from each joint's (F, 24, 3, 3) rotation in the world."""
    parents = rotations[:, list(PARENTS)]
    parents[:, 0] = np.eye(3)
    return relative_rotvecs(parents.reshape(-1, 3, 3), rotations.reshape(-1, 3, 3)).reshape(
        len(rotations), -1
    )


def blend_poses(first: np.ndarray, second: np.ndarray, share: np.ndarray) -> np.ndarray:
    """(F, 3 J) poses, each a `share` of the shortest way from `first` to `second`."""
    start, stop = (Rotation.from_rotvec(poses.reshape(-1, 3)) for poses in (first, second))
    steps = (start.inv() * stop).as_rotvec() * np.repeat(share, first.shape[1] // 3)[:, None]
    return (start * Rotation.from_rotvec(steps)).as_rotvec().reshape(first.shape)


def interpolate_poses(times: np.ndarray, poses: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    before, after, share = bracket(times, wanted)
    return blend_poses(poses[before], poses[after], share)


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first * second).sum(-1, keepdims=True)
