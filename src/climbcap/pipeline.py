"""Capture: take -> observations -> first guess -> refined motion."""

import time
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from climbcap.body.markers import place_markers
from climbcap.body.model import Body
from climbcap.body.posing import interpolate_poses
from climbcap.io.blazepose_files import model_folder
from climbcap.io.body_file import load_body
from climbcap.io.result_folder import check_destination, save
from climbcap.io.take_folder import open_take
from climbcap.motion import Motion
from climbcap.observe.blazepose import BlazePose
from climbcap.observe.observations import Observations
from climbcap.observe.observer import observe
from climbcap.progress import Progress, silent
from climbcap.refine.estimate import Estimate
from climbcap.refine.first_guess import first_guess
from climbcap.refine.problem import Problem
from climbcap.refine.quality import Quality, assess
from climbcap.refine.solve import refine
from climbcap.result import Capture, Summary
from climbcap.settings import Settings
from climbcap.timeline import interpolate, nearest, period

USUAL_HEIGHT = 1.72
_MOST_THREADS = 4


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
    settings = Settings(**options)
    if out is not None:
        check_destination(Path(out), overwrite)
    # NumPy's matrices here are small, and its idle threads would spin against torch's and LiteRT's.
    with threadpool_limits(1, user_api="blas"):
        result = _capture(Path(take), settings, progress)
    if out is not None:
        save(result, Path(out))
    return result


def _capture(path: Path, settings: Settings, progress: Progress) -> Capture:
    started = time.perf_counter()
    take, body = open_take(path), load_body(settings.body)
    model = BlazePose(model_folder(progress), min(torch.get_num_threads(), _MOST_THREADS))
    everything = observe(take, model, settings.pick, progress)
    seen, height, assumptions = everything.select(everything.usable), settings.height, everything.assumptions
    if height is None and not seen.has_lidar:
        height = USUAL_HEIGHT
        assumptions = (f"body height {height} m, which sets every distance (--height sets it)", *assumptions)

    problem = Problem(body, place_markers(body), seen, settings.weight, height)
    estimate = first_guess(body, problem.markers, seen, height)
    if settings.refine:
        estimate = refine(problem, estimate, settings.solver, settings.steps, progress)
    quality = assess(problem, estimate)

    motion = _motion_at(take.times, everything, body, estimate, quality)
    summary = Summary(
        frames=len(motion.times),
        tracked=int(motion.valid.sum()),
        points_per_frame=float(np.median(seen.point_counts)) if seen.has_lidar else None,
        point_residual_mm=1000 * float(np.median(quality.point_residual)) if seen.has_lidar else None,
        landmark_residual_px=float(np.nanmedian(quality.landmark_residual_px)),
        height=body.height(motion.betas),
        recording_seconds=float(np.ptp(motion.times)) + period(motion.times),
        capture_seconds=time.perf_counter() - started,
        assumptions=assumptions,
    )
    settings = replace(settings, body=settings.body and settings.body.resolve())
    return Capture(motion, summary, path.resolve(), settings, seen.camera, seen.scene)


def _motion_at(
    stamps: np.ndarray, seen: Observations, body: Body, estimate: Estimate, quality: Quality
) -> Motion:
    """The fit of the usable observations, on every row of the take."""
    fitted = seen.times[seen.usable]
    poses, trans, betas = estimate.to_smpl()
    poses, trans = interpolate_poses(fitted, poses, stamps), interpolate(fitted, trans, stamps)
    valid = seen.usable if seen.has_lidar else seen.usable[nearest(seen.times, stamps)]
    source = nearest(fitted, stamps)
    return Motion(
        times=stamps,
        joints=body.pose_smpl(poses, trans, betas).joints.double().numpy(),
        poses=poses,
        trans=trans,
        betas=betas,
        valid=valid,
        contact=quality.contact[source] & valid[:, None],
        confidence=quality.confidence[source] * valid[:, None],
        up=seen.up,
        body=body.name,
    )
