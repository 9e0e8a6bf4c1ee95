"""Batches of clips, drawn from a step's number alone, so that a resumed run sees what it would have seen."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from climbcap.body.model import Body
from climbcap.network.inputs import Inputs
from climbcap.network.model import CLIP_FRAMES, CLIP_RATE_HZ
from climbcap.network.view import flipped, mirrored_inputs, mirrored_rotations
from climbcap.observe.vit import FEATURE_COUNT
from climbcap.train.examples import Columns, Labels, split

STREAMS = {"video and LiDAR": (True, True), "LiDAR alone": (False, True), "video alone": (True, False)}
_LIDAR_ALONE_SHARE = 38 / 66
"""Of the clips that lose a stream: points alone are the harder task."""
_STILL_SHARE = 0.04


@dataclass(frozen=True)
class Pool:
    """Examples that batches are drawn from."""

    columns: Columns
    share: float
    """Of each batch, relative to the other pools."""

    @staticmethod
    def of(columns: Columns, body: Body, share: float) -> "Pool":
        parts = zip(columns["poses"].split(8192), columns["trans"].split(8192), strict=True)
        betas = np.zeros(body.shape_count)
        rotations = [
            body.pose_smpl(poses.numpy(), trans.numpy(), betas).rotations.half() for poses, trans in parts
        ]
        # One rising clock for all sequences, on which a clip is found by its times.
        span = float(columns["times"].max()) + 100
        clock = columns["times"].double() + span * columns["sequence"]
        ends = clock[torch.searchsorted(columns["sequence"], columns["sequence"], right=True) - 1]
        return Pool(columns | {"rotations": torch.cat(rotations), "clock": clock, "end": ends}, share)

    def clips(self, count: int, rng: np.random.Generator) -> Columns:
        clock = self.columns["clock"]
        first = torch.from_numpy(rng.integers(len(clock), size=count))
        # A still clip stands for a take of a single frame.
        steps = rng.uniform(0.9, 1.25, (count, 1)) / CLIP_RATE_HZ * (rng.random((count, 1)) > _STILL_SHARE)
        offsets = torch.from_numpy(steps * np.arange(CLIP_FRAMES))
        end, start = self.columns["end"][first], clock[first] - self.columns["times"][first]
        wanted = torch.maximum(torch.minimum(clock[first], end - offsets[:, -1]), start)[:, None] + offsets
        rows = torch.searchsorted(clock, torch.minimum(wanted, end[:, None]) - 0.02).flatten()
        clips = {
            key: values.index_select(0, rows).unflatten(0, wanted.shape)
            for key, values in self.columns.items()
        }
        return clips | {
            "appearance": pad(clips["appearance"], (0, FEATURE_COUNT - clips["appearance"].shape[-1]))
        }


def draw_clips(pools: list[Pool], count: int, rng: np.random.Generator) -> tuple[Inputs, Labels]:
    shares = np.array([pool.share for pool in pools])
    parts = [
        pool.clips(size, rng)
        for pool, size in zip(pools, rng.multinomial(count, shares / shares.sum()), strict=True)
    ]
    order = torch.from_numpy(rng.permutation(count))
    return split({key: torch.cat([part[key] for part in parts])[order] for key in parts[0]})


def training_batch(
    pools: list[Pool], count: int, stream_dropout: float, rng: np.random.Generator
) -> tuple[Inputs, Labels]:
    """Clips with streams dropped at random, half of them mirrored, and all a little disturbed."""
    inputs, labels = draw_clips(pools, count, rng)
    is_mirrored = torch.arange(count) % 2 == 0
    mirror = Labels(mirrored_rotations(labels.rotations), flipped(labels.trans), labels.betas)
    inputs = Inputs(**_chosen(is_mirrored, vars(mirrored_inputs(inputs)), vars(inputs)))
    labels = Labels(**_chosen(is_mirrored, vars(mirror), vars(labels)))

    def noise(spread: float, *shape: int) -> Tensor:
        return torch.from_numpy(spread * rng.standard_normal((count, *shape), np.float32))

    shares = (
        1 - stream_dropout,
        stream_dropout * _LIDAR_ALONE_SHARE,
        stream_dropout * (1 - _LIDAR_ALONE_SHARE),
    )
    streams = np.array(list(STREAMS.values()))[rng.choice(len(STREAMS), count, p=shares)]
    inputs = with_streams(inputs, *torch.from_numpy(streams).T[..., None])
    distance = (inputs.centroid - inputs.camera).norm(dim=-1)[..., None, None].clamp_min(1)
    shift = noise(0.02, CLIP_FRAMES, 1, 3)
    return replace(
        inputs,
        up=normalize(inputs.up + noise(0.12, 1, 3), dim=-1),
        points=inputs.points + noise(0.004, *inputs.points.shape[1:]) - shift,
        centroid=inputs.centroid + shift[:, :, 0],
        rays=inputs.rays + noise(0.008, *inputs.rays.shape[1:]) / distance,
        relative=inputs.relative + noise(0.02, 1, *inputs.relative.shape[2:]),
        appearance=inputs.appearance * (noise(1, 1, FEATURE_COUNT) > -0.8),
    ), labels


def with_streams(inputs: Inputs, video: Tensor, lidar: Tensor) -> Inputs:
    """Without the video or the LiDAR, unless it is all that a frame has."""
    has_video = inputs.visibility.any(-1)
    return replace(
        inputs,
        visibility=inputs.visibility * (video | ~inputs.has_points)[..., None],
        has_points=inputs.has_points & (lidar | ~has_video),
    )


def _chosen(condition: Tensor, these: Columns, others: Columns) -> Columns:
    return {
        key: torch.where(condition.view(-1, *[1] * (these[key].ndim - 1)), these[key], others[key])
        for key in these
    }
