"""Cuts in a video whose background goes on unchanged: the climber is suddenly elsewhere."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from climbcap.body.landmarks import HIPS, SHOULDERS
from climbcap.observations import Observations
from climbcap.timeline import distance_to

_LEAP, _CALM, _SIDE, _LONGEST_STEP, _MARGIN = 0.5, 0.3, 5, 0.07, 0.22


def without_cuts(seen: Observations) -> Observations:
    """With a gap around each, so that nothing is smoothed or measured across it."""
    times, rays = seen.times[seen.landmarks.seen], seen.rays[seen.landmarks.seen]
    if len(times) < 2 * _SIDE:
        return seen
    trunk = np.median(np.linalg.norm(rays[:, SHOULDERS].mean(1) - rays[:, HIPS].mean(1), axis=1))
    steps = np.linalg.norm(np.diff(rays[:, [*SHOULDERS, *HIPS]].mean(1), axis=0), axis=1) / trunk
    around = np.delete(sliding_window_view(steps, 2 * _SIDE - 1), _SIDE - 1, axis=1).max(1)
    middle = slice(_SIDE - 1, _SIDE - 1 + len(around))
    # A fall gathers speed, and a wrong landmark jumps back.
    is_cut = (
        (steps[middle] > _LEAP) & (around < _CALM * steps[middle]) & (np.diff(times)[middle] < _LONGEST_STEP)
    )
    if not len(cuts := times[1:][middle][is_cut]):
        return seen
    visibility = seen.landmarks.visibility * (distance_to(cuts, seen.times) > _MARGIN)[:, None]
    words = (
        f"the video seems to be cut at {', '.join(f'{cut:.2f}' for cut in cuts)} s; times across it are short"
    )
    return replace(
        seen, landmarks=replace(seen.landmarks, visibility=visibility), warnings=(*seen.warnings, words)
    )
