"""The static surfaces around the climber: the wall, its holds and the floor."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

_NEIGHBOURS = 16
_OFF_CENTRE = 0.08


@dataclass(frozen=True)
class Scene:
    points: np.ndarray
    """(N, 3)"""
    normals: np.ndarray
    """(N, 3) unit vectors that point out of the surface."""

    def nearest(self, queries: np.ndarray, within: float) -> tuple[np.ndarray, np.ndarray]:
        """Each (..., 3) query's distance to the nearest point (infinite past `within`), and its index."""
        distance, index = self._tree.query(queries, distance_upper_bound=within, workers=2)
        return distance, np.minimum(index, len(self.points) - 1)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.points, balanced_tree=False, compact_nodes=True)


def fit_surface(points: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At each place: the normal, of either sign, of the `points` around it, and whether it lies on their surface.

    A rope, a speck of dust or a stray return does not.
    """
    tree = KDTree(points, balanced_tree=False)
    normals, on_surface = [], []
    for chunk in np.array_split(places, len(places) // 50_000 + 1):
        patches = points[tree.query(chunk, k=range(1, min(_NEIGHBOURS, len(points)) + 1))[1]]
        centres = patches.mean(1)
        patches = patches - centres[:, None]
        spreads, axes = np.linalg.eigh(patches.transpose(0, 2, 1) @ patches)
        is_sheet = (spreads[:, 1] > 0.05 * spreads[:, 2]) & (spreads[:, 0] < 0.5 * spreads[:, 1])
        normals.append(axes[..., 0])
        on_surface.append(is_sheet & (np.linalg.norm(chunk - centres, axis=1) < _OFF_CENTRE))
    return np.concatenate(normals), np.concatenate(on_surface)


def voxels(points: np.ndarray, size: float) -> tuple[np.ndarray, np.ndarray]:
    """One point's index from each occupied cube of side `size`, and each point's place in that list."""
    cells = np.floor(points / size).astype(np.int64)
    keys = (cells[:, 0] << 42) + (cells[:, 1] << 21) + cells[:, 2]
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first, inverse
