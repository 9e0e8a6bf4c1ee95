"""A take's sensors, turned into `Observations` of its climber."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from climbcap.errors import InputError
from climbcap.io.blazepose_files import model_folder
from climbcap.io.damage import damage_warnings
from climbcap.observations import ASSUMED_UP, Landmarks, Observations
from climbcap.observe.blazepose import BlazePose
from climbcap.observe.clock import clock_offset
from climbcap.observe.cuts import without_cuts
from climbcap.observe.filming import Filmed, Filming
from climbcap.observe.knocks import steadied
from climbcap.observe.lidar import LidarView, assumed_vertical, look_for_movers, with_sighted_person
from climbcap.observe.surroundings import surroundings
from climbcap.observe.tracks import KEPT_POINTS, Patch
from climbcap.observe.vit import Vit
from climbcap.parallel import cores
from climbcap.progress import Progress
from climbcap.settings import Pick, Settings
from climbcap.take import Frames, Scans, Take
from climbcap.timeline import distance_to, nearest, period, thinned

_VIDEO_RATE_HZ, _FINE_RATE_HZ = 50.0, 80.0
_LEAST_SIGHTED_SHARE, _WELL_SIGHTED_SHARE = 0.2, 0.7
_SAME_CLOCK = 0.016
_MOST_THREADS = 6


def observe(take: Take, settings: Settings, progress: Progress) -> Observations:
    if settings.pick is not None:
        _check_pick(settings.pick, take)
    if settings.pick_point is not None and take.scans is None:
        raise InputError(f"{take.path}: has no LiDAR to pick a point in; use --pick")
    if settings.rate == "camera" and take.frames is None:
        raise InputError(f"{take.path}: has no camera to take the rate from")
    knocks: tuple[str, ...] = ()
    if take.scans is not None:
        scans, knocks = steadied(take.scans, progress)
        take = replace(take, scans=scans)
    if take.frames is None or take.camera is None:
        seen = _lidar_alone(take, settings, progress)
    else:
        model = BlazePose(model_folder(progress), min(cores(), _MOST_THREADS))
        filming = Filming(take.frames, take.camera, model, Vit() if settings.vit else None, progress)
        seen = (
            _with_lidar(take, take.scans, filming, settings)
            if take.scans
            else _video_alone(take, filming, settings)
        )
    return replace(seen, warnings=(*knocks, *seen.warnings, *damage_warnings(take)))


def _lidar_alone(take: Take, settings: Settings, progress: Progress) -> Observations:
    view = take.scans and look_for_movers(take, take.scans, None, settings.pick_point, progress)
    if not take.scans or not view or not view.climber:
        raise InputError(f"{take.path}: no person found: no one moves, and the scans hold more than people")
    return _from_lidar(take, take.scans, view)


def _from_lidar(take: Take, scans: Scans, view: LidarView) -> Observations:
    """With no landmarks yet."""
    rows, patches = list(view.climber), list(view.climber.values())
    delays = [patch.time - scans.times[row] for row, patch in view.climber.items()]
    times = scans.times + np.interp(scans.times, scans.times[rows], delays)
    points, counts = np.zeros((len(times), KEPT_POINTS, 3), np.float32), np.zeros(len(times), int)
    points[rows] = [np.resize(patch.points, (KEPT_POINTS, 3)) for patch in patches]
    counts[rows] = [patch.count for patch in patches]
    path, assumptions = np.array([patch.centre for patch in patches]), take.assumptions + view.assumptions
    if (
        take.wall is not None
        and KDTree(path).query(take.wall.points[::10], distance_upper_bound=3)[0].min() > 3
    ):
        assumptions += ("no wall scan: the take's lies far from the climber (check wall_to_world)",)
    scene, landmarks = surroundings(path, view.static, take.wall, scans.origin), Landmarks.unseen(len(times))
    return Observations(
        times,
        points[:, : counts.max()],
        counts,
        scans.origin,
        landmarks,
        take.camera,
        scene,
        view.up,
        assumptions,
        warnings=view.warnings,
    )


def _video_alone(take: Take, filming: Filming, settings: Settings) -> Observations:
    frames, camera, wall = filming.frames, filming.camera, take.wall
    is_pose_known = not any(each.startswith(ASSUMED_UP) for each in take.assumptions)
    seen = filming.by_survey(thinned(frames.times, _VIDEO_RATE_HZ), settings.pick, is_pose_known).alone(
        frames, camera
    )
    seen = without_cuts(seen)
    up, assumptions = take.up, (*take.assumptions, *seen.assumptions)
    if up is None:
        up, assumed = assumed_vertical(camera)
        assumptions += (assumed,)
    scene = None if wall is None else surroundings(wall.points[::50], np.empty((0, 3)), wall, camera.position)
    return replace(seen, lidar_origin=camera.position, scene=scene, up=up, assumptions=assumptions)


def _with_lidar(take: Take, scans: Scans, filming: Filming, settings: Settings) -> Observations:
    camera, progress, clock = filming.camera, filming.progress, None
    view = look_for_movers(take, scans, camera, settings.pick or settings.pick_point, progress)
    if patches := list(view.climber.values()):
        filmed = _follow_patches(filming, scans, patches, settings)
        if not take.is_clock_stated:
            filming, filmed, clock = _on_one_clock(filming, filmed, scans, patches, settings)
        _check_agreement(take, filming, filmed, patches)
    else:
        filmed = filming.by_survey(np.unique(nearest(filming.frames.times, scans.times)), settings.pick, True)
        shown = nearest(filming.frames.times[filmed.indices], scans.times)
        view = with_sighted_person(
            view, scans, [filmed.sightings[k] for k in shown], camera, take.wall, progress
        )
        if not view.climber:
            raise _mismatch(take, "the person in the image has no LiDAR points")
    frames, seen = filming.frames, _from_lidar(take, scans, view)
    seen = filmed.joined(seen, frames, camera, _reach(frames))
    start = f"the video starts at {frames.times[0]:.3f} s of the LiDAR's clock"
    if clock is not None:
        seen = replace(seen, found=(f"{start}, by the climber's motion", *seen.found))
    elif not take.is_clock_stated and len(scans.times) > 1:
        seen = replace(seen, assumptions=(*seen.assumptions, f"{start} (give video_start to set it)"))
    return replace(seen, film=filmed.alone(frames, camera)) if settings.rate == "camera" else seen


def _reach(frames: Frames) -> float:
    """The seconds over which a frame's landmarks still count."""
    return max(0.6 * period(frames.times), 0.03)


