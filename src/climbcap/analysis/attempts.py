"""The stretches of a recording that are spent on the wall."""

import numpy as np

from climbcap.analysis.posture import mid_hip
from climbcap.analysis.smoothing import durations
from climbcap.body.skeleton import TIPS
from climbcap.motion import Motion
from climbcap.timeline import runs

_LONGEST_FLIGHT, _FALL = 1.0, 0.7
_GROUND_SECONDS, _STANDING, _LIFTED = 1.5, 0.4, 0.08
_SHORTEST = 0.8


def find_attempts(motion: Motion) -> list[slice]:
    """Rows from leaving the ground to letting go. `motion` holds valid rows only."""
    times, seconds = motion.times, durations(motion.times)
    hips, feet = mid_hip(motion.joints) @ motion.up, (motion.joints[:, TIPS[2:]] @ motion.up).min(1)
    is_free, spans = motion.contact.sum(1) == 0, list[slice]()
    for held in runs(motion.contact[:, 0] | motion.contact[:, 1]):
        between = slice(spans[-1].stop - 1 if spans else 0, held.start + 1)
        has_left = (
            seconds[between] @ is_free[between] > _LONGEST_FLIGHT
            or hips[between.start] - hips[between].min() > _FALL
        )
        if spans and not has_left:
            spans[-1] = slice(spans[-1].start, held.stop)
        else:
            spans.append(held)

    def aloft(span: slice, start: float) -> np.ndarray:
        """Whether the feet are above where they stood in the seconds from `start`."""
        around = is_free & (times >= start) & (times <= start + _GROUND_SECONDS)
        around[span] = False
        return feet[span] > (feet[around].min() + _LIFTED if seconds @ around > _STANDING else -np.inf)

    attempts = []
    for span in spans:
        begun = np.maximum.accumulate(aloft(span, times[span.start] - _GROUND_SECONDS))
        unfinished = np.maximum.accumulate(aloft(span, times[span.stop - 1])[::-1])[::-1]
        rows = span.start + np.flatnonzero(begun & unfinished)
        if len(rows) and np.ptp(times[rows]) >= _SHORTEST:
            attempts.append(slice(int(rows[0]), int(rows[-1]) + 1))
    return attempts
