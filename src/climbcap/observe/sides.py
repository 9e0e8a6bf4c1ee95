"""Mending left-right swaps. With the face hidden, BlazePose often takes a back for a front."""

import numpy as np

from climbcap.body.landmarks import HIPS, LANDMARK_COUNT, MIRRORED, SHOULDERS, Landmark
from climbcap.geometry import unit

_UPPER = np.arange(LANDMARK_COUNT) < Landmark.LEFT_HIP
_ORDERS = np.array(
    [
        np.where(np.where(_UPPER, upper, lower), MIRRORED, range(LANDMARK_COUNT))
        for upper in (0, 1)
        for lower in (0, 1)
    ]
)
"""The four readings of a frame: as given, legs swapped, arms swapped, and all swapped."""
_ALL_SWAPPED = 3
# Costs per second; a jump costs its length in torsos.
_SWAP_COST = np.array([0.0, 3.0, 3.0, 2.0])
_TWIST_COST = 30.0
_FACING_COST = 1.5
_CLIMBING_FACING_COST = 8.0


def mend_sides(times: np.ndarray, pixels: np.ndarray, relative: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of N sightings, the (L,) order that puts its landmarks right, and whether it was seen back to front.

    The reading of the whole take that moves least, twists least and, with the hands up, faces the wall.
    """
    readings = pixels[:, _ORDERS]
    spine = pixels[:, SHOULDERS].mean(1) - pixels[:, HIPS].mean(1)
    torso = np.maximum(np.linalg.norm(spine, axis=-1), 0.25 * np.ptp(pixels, axis=1).max(-1))

    def facing(pair: list[int]) -> np.ndarray:
        """(N, 4) near 1 for a front view, near -1 for a back view."""
        left = readings[:, :, pair[0]] - readings[:, :, pair[1]]
        return np.tanh(
            3 * (spine[:, None, 0] * left[..., 1] - spine[:, None, 1] * left[..., 0]) / torso[:, None] ** 2
        )

    lefts = [
        unit(relative[:, _ORDERS[:, left]] - relative[:, _ORDERS[:, right]])
        for left, right in (SHOULDERS, HIPS)
    ]
    twist = np.maximum(-(lefts[0] * lefts[1]).sum(-1), 0)
    wrists = pixels[:, [Landmark.LEFT_WRIST, Landmark.RIGHT_WRIST], 1].min(1)
    hands_up = wrists < pixels[:, SHOULDERS, 1].mean(1)
    facing_cost = np.where(hands_up, _CLIMBING_FACING_COST, _FACING_COST)[:, None]
    rates = (
        _SWAP_COST + _TWIST_COST * twist + facing_cost * np.maximum(facing(SHOULDERS) + facing(HIPS), 0) / 2
    )
    gaps = np.diff(times, prepend=-np.inf)
    costs = rates * gaps.clip(max=0.1)[:, None]
    jumps = np.linalg.norm(readings[1:, :, None] - readings[:-1, None], axis=-1).mean(-1)
    states = _cheapest_path(costs, 3 * jumps / torso[1:, None, None] * np.exp(-gaps[1:, None, None] / 0.5))
    return _ORDERS[states], states == _ALL_SWAPPED


def _cheapest_path(costs: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Viterbi over (N, S) costs of states and (N - 1, S to, S from) costs of steps."""
    total, came_from = costs[0], []
    for cost, step in zip(costs[1:], steps, strict=True):
        came_from.append((total + step).argmin(1))
        total = (total + step).min(1) + cost
    path = [total.argmin()]
    for origins in reversed(came_from):
        path.append(origins[path[-1]])
    return np.array(path[::-1])
