"""Putting the suit on the take's clock, by how its limbs and the captured ones swing."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from climbcap.errors import InputError
from climbcap.timeline import best_lag, covered, interpolate, lag_sums

_RATE_HZ = 60.0
_LEAST_OVERLAP = 1.5
_LEAST_CORRELATION, _RIVAL_SHARE, _RIVAL_APART = 0.55, 0.75, 0.5
_ANCHOR_SPREAD, _LONG_ENOUGH_TO_DRIFT, _MOST_DRIFT = 0.25, 60.0, 0.25


@dataclass(frozen=True)
class Swings:
    """Bones' directions in a z-up frame, whose heading is not known."""

    times: np.ndarray
    directions: np.ndarray
    """(F, B, 3)"""

    def evenly(self) -> tuple[np.ndarray, np.ndarray]:
        """At `_RATE_HZ` from the first time, and zero in gaps; and whether each sample is known."""
        grid = np.arange(self.times[0], self.times[-1] + 1e-6, 1 / _RATE_HZ)
        known = covered(self.times, np.ones(len(self.times), bool), grid)
        return interpolate(self.times, self.directions, grid) * known[:, None, None], known.astype(float)


def suit_times(
    captured: Swings, suit: Swings, anchors: Sequence[tuple[float, float]], source: Path
) -> np.ndarray:
    """The suit's times on the take's clock. An anchor is one moment on the take's clock and on the suit's."""
    offset = _anchored_offset(anchors, source) if anchors else _matched_offset(captured, suit, source)
    times = suit.times + offset
    both = np.flatnonzero((captured.times >= times[0]) & (captured.times <= times[-1]))
    if not len(both):
        raise InputError(f"{source}: by the anchors, it covers none of the time in which the climber is seen")
    if np.ptp(captured.times[both]) < _LONG_ENOUGH_TO_DRIFT:
        return times
    # Two quartz clocks part by some milliseconds a minute.
    halves = [Swings(captured.times[rows], captured.directions[rows]) for rows in np.array_split(both, 2)]
    shifts = []
    for half in halves:
        offsets, correlation, _ = _correlations(half, Swings(times, suit.directions))
        near = np.abs(offsets) < _MOST_DRIFT
        shifts.append(
            best_lag(offsets[near], correlation[near]) if correlation[near].max() > _LEAST_CORRELATION else 0
        )
    first, last = (half.times.mean() for half in halves)
    return times + shifts[0] + (shifts[1] - shifts[0]) * (times - first) / (last - first)


def _anchored_offset(anchors: Sequence[tuple[float, float]], source: Path) -> float:
    offsets = [take - suit for take, suit in anchors]
    if np.ptp(offsets) > _ANCHOR_SPREAD:
        raise InputError(
            f"{source}: the anchors disagree by {np.ptp(offsets):.2f} s; check each time and frame"
        )
    return float(np.mean(offsets))


def _matched_offset(captured: Swings, suit: Swings, source: Path) -> float:
    offsets, correlation, overlap = _correlations(captured, suit)
    # As a likelihood ratio: a brief overlap matches anything well.
    evidence = -overlap * np.log1p(-(correlation.clip(0, 0.999) ** 2)) * (overlap >= _LEAST_OVERLAP)
    best = evidence.argmax()
    apart = np.abs(offsets - offsets[best])
    rival = (evidence * (apart > _RIVAL_APART)).argmax()
    remedy = "name a moment in both with --anchor SECONDS FRAME"
    if not evidence[best] or correlation[best] < _LEAST_CORRELATION:
        raise InputError(
            f"{source}: its motion matches the climber's at no time; if it is of this climb, {remedy}"
        )
    if apart[rival] > _RIVAL_APART and evidence[rival] > _RIVAL_SHARE * evidence[best]:
        starts = " and ".join(f"{suit.times[0] + offsets[index]:.2f}" for index in (best, rival))
        raise InputError(f"{source}: its motion fits starts at both {starts} s; {remedy}")
    return best_lag(offsets[apart < 0.1], correlation[apart < 0.1])


def _correlations(captured: Swings, suit: Swings) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each offset of the suit's clock, the correlation at the best heading, and the seconds of overlap."""
    (ours, our_mask), (theirs, their_mask) = captured.evenly(), suit.evenly()
    count = lag_sums(our_mask, their_mask).clip(1e-6)

    def covariance(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, ...]:
        """Summed over the bones, each about its own mean: a mounting error moves that mean only."""
        sums = lag_sums(first, their_mask[:, None]), lag_sums(our_mask[:, None], second)
        squares = (
            lag_sums((abs(first) ** 2).sum(1), their_mask),
            lag_sums(our_mask, (abs(second) ** 2).sum(1)),
        )
        spreads = [
            square - (abs(total) ** 2).sum(1) / count for square, total in zip(squares, sums, strict=True)
        ]
        return lag_sums(first, second).sum(1) - (sums[0] * sums[1]).sum(1) / count, *spreads

    # As complex numbers, a change of heading is a common factor, which the modulus drops.
    level = covariance(ours[..., :2] @ (1, 1j), theirs[..., :2] @ (1, -1j))
    upward = covariance(ours[..., 2], theirs[..., 2])
    spread = np.sqrt(((level[1] + upward[1]) * (level[2] + upward[2])).clip(1e-6))
    offsets = captured.times[0] - suit.times[0] + (np.arange(len(count)) - len(theirs) + 1) / _RATE_HZ
    return offsets, (abs(level[0]) + upward[0]) / spread * (count > 1), count / _RATE_HZ
