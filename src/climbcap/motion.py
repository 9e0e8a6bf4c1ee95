"""A person's motion in the world: the content of `motion.npz`."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial.transform import Rotation

from climbcap.body.skeleton import JOINT_COUNT
from climbcap.geometry import transform

if TYPE_CHECKING:  # It needs torch, which reading a motion does not.
    from climbcap.body.model import Body

ROW_SHAPES = {
    "times": (),
    "joints": (JOINT_COUNT, 3),
    "poses": (3 * JOINT_COUNT,),
    "trans": (3,),
    "valid": (),
    "contact": (4,),
    "confidence": (JOINT_COUNT,),
}


@dataclass(frozen=True)
class Motion:
    times: np.ndarray
    """(F,) seconds on the take's clock, rising."""
    joints: np.ndarray
    """(F, 24, 3) world positions, in SMPL's joint order."""
    poses: np.ndarray
    """(F, 72) axis-angle rotations, in SMPL's layout."""
    trans: np.ndarray
    """(F, 3) translation, in SMPL's sense: the pelvis lies at `trans` plus its rest position."""
    betas: np.ndarray
    """(B,) shape, one for the whole take."""
    valid: np.ndarray
    """(F,) false where the person was not observed; such rows are finite but mean nothing."""
    contact: np.ndarray
    """(F, 4) left hand, right hand, left foot, right foot rests on the wall."""
    confidence: np.ndarray
    """(F, 24) from 0 to 1: how well the sensors saw each joint."""
    up: np.ndarray
    """(3,) the vertical, in the world frame."""
    body: str
    """The name of the body model that the parameters belong to."""

    def moved(self, matrix: np.ndarray) -> "Motion":
        """In another frame. The root turns about the rest pelvis, which `joints` and `trans` give."""
        joints = transform(matrix, self.joints)
        roots = Rotation.from_matrix(matrix[:3, :3]) * Rotation.from_rotvec(self.poses[:, :3])
        return replace(
            self,
            joints=joints,
            poses=np.hstack([roots.as_rotvec(), self.poses[:, 3:]]),
            trans=self.trans + joints[:, 0] - self.joints[:, 0],
            up=matrix[:3, :3] @ self.up,
        )

    def select(self, rows: np.ndarray | slice) -> "Motion":
        return replace(self, **{name: getattr(self, name)[rows] for name in ROW_SHAPES})


def posed_motion(
    body: "Body",
    times: np.ndarray,
    poses: np.ndarray,
    trans: np.ndarray,
    betas: np.ndarray,
    up: np.ndarray,
    valid: np.ndarray | None = None,
) -> Motion:
    """A motion with no contacts, and full confidence wherever it is valid."""
    valid = np.ones(len(times), bool) if valid is None else valid
    joints = body.pose_smpl(poses, trans, betas).joints.double().numpy()
    confidence = np.ones(joints.shape[:2]) * valid[:, None]
    return Motion(
        times, joints, poses, trans, betas, valid, np.zeros((len(times), 4), bool), confidence, up, body.name
    )
