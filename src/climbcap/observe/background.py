"""The static scene, learned from the take as the farthest steady range in each direction.

Directions are binned, so the scans need not be organised, whole or from any one kind of sensor.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from climbcap.observe.clusters import LARGEST_PERSON, extent, find_clusters
from climbcap.progress import Progress, counted
from climbcap.take import Scans

_ROWS, COLUMNS = 720, 1440
_SAMPLED_SCANS = 48
_NEIGHBOURHOOD = np.ones((5, 5), np.uint8)
_CLEAR_MARGIN = 0.1
_FAINT_SIGMAS = 3.3
_LEAST_NOISE = 0.005
_MOST_PEOPLE = 4


@dataclass(frozen=True)
class Background:
    origin: np.ndarray
    cells: np.ndarray
    """(N,) the direction bins that hold something static."""
    points: np.ndarray
    """(N, 3) that surface, with the noise averaged away."""
    noise: float
    """The standard deviation of one return."""

    def split(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """Indices of the points that stand clear of the scene, of those that only just do, and the share behind it.

        The second kind holds forearms and shins, but noise and flickering edges too. Nothing gets behind the
        scene unless the LiDAR rocks.
        """
        cells, ranges = locate(points, self.origin)
        faint_limit, clear_limit = self._limits
        beyond = ranges - faint_limit[cells]
        ahead = np.flatnonzero(beyond < 0)
        clear = ranges[ahead] < clear_limit[cells[ahead]]
        return (
            ahead[clear],
            ahead[~clear],
            np.count_nonzero(beyond > 2 * _FAINT_SIGMAS * self.noise) / max(len(points), 1),
        )

    @property
    def is_noisy(self) -> bool:
        return self.noise > _LEAST_NOISE

    def without(self, indices: np.ndarray) -> "Background":
        return replace(self, cells=np.delete(self.cells, indices), points=np.delete(self.points, indices, 0))

    @cached_property
    def _limits(self) -> tuple[np.ndarray, np.ndarray]:
        ranges = np.full(_ROWS * COLUMNS, 1e6, np.float32)
        ranges[self.cells] = np.linalg.norm(self.points - self.origin, axis=1)
        # A beam that wavers at an edge returns a neighbouring direction's range.
        nearest_around = cv2.erode(ranges.reshape(_ROWS, COLUMNS), _NEIGHBOURHOOD).ravel()
        own = np.where(ranges < 1e6, ranges, nearest_around)
        faint = _FAINT_SIGMAS * self.noise
        return own - np.float32(faint), nearest_around - np.float32(max(_CLEAR_MARGIN, 1.5 * faint))


def learn_background(scans: Scans, progress: Progress) -> Background:
    chosen = np.unique(np.linspace(0, len(scans.times) - 1, _SAMPLED_SCANS).round().astype(int))
    directions = np.zeros((3, _ROWS * COLUMNS), np.float32)
    samples, people_only = [], []
    for index in counted(chosen, len(chosen), "Learning the scene", progress):
        points = scans.read(index).points
        cells, ranges = locate(points, scans.origin)
        nearest = np.full(_ROWS * COLUMNS, np.inf, np.float32)
        np.minimum.at(nearest, cells, ranges)
        kept = np.flatnonzero(ranges == nearest[cells])
        samples.append((cells[kept], ranges[kept]))
        new = kept[directions[0, cells[kept]] == 0]
        directions[:, cells[new]] = (points[new] - scans.origin).T / ranges[new].clip(1e-6)
        people_only.append(holds_only_people(points, scans.origin))
    if np.mean(people_only) > 0.5:
        return Background(scans.origin, np.empty(0, int), np.empty((0, 3)), _LEAST_NOISE)
    cells, ranges, noise = _steady_ranges(samples)
    return Background(scans.origin, cells, scans.origin + directions[:, cells].T * ranges[:, None], noise)


def locate(points: np.ndarray, origin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's direction bin and range."""
    if not len(points):
        return np.empty(0, np.int32), np.empty(0, np.float32)
    x, y, z = (np.subtract(points[:, axis], float(origin[axis]), dtype=np.float32)[None] for axis in range(3))
    ground, azimuth = cv2.cartToPolar(x, y)
    ranges, polar = cv2.cartToPolar(z, ground)
    # The odd offsets keep beams at round angles off the bins' borders.
    row = (polar[0] * np.float32((_ROWS - 1) / np.pi) + np.float32(0.37)).astype(np.int32)
    column = (azimuth[0] * np.float32((COLUMNS - 1) / (2 * np.pi)) + np.float32(0.37)).astype(np.int32)
    return row * COLUMNS + column, ranges[0]


def holds_only_people(points: np.ndarray, origin: np.ndarray) -> bool:
    """Whether a scan was already cut down to people. A piece of wall is flat or large, and they are neither."""
    if len(points) > 20_000:
        return False
    groups = [points[group] for group in find_clusters(points, origin) if len(group) > 0.1 * len(points)]
    return (
        len(groups) <= _MOST_PEOPLE
        and all(extent(group) < LARGEST_PERSON and not _fills_its_outline(group - origin) for group in groups)
        and sum(map(len, groups)) >= 0.7 * len(points)
    )


def _fills_its_outline(sights: np.ndarray) -> bool:
    """Whether the points cover, without gaps between limbs, a broader patch than any person does."""
    across = np.linalg.svd(sights.mean(0)[None])[2][1:]
    flat = (
        (sights / np.linalg.norm(sights, axis=1, keepdims=True)) @ across.T * np.linalg.norm(sights.mean(0))
    )
    return len(np.unique(np.floor(flat / 0.1), axis=0)) * 0.1**2 > 1.7


def _steady_ranges(samples: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray, float]:
    """The bins with a static surface, its range in each, and the range noise."""
    counts = np.zeros(_ROWS * COLUMNS, np.int32)
    for seen, _ in samples:
        counts[seen] += 1
    # In a fixed field of view, a direction that seldom returns is open sky that someone crossed. Where
    # the field moves (a box cut around the climber, a rosette pattern), it is only seldom looked at.
    field_is_fixed = counts[counts > 0.7 * len(samples)].sum() > 0.8 * counts.sum()
    cells = np.flatnonzero(counts > (0.4 * len(samples) if field_is_fixed else 0))
    column_of = np.full(len(counts), -1)
    column_of[cells] = np.arange(len(cells))
    table = np.zeros((len(samples), len(cells) + 1), np.float32)
    for row, (seen, ranges) in zip(table, samples, strict=True):
        row[column_of[seen]] = ranges
    table = table[:, :-1]
    some = table[:, :: len(cells) // 5000 + 1]
    steps = np.abs(np.diff(some, axis=0))[(some[1:] > 0) & (some[:-1] > 0)]
    noise = max(float(np.median(steps)) / 0.954 if len(steps) else 0.02, _LEAST_NOISE)
    # Not the very farthest: a stray return must not decide. A climber may hide a spot 94% of the time.
    rank = np.minimum(counts[cells] // 16, 2)
    far = np.sort(table.T, axis=1)[np.arange(len(cells)), -1 - rank]
    agrees = (table > np.maximum(far - 4.5 * noise, 0)) & (table < far + 2 * noise)
    return cells, (table * agrees).sum(0) / agrees.sum(0).clip(1), noise
