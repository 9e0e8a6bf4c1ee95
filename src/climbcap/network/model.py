"""Separate coordinate decoding (the paper's section 3.1), on clips of a few frames."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from climbcap.body.landmarks import LANDMARK_COUNT
from climbcap.body.markers import FIRST_LANDMARK, FIRST_SKIN, Markers
from climbcap.body.skeleton import JOINT_COUNT
from climbcap.network.inputs import FINE_CENTRES, Inputs
from climbcap.network.keypoints import Keypoints, rotations_from_columns
from climbcap.network.pointnet import FINE_WIDTH, PointEncoder
from climbcap.network.view import View
from climbcap.observe.vit import FEATURE_COUNT

CLIP_FRAMES, CLIP_RATE_HZ = 6, 7.0
_HEADS, _RIG_FEATURES = 4, 14
# The joints from which the decoder looks at the points, and what it gathers at each.
_PROBES = [0, 1, 2, 4, 5, 7, 8, 9, 15, 16, 17, 18, 19, 20, 21, 12]
_KEY, _VALUE = 8, 12
_GATHERED = len(_PROBES) * (_VALUE + 3 + 4)
_GLOBAL_WIDTH, _GLOBAL_ITERATIONS = 64, 2
_FACING_AWAY = ((-1.0, 0, 0), (0, -1.0, 0))


@dataclass(frozen=True)
class Size:
    width: int = 256
    iterations: int = 3


@dataclass(frozen=True)
class Decoded:
    """The body after one iteration, in the camera's frame."""

    rotations: Tensor
    """(..., 24, 3, 3) of each bone."""
    betas: Tensor
    pelvis: Tensor
    keypoints: Tensor
    """(..., 24 + L, 3)"""


@dataclass(frozen=True)
class Prediction:
    view: View
    steps: list[Decoded]
    path: Tensor
    """(..., 3) the pelvis in the world."""


class Network(nn.Module):
    def __init__(self, markers: Markers, size: Size) -> None:
        super().__init__()
        self.size, self.keypoints, width = size, Keypoints(markers), size.width
        self.shape_count = markers.points.shape_dirs.shape[-1]
        self.points = PointEncoder(width)
        self.landmarks = _mlp(6 * LANDMARK_COUNT + _RIG_FEATURES, 2 * width, width)
        self.appearance = nn.Sequential(nn.Linear(FEATURE_COUNT, 32), nn.GELU(), nn.Linear(32, width))
        self.decoders = nn.ModuleList(CameraDecoder(width, self.shape_count) for _ in range(size.iterations))
        self.global_decoder = GlobalDecoder(width)

    def forward(self, inputs: Inputs) -> Prediction:
        """`inputs` are (clips, frames, ...). A stream that is missing from a frame is left out of it."""
        view = View.of(inputs)
        rays, visibility = view.turned(inputs.rays), inputs.visibility.float()[..., None]
        pictured = (view.distance[..., None] * rays[..., :2] / rays[..., 2:].clamp_min(0.2)).clamp(-2, 2)
        landmarks = torch.cat([3 * pictured, 2 * view.turned(inputs.relative), visibility], dim=-1) * (
            visibility > 0
        )
        token = self.landmarks(torch.cat([landmarks.flatten(2), _rig_features(inputs, view)], dim=-1))
        points = view.turned(inputs.points)[inputs.has_points]
        fine, whole = self.points(
            points, inputs.fine_groups[inputs.has_points], inputs.coarse_groups[inputs.has_points]
        )
        token = token.index_put((inputs.has_points,), whole, accumulate=True)
        if inputs.appearance.shape[-1]:
            described = inputs.appearance.any(-1) & inputs.visibility.any(-1)
            token = token.index_put(
                (described,), self.appearance(inputs.appearance[described].float() / 2), accumulate=True
            )

        columns = token.new_tensor(_FACING_AWAY).expand(*token.shape[:2], JOINT_COUNT, 2, 3)
        betas, pelvis = token.new_zeros(*token.shape[:2], self.shape_count), torch.zeros_like(view.anchor)
        steps = [self._decoded(columns, betas, pelvis)]
        for decoder in self.decoders:
            now = steps[-1]
            columns, betas, pelvis, keypoints = (
                part.detach() for part in (now.rotations.mT[..., :2, :], now.betas, now.pelvis, now.keypoints)
            )
            misses = visibility * (pictured - view.pictured(keypoints[..., FIRST_LANDMARK:, :]))
            state = torch.cat(
                [columns.flatten(2), betas, 2 * keypoints.flatten(2), _emphasised(misses).flatten(2)], dim=-1
            )
            token, turn, reshape, shift = decoder(
                token, state, inputs, keypoints[..., _PROBES, :], points, fine
            )
            steps.append(self._decoded(columns + turn, betas + reshape, pelvis + shift))
        return Prediction(
            view, steps[1:], self.global_decoder(token, view, steps[-1].pelvis.detach(), inputs.times)
        )

    def _decoded(self, columns: Tensor, betas: Tensor, pelvis: Tensor) -> Decoded:
        rotations = rotations_from_columns(columns)
        return Decoded(rotations, betas, pelvis, self.keypoints(rotations, pelvis, betas))


