"""The offset between the camera's clock and the LiDAR's, from the climber whom both see."""

from dataclasses import dataclass

import numpy as np

from climbcap.body.landmarks import BONES, HIPS, SHOULDERS
from climbcap.geometry import segment_distances, unit
from climbcap.observations import Observations
from climbcap.observe.tracks import Patch
from climbcap.timeline import best_lag, distance_to, interpolate, period

_LIMB_RADIUS, _TRUNK_MISS = 0.06, 0.3
_COARSE_STEP, _NEAR, _FINE_STEP, _FINE = 0.1, 1.5, 0.02, 0.12
_LEAST_PATCHES, _LEAST_CONTRAST, _LEAST_OVERLAP = 10, 0.015, 0.4


@dataclass(frozen=True)
class _Views:
    """Both sensors' sights of the climber, as directions from the camera, in metres at the climber."""

    scan_times: np.ndarray
    points: np.ndarray
    """(S, P, 3)"""
    frame_times: np.ndarray
    landmarks: np.ndarray
    """(N, L, 3)"""

    def shown(self, offset: float) -> np.ndarray:
        return distance_to(self.frame_times + offset, self.scan_times) < max(period(self.frame_times), 0.06)

    def misses(self, offset: float, rows: np.ndarray, points: int) -> np.ndarray:
        """(S,) how badly each scan's points lie on the bones."""
        bones = interpolate(self.frame_times + offset, self.landmarks, self.scan_times[rows]).astype("f4")[
            :, BONES
        ]
        return np.log1p(
            np.square(segment_distances(self.points[rows, :points], bones).min(-1) / _LIMB_RADIUS)
        ).mean(1)

    def best(self, offsets: np.ndarray, most: int, points: int) -> tuple[float, float]:
        """Among even offsets, and by what share it beats the usual one."""
        masks = np.array([self.shown(offset) for offset in offsets])
        # The same scans for every offset where possible, since some poses fit their bones better than others.
        common = masks.all(0)
        masks = masks & common if common.sum() > 0.5 * masks.sum(1).max() else masks
        costs = np.full(len(offsets), np.nan)
        for place in np.flatnonzero(masks.sum(1) >= max(_LEAST_PATCHES, _LEAST_OVERLAP * masks.sum(1).max())):
            rows = np.flatnonzero(masks[place])
            costs[place] = self.misses(offsets[place], rows[:: len(rows) // most + 1], points).mean()
        if np.isnan(costs).all():
            return 0.0, 0.0
        return best_lag(offsets, -np.nan_to_num(costs, nan=np.nanmax(costs))), 1 - np.nanmin(
            costs
        ) / np.nanmedian(costs)


def clock_offset(patches: list[Patch], film: Observations, anywhere: bool) -> float | None:
    """The seconds to add to the film's times: under 1.5, or `anywhere`. None where the climber moves too little."""
    film, patches = film.select(film.landmarks.seen), patches[:: len(patches) // 400 + 1]
    if min(len(film.times), len(patches)) < _LEAST_PATCHES:
        return None
    sights = np.array([np.resize(patch.points, (128, 3)) for patch in patches]) - film.viewpoint
    distance = np.median(np.linalg.norm(sights, axis=-1))
    times = np.array([patch.time for patch in patches])
    views = _Views(times, (distance * unit(sights)).astype("f4"), film.times, distance * film.rays)
    around = np.arange(-_NEAR, _NEAR + 1e-6, _COARSE_STEP)
    offset, contrast = views.best(around + (_by_path(views) if anywhere else 0), 50, 48)
    if contrast < _LEAST_CONTRAST:
        return None
    return views.best(offset + np.arange(-_FINE, _FINE + 1e-6, _FINE_STEP), 150, 128)[0]


def _by_path(views: _Views) -> float:
    """Roughly, among all offsets at which the two overlap: where the trunk takes the same path in both."""
    times, frames = views.scan_times, views.frame_times
    offsets = np.arange(times[0] - frames[-1], times[-1] - frames[0], 2 * _COARSE_STEP)
    centres, trunks = views.points.mean(1), views.landmarks[:, [*SHOULDERS, *HIPS, *HIPS]].mean(1)
    gains = [
        views.shown(offset)
        @ (
            1 - np.linalg.norm(interpolate(frames + offset, trunks, times) - centres, axis=1) / _TRUNK_MISS
        ).clip(-1)
        for offset in offsets
    ]
    return float(offsets[np.argmax(gains)])
