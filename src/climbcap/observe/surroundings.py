"""The surface around the climber's path, from the wall scan and from the LiDAR's static points."""

import numpy as np
from scipy.spatial import KDTree

from climbcap.scene import Scene, facing, fit_surface, oriented, voxels, with_normals
from climbcap.take import Cloud

_REACH = 2.0
_SPACING = 0.025
_COVERED = 0.15
_TOUCHED = 0.5
_GREY = 150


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
    scan = Cloud(np.empty((0, 3))) if wall is None else wall.select(within_reach(wall.points))
    points = points[
        KDTree(scan.points, balanced_tree=False).query(points, distance_upper_bound=_COVERED)[0] == np.inf
    ]
    everything = np.concatenate([scan.points, points])
    if len(everything) < 10:
        return None
    normals, on_surface = fit_surface(everything, points)
    points, normals = points[on_surface], facing(normals, viewer - points)[on_surface]
    scan = with_normals(scan, everything)
    if scan.normals is not None and len(scan.points):
        normals = np.concatenate([oriented(scan.points, scan.normals, viewer), normals])
    colours = (
        None
        if scan.colours is None
        else np.concatenate([scan.colours, np.full(points.shape, _GREY, np.uint8)])
    )
    points = np.concatenate([scan.points, points])
    return Scene(points.astype(np.float64), normals, colours) if len(points) else None


def in_full_detail(scene: Scene, wall: Cloud, joints: np.ndarray, viewer: np.ndarray) -> Scene:
    """The scene, with every point of the wall scan that lies near these (N, 3) joints."""
    stops = KDTree(joints[voxels(joints, 0.05)[0]])
    wall = wall.select(stops.query(wall.points, distance_upper_bound=_TOUCHED, workers=2)[0] < np.inf)
    if len(wall.points) < 10:
        return scene
    wall = with_normals(wall, wall.points)
    assert wall.normals is not None
    rest = KDTree(wall.points).query(scene.points, distance_upper_bound=_SPACING)[0] == np.inf
    return Scene(
        np.concatenate([wall.points, scene.points[rest]]),
        np.concatenate([oriented(wall.points, wall.normals, viewer), scene.normals[rest]]),
    )
