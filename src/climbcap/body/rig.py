"""A motion as animation software wants it: a mesh bound to bones, four to a vertex."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from climbcap.body.model import Body, as_tensor
from climbcap.body.skeleton import LIMBS
from climbcap.motion import Motion

_BONES_PER_VERTEX = 4
TRUNK, LEFT, RIGHT = (0.95, 0.95, 0.95), (1.0, 0.6, 0.15), (0.25, 0.7, 1.0)


@dataclass(frozen=True)
class Rig:
    vertices: np.ndarray
    """(V, 3) at rest."""
    faces: np.ndarray
    colours: np.ndarray
    bones: np.ndarray
    """(V, 4)"""
    weights: np.ndarray
    """(V, 4)"""
    rest_joints: np.ndarray

    @staticmethod
    def of(body: Body, betas: np.ndarray) -> "Rig":
        weights, bones = (each.numpy() for each in body.mesh.weights.topk(_BONES_PER_VERTEX))
        vertices, weights = body.mesh.shaped(as_tensor(betas)).numpy(), weights.clip(0)
        weights /= weights.sum(1, keepdims=True)
        return Rig(
            vertices, body.faces, side_colours(body), bones * (weights > 0), weights, body.rest_joints(betas)
        )


def side_colours(body: Body) -> np.ndarray:
    """(V, 3) left limbs orange and right ones blue, so that a swap shows at a glance."""
    by_joint = np.tile(TRUNK, (body.mesh.weights.shape[1], 1))
    by_joint[np.ravel(LIMBS[0::2])], by_joint[np.ravel(LIMBS[1::2])] = LEFT, RIGHT
    return (body.mesh.weights.numpy() @ by_joint).clip(0, 1)


def bone_turns(body: Body, motion: Motion) -> np.ndarray:
    """(F, 24, 4) each bone's rotation in the world, as xyzw."""
    turns = body.pose_smpl(motion.poses, motion.trans, motion.betas).rotations.numpy()
    return Rotation.from_matrix(turns.reshape(-1, 3, 3)).as_quat().reshape(len(turns), -1, 4)
