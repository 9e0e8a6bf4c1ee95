"""The unknowns of a fit, and the joint angles that are among them."""

from dataclasses import dataclass, field, replace

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from climbcap.body.model import as_tensor
from climbcap.body.rotations import rotvec_to_matrix
from climbcap.body.skeleton import JOINT_COUNT, SEGMENTS, Joint
from climbcap.devices import here

# Per axis of a joint's rotation vector: lowest, highest, and the usual spread about zero. An axis of
# None is locked, which makes knees and elbows hinges. Right joints mirror the left.
_SPINE = ((-0.35, 0.7, 0.12), (-0.45, 0.45, 0.12), (-0.4, 0.4, 0.12))
_NECK = ((-0.7, 0.6, 0.25), (-0.7, 0.7, 0.25), (-0.5, 0.5, 0.15))
_RANGES = {
    "SPINE1": _SPINE,
    "SPINE2": _SPINE,
    "SPINE3": _SPINE,
    "NECK": _NECK,
    "HEAD": _NECK,
    "HIP": ((-2.5, 0.6, 1.5), (-0.9, 1.5, 0.8), (-0.7, 1.6, 1.0)),
    "KNEE": ((0.0, 2.7, 3.0), None, None),
    "ANKLE": ((-0.8, 0.9, 0.4), (-0.8, 0.8, 0.35), (-0.6, 0.6, 0.25)),
    "COLLAR": (None, (-0.45, 0.4, 0.12), (-0.25, 0.65, 0.2)),
    "SHOULDER": ((-2.1, 1.6, 1.2), (-2.2, 1.0, 1.2), (-1.7, 1.7, 1.5)),
    "ELBOW": (None, (-2.7, 0.0, 3.0), None),
    "WRIST": ((-1.9, 1.9, 0.6), (-0.7, 0.7, 0.3), (-1.3, 1.3, 0.45)),
}


def _free_angles() -> list[tuple[int, float, float, float]]:
    found = []
    for joint in Joint:
        for axis, limits in enumerate(_RANGES.get(joint.name.split("_")[-1], ())):
            if limits is not None:
                low, high, spread = limits
                is_mirrored = joint.name.startswith("RIGHT") and axis > 0
                found.append((3 * joint + axis, *((-high, -low) if is_mirrored else (low, high)), spread))
    return found


ANGLE_PLACES, ANGLE_LOWEST, ANGLE_HIGHEST, ANGLE_SPREAD = map(torch.tensor, zip(*_free_angles(), strict=True))
"""Each free angle's place among SMPL's 72, its range and its spread."""
ROTATION_PLACES = torch.cat([torch.arange(3), ANGLE_PLACES])
FIRST_ANGLE = 6
FRAME_UNKNOWNS = FIRST_ANGLE + len(ANGLE_PLACES)
SUIT_PARTS = [3, 1, 3 * len(SEGMENTS)]
SUIT_UNKNOWNS = sum(SUIT_PARTS)


@dataclass(frozen=True)
class Estimate:
    heading: Tensor
    """(F, 3, 3) a fixed rotation that the root turns from, so that its rotation vector never wraps."""
    unknowns: Tensor
    """(F, FRAME_UNKNOWNS) translation, the root's turn from `heading`, and the free angles."""
    betas: Tensor
    suit_errors: Tensor = field(default_factory=lambda: torch.zeros(0))
    """(SUIT_UNKNOWNS,) with a suit: the turn of its world, its clock's error, and each segment's mounting."""

    @staticmethod
    def from_smpl(poses: np.ndarray, trans: np.ndarray, betas: np.ndarray) -> "Estimate":
        """Locked angles are dropped, and free ones brought within their ranges."""
        rotvecs = as_tensor(poses)
        unknowns = torch.cat(
            [
                as_tensor(trans),
                torch.zeros(len(poses), 3),
                rotvecs[:, ANGLE_PLACES].clamp(ANGLE_LOWEST, ANGLE_HIGHEST),
            ],
            dim=1,
        )
        return Estimate(rotvec_to_matrix(rotvecs[:, :3]), unknowns, as_tensor(betas))

    def to_smpl(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Poses, translations and shape."""
        poses = self.rotvecs.flatten(1).double().numpy()
        poses[:, :3] = Rotation.from_matrix(self.rotations[:, 0].numpy()).as_rotvec()
        return poses, self.trans.double().numpy(), self.betas.double().numpy()

    def select(self, rows: np.ndarray | slice) -> "Estimate":
        return replace(self, heading=self.heading[rows], unknowns=self.unknowns[rows])

    @property
    def trans(self) -> Tensor:
        return self.unknowns[:, :3]

    @property
    def angles(self) -> Tensor:
        return self.unknowns[:, FIRST_ANGLE:]

    @property
    def rotvecs(self) -> Tensor:
        """(F, 24, 3), with the root's counted from `heading`."""
        flat = torch.zeros(len(self.unknowns), 3 * JOINT_COUNT).index_copy(
            1, here(ROTATION_PLACES), self.unknowns[:, 3:]
        )
        return flat.unflatten(1, (JOINT_COUNT, 3))

    @property
    def rotations(self) -> Tensor:
        local = rotvec_to_matrix(self.rotvecs)
        return torch.cat([(self.heading @ local[:, 0])[:, None], local[:, 1:]], dim=1)
