"""The passes over the video: the camera's own motion, and the climber's landmarks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from climbcap.camera import Camera
from climbcap.errors import InputError
from climbcap.geometry import unit
from climbcap.observations import Observations
from climbcap.observe.blazepose import BlazePose, Crop, Sighting
from climbcap.observe.follow import Describe, Follower, Hint
from climbcap.observe.landmarks import landmarks_at
from climbcap.observe.survey import Survey
from climbcap.observe.sway import SwayTracker
from climbcap.observe.tracks import Patch
from climbcap.parallel import in_lanes
from climbcap.picture import Picture
from climbcap.progress import Progress, counted
from climbcap.settings import Pick
from climbcap.take import Frames
from climbcap.timeline import interpolate, nearest

_BONE_TO_SKIN = 0.17
_STILL = np.radians(0.08)
_PICK_TRIES = (0, 0.1, 0.2, 0.3)


class _Shot(NamedTuple):
    picture: Picture
    hint: Hint | None
    known: Sighting | None


@dataclass(frozen=True)
class Filmed:
    indices: np.ndarray
    """Of the frames that were looked at."""
    sightings: list[Sighting | None]
    sways: np.ndarray
    """(N, 3, 3); NaN where the scene was lost."""
    is_blind: bool
    in_view: int = 0
    """How many of the frames the LiDAR puts the climber in."""

    @property
    def sighted(self) -> int:
        return sum(sighting is not None for sighting in self.sightings)

    def joined(self, seen: Observations, frames: Frames, camera: Camera, reach: float) -> Observations:
        """`seen`, with the camera's part at its times."""
        times = frames.times[self.indices]
        sways = _filled(times, self.sways)
        turn = np.arccos((unit(camera.axes @ sways.swapaxes(1, 2)) * camera.axes).sum(-1).clip(-1, 1)).max()
        found, assumed, warnings = list(seen.found), list(seen.assumptions), list(seen.warnings)
        if is_moving := turn > _STILL:
            found.append(
                f"the camera moves, by up to {np.degrees(turn):.1f} degrees; it was followed from the scene"
            )
        if self.is_blind:
            assumed.append("the camera stands still: the picture has nothing to tell by")
        if lost := len(set(self.indices[np.isnan(self.sways[:, 0, 0])].tolist()) - frames.damaged):
            warnings.append(f"frames left out because the camera's own motion could not be followed: {lost}")
        return replace(
            seen,
            landmarks=landmarks_at(
                seen.times, times, self.sightings, camera, reach, sways if is_moving else None
            ),
            sways=interpolate(times, sways, seen.times) if is_moving else None,
            camera=camera,
            video_start=float(frames.times[0]),
            found=tuple(found),
            assumptions=tuple(assumed),
            warnings=tuple(warnings),
        )

    def alone(self, frames: Frames, camera: Camera) -> Observations:
        return self.joined(Observations.blank(frames.times[self.indices]), frames, camera, reach=0)


