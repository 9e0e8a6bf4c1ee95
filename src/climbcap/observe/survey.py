"""Finding the climber in video alone: everyone is surveyed a few times a second, and one is chosen."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from climbcap.body.landmarks import HIPS, SHOULDERS, WRISTS
from climbcap.observe.blazepose import BlazePose, Crop, Sighting
from climbcap.observe.follow import Hint, settle
from climbcap.progress import Progress, counted
from climbcap.settings import Pick
from climbcap.take import Frames
from climbcap.timeline import distance_to, interpolate, nearest, thinned

_RATE_HZ = 3.0
_PATIENCE = 1.5
_THUMBNAIL_SIDE = 320
_MOST_SEARCHES = 3
_TORSO = [*SHOULDERS, *HIPS]


@dataclass(eq=False)
class Trail:
    """One person, as the survey saw them."""

    times: list[float] = field(default_factory=list)
    sightings: list[Sighting] = field(default_factory=list)

    @property
    def crop(self) -> Crop:
        return self.sightings[-1].next_crop

    def hints(self, times: np.ndarray) -> list[Hint | None]:
        seen = np.array(self.times)
        torsos = interpolate(seen, np.array([sighting.pixels[_TORSO] for sighting in self.sightings]), times)
        hints: list[Hint | None] = []
        for torso, index, away in zip(torsos, nearest(seen, times), distance_to(seen, times), strict=True):
            known = self.sightings[index].next_crop
            crop = Crop(torso[2:].mean(0), known.radius, known.angle)
            tolerance = known.radius * (0.25 + 1.5 * min(away, 0.5))
            hints.append(Hint(crop, torso, tolerance, is_measured=away < 0.01) if away < _PATIENCE else None)
        return hints


def survey(model: BlazePose, frames: Frames, pick: Pick | None, progress: Progress) -> Trail | None:
    """The picked person's trail or, without a pick, that of the one who climbs."""
    indices = thinned(frames.times, _RATE_HZ)
    pick_index = (
        None if pick is None else int(nearest(frames.times, frames.times[0] + np.array(pick.seconds)))
    )
    indices = indices if pick_index is None else np.union1d(indices, [pick_index])
    trails: list[Trail] = []
    picked = None
    shots = zip(indices, _with_motion(frames.read(indices.tolist())), strict=True)
    for step, (index, (image, moving)) in counted(enumerate(shots), len(indices), "Finding people", progress):
        time = float(frames.times[index])
        live = [trail for trail in trails if time - trail.times[-1] < _PATIENCE]
        found: list[Sighting] = []
        if pick is not None and index == pick_index:
            found += _under_pixel(model, image, np.array([pick.u, pick.v]))
            if not found:
                return None
        is_pick = bool(found)
        for trail in live:
            _look(model, image, trail.crop, found)
        searches = [*moving[:_MOST_SEARCHES], *_detections(model, image, step if found else None)]
        for crop in searches:
            if all(
                np.linalg.norm(crop.centre - other.next_crop.centre) > 0.7 * other.next_crop.radius
                for other in found
            ):
                _look(model, image, crop, found)
        owners = _link(found, live, time)
        trails += [trail for trail in owners if len(trail.times) == 1]
        picked = owners[0] if is_pick else picked
    return _rejoined(picked or max(trails, key=_climbing_score), trails) if trails else None


def _with_motion(images: Iterator[np.ndarray]) -> Iterator[tuple[np.ndarray, list[Crop]]]:
    """Each image with crops around what changed since the one before, largest first."""
    before = None
    for image in images:
        scale = _THUMBNAIL_SIDE / max(image.shape)
        now = cv2.GaussianBlur(
            cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), (3, 3), 0
        )
        changed = (cv2.absdiff(now, now if before is None else before).max(-1) > 18).astype(np.uint8)
        boxes = cv2.connectedComponentsWithStats(cv2.dilate(changed, np.ones((11, 11), np.uint8)))[2][1:]
        boxes = boxes[(boxes[:, 2:4].max(1) > 18) & (boxes[:, 4] < 0.5 * changed.size)]
        boxes = boxes[np.argsort(-boxes[:, 4]), :4] / scale
        yield image, [Crop(box[:2] + box[2:] / 2, 0.6 * box[2:].max()) for box in boxes]
        before = now


