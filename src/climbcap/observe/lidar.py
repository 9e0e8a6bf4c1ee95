"""What the LiDAR tells: the climber's points, the static scene and the vertical."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from climbcap.camera import Camera
from climbcap.errors import InputError
from climbcap.io.calibration import CALIBRATION_NAME
from climbcap.observations import ASSUMED_UP
from climbcap.observe.background import learn_background
from climbcap.observe.blazepose import Sighting
from climbcap.observe.climber_points import choose_climber, is_person, picked_track, resting_body, track_at
from climbcap.observe.masked_points import person_indices
from climbcap.observe.planes import Plane, find_level, find_planes
from climbcap.observe.tracks import Patch, Track, make_patch, track_objects
from climbcap.progress import Progress, counted
from climbcap.settings import Pick, PickPoint
from climbcap.take import Cloud, Scans, Take

_LEAST_POINTS = 6
_FARTHEST_SCENE = 200.0
_FLOOR_RANGE = 30.0
_WORTH_TRACKING_AGAIN = 0.02


@dataclass(frozen=True)
class LidarView:
    climber: dict[int, Patch]
    """By scan. Empty where no one was seen to move."""
    static: np.ndarray
    """(N, 3)"""
    up: np.ndarray
    assumptions: tuple[str, ...]
    warnings: tuple[str, ...]


def look_for_movers(
    take: Take, scans: Scans, camera: Camera | None, pick: Pick | PickPoint | None, progress: Progress
) -> LidarView:
    _check_in_view(take, scans, camera)
    background = learn_background(scans, progress)
    tracks, rocking = track_objects(scans, background, progress)
    static = background.points if len(background.points) or take.wall is None else take.wall.points
    people = np.concatenate([np.empty((0, 3)), *(track.centres for track in tracks if is_person(track))])
    up, floor, assumptions = _vertical(take, scans, camera, static, people)

    def choose(options: list[Track]) -> Track | None:
        if isinstance(pick, PickPoint):
            if (track := track_at(options, pick, scans.times[0])) is None:
                raise InputError(f"{scans.source}: no person moves near {pick.x:g},{pick.y:g},{pick.z:g}")
            return track
        if pick is None or take.frames is None or camera is None:
            return choose_climber(options, up, floor, static)
        return picked_track(options, pick, take.frames.times[0] + pick.seconds, camera)

    climber = choose(tracks)
    if climber:
        hidden = resting_body(climber, background, take.wall)
        background = background.without(hidden)
        if len(hidden) > _WORTH_TRACKING_AGAIN * climber.first.count:
            climber = choose(track_objects(scans, background, progress)[0])
    patches = climber.patches if climber and is_person(climber) else {}
    warnings = (f"scans left out because the LiDAR rocked, froze or gave false ranges: {rocking}",) * bool(
        rocking
    )
    return LidarView(patches, background.points, up, assumptions, warnings)


def with_sighted_person(
    view: LidarView,
    scans: Scans,
    sightings: Sequence[Sighting | None],
    camera: Camera,
    wall: Cloud | None,
    progress: Progress,
) -> LidarView:
    """The view with the person whom the camera sees, one sighting per scan, as its climber."""
    patches = {}
    for index, sighting in counted(enumerate(sightings), len(sightings), "Separating the person", progress):
        if sighting is not None:
            cloud = scans.read(index)
            indices = person_indices(cloud.points, scans.origin, sighting, camera, wall)
            if len(indices) >= _LEAST_POINTS:
                patches[index] = make_patch(cloud, indices, scans.times[index])
    if not patches:
        return view
    body = KDTree(
        np.concatenate([patch.points for patch in list(patches.values())[:: len(patches) // 20 + 1]])
    )
    return replace(
        view,
        climber=patches,
        static=view.static[body.query(view.static, distance_upper_bound=0.12)[0] == np.inf],
    )


def assumed_vertical(camera: Camera | None) -> tuple[np.ndarray, str]:
    """The vertical where nothing measures it, and that in words."""
    if camera is None or -camera.axes[1, 2] > np.cos(np.radians(50)):
        return np.array(
            [0.0, 0, 1]
        ), f"{ASSUMED_UP}: the world's z axis (give up in {CALIBRATION_NAME} to set it)"
    return -camera.axes[1], f"{ASSUMED_UP}: the image's up (give up in {CALIBRATION_NAME} to set it)"


def _vertical(
    take: Take, scans: Scans, camera: Camera | None, static: np.ndarray, people: np.ndarray
) -> tuple[np.ndarray, Plane | None, tuple[str, ...]]:
    """The vertical, the floor if it is in view, and what was assumed."""
    near = static[np.linalg.norm(static - scans.origin, axis=1) < _FLOOR_RANGE]
    planes = find_planes(near, scans.origin, spacing=0.15, least_area=1.5)
    rough = take.up if take.up is not None else np.array([0.0, 0, 1]) if camera is None else -camera.axes[1]
    level = find_level(planes, rough, people)
    floor = level if level and level.normal @ rough > 0 else None
    if take.up is not None:
        return take.up, floor, ()
    if level is not None:
        return level.normal if floor else -level.normal, floor, ()
    up, assumed = assumed_vertical(camera)
    return up, None, (assumed,)


def _check_in_view(take: Take, scans: Scans, camera: Camera | None) -> None:
    """Refuse at once what can never work, from a few scans."""
    indices = np.unique(np.linspace(0, len(scans.times) - 1, 5).astype(int))
    points = np.concatenate(
        [(cloud := scans.read(index).points)[:: len(cloud) // 2000 + 1] for index in indices]
    )
    if not len(points):
        if not any(len(scans.read(index).points) for index in range(len(scans.times))):
            raise InputError(f"{scans.source}: its scans hold no returns")
        return
    if (typical := np.median(np.linalg.norm(points - scans.origin, axis=1))) > _FARTHEST_SCENE:
        raise InputError(
            f"{scans.source}: its points lie about {typical:.0f} from the LiDAR; they must be in metres, not "
            f"millimetres or centimetres, and {CALIBRATION_NAME} must give lidar_origin if that is not 0,0,0"
        )
    if camera and not camera.contains(camera.project(points)).any():
        behind = np.mean((points - camera.position) @ camera.axes[2] < 0) > 0.5
        raise InputError(
            f"{take.calibration_name}: world_to_camera puts the scene "
            f"{'behind the camera' if behind else 'outside the image'}; it must take LiDAR points to "
            "OpenCV's camera axes (x right, y down, z forward), not the other way round"
        )
