"""Capture: take -> observations -> first guess -> refined motion."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from climbcap.body.markers import place_markers
from climbcap.body.model import Body
from climbcap.body.posing import interpolate_poses
from climbcap.camera import Camera
from climbcap.devices import chosen_device
from climbcap.errors import InputError, about
from climbcap.io.body_file import load_body
from climbcap.io.keyframe_file import read_keyframes
from climbcap.io.result_folder import KEYFRAMES_NAME, check_destination, save
from climbcap.io.stages import Stages
from climbcap.io.take_folder import open_take
from climbcap.motion import Motion, posed_motion
from climbcap.network.guess import guess
from climbcap.network.model import Network
from climbcap.network.weights import read_network
from climbcap.observations import Landmarks, Observations, Suit
from climbcap.observe.observer import observe
from climbcap.progress import Progress, silent
from climbcap.refine.contact import scale_to_wall
from climbcap.refine.estimate import Estimate
from climbcap.refine.finer import at_film_rate
from climbcap.refine.problem import Problem
from climbcap.refine.quality import Quality, assess
from climbcap.refine.repair import repaired
from climbcap.refine.solve import refine
from climbcap.result import Capture, SuitSummary, Summary
from climbcap.scene import Scene
from climbcap.settings import Settings
from climbcap.take import Take
from climbcap.timeline import distance_to, interpolate, nearest, period

USUAL_HEIGHT = 1.72
_LOOSE_RAYS, _NO_BODY = 0.04, 0.035
SettingsT = TypeVar("SettingsT", bound=Settings)


def capture(
    take: str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Capture:
    """Recover the climber's motion from a take, and write it to the folder `out` if one is given.

    `options` are the fields of `Settings`, such as `height=1.8` or `pick=(761, 215)`.
    Raises `InputError` where the take cannot be used.
    """
    return run(
        fit_take, Path(take), None if out is None else Path(out), overwrite, Settings(**options), progress
    )


@dataclass(frozen=True)
class Fit:
    motion: Motion
    seen: Observations
    """On every row; `quality` is of the usable ones."""
    quality: Quality
    height: float
    estimate: Estimate
    """Of the rows that were fitted."""
    suit: SuitSummary | None = None


_STAGE_KINDS = (Fit, Motion, Observations, Landmarks, Suit, Camera, Scene, Quality, Estimate, SuitSummary)


def run(
    method: Callable[[Take, SettingsT, Progress, Stages], Fit],
    take: Path,
    out: Path | None,
    overwrite: bool,
    settings: SettingsT,
    progress: Progress,
) -> Capture:
    """Fit the take, apply the key frames that `out` holds from before, and save."""
    started = time.perf_counter()
    if out is not None:
        check_destination(out, overwrite)
    chosen_device(settings.device)
    opened = open_take(take, progress, settings)
    if out is not None and out.resolve() in [path.resolve() for path in opened.files]:
        raise InputError(f"{out}: is part of the take; choose another folder for the result")
    given = [path for path in vars(settings).values() if isinstance(path, Path)]
    stages = Stages(out, [*opened.files, *given], settings, _STAGE_KINDS)
    # NumPy's matrices here are small, and its idle threads would spin against torch's and LiteRT's.
    with threadpool_limits(1, user_api="blas"):
        try:
            fit = stages.kept("fitted", lambda: method(opened, settings, progress, stages))
        except InputError:
            stages.clear()
            raise
    result = Capture(
        fit.motion, _summary(fit, time.perf_counter() - started), take.resolve(), settings, fit.seen
    )
    if out is None:
        return result
    keys = read_keyframes(out / KEYFRAMES_NAME)
    with about(out / KEYFRAMES_NAME):
        result = replace(result, motion=repaired(result, keys))
    check_destination(out, overwrite)  # Another run may have finished there meanwhile.
    save(result, out, fit.motion if keys else None)
    stages.clear()
    return result


def fit_take(take: Take, settings: Settings, progress: Progress, stages: Stages | None = None) -> Fit:
    network, body = read_network(settings.weights), load_body(settings.body)
    look = partial(observe, take, settings, progress)
    seen = stages.kept("observed", look) if stages else look()
    if not seen.usable.any():
        raise InputError(
            f"{take.path}: no person found: what moves in the scans has too few points to show a pose"
        )
    stamps = take.frames.starting_at(seen.video_start).times if take.frames and seen.film else take.times
    fit = fit_observations(stamps, seen, network, body, settings, progress)
    if seen.camera is None and settings.refine and np.median(fit.quality.point_residual) > _NO_BODY:
        raise InputError(
            f"{take.path}: no person found: what moves in the scans does not have a person's shape"
        )
    return fit


def fit_observations(
    stamps: np.ndarray,
    seen: Observations,
    network: Network,
    body: Body,
    settings: Settings,
    progress: Progress,
) -> Fit:
    height = settings.height or (None if seen.has_lidar else USUAL_HEIGHT)
    device = chosen_device(settings.device)
    progress("First guess", 0, 1)
    start = guess(network, seen.select(seen.usable), body, height, device)
    if not seen.has_lidar:
        seen, start, height = _placed_without_lidar(seen, start, body, settings.height)
    estimate = Estimate.from_smpl(*start)
    problem = Problem(
        body, place_markers(body), seen.select(seen.usable), estimate, settings.term, height, device=device
    )
    if settings.refine:
        estimate = refine(problem, settings.solver, settings.steps, progress)
        if seen.film is not None:
            problem, estimate = at_film_rate(problem, estimate, seen.film, settings.solver, progress)
    return finished(stamps, seen, problem, estimate)


def finished(stamps: np.ndarray, seen: Observations, problem: Problem, estimate: Estimate) -> Fit:
    quality = assess(problem, estimate)
    motion = _motion_at(stamps, seen, problem, estimate, quality)
    return Fit(motion, seen, quality, problem.body.height(motion.betas), estimate)


def _placed_without_lidar(
    seen: Observations, start: tuple[np.ndarray, ...], body: Body, known_height: float | None
) -> tuple[Observations, tuple[np.ndarray, ...], float]:
    """One camera cannot tell a small, near climber from a tall, far one. A scan of the wall can."""
    poses, trans, betas = start
    height, assumptions = known_height or USUAL_HEIGHT, []
    joints = body.pose_smpl(*start).joints.numpy()
    scale = seen.scene and scale_to_wall(joints, seen.viewpoint, seen.scene)
    if scale:
        height = known_height or height * scale
        start = poses, trans + (scale - 1) * (joints[:, 0] - seen.viewpoint), body.with_height(betas, height)
    elif known_height is None:
        assumptions.append(f"body height {height} m, which sets every distance (--height sets it)")
    if seen.scene and not scale:
        assumptions.append("no wall scan: the climber does not meet the take's (check wall_to_world)")
    return (
        replace(seen, scene=seen.scene if scale else None, assumptions=(*assumptions, *seen.assumptions)),
        start,
        height,
    )


def _summary(fit: Fit, seconds: float) -> Summary:
    motion, seen, quality, warnings = fit.motion, fit.seen, fit.quality, list(fit.seen.warnings)
    is_sighted = seen.landmarks.seen[seen.usable].any()
    if seen.has_lidar and is_sighted and (apart := np.nanmedian(quality.ray_residual)) > _LOOSE_RAYS:
        warnings.append(
            f"camera and LiDAR disagree by {100 * apart:.0f} cm: check world_to_camera and video_start"
        )
    return Summary(
        frames=len(motion.times),
        tracked=int(motion.valid.sum()),
        points_per_frame=float(np.median(seen.point_counts[seen.usable])) if seen.has_lidar else None,
        point_residual_mm=1000 * float(np.nanmedian(quality.point_residual)) if seen.has_lidar else None,
        landmark_residual_px=float(np.nanmedian(quality.landmark_residual_px)) if is_sighted else None,
        height=fit.height,
        recording_seconds=float(np.ptp(motion.times)) + period(motion.times),
        capture_seconds=seconds,
        assumptions=seen.assumptions,
        warnings=tuple(warnings),
        suit=fit.suit,
        found=seen.found,
    )


def _motion_at(
    stamps: np.ndarray, seen: Observations, problem: Problem, estimate: Estimate, quality: Quality
) -> Motion:
    """The fit of the usable observations, on every row of the take."""
    fitted, body = problem.seen.times, problem.body
    poses, trans, betas = estimate.to_smpl()
    poses, trans = interpolate_poses(fitted, poses, stamps), interpolate(fitted, trans, stamps)
    valid = seen.usable if seen.has_lidar and not seen.film else seen.usable[nearest(seen.times, stamps)]
    if seen.film:
        valid &= distance_to(seen.times, stamps) <= 0.6 * period(seen.times)
    source = nearest(fitted, stamps)
    return replace(
        posed_motion(body, stamps, poses, trans, betas, seen.up, valid),
        contact=quality.contact[source] & valid[:, None],
        confidence=quality.confidence[source] * valid[:, None],
    )
