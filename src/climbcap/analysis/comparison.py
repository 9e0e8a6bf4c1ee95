"""Attempts on one route, hold by hold."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

from climbcap.analysis.climb import Analysis, Attempt
from climbcap.analysis.holds import SAME_HOLD, Contact, first_touches
from climbcap.geometry import rigid, transform

_LEAST_HOLDS, _LEAST_SHARE, _LEAST_SHARE_IN_PLACE = 6, 0.7, 0.5
_TOLERANCE = {True: 0.08, False: 0.12}
_SCALES = (0.75, 1.33)
_MOST_SEEDS = 14


@dataclass(frozen=True)
class Entry:
    """One attempt, in the first take's world."""

    name: str
    analysis: Analysis
    attempt: Attempt
    to_first: np.ndarray
    """(4, 4), with a scale for video alone."""


@dataclass(frozen=True)
class Standing:
    """How one attempt fared at one hold."""

    time: float | None
    """Seconds from the attempt's start to the first touch; None if it never touched."""
    behind: float | None
    """Seconds behind the first attempt, counted from the first hold that both took."""
    lost: float | None
    """The part of that which arose since the shared hold before. Negative is won."""
    skipped: bool
    """It went past, rather than ending before."""
    unseen: bool
    """The climber was lost about then: the touch came earlier, or may have been missed."""

    def __str__(self) -> str:
        if self.time is None:
            return "skipped" if self.skipped else "not seen" if self.unseen else "not reached"
        change = f" ({self.lost:+.2f})" if self.lost and round(self.lost, 2) else ""
        return f"{'by ' * self.unseen}{self.time:.2f} s{change}"


@dataclass(frozen=True)
class Comparison:
    entries: list[Entry]
    positions: np.ndarray
    """(H, 3) the hand holds of all, in the order of the route."""
    standings: list[list[Standing]]
    """By entry and hold."""

    def warp(self, entry: int) -> np.ndarray:
        """(K, 2) moments of the first attempt, and those at which this one was at the same hold."""
        first, own = self.entries[0].attempt, self.entries[entry].attempt
        shared = sorted(
            (first.start + a.time, own.start + b.time)
            for a, b in zip(self.standings[0], self.standings[entry], strict=True)
            if a.time is not None and b.time is not None
        )
        knots = np.array(shared or [(first.start, own.start)])
        # Holds taken in another order must not turn time back.
        knots[:, 1] = np.maximum.accumulate(knots[:, 1])
        length = max(first.end - first.start, own.end - own.start)
        return np.vstack([knots[0] - length, knots, knots[-1] + length])


def is_same_route(first: Analysis, other: Analysis, to_first: np.ndarray) -> bool:
    """For takes whose place is known: whether they share most of their hand holds."""
    ours, theirs = (
        np.array([hold.position for hold in each.holds if hold.for_hands]) for each in (first, other)
    )
    matched = _matches(_flat(first, ours, other), _flat(first, transform(to_first, theirs), other), SAME_HOLD)
    return len(matched) >= max(2, _LEAST_SHARE_IN_PLACE * min(len(ours), len(theirs)))


