"""Running a solver: the schedule that both share, and overlapping windows for a long take."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch

from climbcap.progress import Progress
from climbcap.refine.adam import AdamSteps
from climbcap.refine.contact import resting_limbs
from climbcap.refine.estimate import Estimate
from climbcap.refine.gauss_newton import gauss_newton_step
from climbcap.refine.problem import Posed, Problem

Step = Callable[[Posed], Estimate]
DEFAULT_STEPS = {"gauss-newton": 12, "adam": 300}
WINDOW = 320
_OVERLAP = 24
_SHAPE_CLIPS, _SHAPE_CLIP_FRAMES = 8, 12
FIRST_SLACK = 2.0
CONTACT_AT = (0.4, 0.7)


@torch.no_grad()
def descend(
    problem: Problem, estimate: Estimate, step: Step, steps: int, tick: Callable[[], None]
) -> Estimate:
    """Robust losses tighten over the first half; contacts join once the limbs' speeds can be trusted."""
    resting = None
    for index in range(steps):
        posed = Posed(problem, estimate, slack=FIRST_SLACK ** max(0, 1 - 2 * index / steps), resting=resting)
        if index in (round(share * steps) for share in CONTACT_AT):
            resting = resting_limbs(posed)
            posed = replace(posed, resting=resting)
        estimate = step(posed)
        tick()
    return estimate


def refine(problem: Problem, solver: str, steps: int | None, progress: Progress) -> Estimate:
    start = problem.guess
    count, step_count = len(start.unknowns), steps or DEFAULT_STEPS[solver]
    parts = windows(count)
    total, done = step_count * (len(parts) + (len(parts) > 1)), 0

    def tick() -> None:
        nonlocal done
        done += 1
        progress("Refining", done, total)

    def solve(rows: np.ndarray | slice, first: Estimate, fit_shape: bool) -> Estimate:
        part, first = (
            replace(problem.select(rows), fit_shape=fit_shape),
            first.select(rows),
        )
        step = AdamSteps(first, step_count) if solver == "adam" else gauss_newton_step
        return descend(part, first, step, step_count, tick)

    if len(parts) == 1:
        return solve(parts[0], start, problem.fit_shape)
    # One shape for the take, from short clips throughout it.
    clip_starts = np.linspace(0, count - _SHAPE_CLIP_FRAMES, _SHAPE_CLIPS).astype(int)
    clips = np.unique(clip_starts[:, None] + np.arange(_SHAPE_CLIP_FRAMES))
    start = replace(start, betas=solve(clips, start, problem.fit_shape).betas)
    unknowns = start.unknowns.clone()
    for rows in parts:
        # Each window starts from the end of the one before, and fades in over the middle of what they share.
        solved = solve(rows, replace(start, unknowns=unknowns), fit_shape=False).unknowns
        fade = ((torch.arange(len(solved)) / _OVERLAP - 0.25) * 2).clamp(0 if rows.start else 1, 1)
        unknowns[rows] = unknowns[rows].lerp(solved, fade[:, None])
    return replace(start, unknowns=unknowns)


def windows(count: int) -> list[slice]:
    """Even stretches of about `WINDOW` frames at most, each reaching `_OVERLAP` into the next."""
    edges = np.linspace(0, count, -(-count // WINDOW) + 1).astype(int)
    return [slice(start, stop + _OVERLAP) for start, stop in pairwise(edges.tolist())]
