"""Separating a person who does not move, or is in a single scan, by their outline in the image."""

import numpy as np
from scipy.spatial import KDTree

from climbcap.body.landmarks import HIPS, SHOULDERS
from climbcap.camera import Camera
from climbcap.observe.blazepose import Sighting
from climbcap.observe.climber_points import off_surfaces
from climbcap.take import Cloud

_BODY_DEPTH = 0.6
_SURROUNDINGS = 2.0
_OUTLINE_SLACK = 0.08


def person_indices(
    points: np.ndarray, origin: np.ndarray, sighting: Sighting, camera: Camera, wall: Cloud | None
) -> np.ndarray:
    """Which of a scan's points are the sighted person's."""
    crop = sighting.next_crop
    axis, sights = camera.rays(sighting.pixels[[*SHOULDERS, *HIPS]].mean(0)), points - camera.position
    depths = sights @ axis
    cone = np.flatnonzero(
        np.linalg.norm(np.cross(sights, axis), axis=1) < 1.5 * crop.radius / camera.focal_px * depths
    )
    inside = cone[sighting.covers(camera.project(points[cone]))]
    if not len(inside):
        return inside
    # The outline also takes in what lies behind its edge: the person is the densest depth, and the nearer of equals.
    ordered = np.sort(depths[inside])
    support = np.searchsorted(ordered, ordered + _BODY_DEPTH) - np.arange(len(ordered))
    front = ordered[np.argmax(support > 0.6 * support.max())]
    depth = np.median(ordered[(ordered >= front) & (ordered < front + _BODY_DEPTH)])
    inside = inside[np.abs(depths[inside] - depth) < _BODY_DEPTH]
    around = np.flatnonzero(np.linalg.norm(points - points[inside].mean(0), axis=1) < _SURROUNDINGS)
    around = around[off_surfaces(points[around], origin, wall, gap=0.06)]
    core = np.intersect1d(inside, around)
    return around[KDTree(points[core]).query(points[around], distance_upper_bound=_OUTLINE_SLACK)[0] < np.inf]
