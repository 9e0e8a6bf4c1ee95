"""Annotation (the paper's section 4.2): a suit's pose and drifting path, fitted to the sensors and the wall."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from climbcap.body.markers import place_markers
from climbcap.body.model import Body, as_tensor
from climbcap.body.retarget import Recording
from climbcap.body.skeleton import SEGMENTS
from climbcap.devices import chosen_device
from climbcap.errors import InputError
from climbcap.geometry import upright
from climbcap.io.body_file import load_body
from climbcap.io.stages import Stages
from climbcap.label.body_scan import scanned_shape
from climbcap.label.suit_alignment import Alignment, align_suit, bone_directions
from climbcap.observe.surroundings import in_full_detail
from climbcap.pipeline import Fit, finished, fit_take, run
from climbcap.progress import Progress, renamed, silent
from climbcap.refine.estimate import SUIT_PARTS, SUIT_UNKNOWNS, Estimate
from climbcap.refine.problem import Problem
from climbcap.refine.solve import DEFAULT_STEPS, refine
from climbcap.refine.suit_term import corrected
from climbcap.result import Capture, SuitSummary
from climbcap.settings import AnnotateSettings
from climbcap.take import Cloud, Take

_TOUCH_SHARE = 0.7
"""The last stage's steps, as a share of the one before."""


def annotate(
    take: str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Capture:
    """As `capture`, with the take's suit. `options` are the fields of `AnnotateSettings`."""
    return run(
        _fit, Path(take), None if out is None else Path(out), overwrite, AnnotateSettings(**options), progress
    )


def _fit(take: Take, settings: AnnotateSettings, progress: Progress, stages: Stages) -> Fit:
    if take.read_suit is None:
        raise InputError(f"{take.path}: has no imu.mvnx or imu.bvh; without a suit, use capture")
    recording, body = take.read_suit(), load_body(settings.body)
    shape = None if settings.body_scan is None else scanned_shape(settings.body_scan, body)
    first = settings if shape is None else replace(settings, height=body.height(shape))
    return fit_with_suit(
        fit_take(take, first, progress, stages), recording, take.wall, body, shape, settings, progress
    )


def fit_with_suit(
    captured: Fit,
    recording: Recording,
    wall: Cloud | None,
    body: Body,
    shape: np.ndarray | None,
    settings: AnnotateSettings,
    progress: Progress,
) -> Fit:
    # Stage 1: the suit's clock, heading and place.
    aligned = align_suit(recording, settings.anchor, body, captured.seen, captured.estimate)
    seen, start = aligned.seen, replace(aligned.start, suit_errors=torch.zeros(SUIT_UNKNOWNS))
    start = start if shape is None else replace(start, betas=as_tensor(shape))
    height = settings.height or (None if seen.has_lidar else captured.height)
    problem = Problem(
        body,
        place_markers(body),
        seen.select(seen.usable),
        start,
        settings.term,
        height,
        device=chosen_device(settings.device),
    )
    # Stage 2: the global refit, with the shape and the suit's errors.
    free = replace(problem, fit_shape=shape is None, fit_suit=True)
    estimate = refine(free, settings.solver, settings.steps, renamed(progress, "Fitting the suit"))
    # Stage 3: every vertex out of the wall.
    if seen.scene is not None:
        joints = captured.motion.joints[captured.motion.valid].reshape(-1, 3)
        scene = seen.scene if wall is None else in_full_detail(seen.scene, wall, joints, seen.viewpoint)
        firm = replace(
            problem,
            seen=replace(problem.seen, scene=scene),
            markers=place_markers(body, whole_mesh=True),
            fit_shape=False,
        )
        steps = round(_TOUCH_SHARE * (settings.steps or DEFAULT_STEPS[settings.solver]))
        estimate = refine(firm, settings.solver, steps, renamed(progress, "Touching the wall"), estimate)
    return replace(
        finished(captured.motion.times, seen, problem, estimate), suit=_summary(aligned, problem, estimate)
    )


def _summary(aligned: Alignment, problem: Problem, estimate: Estimate) -> SuitSummary:
    seen, (world, delay, mounts) = problem.seen, estimate.suit_errors.double().split(SUIT_PARTS)
    assert seen.suit is not None
    ours = problem.body.pose(estimate.rotations, estimate.trans, estimate.betas).rotations[:, SEGMENTS]
    directions = [
        bone_directions(each.numpy()[seen.suited])
        for each in (ours, corrected(seen.suit, estimate.suit_errors))
    ]
    forward = upright(seen.up) @ Rotation.from_rotvec(world.numpy()).apply(aligned.to_world[:, 0])
    return SuitSummary(
        frames=int(seen.suited.sum()),
        start=aligned.first_time - float(delay),
        heading_deg=float(np.degrees(np.arctan2(forward[1], forward[0]))),
        residual_deg=float(
            np.degrees(np.median(np.arccos((directions[0] * directions[1]).sum(-1).clip(-1, 1))))
        ),
        mounting_deg={
            joint.name.lower(): np.degrees(-turn).round(2).tolist()
            for joint, turn in zip(SEGMENTS, mounts.view(-1, 3).numpy(), strict=True)
        },
    )
