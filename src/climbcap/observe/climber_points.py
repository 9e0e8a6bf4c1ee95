"""Choosing the climber among the moving objects of the scans."""

import numpy as np
from scipy.spatial import KDTree

from climbcap.camera import Camera
from climbcap.observe.background import Background
from climbcap.observe.clusters import LARGEST_PERSON, extent, find_clusters
from climbcap.observe.planes import Plane, find_planes
from climbcap.observe.tracks import Track
from climbcap.scene import voxels
from climbcap.settings import Pick, PickPoint
from climbcap.take import Cloud
from climbcap.timeline import climbed

_SMALLEST_PERSON = 0.7
_PICK_TOLERANCE, _POINT_TOLERANCE = 0.3, 1.2
_PICK_SECONDS = 0.3
_SURROUNDINGS = 2.2
_OFF_SURFACE = 0.1
_WALL_SPACING = 0.25
_BRIEF_SCANS = 20


def choose_climber(
    tracks: list[Track], up: np.ndarray, floor: Plane | None, scene: np.ndarray
) -> Track | None:
    """The one who gains height, keeps off the floor and keeps to the wall. Size and nearness do not count."""
    if not tracks:
        return None
    ground = floor.point @ up if floor else min(float((track.centres @ up).min()) for track in tracks) - 1
    raised = scene[scene @ up > ground + 0.4]
    walls = KDTree(raised[voxels(raised, _WALL_SPACING)[0]])

    def score(track: Track) -> float:
        patches = list(track.patches.values())[:: len(track.patches) // 200 + 1]
        feet = np.array([np.quantile(patch.points @ up, 0.05) for patch in patches]) - ground
        centres = np.array([patch.centre for patch in patches])
        rise = min(climbed(heights) for heights in (feet, centres @ up))
        # By area, since someone who stands still is partly learned as scene, and would be their own wall.
        at_wall = walls.query_ball_point(centres, 1.0, return_length=True) * _WALL_SPACING**2 > 1.5
        aloft = feet > 0.25
        climbing = 0.1 + rise + 0.3 * aloft.mean() + 0.2 * at_wall.mean() + (aloft & at_wall).mean()
        # Ropes, quickdraws and flicker are small, thin or brief.
        girth = np.median([np.linalg.eigvalsh(np.cov(patch.points.T))[1] for patch in patches]) ** 0.5
        substance = min(track.extent / _SMALLEST_PERSON, 1) * min(girth / 0.06, 1)
        return float(climbing * substance**2 * min(len(track.patches) / _BRIEF_SCANS, 1))

    return max(tracks, key=score)


def picked_track(tracks: list[Track], pick: Pick, time: float, camera: Camera) -> Track | None:
    """The track under the picked pixel at `time`."""
    ray = camera.rays(np.array([pick.u, pick.v]))

    def miss(track: Track) -> float:
        patch = min(track.patches.values(), key=lambda patch: abs(patch.time - time))
        sights = patch.points - camera.position
        if abs(patch.time - time) > _PICK_SECONDS or (sights @ ray).max() < 0:
            return np.inf
        return float(np.linalg.norm(np.cross(sights, ray), axis=1).min())

    best = min(tracks, key=miss, default=None)
    return best if best is not None and miss(best) < _PICK_TOLERANCE else None


def track_at(tracks: list[Track], pick: PickPoint, start: float) -> Track | None:
    """The person nearest to the picked point, at its time or at any."""
    point = np.array([pick.x, pick.y, pick.z])

    def miss(track: Track) -> float:
        due = [
            patch.centre
            for patch in track.patches.values()
            if pick.seconds is None or abs(patch.time - start - pick.seconds) < _PICK_SECONDS
        ]
        return float(np.linalg.norm(np.array(due) - point, axis=1).min()) if due else np.inf

    best = min(filter(is_person, tracks), key=miss, default=None)
    return best if best is not None and miss(best) < _POINT_TOLERANCE else None


def is_person(track: Track) -> bool:
    return track.extent > _SMALLEST_PERSON


def resting_body(track: Track, background: Background, wall: Cloud | None) -> np.ndarray:
    """Indices of the background's points that are really the tracked person, who never left them.

    They stand off the walls and the floor and, unlike a volume on the wall, are beside the person
    whenever the person is seen to move.
    """
    centres = track.centres
    middle = np.median(centres, axis=0)
    if np.quantile(np.linalg.norm(centres - middle, axis=1), 0.9) > 1.2:
        return np.empty(0, int)
    around = np.flatnonzero(np.linalg.norm(background.points - middle, axis=1) < _SURROUNDINGS)
    around = around[off_surfaces(background.points[around], background.origin, wall)]
    patches = list(track.patches.values())[:: len(track.patches) // 40 + 1]
    found = [np.empty(0, int)]
    for cluster in find_clusters(background.points[around], background.origin):
        points = background.points[around[cluster]]
        tree = KDTree(points)
        beside = np.mean([tree.query(patch.points)[0].min() < 0.3 for patch in patches])
        if beside > 0.8 and extent(points) < LARGEST_PERSON:
            found.append(around[cluster])
    return np.concatenate(found)


def off_surfaces(
    points: np.ndarray, origin: np.ndarray, wall: Cloud | None, gap: float = _OFF_SURFACE
) -> np.ndarray:
    """(N,) whether each point of a few metres of scene lies off its walls and floor, and off the wall scan."""
    off = np.ones(len(points), bool)
    for plane in find_planes(points, origin, spacing=0.15, least_area=1.8, most=4):
        off &= np.abs(plane.height(points)) > gap
    if wall is not None and off.any():
        box = ((wall.points > points.min(0) - gap) & (wall.points < points.max(0) + gap)).all(1)
        tree = KDTree(wall.points[box], balanced_tree=False)
        off &= tree.query(points, distance_upper_bound=0.6 * gap)[0] == np.inf
    return off
