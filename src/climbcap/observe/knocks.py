"""A LiDAR that is knocked during the take: its later scans are brought back into the first one's frame."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from climbcap.errors import InputError
from climbcap.geometry import transform
from climbcap.icp import apart, closest
from climbcap.observe.background import COLUMNS, holds_only_people, locate
from climbcap.scene import Scene, fit_surface, voxels
from climbcap.take import Cloud, Scans

_PROBES, _MOST_KNOCKS = 6, 6
_LEAST_POINTS, _BLOCK, _BLOCK_POINTS = 2000, 20, 25
_CHANGED_BLOCKS, _LEAST_SHIFT, _WORST_RESIDUAL = 0.2, 0.015, 0.03


@dataclass(frozen=True)
class _Comparer:
    scans: Scans
    read: Callable[[int], np.ndarray]

    def has_moved(self, first: int, second: int) -> bool:
        if not self._differ(self.read(first), self.read(second)):
            return False
        # People change a narrow scan as much as a knock does, but no rigid motion undoes that.
        motion = self.motion(first, second, np.eye(4))
        return motion is None or apart(motion, np.eye(4), self._sample(second)) > _LEAST_SHIFT

    def is_still(self, first: int, second: int) -> bool:
        return not self.has_moved(first, second)

    def motion(self, first: int, second: int, start: np.ndarray) -> np.ndarray | None:
        """From the second scan's frame to the first's."""
        dense = self.read(first)
        places = dense[voxels(dense, 0.12)[0]]
        normals, on_surface = fit_surface(places, places)
        if on_surface.sum() < 100:
            return None
        surface, sample = Scene(places[on_surface], normals[on_surface]), self._sample(second)
        pivot = transform(start, self.scans.origin)
        rough = closest(sample, surface, start, 0.4, pivot).to_surface
        fit = closest(sample, surface, rough, 0.05, pivot)
        return fit.to_surface if fit.residual < _WORST_RESIDUAL else None

    def _sample(self, index: int) -> np.ndarray:
        points = self.read(index)
        points = points[voxels(points, 0.15)[0]]
        return points[:: len(points) // 4000 + 1].astype(float)

    def _differ(self, first: np.ndarray, second: np.ndarray) -> bool:
        """Whether the range has changed throughout many blocks of directions."""
        if min(len(first), len(second)) < _LEAST_POINTS:
            return False
        (cells, ranges), (other_cells, other_ranges) = (
            locate(each, self.scans.origin) for each in (first, second)
        )
        by_cell = np.full(max(cells.max(), other_cells.max()) + 1, np.nan, np.float32)
        by_cell[cells] = ranges
        changes = other_ranges - by_cell[other_cells]
        cells, changes = other_cells[np.isfinite(changes)], changes[np.isfinite(changes)].clip(-0.1, 0.1)
        blocks = cells // COLUMNS // _BLOCK * COLUMNS + cells % COLUMNS // _BLOCK
        counts, sums = np.bincount(blocks), np.bincount(blocks, changes)
        full = counts >= _BLOCK_POINTS
        is_changed = np.abs(sums[full]) > counts[full] * 0.006 + 0.1 * np.sqrt(counts[full])
        return bool(full.any() and is_changed.mean() > _CHANGED_BLOCKS)


def steadied(scans: Scans) -> tuple[Scans, tuple[str, ...]]:
    """And what happened, in words. Scans from while it rocked, or that cannot be placed, read as empty."""
    comparer, count = _Comparer(scans, lru_cache(4)(lambda index: scans.read(index).points)), len(scans.times)
    start = next(
        (index for index in range(min(count, 20)) if len(comparer.read(index)) >= _LEAST_POINTS), None
    )
    if start is None or holds_only_people(comparer.read(start), scans.origin):
        return scans, ()
    first, pose, poses, words = start, np.eye(4), dict[int, np.ndarray | None](), list[str]()
    for probe in np.unique(np.linspace(start, count - 1, _PROBES + 1)[1:].astype(int)).tolist():
        while probe > start and comparer.has_moved(start, probe):
            if len(words) == _MOST_KNOCKS:
                raise InputError(f"{scans.source}: the LiDAR keeps moving, and it must stand still")
            knocked = bisect_left(range(probe), True, start + 1, key=partial(comparer.has_moved, start))
            start = bisect_left(range(probe), True, knocked, key=partial(comparer.is_still, probe))
            found = comparer.motion(first, start, pose)
            poses |= dict.fromkeys(range(knocked, start)) | dict.fromkeys(range(start, count), found)
            pose = pose if found is None else found
            outcome = "its later scans were left out" if found is None else "its later scans were moved back"
            words.append(f"the LiDAR was knocked at {scans.times[knocked]:.2f} s: {outcome}")

    def read(index: int) -> Cloud:
        cloud = scans.read(index)
        if index not in poses:
            return cloud
        matrix = poses[index]
        return cloud.select(slice(0)) if matrix is None else cloud.moved(matrix.astype(np.float32))

    return replace(scans, read=read), tuple(words)
