"""The network's first guess for a whole take."""

from dataclasses import replace

import numpy as np
import torch

from climbcap.body.model import Body
from climbcap.body.posing import hinged, local_poses
from climbcap.io.body_file import default_body
from climbcap.network.inputs import POINTS, Inputs, encode
from climbcap.network.model import CLIP_FRAMES, CLIP_RATE_HZ, Network
from climbcap.network.view import flipped, mirrored_inputs, mirrored_rotations
from climbcap.observations import Observations
from climbcap.timeline import period, split_at_gaps

_CLIPS_AT_ONCE = 48
_LONGEST_GAP = 0.5
_AGREEING_TRACE = 2.0  # Of the rotation between two roots: 60 degrees.


@torch.no_grad()
def guess(
    network: Network, seen: Observations, body: Body, height: float | None, device: str = "cpu"
) -> tuple[np.ndarray, ...]:
    """Poses, translations and one shape for `body`. `height` is needed without LiDAR."""
    opinions, network = [], network.to(device)
    # Points alone leave most open, so they are asked twice, with another sample of them.
    for skipped in (0, POINTS) if seen.camera is None else (0,):
        inputs = encode(replace(seen, points=np.roll(seen.points, skipped, axis=1)), height or 0.0)
        opinions.append(_decode(network, inputs, _clips(seen.times, 0)))
        if not inputs.appearance.any():
            rotations, path, betas = _decode(
                network, mirrored_inputs(inputs), _clips(seen.times, CLIP_FRAMES // 2)
            )
            opinions.append([mirrored_rotations(rotations), flipped(path), betas])
    rotations, path, betas = _consensus(*map(torch.stack, zip(*opinions, strict=True)))
    # The rotations nearest to those means, which can be mirror images where opinions clash.
    left, _, right = np.linalg.svd(rotations.double().numpy())
    left[..., 2] *= np.linalg.det(left @ right)[..., None]
    turns = left @ right
    own, shape = default_body(), betas.median(0).values.double().numpy()
    shape = shape if height is None else own.with_height(shape, height)
    rest = own.rest_joints(shape)
    mid_hip = path.numpy() + turns[:, 0] @ (rest[1:3].mean(0) - rest[0])
    if body.name != own.name:
        # Only what means the same for every body passes over: the bones' directions, the hips and the height.
        shape = body.with_height(np.zeros(body.shape_count), own.height(shape))
    new_rest = body.rest_joints(shape)
    poses = local_poses(hinged(turns, rest, new_rest))
    return poses, mid_hip - turns[:, 0] @ (new_rest[1:3].mean(0) - new_rest[0]) - new_rest[0], shape


def _consensus(rotations: torch.Tensor, *others: torch.Tensor) -> list[torch.Tensor]:
    """The mean of the (opinions, F, ...) that face the way most do: half-way between front and back is no pose."""
    roots = rotations[:, :, 0].flatten(2)
    agreement = (roots[:, None] * roots).sum(-1)
    shares = (
        agreement[agreement.sum(1).argmax(0), :, torch.arange(roots.shape[1])] > _AGREEING_TRACE
    ).float()
    shares /= shares.sum(1, keepdim=True)
    return [torch.einsum("fo,of...->f...", shares, values) for values in (rotations, *others)]


def _clips(times: np.ndarray, phase: int) -> np.ndarray:
    """(clips, CLIP_FRAMES) rows at the rate of training. Every row is in one at least, and none crosses a gap."""
    stride = max(1, round(1 / (CLIP_RATE_HZ * (period(times) or 1))))
    clips = []
    for stretch in split_at_gaps(times, _LONGEST_GAP):
        for rows in (stretch[first::stride] for first in range(min(stride, len(stretch)))):
            firsts = np.unique(
                np.arange(-phase, len(rows), CLIP_FRAMES).clip(0, max(len(rows) - CLIP_FRAMES, 0))
            )
            clips.append(rows[(firsts[:, None] + np.arange(CLIP_FRAMES)).clip(max=len(rows) - 1)])
    return np.concatenate(clips)


def _decode(network: Network, inputs: Inputs, clips: np.ndarray) -> list[torch.Tensor]:
    """Each frame's world rotations, pelvis and shape, averaged over the clips that hold it."""
    count, device = len(inputs.times), next(network.parameters()).device
    sums = [
        torch.zeros(count, 24, 3, 3),
        torch.zeros(count, 3),
        torch.zeros(count, network.shape_count),
        torch.zeros(count),
    ]
    for rows in torch.from_numpy(clips).split(_CLIPS_AT_ONCE):
        prediction = network(
            Inputs(**{name: values[rows].to(device) for name, values in vars(inputs).items()})
        )
        last = prediction.steps[-1]
        parts = (
            prediction.view.axes.mT[:, :, None] @ last.rotations,
            prediction.path,
            last.betas,
            torch.ones(rows.shape),
        )
        for total, part in zip(sums, parts, strict=True):
            total.index_add_(0, rows.flatten(), part.flatten(0, 1).cpu())
    return [total / sums[-1].view(-1, *[1] * (total.ndim - 1)) for total in sums[:-1]]
