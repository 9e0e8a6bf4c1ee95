"""A body in SMPL's form. Stateless and staged: `pose` gives the skeleton, `skin` any points on it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from climbcap.body.rotations import rotvec_to_matrix
from climbcap.body.skeleton import JOINT_COUNT, PARENTS


@dataclass(frozen=True)
class BodyPoints:
    """Points that the skeleton carries: mesh vertices, or anything else fixed to the body."""

    rest: Tensor
    """(N, 3) positions in the rest pose, at the mean shape."""
    shape_dirs: Tensor
    """(N, 3, B) how they move with each shape coefficient."""
    weights: Tensor
    """(N, 24) skinning weights; each row sums to one."""
    pose_dirs: Tensor | None = None
    """(N, 3, 207) SMPL's pose correctives, where the model has them."""

    def __len__(self) -> int:
        return len(self.rest)

    def shaped(self, betas: Tensor) -> Tensor:
        return self.rest + self.shape_dirs @ betas

    def select(self, indices: Tensor | np.ndarray) -> "BodyPoints":
        pose_dirs = None if self.pose_dirs is None else self.pose_dirs[indices]
        return BodyPoints(self.rest[indices], self.shape_dirs[indices], self.weights[indices], pose_dirs)


@dataclass(frozen=True)
class Skeleton:
    """The posed skeleton over F frames."""

    local_rotations: Tensor
    """(F, 24, 3, 3) each joint's rotation relative to its parent."""
    rotations: Tensor
    """(F, 24, 3, 3) each joint's rotation in the world."""
    joints: Tensor
    """(F, 24, 3) world positions."""
    rest_joints: Tensor
    """(24, 3) at this shape."""
    betas: Tensor
    """(B,)"""

    def skin(self, points: BodyPoints) -> Tensor:
        """(F, N, 3) world positions, by linear blend skinning."""
        rest = points.shaped(self.betas)
        shifts = self.joints - (self.rotations @ self.rest_joints[..., None])[..., 0]
        transforms = torch.cat([self.rotations, shifts[..., None]], dim=-1)
        posed = _blend(torch.cat([rest, torch.ones(len(rest), 1)], dim=-1), points.weights, transforms)
        if points.pose_dirs is None:
            return posed
        bends = (self.local_rotations[:, 1:] - torch.eye(3)).flatten(1)
        correctives = torch.einsum("fp,ncp->fnc", bends, points.pose_dirs)
        blended = torch.einsum("nj,fjab->fnab", points.weights, self.rotations)
        return posed + (blended * correctives[:, :, None]).sum(-1)

    def turn(self, directions: Tensor, weights: Tensor) -> Tensor:
        """(N, 3) rest-pose unit vectors, such as normals, as (F, N, 3) unit vectors in the world."""
        turned = _blend(directions, weights, self.rotations)
        return turned * turned.square().sum(-1, keepdim=True).clamp_min(1e-12).rsqrt()


def _blend(vectors: Tensor, weights: Tensor, matrices: Tensor) -> Tensor:
    """The sum over joints of weight x matrix x vector, arranged as one matrix product."""
    spread = (weights[:, :, None] * vectors[:, None, :]).flatten(1)
    return (matrices.transpose(1, 2).flatten(2) @ spread.T).transpose(1, 2)


@dataclass(frozen=True)
class Body:
    name: str
    """Stored with every motion, since parameters never pass between bodies without a refit."""
    mesh: BodyPoints
    faces: np.ndarray
    """(T, 3) vertex indices, counter-clockwise seen from outside."""
    joints: BodyPoints

    @property
    def shape_count(self) -> int:
        return self.mesh.shape_dirs.shape[-1]

    def rest_joints(self, betas: np.ndarray) -> np.ndarray:
        """(24, 3) in the T-pose."""
        return self.joints.shaped(as_tensor(betas)).double().numpy()

    def pose(self, rotations: Tensor, trans: Tensor, betas: Tensor) -> Skeleton:
        """Forward kinematics from (F, 24, 3, 3) local rotations. The root turns about the rest pelvis."""
        rest = self.joints.shaped(betas)
        local = rotations.unbind(1)
        world, joints = [local[0]], [trans + rest[0]]
        for joint, parent in enumerate(PARENTS[1:], start=1):
            world.append(world[parent] @ local[joint])
            joints.append(joints[parent] + world[parent] @ (rest[joint] - rest[parent]))
        return Skeleton(rotations, torch.stack(world, dim=1), torch.stack(joints, dim=1), rest, betas)

    def pose_smpl(self, poses: np.ndarray, trans: np.ndarray, betas: np.ndarray) -> Skeleton:
        """`pose` from arrays in SMPL's layout, as `Motion` holds them."""
        rotations = rotvec_to_matrix(as_tensor(poses).reshape(-1, JOINT_COUNT, 3))
        return self.pose(rotations, as_tensor(trans), as_tensor(betas))

    def vertices(self, poses: np.ndarray, trans: np.ndarray, betas: np.ndarray) -> np.ndarray:
        """(F, V, 3) mesh vertices in the world. Pass a slice of a long motion: they are large."""
        return self.pose_smpl(poses, trans, betas).skin(self.mesh).contiguous().numpy()

    @cached_property
    def stature(self) -> tuple[Tensor, Tensor]:
        """Standing height at the mean shape, and its (B,) change with each shape coefficient."""
        ends = self.mesh.select(torch.stack([self.mesh.rest[:, 1].argmax(), self.mesh.rest[:, 1].argmin()]))
        return ends.rest[0, 1] - ends.rest[1, 1], ends.shape_dirs[0, 1] - ends.shape_dirs[1, 1]

    def height(self, betas: np.ndarray) -> float:
        mean, slope = self.stature
        return float(mean + slope @ as_tensor(betas))

    def with_height(self, betas: np.ndarray, height: float) -> np.ndarray:
        """The shape nearest to `betas` that stands `height` tall."""
        slope = self.stature[1].numpy()
        return betas + slope * (height - self.height(betas)) / (slope @ slope)


def as_tensor(array: np.ndarray) -> Tensor:
    return torch.tensor(np.ascontiguousarray(array), dtype=torch.float32)
