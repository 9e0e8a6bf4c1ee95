"""The moments of a result that most need a look."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from climbcap.body.skeleton import LIMBS, Joint
from climbcap.keyframe import KeyFrame
from climbcap.motion import Motion
from climbcap.timeline import distance_to, interpolate, period

_WATCHED = [joint for limb in LIMBS for joint in limb[1:3]]
_APART, _STEP, _LASTING = 0.75, 0.05, 0.3
_USUAL_KINK, _WORST_KINK = 0.025, 0.12


@dataclass(frozen=True)
class Doubt:
    row: int
    time: float
    joint: Joint
    score: float
    """From 0 to 1."""
    reason: str


def doubts(motion: Motion, keys: Sequence[KeyFrame] = (), most: int = 10) -> list[Doubt]:
    """Worst first, one for each stretch of time. A limb that has a key frame there was looked at."""
    rows = np.flatnonzero(motion.valid)
    times, joints = motion.times[rows], motion.joints[rows][:, _WATCHED]
    frames = round(_LASTING / (period(times) or 1)) | 1
    unseen = uniform_filter1d(1 - motion.confidence[rows][:, _WATCHED].astype(float), frames, axis=0)
    midway = sum(interpolate(times, joints, times + side * _STEP) for side in (-1, 1)) / 2
    kinks = np.linalg.norm(joints - midway, axis=-1)
    kinks[
        np.maximum(*(distance_to(times, times + side * _STEP) for side in (-1, 1))) > period(times) * 0.6
    ] = 0
    jumps = ((kinks - _USUAL_KINK) / (_WORST_KINK - _USUAL_KINK)).clip(0, 1)
    scores = 1 - (1 - unseen) * (1 - jumps)
    for key in keys:
        limb = next((limb for limb in LIMBS if key.joint in limb), ())
        scores[np.ix_(np.abs(times - key.time) < _APART / 2, [joint in limb for joint in _WATCHED])] = 0
    found: list[Doubt] = []
    while len(found) < most and scores.max() > 0:
        at = np.unravel_index(scores.argmax(), scores.shape)
        reason = (
            f"jumps by {200 * kinks[at]:.0f} cm"
            if jumps[at] > unseen[at]
            else "hidden, or the sensors disagree"
        )
        found.append(Doubt(int(rows[at[0]]), float(times[at[0]]), _WATCHED[at[1]], float(scores[at]), reason))
        scores[np.abs(times - times[at[0]]) < _APART] = 0
    return found
