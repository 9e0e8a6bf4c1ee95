"""Finding the climber in video alone: everyone is followed several times a second, and one is chosen."""

from dataclasses import replace
from itertools import cycle, islice

import numpy as np

from climbcap.body.landmarks import MIRRORED
from climbcap.camera import Camera
from climbcap.observe import proposals
from climbcap.observe.blazepose import BlazePose, Crop, Sighting
from climbcap.observe.follow import Hint, settle
from climbcap.observe.sway import SwayTracker
from climbcap.observe.trail import PATIENCE, Glimpse, Trail, rejoined
from climbcap.picture import Picture

_STEP, _SEARCH_STEP = 0.09, 0.29
_CLOSELY_FOLLOWED, _FOLLOWED = 2, 6
_SURELY_CLIMBING, _GRID_CROPS = 0.6, 6


class Survey:
    """Takes one frame after another."""

    def __init__(self, model: BlazePose, camera: Camera, tracker: SwayTracker, seconds: float) -> None:
        self._model, self._camera, self._tracker, self._seconds = model, camera, tracker, seconds
        self._trails: list[Trail] = []
        self._live: list[Trail] = []
        self._picked: Trail | None = None
        self._looked = self._searched = -np.inf
        self._before: tuple[np.ndarray, np.ndarray] | None = None
        self._steps = 0
        self._grid = cycle(proposals.grid(camera.width, camera.height))
        self.people: list[Crop] = []
        """Where they were last seen."""

    @property
    def has_pick(self) -> bool:
        return self._picked is not None

    def chosen(self) -> Trail | None:
        """The picked person or else the one who climbs."""
        best = self._picked or max(self._trails, key=self._score, default=None)
        return best and rejoined(best, self._trails)

    def step(self, time: float, picture: Picture, sway: np.ndarray, pick: np.ndarray | None) -> None:
        if pick is None and time - self._looked < _STEP:
            return
        self._looked, self._steps = time, self._steps + 1
        frame = _Frame(self._model, picture, time, self._camera, sway, self._tracker.shot)
        if is_search := time - self._searched > _SEARCH_STEP:
            self._live = [trail for trail in self._live if time - trail.last.time < PATIENCE]
            self._live.sort(key=lambda trail: -np.inf if trail is self._picked else -self._score(trail))
        frame.follow(self._live[: _FOLLOWED if is_search else _CLOSELY_FOLLOWED])
        if pick is not None and (glimpse := frame.under_pixel(pick)):
            self._picked = frame.owner(glimpse) or self._linked(frame, glimpse)
            self._live.insert(0, self._live.pop(self._live.index(self._picked)))
        if is_search:
            self._search(frame)
        self.people = [trail.last.sighting.next_crop for trail in self._live if time - trail.last.time < 0.5]

    def _search(self, frame: "_Frame") -> None:
        is_first, self._searched = self._before is None, frame.time
        has_climber = any(
            trail is self._picked or self._score(trail) > _SURELY_CLIMBING for trail in frame.found
        )
        crops = self._moving(frame.sway)
        if not (self._picked in frame.found or (has_climber and self._steps % 2)):
            turn = None if is_first or (not frame.found and self._steps % 4 == 0) else self._steps // 3
            crops += proposals.detections(self._model, frame.picture, turn)
        # A single frame has no second chance.
        crops += islice(self._grid, 0 if has_climber else _GRID_CROPS * (1 if self._seconds > 1 else 20))
        for crop in crops:
            if not frame.is_taken(crop) and (glimpse := frame.settled(crop)) and not frame.owner(glimpse):
                self._linked(frame, glimpse)

    def _moving(self, sway: np.ndarray) -> list[Crop]:
        before, self._before = self._before, (self._tracker.grey, sway)
        if before is None:
            return []
        factor = self._tracker.factor
        to_pixels = np.diag([1 / factor, 1 / factor, 1]) @ self._camera.K @ self._camera.axes
        to_before = to_pixels @ np.linalg.inv(before[1]) @ sway @ np.linalg.inv(to_pixels)
        return proposals.moving_blobs(self._tracker.grey, before[0], to_before, factor)

    def _linked(self, frame: "_Frame", glimpse: Glimpse) -> Trail:
        """The trail that the glimpse continues, or a new one."""
        lost = {trail: trail.mismatch(glimpse) for trail in self._live if trail not in frame.found}
        trail = min(lost, key=lost.__getitem__, default=None)
        if trail is None or lost[trail] >= 1:
            self._trails.append(trail := Trail())
            self._live.append(trail)
        frame.add(trail, glimpse)
        return trail

    def _score(self, trail: Trail) -> float:
        return trail.climbing_score(self._seconds)