def align_by_holds(first: Analysis, other: Analysis) -> np.ndarray | None:
    """(4, 4) from the other's world to the first's, if the pattern of their holds is the same."""
    is_metric = first.has_depth and other.has_depth
    # On each wall's plane, as complex numbers: a similarity is then a product and a sum.
    ours, theirs = (_on_plane(each) for each in (first, other))
    hands = [np.flatnonzero([hold.for_hands for hold in each.holds]) for each in (first, other)]
    tolerance, tree = _TOLERANCE[is_metric], KDTree(_pairs(ours))
    seeds = np.array(list(combinations(hands[1][:_MOST_SEEDS], 2)), int).reshape(-1, 2)
    targets = np.array([(a, b) for a in hands[0] for b in hands[0] if a != b], int).reshape(-1, 2)
    best, best_score = (1 + 0j, 0j), 0.0
    for a, b in theirs[seeds]:
        factors = (ours[targets[:, 1]] - ours[targets[:, 0]]) / (b - a)
        low, high = (0.9, 1.1) if is_metric else _SCALES
        likely = (abs(np.angle(factors)) < 0.25) & (abs(factors) > low) & (abs(factors) < high)
        factors = factors[likely] / (abs(factors[likely]) if is_metric else 1)
        shifts = ours[targets[likely, 0]] - factors * a
        misses = tree.query(_pairs(factors[:, None] * theirs + shifts[:, None]))[0]
        scores = (1 - (misses / SAME_HOLD) ** 2).clip(0).sum(1)
        if scores.max(initial=0) > best_score:
            best, best_score = (factors[scores.argmax()], shifts[scores.argmax()]), scores.max()
    factor, shift = best
    for _ in range(3):
        matched = _matches(_pairs(ours), _pairs(factor * theirs + shift), SAME_HOLD)
        if len(matched) < _LEAST_HOLDS:
            return None
        target, source = ours[matched[:, 0]], theirs[matched[:, 1]]
        factor = np.vdot(source - source.mean(), target) / np.sum(abs(source - source.mean()) ** 2)
        factor /= abs(factor) if is_metric else 1
        shift = target.mean() - factor * source.mean()
    close = _matches(_pairs(ours), _pairs(factor * theirs + shift), tolerance)
    if len(close) < max(_LEAST_HOLDS, _LEAST_SHARE * min(len(ours), len(theirs))):
        return None
    turn = np.array([[factor.real, -factor.imag, 0], [factor.imag, factor.real, 0], [0, 0, abs(factor)]])
    linear = first.wall.axes.T @ turn @ other.wall.axes
    return rigid(
        linear, first.wall.point + _pairs(np.array(shift)) @ first.wall.axes[:2] - linear @ other.wall.point
    )


def compare_attempts(entries: list[Entry]) -> Comparison:
    positions, touches, first = np.empty((0, 3)), [], entries[0].analysis
    for entry in entries:
        own, by_name = (
            first_touches(entry.attempt.contacts),
            {hold.name: hold for hold in entry.analysis.holds},
        )
        places = transform(entry.to_first, np.array([by_name[touch.hold].position for touch in own]))
        known = _matches(
            _flat(first, positions, entry.analysis), _flat(first, places, entry.analysis), SAME_HOLD
        )
        numbers = np.full(len(places), -1)
        numbers[known[:, 1]] = known[:, 0]
        is_new = numbers < 0
        numbers[is_new] = len(positions) + np.arange(is_new.sum())
        positions = np.vstack([positions, places[is_new]])
        timed = [replace(touch, start=touch.start - entry.attempt.start) for touch in own]
        touches.append(dict(zip(numbers.tolist(), timed, strict=True)))
    route: list[int] = []
    for own_touches in touches:
        place = 0
        for number in own_touches:  # A hold that is new follows the one that this climber came from.
            if number not in route:
                route.insert(place, number)
            place = max(place, route.index(number) + 1)
    along = [[own_touches.get(number) for number in route] for own_touches in touches]
    return Comparison(entries, positions[route], [_standings(each, along[0]) for each in along])


def _standings(touches: list[Contact | None], firsts: list[Contact | None]) -> list[Standing]:
    last = max(place for place, touch in enumerate(touches) if touch)
    standings, head_start, before = [], None, 0.0
    for place, (touch, first) in enumerate(zip(touches, firsts, strict=True)):
        behind = lost = None
        if touch and first and not (touch.after_gap or first.after_gap):
            head_start = touch.start - first.start if head_start is None else head_start
            behind = touch.start - first.start - head_start
            lost, before = behind - before, behind
        following = next(filter(None, touches[place:]), None)
        unsure = bool(following and following.after_gap)
        standings.append(
            Standing(
                touch.start if touch else None, behind, lost, not (touch or unsure) and place < last, unsure
            )
        )
    return standings


def _matches(first: np.ndarray, second: np.ndarray, tolerance: float) -> np.ndarray:
    """(M, 2) indices of points that pair off within the tolerance."""
    distances = np.linalg.norm(first[:, None] - second, axis=-1)
    pairs = np.column_stack(linear_sum_assignment(distances.clip(max=tolerance)))
    return pairs[distances[tuple(pairs.T)] < tolerance]


def _flat(first: Analysis, points: np.ndarray, other: Analysis) -> np.ndarray:
    """Without the depth, where a take did not measure it."""
    return points @ first.wall.axes[: 3 if first.has_depth and other.has_depth else 2].T


def _on_plane(analysis: Analysis) -> np.ndarray:
    places = np.array([hold.position for hold in analysis.holds]) - analysis.wall.point
    return places @ analysis.wall.axes[:2].T @ (1, 1j)


def _pairs(numbers: np.ndarray) -> np.ndarray:
    return np.stack([numbers.real, numbers.imag], axis=-1)
