"""How markers move with the unknowns, in closed form.

A marker at x moves along n by `W w . ((x - P) x n)` when a joint at P turns about the world axis w, where W
sums the marker's skinning weights over the joint's subtree. That is exact for a marker on one bone, and
close for blended skin.
"""

import torch
from torch import Tensor

from climbcap.body.rotations import right_jacobian
from climbcap.body.skeleton import JOINT_COUNT, PARENTS
from climbcap.devices import here
from climbcap.refine.estimate import FRAME_UNKNOWNS, ROTATION_PLACES
from climbcap.refine.problem import Posed, pick


def _subtrees() -> Tensor:
    """(24, 24) whether the row's joint is the column's, or hangs from it."""
    within = torch.eye(JOINT_COUNT)
    for joint, parent in enumerate(PARENTS[1:], start=1):
        within[joint] += within[parent]
    return within


_SUBTREES = _subtrees()
_TURNED_JOINTS = ROTATION_PLACES // 3


class Jacobians:
    """Columns are a frame's unknowns and then, where it is fitted, the shape."""

    def __init__(self, posed: Posed) -> None:
        self._posed, self._points = posed, posed.problem.markers.points
        skeleton = posed.skeleton
        axes = (skeleton.rotations @ right_jacobian(posed.estimate.rotvecs)).mT.flatten(1, 2)[
            :, ROTATION_PLACES
        ]
        turns = torch.cat([axes, torch.linalg.cross(skeleton.joints[:, _TURNED_JOINTS], axes)], dim=-1)
        self._twists = torch.cat([torch.eye(6)[3:].expand(len(axes), -1, -1), turns], dim=1).mT.contiguous()
        reach = self._points.weights @ here(_SUBTREES[:, _TURNED_JOINTS])
        self._reach = torch.cat([torch.ones(len(reach), 3), reach], dim=1)
        self.columns = FRAME_UNKNOWNS
        if posed.problem.fit_shape:
            self.columns += len(skeleton.betas)
            self._bones = torch.cat([skeleton.rotations, self._bone_shifts()], dim=-1).flatten(1, 2)

    def along(self, frames: slice, marker: Tensor, direction: Tensor) -> Tensor:
        """(F, R, columns) derivatives of (F, R) markers' positions along (F, R, 3) directions."""
        moments = torch.linalg.cross(pick(self._posed.positions[frames], marker), direction)
        by_pose = (torch.cat([moments, direction], dim=-1) @ self._twists[frames]).mul_(
            _rows(self._reach, marker)
        )
        if not self._posed.problem.fit_shape:
            return by_pose
        spread = (_rows(self._points.weights, marker)[..., None] * direction[:, :, None]).flatten(2)
        blended = spread @ self._bones[frames]
        by_skin = (blended[..., :3, None] * _rows(self._points.shape_dirs, marker)).sum(2)
        return torch.cat([by_pose, blended[..., 3:] + by_skin], dim=-1)

    def about(self, joint: Tensor, axis: Tensor) -> Tensor:
        """(F, R, FRAME_UNKNOWNS) derivatives of the turns of (R,) joints' bones about (F, R, 3) axes."""
        return axis @ self._twists[:, :3] * self._reach[joint]

    def _bone_shifts(self) -> Tensor:
        """(F, 24, 3, B) how each bone's skinning translation changes with the shape."""
        rotations, rest = self._posed.skeleton.rotations, self._posed.problem.body.joints.shape_dirs
        bones = rotations[:, PARENTS[1:]] @ (rest[1:] - rest[list(PARENTS[1:])])
        return rest[0] + torch.einsum("jk,fkcb->fjcb", here(_SUBTREES[:, 1:]), bones) - rotations @ rest


def _rows(table: Tensor, index: Tensor) -> Tensor:
    """`table[index]`, several times faster."""
    return table.index_select(0, index.flatten()).unflatten(0, index.shape)