def _follow_patches(filming: Filming, scans: Scans, patches: list[Patch], settings: Settings) -> Filmed:
    """In the frame nearest to each scan. All of them, since the camera must be followed from its first."""
    frames, times = filming.frames, np.array([patch.time for patch in patches])
    indices = nearest(frames.times, scans.times + np.median(times - scans.times[nearest(scans.times, times)]))
    indices = np.union1d(indices, thinned(frames.times[: indices[0] + 1], 10))
    if settings.rate == "camera":
        indices = thinned(frames.times, _FINE_RATE_HZ)
    is_shown = distance_to(times, frames.times[indices]) <= max(_reach(frames), 0.6 * period(scans.times))
    shown = nearest(times, frames.times[indices])
    return filming.by_lidar(
        indices, [patches[k] if near else None for k, near in zip(shown, is_shown, strict=True)]
    )


def _on_one_clock(
    filming: Filming, filmed: Filmed, scans: Scans, patches: list[Patch], settings: Settings
) -> tuple[Filming, Filmed, float | None]:
    """With the video moved to where the climber moves alike in both, and by how much, if that shows."""
    frames, camera = filming.frames, filming.camera
    is_close = filmed.sighted > _WELL_SIGHTED_SHARE * max(
        filmed.in_view, 0.5 * min(len(patches), len(filmed.indices))
    )
    offset = clock_offset(patches, filmed.alone(frames, camera), anywhere=False) if is_close else None
    if not is_close or abs(offset or 0) > 1:
        with suppress(InputError):  # Nobody in the video: the caller says so.
            surveyed = filming.by_survey(thinned(frames.times, 15), settings.pick, True)
            offset = clock_offset(patches, surveyed.alone(frames, camera), anywhere=True)
    if offset is None or abs(offset) < _SAME_CLOCK:
        return filming, filmed, offset
    moved = replace(filming, frames=frames.starting_at(frames.times[0] + offset))
    again = _follow_patches(moved, scans, patches, settings)
    if again.sighted < 0.8 * filmed.sighted:
        return filming, filmed, None
    rest = clock_offset(patches, again.alone(moved.frames, camera), anywhere=False) or 0
    return replace(filming, frames=frames.starting_at(frames.times[0] + offset + rest)), again, offset + rest


def _check_agreement(take: Take, filming: Filming, filmed: Filmed, patches: list[Patch]) -> None:
    if filmed.sighted > _LEAST_SIGHTED_SHARE * filmed.in_view:
        return
    frames, camera = filming.frames, filming.camera
    if distance_to(frames.times, np.array([patch.time for patch in patches])).min() > _reach(frames):
        raise InputError(f"{frames.source}: shows none of the time in which the LiDAR sees the climber")
    inverse = replace(camera, world_to_camera=np.linalg.inv(camera.world_to_camera))
    some = list(
        dict(
            zip(nearest(frames.times, np.array([patch.time for patch in patches])), patches, strict=True)
        ).items()
    )[:8]
    tried = replace(filming, camera=inverse).by_lidar(
        np.array([k for k, _ in some]), [patch for _, patch in some]
    )
    if tried.sighted > len(some) / 2:
        raise InputError(
            f"{take.calibration_name}: world_to_camera is given the wrong way round: it is its inverse that puts the "
            "LiDAR's climber on the camera's"
        )
    if not filmed.in_view:
        raise _mismatch(take, "it puts the climber outside the image")
    raise _mismatch(take, f"{frames.source.name} shows no person where the LiDAR sees one move")


def _mismatch(take: Take, symptom: str) -> InputError:
    return InputError(f"{take.calibration_name}: {symptom}; check K, world_to_camera and video_start")


def _check_pick(pick: Pick, take: Take) -> None:
    if (frames := take.frames) is None:
        raise InputError(f"{take.path}: has no video.* or images/ to pick a pixel in; use --pick-point")
    if not (0 <= pick.u < frames.width and 0 <= pick.v < frames.height):
        raise InputError(
            f"{frames.source}: is {frames.width}x{frames.height}; it has no pixel {pick.u:g},{pick.v:g}"
        )
    length = frames.times[-1] - frames.times[0]
    if not 0 <= pick.seconds <= length + period(frames.times):
        raise InputError(
            f"{frames.source}: lasts {length:.1f} s; it has no frame to pick in at {pick.seconds:g} s"
        )
