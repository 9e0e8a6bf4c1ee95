"""Grouping LiDAR points into separate objects."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from climbcap.scene import voxels

LARGEST_PERSON = 3.0
"""No person's `extent` is larger."""
_VOXEL = 0.08
_LINK = 0.22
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
