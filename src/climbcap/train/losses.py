"""The five losses of the paper's equation 3, all as mean distances."""

import torch
from torch import Tensor

from climbcap.body.markers import FIRST_LANDMARK
from climbcap.body.skeleton import PLACEMENT_JOINTS
from climbcap.network.inputs import Inputs
from climbcap.network.keypoints import Keypoints
from climbcap.network.model import Prediction
from climbcap.train.examples import Labels

_WEIGHTS = {"kp3d": 1.0, "kp2d": 0.3, "pose": 0.04, "shape": 0.02, "trajectory": 0.3}
# The depth of video alone is open by decimetres, and must not drown the rest.
_UNMEASURED_DEPTH = 0.25


def losses(prediction: Prediction, inputs: Inputs, labels: Labels, keypoints: Keypoints) -> dict[str, Tensor]:
    """Weighted. Every iteration of the camera decoder is scored, the last one most."""
    view = prediction.view
    rotations = view.axes[:, :, None] @ labels.rotations.float()
    true = keypoints(rotations, view.turned(labels.trans - view.anchor), labels.betas)
    trust = torch.where(inputs.has_points, 1, _UNMEASURED_DEPTH)[..., None]
    # A shape coefficient counts by how far it moves the skeleton.
    shape_weights = 0.1 + 10 * keypoints.offset_dirs.norm(dim=1).max(0).values
    found = {"trajectory": _mean_norm((prediction.path - labels.trans) * trust)}
    for index, step in enumerate(prediction.steps):
        errors, share = step.keypoints - true, 0.4 ** (len(prediction.steps) - 1 - index)
        hips = errors[..., 1:3, :].mean(-2, keepdim=True)
        by_step = {
            "kp3d": _mean_norm(errors - hips * ~inputs.has_points[..., None, None])
            + 0.2 * _mean_norm(hips[..., 0, :] * trust),
            "kp2d": _mean_norm(
                (view.pictured(step.keypoints) - view.pictured(true))[..., FIRST_LANDMARK:, :]
            ),
            "pose": _mean_norm((step.rotations - rotations).flatten(-2)),
            "shape": _mean_norm((step.betas - labels.betas) * shape_weights),
        }
        found |= {name: found.get(name, 0) + share * loss for name, loss in by_step.items()}
    return {name: _WEIGHTS[name] * loss for name, loss in found.items()}


def placement_error(prediction: Prediction, inputs: Inputs, labels: Labels, keypoints: Keypoints) -> Tensor:
    """In metres; from the mid-hip in frames without points."""
    last = prediction.steps[-1]
    ours = keypoints(prediction.view.axes.mT[:, :, None] @ last.rotations, prediction.path, last.betas)
    errors = ours - keypoints(labels.rotations.float(), labels.trans, labels.betas)
    errors = errors - errors[..., 1:3, :].mean(-2, keepdim=True) * ~inputs.has_points[..., None, None]
    return _mean_norm(errors[..., PLACEMENT_JOINTS, :])


def _mean_norm(vectors: Tensor) -> Tensor:
    return (vectors.square().sum(-1) + 1e-6).sqrt().mean()
