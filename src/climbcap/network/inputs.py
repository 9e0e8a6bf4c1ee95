"""Observations as the network reads them, in the world's axes. The point groupings are found once, here."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d, median_filter
from torch import Tensor

from climbcap.body.landmarks import HIPS, LIMB_LANDMARKS, SHOULDERS
from climbcap.body.model import as_tensor
from climbcap.geometry import reject, unit
from climbcap.observations import Observations
from climbcap.timeline import interpolate, period

POINTS = 128
FINE_CENTRES, FINE_GROUP = 32, 6
COARSE_CENTRES, COARSE_GROUP = 8, 6
_LIMB_JOINTS = np.array(LIMB_LANDMARKS)[:, :3]
# The summed length of the limbs' bones and the torso's sides, in body heights.
_BONES_PER_HEIGHT = 2.1


@dataclass(frozen=True)
class Inputs:
    """Leading dimensions are frames, or clips and their frames."""

    times: Tensor
    """() seconds from the first frame."""
    points: Tensor
    """(POINTS, 3) from `centroid`. The first ones are the groups' centres, in farthest-point order."""
    fine_groups: Tensor
    """(FINE_CENTRES, FINE_GROUP) indices of points."""
    coarse_groups: Tensor
    """(COARSE_CENTRES, COARSE_GROUP) indices of fine centres."""
    centroid: Tensor
    """(3,)"""
    has_points: Tensor
    lidar: Tensor
    """(3,) its position."""
    camera: Tensor
    """(3,) its position."""
    rays: Tensor
    """(L, 3) through the landmarks."""
    visibility: Tensor
    """(L,) zero throughout where the camera saw nothing."""
    relative: Tensor
    """(L, 3) the detector's rough 3D."""
    sized_hips: Tensor
    """(3,) where the hips are by the body's apparent size, for want of points."""
    height: Tensor
    """() the body height that this took."""
    up: Tensor
    """(3,)"""
    appearance: Tensor
    """(A,) the ViT's features; zero or absent where it is off."""


def encode(seen: Observations, height: float) -> Inputs:
    count = len(seen.times)
    points = as_tensor(seen.points if seen.has_lidar else np.zeros((count, 1, 3)))
    points = points[:, torch.arange(POINTS) % points.shape[1]]
    centroid = points.mean(1)
    points, fine_groups, coarse_groups = _grouped(points - centroid[:, None])

    def repeated(value: np.ndarray | float) -> Tensor:
        return as_tensor(np.array([value] * count))

    return Inputs(
        times=as_tensor(seen.times - seen.times[0]),
        points=points.half(),
        fine_groups=fine_groups,
        coarse_groups=coarse_groups,
        centroid=centroid,
        has_points=torch.from_numpy(seen.point_counts > 0),
        lidar=repeated(seen.lidar_origin),
        camera=repeated(seen.viewpoint),
        rays=as_tensor(seen.rays),
        visibility=as_tensor(seen.landmarks.visibility).half(),
        relative=as_tensor(seen.landmarks.relative).half(),
        sized_hips=as_tensor(_sized_hips(seen, height)) if seen.landmarks.seen.any() else centroid.clone(),
        height=repeated(height),
        up=repeated(seen.up),
        appearance=as_tensor(seen.landmarks.appearance).half(),
    )


def _grouped(points: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """PointNet++'s sampling and grouping, by farthest points and nearest neighbours."""
    frames = torch.arange(len(points))
    distance, rank = points.square().sum(-1), torch.full(points.shape[:2], POINTS)
    for step in range(FINE_CENTRES):
        chosen = distance.argmax(1)
        rank[frames, chosen] = step
        to_chosen = (points - points[frames, chosen, None]).square().sum(-1)
        distance = torch.minimum(distance, to_chosen) if step else to_chosen
        distance[frames, chosen] = -1
    points = points[frames[:, None], rank.argsort(dim=1, stable=True)]
    centres = points[:, :FINE_CENTRES]
    fine = torch.cdist(centres, points).topk(FINE_GROUP, largest=False).indices
    coarse = torch.cdist(centres[:, :COARSE_CENTRES], centres).topk(COARSE_GROUP, largest=False).indices
    return points, fine.to(torch.uint8), coarse.to(torch.uint8)


def _sized_hips(seen: Observations, height: float) -> np.ndarray:
    """(F, 3) on the hips' ray, as far away as a body of this height would look that large."""
    sighted = seen.landmarks.seen
    rays, relative, times = seen.rays[sighted], seen.landmarks.relative[sighted], seen.times[sighted]
    bones = np.linalg.norm(np.diff(relative[:, _LIMB_JOINTS], axis=2), axis=-1).sum((1, 2))
    bones += np.linalg.norm(relative[:, SHOULDERS] - relative[:, HIPS], axis=-1).sum(1)
    sight = unit(rays[:, HIPS].mean(1, keepdims=True))
    metres, angles = (
        reject(vectors, sight)[:, _LIMB_JOINTS.ravel()].var(1).sum(-1) for vectors in (relative, rays)
    )
    distance = np.sqrt(metres / angles.clip(1e-12)) * _BONES_PER_HEIGHT * height / np.median(bones)
    frames = max(1, round(0.4 / (period(times) or 1)))
    distance = gaussian_filter1d(
        median_filter(distance, 2 * frames + 1, mode="nearest"), frames / 2, mode="nearest"
    )
    return interpolate(times, seen.viewpoint + sight[:, 0] * distance[:, None], seen.times)