class _Frame:
    """The people found in one frame."""

    def __init__(
        self, model: BlazePose, picture: Picture, time: float, camera: Camera, sway: np.ndarray, shot: int
    ) -> None:
        self._model, self._camera, self._shot = model, camera, shot
        self.picture, self.time, self.sway = picture, time, sway
        self.found: list[Trail] = []

    def add(self, trail: Trail, glimpse: Glimpse) -> None:
        trail.glimpses.append(glimpse)
        self.found.append(trail)

    def follow(self, trails: list[Trail]) -> None:
        """Where two lead to one person, the trail that fits them better keeps them."""
        found = [
            (trail.mismatch(glimpse), trail, glimpse) for trail in trails if (glimpse := self._next(trail))
        ]
        for mismatch, trail, glimpse in sorted(found, key=lambda each: each[0]):
            if mismatch < 1 and not self.owner(glimpse):
                self.add(trail, glimpse)

    def _next(self, trail: Trail) -> Glimpse | None:
        if (crop := trail.expected(self.time, self._camera, self.sway)) is None:
            return None
        sighting = self._model.landmarks(self.picture, crop, mirrored=len(trail.glimpses) % 2 == 1)
        glimpse = self._glimpse(sighting) if _is_same_pose(sighting, trail.last.sighting) else None
        if glimpse is None or trail.mismatch(glimpse) >= 1:
            glimpse = self.settled(
                replace(crop, radius=trail.size * self._camera.focal_px, angle=crop.angle / 2)
            )
        return glimpse

    def settled(self, crop: Crop) -> Glimpse | None:
        sighting = settle(self._model, self.picture, crop)
        return self._glimpse(sighting) if sighting else None

    def under_pixel(self, pixel: np.ndarray) -> Glimpse | None:
        def merit(glimpse: Glimpse) -> float:
            sighting = glimpse.sighting
            near = Hint(sighting.next_crop, pixel[None], 0.25 * sighting.next_crop.radius).agreement(sighting)
            return near * (sighting.presence * sighting.visibility.mean() + sighting.covers(pixel[None])[0])

        found = [trail.last for trail in self.found]
        found += filter(None, map(self.settled, proposals.around_pixel(self.picture, pixel)))
        # One start may see a whole person in a back or a hold; most agree on the true one.
        found = list(filter(merit, found))
        return max(
            found,
            key=lambda one: merit(one) + sum(merit(other) for other in found if one.separation(other) < 0.2),
            default=None,
        )

    def owner(self, glimpse: Glimpse) -> Trail | None:
        """Who was already found in that place, at that size."""
        return next((trail for trail in self.found if trail.last.separation(glimpse) < 0.4), None)

    def is_taken(self, crop: Crop) -> bool:
        others = (trail.last.sighting.next_crop for trail in self.found)
        return any(np.linalg.norm(crop.centre - other.centre) < 0.5 * other.radius for other in others)

    def _glimpse(self, sighting: Sighting) -> Glimpse:
        return Glimpse.of(self.time, sighting, self._camera, self.sway, self._shot)


def _is_same_pose(sighting: Sighting, before: Sighting) -> bool:
    """People that the network sees in holds never keep their pose."""
    shapes = [each.pixels - each.pixels.mean(0) for each in (sighting, before)]
    moved = np.linalg.norm(shapes[0] - [shapes[1], shapes[1][MIRRORED]], axis=-1).min(0)
    return bool(sighting.presence > 0.5 and np.median(moved) < 0.15 * before.next_crop.radius)