@dataclass(frozen=True)
class Filming:
    frames: Frames
    camera: Camera
    model: BlazePose
    describe: Describe | None
    progress: Progress

    def by_survey(self, indices: np.ndarray, pick: Pick | None, is_pose_known: bool) -> Filmed:
        """The picked person or the one who climbs, from the video alone."""
        times, tracker = self.frames.times[indices], SwayTracker(self.camera)
        survey = Survey(self.model, self.camera, tracker, float(np.ptp(times)))
        tries = (
            nearest(times, self.frames.times[0] + pick.seconds + np.array(_PICK_TRIES))
            if pick
            else np.empty(0)
        )
        sways, shots, sway = np.full((len(times), 3, 3), np.nan), np.zeros(len(times), int), np.eye(3)
        for row, picture in enumerate(self._pictures(indices, "Finding people")):
            if (found := tracker.step(picture, survey.people)) is not None:
                sways[row], shots[row], sway = found, tracker.shot, found
            is_due = row in tries and not survey.has_pick
            if not picture.is_damaged:
                survey.step(
                    times[row], picture, sway, np.array([pick.u, pick.v]) if pick and is_due else None
                )
            if pick and row == tries[-1] and not survey.has_pick:
                raise InputError(
                    f"{self.frames.source}: no person found at pixel {pick.u:g},{pick.v:g}, {pick.seconds:g} s in"
                )
        if (trail := survey.chosen()) is None:
            raise InputError(f"{self.frames.source}: no person found")
        # A stated pose is the first frame's, and says nothing of the camera after a cut.
        sways[shots != (0 if is_pose_known else trail.last.shot)] = np.nan
        hints = trail.hints(times, self.camera, _filled(times, sways))
        is_known, surveyed = (
            np.isfinite(sways[:, 0, 0]),
            {each.time: each.sighting for each in trail.glimpses},
        )
        looks = (
            _Shot(picture, hints[row], surveyed.get(times[row])) if is_known[row] else None
            for row, picture in enumerate(self._pictures(indices, "Finding landmarks"))
        )
        sightings = self._followed(looks, trail.clothes)
        if not any(sightings):
            cause = "" if np.isfinite(sways).all() else " while the camera's own motion could be followed"
            raise InputError(f"{self.frames.source}: no person found{cause}")
        return Filmed(indices, sightings, sways, tracker.is_blind)

    def by_lidar(self, indices: np.ndarray, patches: list[Patch | None]) -> Filmed:
        """The person whom the LiDAR sees as these patches, one for each frame."""
        tracker, sways, hints = (
            SwayTracker(self.camera),
            np.full((len(indices), 3, 3), np.nan),
            list[Hint | None](),
        )

        def shots() -> Iterator[_Shot | None]:
            hint: Hint | None = None
            for row, (picture, patch) in enumerate(
                zip(self._pictures(indices, "Finding landmarks"), patches, strict=True)
            ):
                sway, hint = tracker.step(picture, [hint.crop] if hint else []), None
                if sway is not None and tracker.shot == 0:
                    sways[row], hint = sway, hint_from(patch, self.camera, sway) if patch else None
                hints.append(hint)
                yield _Shot(picture, hint, None) if hint else None

        sightings = self._followed(shots(), None)
        return Filmed(indices, sightings, sways, tracker.is_blind, sum(hint is not None for hint in hints))

    def _followed(self, shots: Iterator[_Shot | None], clothes: np.ndarray | None) -> list[Sighting | None]:
        """Two followers take turns, and so can work at once. One sees a mirror image, and makes other errors."""

        def lane(follower: Follower, mirrored: bool, shot: _Shot | None) -> Sighting | None:
            return follower.step(shot.picture, shot.hint, mirrored, shot.known) if shot else None

        followers = (Follower(model, self.describe, clothes) for model in self.model.shared_among(2))
        return list(
            in_lanes([partial(lane, *each) for each in zip(followers, (False, True), strict=True)], shots)
        )

    def _pictures(self, indices: np.ndarray, stage: str) -> Iterator[Picture]:
        return counted(self.frames.pictures(indices.tolist()), len(indices), stage, self.progress)


def hint_from(patch: Patch, camera: Camera, sway: np.ndarray) -> Hint | None:
    pixels = camera.project(camera.unswayed(np.vstack([patch.centre, patch.points[:64]]), sway))
    centre, pixels = pixels[0], pixels[1:][camera.contains(pixels[1:])]
    if len(pixels) < 0.3 * min(len(patch.points), 64):
        return None
    per_metre = camera.focal_px / float((patch.centre - camera.position) @ unit(sway @ camera.axes[2]))
    crop = Crop(
        centre if np.isfinite(centre).all() else pixels.mean(0),
        np.clip(0.62 * patch.extent, 0.8, 1.25) * per_metre,
    )
    return Hint(crop, pixels, _BONE_TO_SKIN * per_metre)


def _filled(times: np.ndarray, sways: np.ndarray) -> np.ndarray:
    known = np.isfinite(sways[:, 0, 0])
    return (
        interpolate(times[known], sways[known], times)
        if known.any()
        else np.tile(np.eye(3), (len(times), 1, 1))
    )
