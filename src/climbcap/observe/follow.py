"""Following one person through the video, from the frame before and from a hint of where they are."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from climbcap.body.landmarks import BONES, MIRRORED
from climbcap.geometry import segment_distances
from climbcap.observe.blazepose import BlazePose, Crop, Sighting

Describe = Callable[[np.ndarray, Crop], np.ndarray]
"""Features of the person in a crop of an image."""

_PRESENT, _FAINT = 0.5, 0.02
_GOOD, _USABLE = 0.75, 0.35
_SETTLING_PASSES, _SETTLED = 4, 0.1
_RESTART_EVERY = 4
_RESTART_TURNS = (0.0, 1.0, -1.0)


@dataclass(frozen=True)
class Hint:
    """Where the person is, by the LiDAR or by an earlier survey of the video."""

    crop: Crop
    pixels: np.ndarray
    """(N, 2) places that the person covers."""
    tolerance_px: float
    """How far from the person's bones those may lie."""
    is_measured: bool = True
    """False for a guess between measurements: it helps to find a lost person, but overrules no followed one."""

    def agreement(self, sighting: Sighting) -> float:
        distance = segment_distances(self.pixels, sighting.pixels[BONES]).min(1)
        # A skeleton several times too large covers everything.
        fits = 0.5 < sighting.next_crop.radius / self.crop.radius < 2
        return float(np.mean(distance < self.tolerance_px)) * fits


def settle(model: BlazePose, image: np.ndarray, crop: Crop) -> Sighting | None:
    """The person near a rough crop. Each pass proposes a better crop than it was given.

    The network also sees people in holds, and is sure of them, but never the same pose twice: two passes,
    one of them mirrored, must agree.
    """
    before = None
    for count in range(_SETTLING_PASSES):
        sighting = model.landmarks(image, crop, mirrored=count % 2 == 0)
        if sighting.presence < (_PRESENT if count > 1 else _FAINT):
            break
        crop = sighting.next_crop
        if before is not None and sighting.presence > _PRESENT:
            moved = np.linalg.norm(sighting.pixels - [before.pixels, before.pixels[MIRRORED]], axis=-1).min(0)
            if np.median(moved) < _SETTLED * crop.radius:
                return sighting
        before = sighting
    return None


def follow(
    model: BlazePose,
    images: Iterator[np.ndarray],
    hints: Sequence[Hint | None],
    describe: Describe | None = None,
) -> list[Sighting | None]:
    sightings: list[Sighting | None] = []
    last_search = -_RESTART_EVERY
    for index, (image, hint) in enumerate(zip(images, hints, strict=True)):
        best, quality = None, 0.0
        if crop := _expected_crop(sightings[-2:], hints[max(index - 1, 0) : index + 1]):
            # Every other frame is mirrored, so that smoothing over time averages two kinds of error.
            best = model.landmarks(image, crop, mirrored=index % 2 == 1)
            stayed = np.linalg.norm(best.next_crop.centre - crop.centre) < crop.radius / 2
            agreement = hint.agreement(best) if hint and hint.is_measured else stayed
            quality = best.presence * agreement * (best.presence > _PRESENT)
        if hint and quality < _GOOD:
            turns = _RESTART_TURNS[: int(quality < _USABLE)]
            if index - last_search >= _RESTART_EVERY:
                turns, last_search = _RESTART_TURNS, index
            for turn in turns:
                found = settle(model, image, replace(hint.crop, angle=hint.crop.angle + turn))
                if found and (rival := found.presence * hint.agreement(found)) > quality:
                    best, quality = found, rival
                if quality > _GOOD:
                    break
        if best and describe and quality > _USABLE:
            best = replace(best, appearance=describe(image, best.next_crop))
        sightings.append(best if quality > _USABLE else None)
    return sightings


def _expected_crop(recent: list[Sighting | None], hints: Sequence[Hint | None]) -> Crop | None:
    """The last frame's crop, moved as the measured hints did or, in a fall, as the person was moving."""
    if not recent or recent[-1] is None:
        return None
    crop, (before, now) = recent[-1].next_crop, hints
    if before and now and before.is_measured and now.is_measured:
        return replace(crop, centre=crop.centre + now.crop.centre - before.crop.centre)
    step = crop.centre - (recent[0] or recent[-1]).next_crop.centre
    return replace(crop, centre=crop.centre + 0.7 * step * (np.linalg.norm(step) > 0.04 * crop.radius))
