"""A surface to draw, from the scene's points."""

import numpy as np
from scipy.spatial import Delaunay, KDTree

from climbcap.analysis.wall import Wall
from climbcap.raycast import Mesh
from climbcap.scene import Scene, voxels

_FINEST, _MOST_VERTICES, _EYE_DISTANCE, _LONGEST_EDGE = 0.03, 60_000, 7.0, 0.45
_PLAIN, _STANDING_OUT = np.array([0.74, 0.73, 0.7]), np.array([0.36, 0.4, 0.46])


def wall_mesh(scene: Scene | None, wall: Wall) -> Mesh | None:
    """What an eye in front of the route sees, joined up across the sensor's gaps."""
    if scene is None or len(scene.points) < 20:
        return None
    spacing = _FINEST
    while len(kept := voxels(scene.points, spacing)[0]) > _MOST_VERTICES:
        spacing *= 1.25
    right, inward, up = wall.to_upright[:3, :3]
    eye = wall.point - _EYE_DISTANCE * inward + 0.5 * up
    local = (scene.points[kept] - eye) @ np.array([right, up, inward]).T
    kept, local = (each[np.argsort(local[:, 2])][np.sort(local[:, 2]) > 1] for each in (kept, local))
    pictured = local * _EYE_DISTANCE / local[:, 2:]
    foremost = voxels(pictured + 1e-3, spacing / 2)[0]
    if len(foremost) < 20:
        return None
    kept = kept[foremost]
    points, faces = scene.points[kept], Delaunay(pictured[foremost, :2], qhull_options="QJ").simplices
    edges = np.linalg.norm(points[faces] - points[np.roll(faces, 1, axis=1)], axis=-1)
    faces = faces[edges.max(1) < _LONGEST_EDGE]
    colours = _relief(points, scene.normals[kept]) if scene.colours is None else scene.colours[kept] / 255
    return Mesh(points, faces, colours) if len(faces) else None


def _relief(points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Darker where the surface stands out, so that holds show without a scan's colours."""
    coarse = voxels(points, 0.1)[0]
    around = coarse[KDTree(points[coarse]).query(points, range(1, min(13, len(coarse) + 1)))[1]]
    heights = ((points - np.median(points[around], axis=1)) * normals[around].mean(1)).sum(1)
    return _PLAIN + ((heights[:, None] - 0.012) / 0.03).clip(0, 1) * (_STANDING_OUT - _PLAIN)
