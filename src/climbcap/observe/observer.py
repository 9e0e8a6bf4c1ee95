"""A take's sensors, turned into `Observations` of its climber."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.spatial import KDTree

from climbcap.camera import Camera
from climbcap.errors import InputError
from climbcap.io.blazepose_files import model_folder
from climbcap.io.calibration import CALIBRATION_NAME
from climbcap.observations import Landmarks, Observations
from climbcap.observe.blazepose import BlazePose, Crop, Sighting
from climbcap.observe.follow import Describe, Hint, follow
from climbcap.observe.landmarks import landmarks_at
from climbcap.observe.lidar import LidarView, assumed_vertical, look_for_movers, with_sighted_person
from climbcap.observe.surroundings import surroundings
from climbcap.observe.survey import survey
from climbcap.observe.tracks import KEPT_POINTS, Patch
from climbcap.observe.vit import Vit
from climbcap.progress import Progress, counted
from climbcap.settings import Pick, Settings
from climbcap.take import Frames, Scans, Take
from climbcap.timeline import distance_to, nearest, period, thinned

_HIGHEST_VIDEO_RATE_HZ = 50.0
_MOST_THREADS = 4
_BONE_TO_SKIN = 0.17
_LEAST_SIGHTED_SHARE = 0.2


def observe(take: Take, settings: Settings, progress: Progress) -> Observations:
    if take.frames is None or take.camera is None:
        return _lidar_alone(take, settings, progress)
    if settings.pick is not None:
        _check_pick(settings.pick, take.frames)
    model = BlazePose(model_folder(progress), min(torch.get_num_threads(), _MOST_THREADS))
    observer = _Observer(
        take, take.frames, take.camera, model, Vit() if settings.vit else None, settings.pick, progress
    )
    return observer.video_alone() if take.scans is None else observer.with_lidar(take.scans)


def _lidar_alone(take: Take, settings: Settings, progress: Progress) -> Observations:
    if settings.pick is not None:
        raise InputError(f"{take.path}: has no video.* or images/ to pick a pixel in")
    view = take.scans and look_for_movers(take, take.scans, None, None, progress)
    if not take.scans or not view or not view.climber:
        raise InputError(
            f"{take.path / 'lidar'}: no person found: no one moves, and the scans hold more than people"
        )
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
    )


@dataclass(frozen=True)
class _Observer:
    take: Take
    frames: Frames
    camera: Camera
    model: BlazePose
    describe: Describe | None
    pick: Pick | None
    progress: Progress

    def video_alone(self) -> Observations:
        indices = thinned(self.frames.times, _HIGHEST_VIDEO_RATE_HZ)
        times = self.frames.times[indices]
        landmarks = landmarks_at(times, times, self._survey_and_follow(indices), self.camera, reach=0)
        up, assumptions = self.take.up, (*self.take.assumptions, "the camera stands still")
        if up is None:
            up, assumed = assumed_vertical(self.camera)
            assumptions += (assumed,)
        wall, viewer = self.take.wall, self.camera.position
        scene = None if wall is None else surroundings(wall.points[::50], np.empty((0, 3)), wall, viewer)
        points, counts = np.zeros((len(times), 0, 3)), np.zeros(len(times), int)
        return Observations(times, points, counts, viewer, landmarks, self.camera, scene, up, assumptions)

    def with_lidar(self, scans: Scans) -> Observations:
        view = look_for_movers(self.take, scans, self.camera, self.pick, self.progress)
        reach = max(0.6 * period(self.frames.times), 0.03)
        if view.climber:
            indices, sightings = self._follow_patches(list(view.climber.values()), reach)
        else:
            indices = np.unique(nearest(self.frames.times, scans.times))
            sightings = self._survey_and_follow(indices)
            by_scan = [sightings[index] for index in nearest(self.frames.times[indices], scans.times)]
            view = with_sighted_person(view, scans, by_scan, self.camera, self.take.wall, self.progress)
            if not view.climber:
                raise self._mismatch("the person in the image has no LiDAR points")
        seen = _from_lidar(self.take, scans, view)
        return replace(
            seen,
            landmarks=landmarks_at(seen.times, self.frames.times[indices], sightings, self.camera, reach),
        )

    def _follow_patches(self, patches: list[Patch], reach: float) -> tuple[np.ndarray, list[Sighting | None]]:
        """Landmarks in the frame nearest to each of the LiDAR's patches."""
        times = np.array([patch.time for patch in patches])
        indices = np.unique(nearest(self.frames.times, times)[distance_to(self.frames.times, times) <= reach])
        if not len(indices):
            raise InputError(
                f"{self.frames.source}: shows none of the time in which the LiDAR sees the climber"
            )
        hints = [self._hint(patches[index]) for index in nearest(times, self.frames.times[indices])]
        in_view = sum(hint is not None for hint in hints)
        if not in_view:
            raise self._mismatch("it puts the climber outside the image")
        sightings = self._follow(indices, hints)
        if sum(sighting is not None for sighting in sightings) < _LEAST_SIGHTED_SHARE * in_view:
            raise self._mismatch(f"{self.frames.source.name} shows no person where the LiDAR sees one move")
        return indices, sightings

    def _hint(self, patch: Patch) -> Hint | None:
        pixels = self.camera.project(patch.points[:64])
        pixels = pixels[self.camera.contains(pixels)]
        if len(pixels) < 0.3 * min(len(patch.points), 64):
            return None
        centre = self.camera.project(patch.centre)
        per_metre = self.camera.focal_px / float((patch.centre - self.camera.position) @ self.camera.axes[2])
        radius = np.clip(0.62 * patch.extent, 0.8, 1.25) * per_metre
        return Hint(
            Crop(centre if np.isfinite(centre).all() else pixels.mean(0), radius),
            pixels,
            _BONE_TO_SKIN * per_metre,
        )

    def _survey_and_follow(self, indices: np.ndarray) -> list[Sighting | None]:
        trail = survey(self.model, self.frames, self.pick, self.progress)
        sightings = self._follow(indices, trail.hints(self.frames.times[indices])) if trail else []
        if not any(sightings):
            where = (
                f" at pixel {self.pick.u:g},{self.pick.v:g}, {self.pick.seconds:g} s in" if self.pick else ""
            )
            raise InputError(f"{self.frames.source}: no person found{where}")
        return sightings

    def _follow(self, indices: np.ndarray, hints: list[Hint | None]) -> list[Sighting | None]:
        images = counted(self.frames.read(indices.tolist()), len(indices), "Finding landmarks", self.progress)
        return follow(self.model, images, hints, self.describe)

    def _mismatch(self, symptom: str) -> InputError:
        path = self.take.path / CALIBRATION_NAME
        return InputError(f"{path}: {symptom}; check K, world_to_camera and video_start")


def _check_pick(pick: Pick, frames: Frames) -> None:
    if not (0 <= pick.u < frames.width and 0 <= pick.v < frames.height):
        raise InputError(
            f"{frames.source}: is {frames.width}x{frames.height}; it has no pixel {pick.u:g},{pick.v:g}"
        )
    length = frames.times[-1] - frames.times[0]
    if not 0 <= pick.seconds <= length + period(frames.times):
        raise InputError(
            f"{frames.source}: lasts {length:.1f} s; it has no frame to pick in at {pick.seconds:g} s"
        )
