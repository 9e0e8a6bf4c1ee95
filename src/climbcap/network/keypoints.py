"""Joints and landmarks from each bone's rotation in the world, which is what the network predicts.

Such rotations are nearly linear in what the sensors see, and need no walk down the skeleton.
"""

import torch
from torch import Tensor, nn

from climbcap.body.markers import FIRST_SKIN, Markers
from climbcap.body.skeleton import JOINT_COUNT, PARENTS


class Keypoints(nn.Module):
    offsets: Tensor
    offset_dirs: Tensor
    carriers: Tensor
    paths: Tensor

    def __init__(self, markers: Markers) -> None:
        super().__init__()
        points = markers.points.select(torch.arange(FIRST_SKIN))
        carriers = torch.cat([torch.tensor([0, *PARENTS[1:]]), points.weights[JOINT_COUNT:].argmax(1)])
        paths = torch.eye(FIRST_SKIN)
        for point, carrier in enumerate(carriers[1:], start=1):
            paths[point] += paths[carrier]
        buffers = {
            "offsets": points.rest - points.rest[carriers],
            "offset_dirs": points.shape_dirs - points.shape_dirs[carriers],
            "carriers": carriers,
            "paths": paths,
        }
        for name, values in buffers.items():
            self.register_buffer(name, values, persistent=False)

    def forward(self, rotations: Tensor, pelvis: Tensor, betas: Tensor) -> Tensor:
        """(..., 24 + L, 3) from (..., 24, 3, 3), (..., 3) and (..., B)."""
        offsets = self.offsets + (betas @ self.offset_dirs.flatten(0, 1).T).unflatten(-1, (-1, 3))
        bones = (rotations.index_select(-3, self.carriers) * offsets[..., None, :]).sum(-1)
        return pelvis[..., None, :] + (bones.mT @ self.paths.T).mT


def rotations_from_columns(columns: Tensor) -> Tensor:
    """(..., 3, 3) rotations from (..., 2, 3) rough x and y axes, by Gram-Schmidt."""
    x, y = columns.unbind(-2)
    x = _unit(x)
    y = _unit(y - (x * y).sum(-1, keepdim=True) * x)
    return torch.stack([x, y, torch.linalg.cross(x, y)], dim=-1)


def _unit(vectors: Tensor) -> Tensor:
    return vectors * (vectors.square().sum(-1, keepdim=True) + 1e-8).rsqrt()
