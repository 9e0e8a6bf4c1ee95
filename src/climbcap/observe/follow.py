"""Following one person through the video, from the frame before and from a hint of where they are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from climbcap.body.landmarks import BONES
from climbcap.observe.blazepose import BlazePose, Crop, Sighting

PRESENT = 0.5
_GOOD, _USABLE = 0.75, 0.35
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

    def agreement(self, sighting: Sighting) -> float:
        start, stop = np.moveaxis(sighting.pixels[BONES], 1, 0)
        offsets, bones = self.pixels[:, None] - start, stop - start
        along = ((offsets * bones).sum(-1) / (bones**2).sum(-1).clip(1e-9)).clip(0, 1)
        distance = np.linalg.norm(offsets - along[..., None] * bones, axis=-1).min(1)
        # A skeleton several times too large covers everything.
        fits = 0.5 < sighting.next_crop.radius / self.crop.radius < 2
        return float(np.mean(distance < self.tolerance_px)) * fits


def settle(model: BlazePose, image: np.ndarray, crop: Crop, rounds: int = 2) -> Sighting:
    """The person near a rough crop. Each pass proposes a better crop than it was given."""
    sighting = model.landmarks(image, crop)
    for _ in range(rounds - 1):
        if sighting.presence < 0.02:
            break
        sighting = model.landmarks(image, sighting.next_crop)
    return sighting


def follow(
    model: BlazePose, images: Iterator[np.ndarray], hints: Sequence[Hint | None]
) -> list[Sighting | None]:
    sightings: list[Sighting | None] = []
    crop: Crop | None = None
    last_restart = -_RESTART_EVERY
    for index, (image, hint) in enumerate(zip(images, hints, strict=True)):
        before = hints[index - 1] if index else None
        options = []
        if crop is not None:
            if hint and before:
                crop = replace(crop, centre=crop.centre + hint.crop.centre - before.crop.centre)
            # Every other frame is mirrored, so that smoothing over time averages two kinds of error.
            options.append(model.landmarks(image, crop, mirrored=index % 2 == 1))
        if hint and not (options and _quality(options[0], hint) > _GOOD):
            is_due = index - last_restart >= _RESTART_EVERY
            last_restart = index if is_due else last_restart
            is_lost = not options or _quality(options[0], hint) < _USABLE
            for turn in _RESTART_TURNS[: 3 if is_due else int(is_lost)]:
                options.append(settle(model, image, replace(hint.crop, angle=hint.crop.angle + turn)))
                if _quality(options[-1], hint) > _GOOD:
                    break
        best = max(options, key=lambda option: _quality(option, hint), default=None)
        if best is not None and (best.presence < PRESENT or _quality(best, hint) < _USABLE):
            best = None
        if (
            best
            and crop
            and not hint
            and np.linalg.norm(best.next_crop.centre - crop.centre) > crop.radius / 2
        ):
            best = None  # It has jumped to someone else.
        sightings.append(best)
        crop = best.next_crop if best else None
    return sightings


def _quality(sighting: Sighting, hint: Hint | None) -> float:
    return sighting.presence * (hint.agreement(sighting) if hint else 1.0)
