"""Running a solver: the schedule that both share, and overlapping windows for a long take."""

import threading
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch

from climbcap.devices import here, on_device, working_on
from climbcap.parallel import mapped
from climbcap.progress import Progress
from climbcap.refine.adam import AdamSteps
from climbcap.refine.contact import held_rests, resting_limbs
from climbcap.refine.estimate import Estimate
from climbcap.refine.gauss_newton import gauss_newton_step
from climbcap.refine.problem import Posed, Problem

Step = Callable[[Posed], Estimate]
DEFAULT_STEPS = {"gauss-newton": 12, "adam": 300}
WINDOW = 300
_OVERLAP = 24
_SHAPE_CLIPS, _SUIT_CLIPS, _CLIP_FRAMES = 8, 26, 12
FIRST_SLACK = 2.0
CONTACT_AT = (0.4, 0.7)


@torch.no_grad()
def descend(
    problem: Problem,
    estimate: Estimate,
    step: Step,
    steps: int,
    tick: Callable[[], None],
    slack: float = FIRST_SLACK,
) -> Estimate:
    """Robust losses tighten over the first half; contacts join once the limbs' speeds can be trusted."""
    resting = holds = None
    for index in range(steps):
        posed = Posed(
            problem, estimate, slack=slack ** max(0, 1 - 2 * index / steps), resting=resting, holds=holds
        )
        if index in (round(share * steps) for share in (CONTACT_AT if slack > 1 else [0])):
            resting = resting_limbs(posed)
            if problem.seen.scene is None and not problem.seen.has_lidar:
                holds = held_rests(posed, resting)
            posed = replace(posed, resting=(resting := here(resting)), holds=holds)
        estimate = step(posed)
        tick()
    return estimate


def refine(
    problem: Problem, solver: str, steps: int | None, progress: Progress, start: Estimate | None = None
) -> Estimate:
    """From the problem's guess or, with no slack, from a `start` that is already close."""
    slack, start = (1.0, start) if start else (FIRST_SLACK, problem.guess)
    count, step_count = len(start.unknowns), steps or DEFAULT_STEPS[solver]
    parts, has_shared = windows(count), problem.fit_shape or problem.fit_suit
    total = step_count * (len(parts) + (len(parts) > 1 and has_shared))
    done, lock = iter(range(1, total + 1)), threading.Lock()

    def tick() -> None:
        with lock:
            progress("Refining", next(done), total)

    def solve(part: Problem, first: Estimate) -> Estimate:
        part, first = on_device(part, problem.device), on_device(first, problem.device)
        with working_on(problem.device):
            step = AdamSteps(first, step_count) if solver == "adam" else gauss_newton_step
            return on_device(descend(part, first, step, step_count, tick, slack), "cpu")

    if len(parts) == 1:
        return solve(problem, start)
    if has_shared:
        clips = _clips(problem)
        shared = solve(problem.select(clips), start.select(clips))
        start = replace(start, betas=shared.betas, suit_errors=shared.suit_errors)
        problem = replace(problem, fit_shape=False, fit_suit=False)
    unknowns = start.unknowns.clone()

    def solve_window(rows: slice) -> torch.Tensor:
        return solve(problem.select(rows), start.select(rows)).unknowns

    for rows, solved in zip(
        parts, mapped(solve_window, parts, 8 if problem.device == "cpu" else 1), strict=True
    ):
        # Each window fades in over the middle of what it shares with the one before.
        fade = ((torch.arange(len(solved)) / _OVERLAP - 0.25) * 2).clamp(0 if rows.start else 1, 1)
        unknowns[rows] = unknowns[rows].lerp(solved, fade[:, None])
    return replace(start, unknowns=unknowns)


def _clips(problem: Problem) -> np.ndarray:
    """Short clips throughout a long take, from which to fit what holds for all of it."""
    rows = np.flatnonzero(problem.seen.suited | (not problem.fit_suit))
    count = _SUIT_CLIPS if problem.fit_suit else _SHAPE_CLIPS
    starts = np.linspace(0, len(rows) - _CLIP_FRAMES, count).astype(int)
    return rows[np.unique((starts[:, None] + np.arange(_CLIP_FRAMES)).clip(0, len(rows) - 1))]


def windows(count: int) -> list[slice]:
    """Even stretches of about `WINDOW` frames at most, each reaching `_OVERLAP` into the next."""
    edges = np.linspace(0, count, -(-count // WINDOW) + 1).astype(int)
    return [slice(start, stop + _OVERLAP) for start, stop in pairwise(edges.tolist())]
