"""A LiDAR that is knocked or sags during the take: its later scans are brought back into the first ones' frame."""

from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import median_filter
from scipy.spatial.transform import Rotation

from climbcap.geometry import rigid, transform
from climbcap.icp import apart, closest
from climbcap.observe.background import COLUMNS, holds_only_people, learn_background, locate
from climbcap.progress import Progress, counted, silent
from climbcap.scene import Scene, fit_surface, voxels
from climbcap.take import Cloud, Scans

_PROBES, _LEAST_POINTS, _SAMPLE = 6, 2000, 3000
_BLOCK, _BLOCK_POINTS, _GROSS, _CHANGED_BLOCKS = 20, 25, 0.15, 0.2
_LEAST_SHIFT, _ROCKING, _SMOOTHING = 0.005, 0.04, 11
_FROM_AFAR, _FROM_NEARBY = np.geomspace(0.4, 0.012, 20), np.full(4, 0.012)


@dataclass(frozen=True)
class _Reference:
    """The static scene, as the first scans saw it."""

    surface: Scene
    origin: np.ndarray
    noise: float

    @staticmethod
    def of(scans: Scans, rows: range) -> "_Reference":
        still = replace(scans, times=scans.times[rows], read=lambda index: scans.read(rows[index]))
        background = learn_background(still, silent)
        places = background.points[voxels(background.points, 0.05)[0]].astype(float)
        normals, on_surface = fit_surface(places, places) if len(places) > 100 else (places, np.arange(0))
        return _Reference(Scene(places[on_surface], normals[on_surface]), scans.origin, background.noise)

    def pose(self, points: np.ndarray, near: np.ndarray) -> np.ndarray | None:
        """What lays a scan on the scene, if anything does."""
        if len(points) < _LEAST_POINTS or len(self.surface.points) < 100:
            return None
        sample = points[:: len(points) // _SAMPLE + 1].astype(float)
        for start, sigmas in ((near, _FROM_NEARBY), (near, _FROM_AFAR), (np.eye(4), _FROM_AFAR)):
            fit = closest(sample, self.surface, start, sigmas, self.origin)
            has_settled = sigmas is _FROM_AFAR or apart(fit.to_surface, start, sample) < _ROCKING / 2
            if has_settled and fit.residual < self.noise + 0.005:
                return fit.to_surface
        return None

    def shift(self, pose: np.ndarray) -> float:
        """How far a pose moves the scene off itself. A slide along a wall is never measured well enough to count."""
        points, normals = (
            each[:: len(each) // 500 + 1] for each in (self.surface.points, self.surface.normals)
        )
        return float(np.sqrt(np.square(((transform(pose, points) - points) * normals).sum(1)).mean()))


def steadied(scans: Scans, progress: Progress) -> tuple[Scans, tuple[str, ...]]:
    """And what happened, in words. Scans from while it rocked, or that cannot be placed, read as empty."""
    if (knock := _first_knock(scans)) is None:
        return scans, ()
    first, reference = knock
    found, pose = [], np.eye(4)
    for index in counted(
        range(first, len(scans.times)), len(scans.times) - first, "Steadying the scans", progress
    ):
        found.append(fit := reference.pose(scans.read(index).points, pose))
        pose = pose if fit is None else fit
    poses = _smoothed(found, reference)

    def read(index: int) -> Cloud:
        cloud = scans.read(index)
        if index < first:
            return cloud
        matrix = poses[index - first]
        return cloud.select(slice(0)) if matrix is None else cloud.moved(matrix.astype(np.float32))

    lost = sum(each is None for each in poses)
    words = f"the LiDAR was knocked at {scans.times[first]:.2f} s: {len(poses) - lost} later scans were moved back"
    return replace(scans, read=read), (f"{words} and {lost} left out",)


def _first_knock(scans: Scans) -> tuple[int, _Reference] | None:
    count = len(scans.times)
    start = next(
        (index for index in range(min(count, 20)) if len(scans.read(index).points) >= _LEAST_POINTS), None
    )
    if start is None or holds_only_people(first := scans.read(start).points, scans.origin):
        return None

    def differs(index: int) -> bool:
        return _changes(first, scans.read(index).points, scans.origin)[0] > _CHANGED_BLOCKS

    for probe in filter(
        differs, np.unique(np.linspace(start, count - 1, _PROBES + 1)[1:].astype(int)).tolist()
    ):
        knocked, points = bisect_left(range(probe), True, start + 1, key=differs), scans.read(probe).points
        reference = _Reference.of(scans, range(start, knocked))
        # People change a narrow scan as much as a knock does, but the scene around them stays where it was.
        pose = reference.pose(points, np.eye(4))
        if _changes(first, points, scans.origin)[1] if pose is None else reference.shift(pose) > _LEAST_SHIFT:
            return knocked, reference
    return None


def _changes(first: np.ndarray, second: np.ndarray, origin: np.ndarray) -> tuple[float, bool]:
    """The share of blocks of directions whose range has changed throughout, and whether this is another view."""
    if len(second) < _LEAST_POINTS:
        return 0.0, False
    (cells, ranges), (other_cells, other_ranges) = (locate(each, origin) for each in (first, second))
    by_cell = np.full(max(cells.max(), other_cells.max()) + 1, np.nan, np.float32)
    by_cell[cells] = ranges
    changes = other_ranges - by_cell[other_cells]
    cells, changes = other_cells[np.isfinite(changes)], changes[np.isfinite(changes)]
    blocks = cells // COLUMNS // _BLOCK * COLUMNS + cells % COLUMNS // _BLOCK
    counts, sums = np.bincount(blocks), np.bincount(blocks, changes.clip(-0.1, 0.1))
    if not (full := counts >= _BLOCK_POINTS).any():
        return 0.0, False
    share = float(np.mean(np.abs(sums[full]) > counts[full] * 0.006 + 0.1 * np.sqrt(counts[full])))
    # Someone in the way brings ranges nearer only, and leaving takes them farther only.
    return share, share > 0.6 and min(np.mean(changes > _GROSS), np.mean(changes < -_GROSS)) > 0.1


def _smoothed(found: list[np.ndarray | None], reference: _Reference) -> list[np.ndarray | None]:
    """By a median, which keeps a knock sharp. A scan far from it was bent by the motion during its sweep."""
    known = np.array([pose for pose in found if pose is not None])
    if not len(known):
        return found
    values = np.hstack([Rotation.from_matrix(known[:, :3, :3]).as_rotvec(), known[:, :3, 3]])
    medians = iter(median_filter(values, (_SMOOTHING, 1), mode="mirror"))

    def settled(pose: np.ndarray) -> np.ndarray | None:
        median = next(medians)
        smooth = rigid(Rotation.from_rotvec(median[:3]).as_matrix(), median[3:])
        if reference.shift(pose @ np.linalg.inv(smooth)) > _ROCKING / 2:
            return None
        return smooth if reference.shift(smooth) > _LEAST_SHIFT / 2 else np.eye(4)

    return [None if pose is None else settled(pose) for pose in found]
