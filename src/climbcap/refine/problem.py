"""A fit's fixed side, `Problem`, and its moving side, `Posed`: all that the terms look at."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from climbcap.body.markers import FIRST_LANDMARK, FIRST_SKIN, SKIN_COUNT, Markers
from climbcap.body.model import Body, Skeleton, as_tensor
from climbcap.geometry import frame_from
from climbcap.observations import Observations
from climbcap.refine.estimate import Estimate
from climbcap.scene import Scene
from climbcap.settings import TermWeights
from climbcap.timeline import period

LONGEST_GAP = 0.35
"""Seconds without an observation across which motion is still taken to be smooth."""
_FRAMES_AT_ONCE, _PAIRS_AT_ONCE = 4, 2**28
_SCENE_REACH = 0.2
_TUNED_RATE_HZ = 20.0
_BEAM_SQUASH = 0.5


@dataclass(frozen=True)
class Anchors:
    """Places that markers are drawn to, whatever the sensors say."""

    marker: Tensor
    """(F, R)"""
    place: Tensor
    """(F, R, 3)"""
    stiffness: Tensor
    """(F, R, C, 3) the directions that count, each over its standard deviation."""


@dataclass(frozen=True)
class Problem:
    body: Body
    markers: Markers
    seen: Observations
    guess: Estimate
    weights: TermWeights
    height: float | None = None
    """The climber's height, where it is given or assumed."""
    fit_shape: bool = True
    fit_suit: bool = False
    anchors: Anchors | None = None
    needs_skin: bool = False
    """Even without LiDAR or a scene."""
    device: str = "cpu"

    def select(self, rows: np.ndarray | slice) -> "Problem":
        anchors = self.anchors and Anchors(*(values[rows] for values in vars(self.anchors).values()))
        return replace(self, seen=self.seen.select(rows), guess=self.guess.select(rows), anchors=anchors)

    @cached_property
    def suited(self) -> Tensor:
        return torch.tensor(self.seen.suited)

    def beside_suit(self, share: float) -> Tensor:
        """(F, 1) the share of its weight that a term keeps where a suit measures what it would guess."""
        return torch.where(self.suited, share, 1.0)[:, None]

    @cached_property
    def guessed_joints(self) -> Tensor:
        return self.body.pose(self.guess.rotations, self.guess.trans, self.guess.betas).joints

    @cached_property
    def points(self) -> Tensor:
        return as_tensor(self.seen.points)

    @cached_property
    def point_mask(self) -> Tensor:
        return torch.tensor(self.seen.point_mask)

    @cached_property
    def beams(self) -> Tensor:
        """(F, P, 3) unit vectors from the LiDAR to the points."""
        return normalize(self.points - as_tensor(self.seen.lidar_origin), dim=-1)

    @cached_property
    def beam_metric(self) -> Tensor:
        """(F, 3, 3) shrinks distances along the beam: range noise moves a point that way only."""
        return torch.eye(3) - (1 - _BEAM_SQUASH) * self.beams[:, :1].mT @ self.beams[:, :1]

    @cached_property
    def ray_frames(self) -> Tensor:
        """(F, L, 3, 3) rows: each landmark's ray, and two directions across it."""
        return as_tensor(frame_from(self.seen.rays, self.seen.up + np.array([1e-3, 2e-3, 0]))).mT

    @cached_property
    def visibility(self) -> Tensor:
        return as_tensor(self.seen.landmarks.visibility)

    def nearest_surface(self, scene: Scene, places: Tensor, reach: float) -> tuple[Tensor, Tensor, Tensor]:
        """Each place's distance to the scene, infinite past `reach`, and the nearest point and its normal."""
        if places.is_cpu:
            distance, index = scene.nearest(places.numpy(), reach)
            return as_tensor(distance), as_tensor(scene.points[index]), as_tensor(scene.normals[index])
        # A GPU compares all pairs sooner than the host's tree could be asked.
        points, normals = self._scene_tensors
        batches = places.reshape(1, -1, 3).split(_PAIRS_AT_ONCE // len(points), dim=1)
        found = [
            nearest_among(batch, points[None], torch.ones(1, len(points)) > 0, torch.eye(3))
            for batch in batches
        ]
        nearest = torch.cat(found, dim=1).view(places.shape[:-1])
        distance = (places - points[nearest]).norm(dim=-1)
        return torch.where(distance < reach, distance, torch.inf), points[nearest], normals[nearest]

    @cached_property
    def _scene_tensors(self) -> tuple[Tensor, Tensor]:
        assert self.seen.scene is not None
        return as_tensor(self.seen.scene.points), as_tensor(self.seen.scene.normals)

    @cached_property
    def frame_share(self) -> float:
        """A frame's weight: a faster camera repeats its errors, and must not outvote the body's inertia."""
        return min(1.0, _TUNED_RATE_HZ * period(self.seen.times)) or 1.0

    @cached_property
    def velocity_stencil(self) -> Tensor:
        """(F - 1, 2); zero across a gap."""
        gaps = np.diff(self.seen.times)[:, None].clip(period(self.seen.times) / 4)
        return as_tensor(np.array([-1, 1]) / gaps * (gaps < max(LONGEST_GAP, 1.5 * period(self.seen.times))))

    @cached_property
    def acceleration_stencil(self) -> Tensor:
        """(F - 2, 3); zero across a gap."""
        before, after = self.velocity_stencil[:-1, 1], self.velocity_stencil[1:, 1]
        return (
            torch.stack([before, -before - after, after], dim=1)
            * (2 * before * after / (before + after + 1e-9))[:, None]
        )


@dataclass(frozen=True)
class Posed:
    problem: Problem
    estimate: Estimate
    slack: float = 1.0
    """Widens the robust losses while the fit is still far off."""
    resting: Tensor | None = None
    """(F, 4) hands and feet that stay put."""
    holds: Tensor | None = None
    """(H, F, 4) for video alone, the weights that average each rest on the wall."""

    @cached_property
    def skeleton(self) -> Skeleton:
        return self.problem.body.pose(self.estimate.rotations, self.estimate.trans, self.estimate.betas)

    @cached_property
    def positions(self) -> Tensor:
        """(F, N, 3) of the markers. The skin is left out where no term would look at it."""
        points, seen = self.problem.markers.points, self.problem.seen
        needs_skin = seen.has_lidar or seen.scene is not None or self.problem.needs_skin
        return self.skeleton.skin(points if needs_skin else points.select(torch.arange(FIRST_SKIN)))

    @property
    def landmarks(self) -> Tensor:
        return self.positions[:, FIRST_LANDMARK:FIRST_SKIN]

    @property
    def skin(self) -> Tensor:
        return self.positions[:, FIRST_SKIN:][:, :SKIN_COUNT]

    @cached_property
    def normals(self) -> Tensor:
        """(F, S, 3) of the skin."""
        markers = self.problem.markers
        with torch.no_grad():
            return self.skeleton.turn(markers.skin_normals, markers.points.weights[FIRST_SKIN:][:SKIN_COUNT])

    @cached_property
    def faces_lidar(self) -> Tensor:
        """(F, S)"""
        return (self.problem.beams[:, :1] @ self.normals.mT)[:, 0] < 0.1

    @cached_property
    def nearest_skin(self) -> Tensor:
        """(F, P) for each LiDAR point, the nearest skin marker that faces the LiDAR."""
        return nearest_among(
            self.problem.points, self.skin.detach(), self.faces_lidar, self.problem.beam_metric
        )

    def against_scene(self, scene: Scene, skin: Tensor, reach: float = _SCENE_REACH) -> tuple[Tensor, Tensor]:
        """For (K,) skin markers: (F, K) heights over the nearest surface, and its (F, K, 3) normals.

        A marker far from any surface, or beside the edge of one, is given the height of the search's reach.
        """
        places = self.positions[:, FIRST_SKIN + skin]
        distance, nearest, normals = self.problem.nearest_surface(scene, places.detach(), reach)
        heights = ((places - nearest) * normals).sum(-1)
        aside = (distance.square() - heights.detach().square()).clamp_min(0).sqrt()
        # Inside, the nearest surface lies straight above. The flank of a hold can only make it seem so.
        is_over = aside < torch.where(heights < 0, 0.04 - heights.detach(), 0.1).clamp(max=0.1)
        return torch.where(is_over, heights, reach), normals


def nearest_among(points: Tensor, candidates: Tensor, allowed: Tensor, metric: Tensor) -> Tensor:
    """(F, P) index of each point's nearest allowed (F, N, 3) candidate, after (F, 3, 3) `metric` maps both."""
    centre = points[:, :1]
    points, candidates = (points - centre) @ metric, metric @ (candidates - centre).mT
    # |p - c|^2 less the constant |p|^2, as one product.
    left = torch.cat([-2 * points, torch.ones(*points.shape[:2], 1)], dim=-1)
    right = torch.cat([candidates, (candidates.square().sum(1) + 1e3 * ~allowed)[:, None]], dim=1)
    if not left.is_cpu:
        return (left @ right).argmin(-1)
    # A few frames stay in the cache, and NumPy's search is several times faster than torch's.
    pairs = zip(left.split(_FRAMES_AT_ONCE), right.split(_FRAMES_AT_ONCE), strict=True)
    return torch.from_numpy(np.concatenate([(first @ second).numpy().argmin(-1) for first, second in pairs]))


def pick(values: Tensor, index: Tensor) -> Tensor:
    """(F, R, 3) from (F, N, 3) `values` at (F, R) `index`."""
    return values.gather(1, index[..., None].expand(-1, -1, values.shape[-1]))
