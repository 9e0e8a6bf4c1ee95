"""The surface around the climber's path, from the wall scan and from the LiDAR's static points."""

import numpy as np
from scipy.spatial import KDTree

from climbcap.scene import Scene, fit_surface, voxels
from climbcap.take import Cloud

_REACH = 2.0
_SPACING = 0.025
_COVERED = 0.15


def surroundings(
    path: np.ndarray, static: np.ndarray, wall: Cloud | None, viewer: np.ndarray
) -> Scene | None:
    """The scene within reach of the (N, 3) `path`. Static points fill in what the wall scan lacks."""
    stops = path[voxels(path, 0.2)[0]]
    near = KDTree(stops)

    def within_reach(points: np.ndarray) -> np.ndarray:
        boxed = np.flatnonzero(((points > stops.min(0) - _REACH) & (points < stops.max(0) + _REACH)).all(1))
        boxed = boxed[voxels(points[boxed], _SPACING)[0]]
        return boxed[near.query(points[boxed], distance_upper_bound=_REACH)[0] < np.inf]

    points = static[within_reach(static)]
    given = np.empty((0, 3))
    if wall is not None:
        kept = within_reach(wall.points)
        scanned = KDTree(wall.points[kept], balanced_tree=False).query(points, distance_upper_bound=_COVERED)[
            0
        ]
        points = np.concatenate([wall.points[kept], points[scanned == np.inf]])
        if wall.normals is not None and (np.abs(np.linalg.norm(wall.normals[kept], axis=1) - 1) < 0.1).all():
            given = wall.normals[kept]
    if len(points) < 10:
        return None
    normals, on_surface = fit_surface(points, points[len(given) :])
    points = np.concatenate([points[: len(given)], points[len(given) :][on_surface]])
    normals = np.concatenate([given, normals[on_surface]])
    # Files disagree on which way normals point. What a climber can touch faces the sensors.
    normals *= np.where((normals * (viewer - points)).sum(1, keepdims=True) < 0, -1, 1)
    return Scene(points.astype(np.float64), normals) if len(points) else None
