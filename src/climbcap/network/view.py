"""The camera's frame that the network works in: it looks straight at the person, upright, from the sensor."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import normalize

from climbcap.body.landmarks import MIRRORED
from climbcap.body.skeleton import Joint
from climbcap.network.inputs import Inputs

_MIRRORED_JOINTS = [
    Joint[
        joint.name.replace("LEFT", "RIGHT") if "LEFT" in joint.name else joint.name.replace("RIGHT", "LEFT")
    ].value
    for joint in Joint
]


@dataclass(frozen=True)
class View:
    axes: Tensor
    """(..., 3, 3) rows: right, down and forward."""
    anchor: Tensor
    """(..., 3) the frame's origin: the person, roughly."""
    distance: Tensor
    """(..., 1) from the sensor to the anchor."""

    @staticmethod
    def of(inputs: Inputs) -> "View":
        anchor = torch.where(inputs.has_points[..., None], inputs.centroid, inputs.sized_hips)
        sight = anchor - torch.where(inputs.visibility.any(-1, keepdim=True), inputs.camera, inputs.lidar)
        forward = normalize(sight, dim=-1)
        right = normalize(torch.linalg.cross(forward, inputs.up), dim=-1)
        axes = torch.stack([right, torch.linalg.cross(forward, right), forward], dim=-2)
        return View(axes, anchor, sight.norm(dim=-1, keepdim=True).clamp_min(0.5))

    def turned(self, vectors: Tensor) -> Tensor:
        """(..., 3) or (..., N, 3) world vectors along this frame's axes."""
        if vectors.ndim == self.anchor.ndim:
            return self.turned(vectors[..., None, :])[..., 0, :]
        return vectors.float() @ self.axes.mT

    def pictured(self, points: Tensor) -> Tensor:
        """(..., N, 2) where the sensor sees (..., N, 3) points of this frame, in metres at the anchor's depth."""
        return points[..., :2] / (1 + points[..., 2:] / self.distance[..., None]).clamp_min(0.2)

    def to_world(self, point: Tensor) -> Tensor:
        return self.anchor + (point[..., None, :] @ self.axes)[..., 0, :]


def flipped(vectors: Tensor) -> Tensor:
    """Mirrored in the world's x."""
    return vectors * vectors.new_tensor([-1, 1, 1])


def mirrored_inputs(inputs: Inputs) -> Inputs:
    """The scene in a mirror. The ViT's features have no mirror image, and are dropped."""
    plain = {
        name: flipped(getattr(inputs, name))
        for name in ("points", "centroid", "lidar", "camera", "sized_hips", "up")
    }
    sided = {name: flipped(getattr(inputs, name))[..., MIRRORED, :] for name in ("rays", "relative")}
    return replace(
        inputs,
        **plain,
        **sided,
        visibility=inputs.visibility[..., MIRRORED],
        appearance=0 * inputs.appearance,
    )


def mirrored_rotations(rotations: Tensor) -> Tensor:
    """The (..., 24, 3, 3) world rotations of the body in that mirror."""
    return flipped(flipped(rotations).mT).mT[..., _MIRRORED_JOINTS, :, :]
