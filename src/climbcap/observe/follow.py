"""Following one person through the video, from the frame before and from a hint of where they are."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from climbcap.body.landmarks import BONES, MIRRORED
from climbcap.geometry import segment_distances
from climbcap.observe.blazepose import BlazePose, Crop, Sighting
from climbcap.picture import Image

Describe = Callable[[Image, Crop], np.ndarray]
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
    is_near: bool = True
    """Whether it is measured, or lies between two measurements that are a moment apart."""

    def agreement(self, sighting: Sighting) -> float:
        distance = segment_distances(self.pixels, sighting.pixels[BONES]).min(1)
        # A skeleton several times too large covers everything.
        fits = 0.5 < sighting.next_crop.radius / self.crop.radius < 2
        return float(np.mean(distance < self.tolerance_px)) * fits


def settle(model: BlazePose, image: Image, crop: Crop) -> Sighting | None:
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


class Follower:
    """Takes one frame after another."""

    def __init__(
        self, model: BlazePose, describe: Describe | None = None, clothes: np.ndarray | None = None
    ) -> None:
        self._model, self._describe, self._clothes = model, describe, clothes
        self._recent: list[Sighting | None] = []
        self._hint: Hint | None = None
        self._since_search = _RESTART_EVERY

    def step(
        self, image: Image, hint: Hint | None, mirrored: bool, known: Sighting | None = None
    ) -> Sighting | None:
        """`known` is the survey's sighting in this very frame."""
        best, quality = known, float(known is not None)
        if not known and (crop := self._expected_crop(hint)):
            best = self._model.landmarks(image, crop, mirrored)
            stayed = np.linalg.norm(best.next_crop.centre - crop.centre) < crop.radius / 2
            agreement = (
                hint.agreement(best) if hint and hint.is_measured else stayed * self._is_known(best, hint)
            )
            quality = best.presence * agreement * (best.presence > _PRESENT)
        self._since_search += 1
        if hint and quality < _GOOD:
            turns = _RESTART_TURNS[: int(quality < _USABLE)]
            if self._since_search >= _RESTART_EVERY:
                turns, self._since_search = _RESTART_TURNS, 0
            for turn in turns:
                found = settle(self._model, image, replace(hint.crop, angle=hint.crop.angle + turn))
                if (
                    found
                    and (rival := found.presence * hint.agreement(found) * self._is_known(found, hint))
                    > quality
                ):
                    best, quality = found, rival
                if quality > _GOOD:
                    break
        best = best if quality > _USABLE else None
        if best and self._describe:
            best = replace(best, appearance=self._describe(image, best.next_crop))
        self._recent, self._hint = [*self._recent[-1:], best], hint
        return best

    def _is_known(self, sighting: Sighting, hint: Hint | None) -> bool:
        """Where nothing vouches for them, someone in other clothes is someone else."""
        return self._clothes is None or bool(hint and hint.is_near) or sighting.unlikeness(self._clothes) < 1

    def _expected_crop(self, hint: Hint | None) -> Crop | None:
        """The last frame's crop, moved as the hints did or, in a fall, as the person was moving."""
        if not self._recent or (last := self._recent[-1]) is None:
            return None
        crop, before = last.next_crop, self._hint
        if before and hint and before.is_near and hint.is_near:
            return replace(crop, centre=crop.centre + hint.crop.centre - before.crop.centre)
        step = crop.centre - (self._recent[0] or last).next_crop.centre
        return replace(crop, centre=crop.centre + 0.7 * step * (np.linalg.norm(step) > 0.04 * crop.radius))
