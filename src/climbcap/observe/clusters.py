"""Grouping LiDAR points into separate objects."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from climbcap.geometry import unit, upright
from climbcap.scene import voxels

LARGEST_PERSON = 3.0
"""No person's `extent` is larger."""
_VOXEL = 0.08
_LINK = 0.22
_CELL, _TWO_PEOPLE, _TRUNK, _TRUNKS_APART = 0.1, 135, 0.17, 0.7
"""A tall person covers about a hundred cells."""
# Past this range, links grow sideways with the gaps between a 32-beam sensor's beams.
_SPARSE_RANGE = 7.0


def find_clusters(points: np.ndarray, origin: np.ndarray) -> list[np.ndarray]:
    """The indices of each connected group of points, largest first."""
    if not len(points):
        return []
    first, voxel_of = voxels(points, _VOXEL)
    sights = points[first] - origin
    ranges = np.linalg.norm(sights, axis=1, keepdims=True).clip(1e-6)
    near = np.minimum(ranges, _SPARSE_RANGE)
    links = KDTree(np.hstack([sights * near / ranges, ranges - near])).query_pairs(
        _LINK, output_type="ndarray"
    )
    graph = coo_array((np.ones(len(links), bool), links.T), shape=(len(first), len(first)))
    labels = connected_components(graph, directed=False)[1][voxel_of]
    groups = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
    return sorted(groups, key=len, reverse=True)


def extent(points: np.ndarray) -> float:
    """The length of a rod whose points spread as far: a person's is about 1.6 m, even with strays."""
    centred = points - points.mean(0)
    return float(np.sqrt(12 * np.linalg.eigvalsh(centred.T @ centred / len(points))[-1].clip(0)))


def parted(points: np.ndarray, origin: np.ndarray) -> np.ndarray | None:
    """(N,) whose each point is, where a cluster is too broad for one person and has two trunks."""
    if len(points) < _TWO_PEOPLE:
        return None
    across = upright(unit(points.mean(0) - origin))[:2]
    flat = (points - points.mean(0)) @ across.T
    cells = flat[voxels(np.pad(flat, ((0, 0), (0, 1))), _CELL)[0]]
    if not _TWO_PEOPLE < len(cells) < 3 * _TWO_PEOPLE:
        return None
    gaps = np.linalg.norm(cells[:, None] - cells, axis=-1)
    bulk = np.exp(-0.5 * (gaps / _TRUNK) ** 2).sum(1)
    # Two means of the bulky parts, from the two halves along the cluster's length.
    sides = cells @ np.linalg.eigh(np.cov(cells.T))[1][:, -1] > 0
    for _ in range(4):
        trunks = [np.average(cells, 0, (sides == side) * bulk**2 + 1e-9) for side in (True, False)]
        sides = (cells - sum(trunks) / 2) @ (trunks[0] - trunks[1]) > 0
    if np.linalg.norm(trunks[0] - trunks[1]) < _TRUNKS_APART or not 0.3 < sides.mean() < 0.7:
        return None
    return (flat - sum(trunks) / 2) @ (trunks[0] - trunks[1]) > 0