def _detections(model: BlazePose, image: np.ndarray, turn: int | None) -> list[Crop]:
    """The detector's finds in the whole image and in tiles of it: in one, by `turn`, or in all."""
    size = np.array(image.shape[1::-1])
    squares = [(size / 2, float(size.max()))]
    for side in (float(size.min()), 0.6 * size.min()):
        columns, rows = (
            np.linspace(side / 2, length - side / 2, int(np.ceil(1.5 * (length / side - 1))) + 1)
            for length in size
        )
        squares += [(np.array([u, v]), side) for v in rows for u in columns]
    chosen = squares if turn is None else [squares[turn % len(squares)]]
    return [
        crop for centre, side in chosen for crop in model.detect(image, centre, side, least_score=0.35)[:2]
    ]


def _look(model: BlazePose, image: np.ndarray, crop: Crop, found: list[Sighting]) -> None:
    """Add the person near `crop` to `found`, if there is one and they are new."""
    sighting = settle(model, image, crop)
    if sighting and all(_separation(sighting.next_crop, other.next_crop) > 0.4 for other in found):
        found.append(sighting)


def _under_pixel(model: BlazePose, image: np.ndarray, pixel: np.ndarray) -> list[Sighting]:
    """The person at a pixel, if any, whatever their size and whichever part of them it is."""

    def merit(sighting: Sighting) -> float:
        near = Hint(sighting.next_crop, pixel[None], 0.25 * sighting.next_crop.radius).agreement(sighting)
        return near * (sighting.presence * sighting.visibility.mean() + sighting.covers(pixel[None])[0])

    radii = min(image.shape[:2]) * np.array([0.05, 0.09, 0.15, 0.25, 0.45])
    crops = [
        Crop(pixel + np.array([0, drop * radius]), radius) for radius in radii for drop in (0, 0.5, -0.5)
    ]
    found = (settle(model, image, crop) for crop in crops)
    return sorted((sighting for sighting in found if sighting and merit(sighting)), key=merit)[-1:]


def _separation(first: Crop, second: Crop) -> float:
    """How unlike two crops are in place, in radii, and in size."""
    apart = np.linalg.norm(first.centre - second.centre) / max(first.radius, second.radius)
    return float(apart + 0.5 * abs(np.log(first.radius / second.radius)))


def _link(found: list[Sighting], live: list[Trail], time: float) -> list[Trail]:
    """Add each sighting to the nearest free trail or to a new one, and return their trails."""
    pairs = [
        (_separation(sighting.next_crop, trail.crop) + 0.5 * (time - trail.times[-1]), index, trail)
        for index, sighting in enumerate(found)
        for trail in live
    ]
    owners: dict[int, Trail] = {}
    for cost, index, trail in sorted(pairs, key=lambda pair: pair[0]):
        if cost < 1.8 and index not in owners and trail not in owners.values():
            owners[index] = trail
    trails = [owners.get(index) or Trail() for index in range(len(found))]
    for trail, sighting in zip(trails, found, strict=True):
        trail.times.append(time)
        trail.sightings.append(sighting)
    return trails


def _climbing_score(trail: Trail) -> float:
    """Height gained, in body lengths, and time spent with a hand overhead."""
    pixels = np.array([sighting.pixels for sighting in trail.sightings])
    radii = np.array([sighting.next_crop.radius for sighting in trail.sightings])
    # Someone who walks away rises in the image too, but feet and head do not rise alike.
    rise = min(
        np.ptp(np.quantile(rows, [0.1, 0.9])) for rows in (pixels[..., 1].max(1), pixels[..., 1].min(1))
    )
    reaching = np.mean(pixels[:, WRISTS, 1].min(1) < pixels[:, SHOULDERS, 1].mean(1))
    sureness = np.mean([sighting.presence for sighting in trail.sightings])
    return float((0.1 + rise / (2 * np.median(radii)) + reaching) * sureness * min(len(pixels) / 10, 1))


def _rejoined(chosen: Trail, trails: list[Trail]) -> Trail:
    """The chosen trail with those that are the same person, before or after being lost."""

    def mismatch(first: Trail, second: Trail) -> float:
        gap = second.times[0] - first.times[-1]
        return (
            _separation(first.crop, second.sightings[0].next_crop) - 0.5 * min(gap, 2) if gap > 0 else np.inf
        )

    while pairs := [
        pair for other in trails for pair in ((chosen, other), (other, chosen)) if mismatch(*pair) < 1
    ]:
        first, second = min(pairs, key=lambda pair: pair[1].times[0] - pair[0].times[-1] + mismatch(*pair))
        chosen = Trail(first.times + second.times, first.sightings + second.sightings)
    return chosen
