"""The static surfaces around the climber: the wall, its holds and the floor."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from climbcap.geometry import unit
from climbcap.take import Cloud

_NEIGHBOURS = 16
_OFF_CENTRE = 0.08
_BROAD = 0.25


@dataclass(frozen=True)
class Scene:
    points: np.ndarray
    """(N, 3)"""
    normals: np.ndarray
    """(N, 3) unit vectors that point out of the surface."""
    colours: np.ndarray | None = None
    """(N, 3) RGB bytes, where the wall scan has them."""

    def nearest(self, queries: np.ndarray, within: float) -> tuple[np.ndarray, np.ndarray]:
        """Each (..., 3) query's distance to the nearest point (infinite past `within`), and its index."""
        distance, index = self._tree.query(queries, distance_upper_bound=within)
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
        patches = points[tree.query(chunk, k=range(1, min(_NEIGHBOURS, len(points)) + 1), workers=2)[1]]
        centres = patches.mean(1)
        patches = patches - centres[:, None]
        spreads, axes = np.linalg.eigh(patches.transpose(0, 2, 1) @ patches)
        is_sheet = (spreads[:, 1] > 0.05 * spreads[:, 2]) & (spreads[:, 0] < 0.5 * spreads[:, 1])
        normals.append(axes[..., 0])
        on_surface.append(is_sheet & (np.linalg.norm(chunk - centres, axis=1) < _OFF_CENTRE))
    return np.concatenate(normals), np.concatenate(on_surface)


def with_normals(cloud: Cloud, support: np.ndarray) -> Cloud:
    """The cloud with its own normals if they are sound; else with those of the `support`, and without its strays."""
    if cloud.normals is not None and (np.abs(np.linalg.norm(cloud.normals, axis=1) - 1) < 0.1).all():
        return cloud
    normals, on_surface = fit_surface(support, cloud.points)
    return replace(cloud, normals=normals.astype(np.float32)).select(on_surface)


def facing(normals: np.ndarray, directions: np.ndarray) -> np.ndarray:
    return normals * np.where((normals * directions).sum(1, keepdims=True) < 0, -1, 1)


def oriented(points: np.ndarray, normals: np.ndarray, viewer: np.ndarray) -> np.ndarray:
    """A scan's normals, turned out of the wall. The top of a hold faces away from the viewer; the broad wall never."""
    first, cell = voxels(points, _BROAD)
    sights = unit(viewer - points[first])
    broad = facing(fit_surface(points[first], points[first])[0], sights)
    return facing(normals, (broad + 0.2 * sights)[cell])


def voxel_keys(points: np.ndarray, size: float) -> np.ndarray:
    """(N,) one number for each cube of side `size`, among those within a million cubes of each other."""
    cells = np.floor(points / size).astype(np.int64)
    return (cells[:, 0] << 42) + (cells[:, 1] << 21) + cells[:, 2]


def voxels(points: np.ndarray, size: float) -> tuple[np.ndarray, np.ndarray]:
    """One point's index from each occupied cube of side `size`, and each point's place in that list."""
    _, first, inverse = np.unique(voxel_keys(points, size), return_index=True, return_inverse=True)
    return first, inverse
