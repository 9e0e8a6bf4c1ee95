"""A fit carried from the LiDAR's rate to the camera's: between scans, the landmarks alone move the body."""

from dataclasses import replace

import numpy as np

from climbcap.body.posing import interpolate_poses
from climbcap.observations import Landmarks, Observations
from climbcap.progress import Progress
from climbcap.refine.estimate import Estimate
from climbcap.refine.problem import Problem
from climbcap.refine.solve import DEFAULT_STEPS, refine
from climbcap.timeline import GAP_PERIODS, distance_to, interpolate, nearest, period


def at_film_rate(
    problem: Problem, estimate: Estimate, film: Observations, solver: str, progress: Progress
) -> tuple[Problem, Estimate]:
    """On the scans' rows and on even steps between them."""
    scans, step = problem.seen, period(problem.seen.times)
    parts = int(np.ceil(step / (period(film.times) or 1) - 0.1))
    if parts < 2 or not film.landmarks.seen.any():
        return problem, estimate
    is_joined = np.diff(scans.times) < GAP_PERIODS * step
    between = np.linspace(scans.times[:-1], scans.times[1:], parts + 1)[1:-1, is_joined]
    times = np.union1d(scans.times, between)
    sighted = film.select(film.landmarks.seen)
    landmarks = Landmarks(
        *(interpolate(sighted.times, each, times) for each in vars(sighted.landmarks).values())
    )
    is_shown = distance_to(sighted.times, times) <= 0.6 * period(film.times)
    seen = scans.select(nearest(scans.times, times))
    seen = replace(
        seen,
        times=times,
        point_counts=seen.point_counts * np.isin(times, scans.times),
        landmarks=replace(landmarks, visibility=landmarks.visibility * is_shown[:, None]),
        sways=None if film.sways is None else film.sways_at(times),
    )
    poses, trans, betas = estimate.to_smpl()
    start = Estimate.from_smpl(
        interpolate_poses(scans.times, poses, times), interpolate(scans.times, trans, times), betas
    )
    # A row counts less at a higher rate, but the points have not become more.
    weights = replace(problem.weights, lwd=parts * problem.weights.lwd, vlr=parts * problem.weights.vlr)
    finer = replace(problem, seen=seen, guess=start, weights=weights, fit_shape=False)
    return finer, refine(finer, solver, DEFAULT_STEPS[solver] // 3, progress, start)