class CameraDecoder(nn.Module):
    """One iteration of equation 1: a token that attends to the points and over time, and its three updates."""

    def __init__(self, width: int, shape_count: int) -> None:
        super().__init__()
        self.outputs = [6 * JOINT_COUNT, shape_count, 3]
        self.state = nn.Linear(6 * JOINT_COUNT + shape_count + 3 * FIRST_SKIN + 2 * LANDMARK_COUNT, width)
        self.to_points = PointAttention(width)
        self.before, self.over_time, self.after = Perceptron(width), TimeAttention(width), Perceptron(width)
        self.update = _head(width, sum(self.outputs))

    def forward(
        self, token: Tensor, state: Tensor, inputs: Inputs, probes: Tensor, points: Tensor, fine: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        token, rows = token + self.state(state), inputs.has_points
        token = token.index_put(
            (rows,), self.to_points(token[rows], probes[rows], points, fine), accumulate=True
        )
        token = self.after(self.over_time(self.before(token), inputs.times))
        turn, reshape, shift = self.update(token).split(self.outputs, dim=-1)
        return token, 0.3 * turn.unflatten(-1, (JOINT_COUNT, 2, 3)), 0.5 * reshape, 0.05 * shift


class GlobalDecoder(nn.Module):
    """Equation 2: updates the path in the world, from the whole clip's."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.context, self.state = (
            nn.Sequential(nn.LayerNorm(width), nn.Linear(width, _GLOBAL_WIDTH)),
            nn.Linear(3, _GLOBAL_WIDTH),
        )
        self.over_time, self.after = TimeAttention(_GLOBAL_WIDTH), Perceptron(_GLOBAL_WIDTH)
        self.update = _head(_GLOBAL_WIDTH, 3)

    def forward(self, token: Tensor, view: View, pelvis: Tensor, times: Tensor) -> Tensor:
        path, token = view.to_world(pelvis), self.context(token)
        for _ in range(_GLOBAL_ITERATIONS):
            token = token + self.state(_emphasised(view.turned(path - path.mean(1, keepdim=True)).detach()))
            token = self.after(self.over_time(token, times))
            path = path + (0.02 * self.update(token)[..., None, :] @ view.axes)[..., 0, :]
        return path


class PointAttention(nn.Module):
    """Cross-attention with one head per probe joint, which favours the points near where that joint now is."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, len(_PROBES) * _KEY))
        self.key_value = nn.Linear(FINE_WIDTH, _KEY + _VALUE)
        self.sharpness = nn.Parameter(torch.full((len(_PROBES), 1), 2.5))
        self.out = nn.Linear(_GATHERED, width)

    def forward(self, token: Tensor, probes: Tensor, points: Tensor, fine: Tensor) -> Tensor:
        squared = (
            probes.square().sum(-1)[..., None] - 2 * probes @ points.mT + points.square().sum(-1)[:, None]
        ).clamp_min(0)
        keys, values = self.key_value(fine.relu()).split([_KEY, _VALUE], dim=-1)
        scores = (
            self.query(token).unflatten(-1, (-1, _KEY)) @ keys.mT
            - squared[..., :FINE_CENTRES] * self.sharpness.exp()
        )
        gathered = scores.softmax(-1) @ torch.cat([values, points[:, :FINE_CENTRES]], dim=-1)
        # All the points too, unlearned: exactly where the nearest skin lies from the joint.
        nearness = 1 / (squared + 0.08**2).square().square()
        total = nearness.sum(-1, keepdim=True)
        offsets = torch.cat([gathered[..., _VALUE:], nearness @ points / total], dim=-1) - probes.repeat(
            1, 1, 2
        )
        return self.out(
            torch.cat([gathered[..., :_VALUE], _emphasised(offsets), total.log() / 5 - 3], dim=-1).flatten(1)
        )


class TimeAttention(nn.Module):
    """Self-attention across a clip's frames. Its heads start out leaning to the past, the future and the near."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mix = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width // 2))
        self.leaning = nn.Parameter(torch.tensor([[1.0, -1], [-1, -1], [0, -0.6], [0, 0]]))
        self.out = nn.Linear(width // 2, width)

    def forward(self, token: Tensor, times: Tensor) -> Tensor:
        query, key, value = self.mix(token).unflatten(-1, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        lags = ((times[:, None, :] - times[:, :, None]) * CLIP_RATE_HZ).clamp(-12, 12)
        bias = (torch.stack([2 * lags.sign(), lags.abs()], dim=-1) @ self.leaning.T).permute(0, 3, 1, 2)
        weights = (query @ key.mT / query.shape[-1] ** 0.5 + bias).softmax(-1)
        return token + self.out((weights @ value).transpose(1, 2).flatten(2))


class Perceptron(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.LayerNorm(width), _mlp(width, 2 * width, width))

    def forward(self, token: Tensor) -> Tensor:
        return token + self.layers(token)


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))


def _head(width: int, outputs: int) -> nn.Module:
    """Starts as no update at all."""
    linear = nn.Linear(width, outputs)
    nn.init.zeros_(linear.weight)
    nn.init.zeros_(linear.bias)
    return nn.Sequential(nn.LayerNorm(width), linear)


def _emphasised(offsets: Tensor) -> Tensor:
    """Metres, scaled so that centimetres show and outliers do not shout."""
    return offsets * (offsets.square() + 0.08**2).rsqrt() * 2


def _rig_features(inputs: Inputs, view: View) -> Tensor:
    has_points = inputs.has_points[..., None].float()
    features = [
        has_points,
        inputs.visibility.any(-1, keepdim=True).float(),
        5 / view.distance,
        view.turned(inputs.up),
        view.turned(inputs.lidar - view.anchor) / view.distance * has_points,
        (inputs.height[..., None] - 1.7) / 0.15 * (1 - has_points),
        (3 * view.turned(view.anchor - view.anchor.mean(1, keepdim=True))).clamp(-3, 3),
        (inputs.times - inputs.times.mean(1, keepdim=True))[..., None].clamp(-1, 1),
    ]
    return torch.cat(features, dim=-1)
