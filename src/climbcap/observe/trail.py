"""One person as the survey of a video saw them, in directions that a moving camera does not change."""

from dataclasses import dataclass, field, replace

import numpy as np

from climbcap.body.landmarks import HIPS, SHOULDERS, WRISTS
from climbcap.camera import Camera
from climbcap.geometry import unit
from climbcap.observe.blazepose import Crop, Sighting
from climbcap.observe.follow import Hint
from climbcap.timeline import bracket, climbed, distance_to, interpolate, nearest

PATIENCE = 1.5
_TORSO = [*SHOULDERS, *HIPS]
_RECENT, _MOMENT = 12, 0.25
_LONG_ENOUGH = 3.0


@dataclass(frozen=True)
class Glimpse:
    time: float
    sighting: Sighting
    rays: np.ndarray
    """(L + 1, 3) of the landmarks and then the crop's centre: right, down and forward in the first frame."""
    size: float
    """The crop's radius, as an angle."""
    shot: int

    @staticmethod
    def of(time: float, sighting: Sighting, camera: Camera, sway: np.ndarray, shot: int) -> "Glimpse":
        crop = sighting.next_crop
        rays = unit(camera.rays(np.vstack([sighting.pixels, crop.centre])) @ sway.T) @ camera.axes.T
        return Glimpse(time, sighting, rays, crop.radius / camera.focal_px, shot)

    def separation(self, other: "Glimpse") -> float:
        """How unlike two are in place, in radii, and in size."""
        apart = np.linalg.norm(other.rays[-1] - self.rays[-1]) / max(other.size, self.size)
        return float(apart + 0.5 * abs(np.log(other.size / self.size)))


@dataclass(eq=False)
class Trail:
    glimpses: list[Glimpse] = field(default_factory=list)

    @property
    def last(self) -> Glimpse:
        return self.glimpses[-1]

    @property
    def clothes(self) -> np.ndarray:
        some = self.glimpses[:: len(self.glimpses) // 30 + 1]
        return np.median([each.sighting.clothes for each in some], axis=0)

    @property
    def size(self) -> float:
        return float(np.median([each.size for each in self.glimpses[-_RECENT:]]))

    def expected(self, time: float, camera: Camera, sway: np.ndarray) -> Crop | None:
        """None where that lies outside the picture."""
        last, before = self.last, self.glimpses[max(len(self.glimpses) - 3, 0)]
        speed = (last.rays[-1] - before.rays[-1]) / max(last.time - before.time, 0.1)
        centre = _pixels(last.rays[-1:] + speed * min(time - last.time, _MOMENT), camera, sway)[0]
        crop = replace(last.sighting.next_crop, centre=centre)
        size = np.array([camera.width, camera.height])
        return crop if (np.abs(centre - size / 2) < size / 2 + 0.3 * crop.radius).all() else None

    def mismatch(self, glimpse: Glimpse) -> float:
        """Under 1 where the glimpse could be this person, later. People fall far faster than they climb."""
        away, step = glimpse.time - self.last.time, (glimpse.rays[-1] - self.last.rays[-1]) / self.size
        if away <= 0 or glimpse.shot != self.last.shot:
            return np.inf
        reach = 0.6 + min(away, 2) * np.array([0.9, 6 if step[1] > 0 else 2.5, 2.5])
        growth = abs(np.log(glimpse.size / self.size)) / (0.45 + 0.1 * min(away, 3))
        # Light and pose change clothes' colours, so they count more the longer the person was away.
        unlike = glimpse.sighting.unlikeness(self.clothes) / (1 if away > _MOMENT else 1.6)
        return float(max(np.linalg.norm(step / reach), growth, unlike))

    def climbing_score(self, take_seconds: float) -> float:
        """Height gained, in body lengths, and time spent with a hand overhead."""
        some = self.glimpses[:: len(self.glimpses) // 100 + 1]
        heights = -np.arcsin(np.array([each.rays[:-1, 1] for each in some]))
        # Someone who walks away rises in the image too, but feet and head do not rise alike.
        rise = min(climbed(rows) for rows in (heights.max(1), heights.min(1)))
        reaching = np.mean(heights[:, WRISTS].max(1) > heights[:, SHOULDERS].mean(1))
        sureness = np.mean([each.sighting.presence for each in some])
        lasting = min((self.last.time - some[0].time + 0.1) / (min(_LONG_ENOUGH, take_seconds / 2) + 0.1), 1)
        return float(
            (0.1 + rise / (2 * np.median([each.size for each in some])) + reaching) * sureness * lasting
        )

    def hints(self, times: np.ndarray, camera: Camera, sways: np.ndarray) -> list[Hint | None]:
        seen = np.array([each.time for each in self.glimpses])
        torsos = interpolate(seen, np.array([each.rays[_TORSO] for each in self.glimpses]), times)
        (before, after, _), pixels = bracket(seen, times), _pixels(torsos, camera, sways)
        is_near = (seen[after] - seen[before] < _MOMENT) & (seen[0] <= times) & (times <= seen[-1])
        hints: list[Hint | None] = []
        for torso, index, away, near in zip(
            pixels, nearest(seen, times), distance_to(seen, times), is_near, strict=True
        ):
            crop = replace(self.glimpses[index].sighting.next_crop, centre=torso[2:].mean(0))
            hint = Hint(crop, torso, crop.radius * (0.25 + 1.5 * min(away, 0.5)), away < 0.01, near)
            hints.append(hint if away < PATIENCE and np.isfinite(torso).all() else None)
        return hints


def rejoined(chosen: Trail, trails: list[Trail]) -> Trail:
    """The chosen trail with those that are the same person, before or after being lost."""

    def cost(first: Trail, second: Trail) -> float:
        start = second.glimpses[0]
        dressed = replace(start, sighting=replace(start.sighting, clothes=second.clothes))
        mismatch = first.mismatch(dressed) if start.time > first.last.time else np.inf
        return start.time - first.last.time + mismatch if mismatch < 1 else np.inf

    others = [trail for trail in trails if len(trail.glimpses) > 2]
    while pairs := [
        (value, pair)
        for other in others
        for pair in ((chosen, other), (other, chosen))
        if (value := cost(*pair)) < np.inf
    ]:
        first, second = min(pairs, key=lambda each: each[0])[1]
        chosen = Trail(first.glimpses + second.glimpses)
    return chosen


def _pixels(rays: np.ndarray, camera: Camera, sway: np.ndarray) -> np.ndarray:
    return camera.project(camera.unswayed(camera.position + rays @ camera.axes, sway))
