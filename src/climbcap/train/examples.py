"""Labelled frames for training: the network's inputs beside the truth, stored as safetensors."""

from dataclasses import dataclass, fields

import torch
from torch import Tensor
from torch.nn.functional import pad

from climbcap.body.model import Body, as_tensor
from climbcap.body.posing import interpolate_poses
from climbcap.motion import Motion
from climbcap.network.inputs import Inputs, encode
from climbcap.observations import Observations
from climbcap.timeline import interpolate

Columns = dict[str, Tensor]
"""A row per frame: the fields of `Inputs`, the labels `poses`, `trans` and `betas`, and `sequence`."""
EXTRA_PREFIX = "detector_"
"""Marks what a file keeps beside its rows."""


@dataclass(frozen=True)
class Labels:
    rotations: Tensor
    """(24, 3, 3) of each bone, in the world."""
    trans: Tensor
    betas: Tensor


def labelled(seen: Observations, motion: Motion, body: Body) -> Columns:
    """One sequence: every row of `seen`, with the motion at its time."""
    times, count = motion.times[motion.valid], len(seen.times)
    return vars(encode(seen, body.height(motion.betas))) | {
        "poses": as_tensor(interpolate_poses(times, motion.poses[motion.valid], seen.times)),
        "trans": as_tensor(interpolate(times, motion.trans[motion.valid], seen.times)),
        "betas": as_tensor(motion.betas).repeat(count, 1),
        "sequence": torch.zeros(count, dtype=torch.int64),
    }


def joined(parts: list[Columns]) -> Columns:
    """Sequences one after another, numbered anew."""
    firsts = torch.tensor([0, *(int(part["sequence"][-1]) + 1 for part in parts)]).cumsum(0)
    renumbered = [
        part | {"sequence": part["sequence"] + first} for part, first in zip(parts, firsts, strict=False)
    ]
    width = max(part["appearance"].shape[1] for part in parts)
    for part in renumbered:
        part["appearance"] = pad(part["appearance"], (0, width - part["appearance"].shape[1]))
    return {
        key: torch.cat([part[key] for part in renumbered])
        for key in parts[0]
        if not key.startswith(EXTRA_PREFIX)
    }


def split(columns: Columns) -> tuple[Inputs, Labels]:
    inputs, labels = (
        {field.name: columns[field.name] for field in fields(kind)} for kind in (Inputs, Labels)
    )
    return Inputs(**inputs), Labels(**labels)
