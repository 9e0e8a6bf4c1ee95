"""Planning a climb in wall coordinates: which limb moves when, and to which hold."""

from dataclasses import dataclass

import numpy as np

from climbcap.simulate.scenario import Scenario

# Where each limb's hold lies from the hips on average, in body heights.
_STANCE = np.array([[-0.17, 0.42], [0.17, 0.42], [-0.17, -0.35], [0.17, -0.35]])
_TIP_CLEARANCE = np.array([0.055, 0.055, 0.085, 0.085])
_STRIDE = 0.06
_MOVE_ORDERS = ((0, 3, 1, 2), (1, 2, 0, 3), (0, 1, 2, 3), (2, 0, 3, 1))


@dataclass(frozen=True)
class Route:
    tips: np.ndarray
    """(F, 4, 3) knuckles and balls of the feet, in wall coordinates."""
    contact: np.ndarray
    """(F, 4)"""
    holds: np.ndarray
    """(H, 3)"""

    def hips(self, height: float) -> np.ndarray:
        """(F, 2) where the hips balance between the four limbs."""
        return (self.tips[..., :2] - _STANCE * height).mean(1)


def plan_route(
    scenario: Scenario, times: np.ndarray, height: float, region: np.ndarray, rng: np.random.Generator
) -> Route:
    """A climb whose hips keep to `region`, (2, 2) lowest and highest wall coordinates, turning back at its edges."""

    def hold_for(limb: int, hips: np.ndarray) -> np.ndarray:
        place = hips + (_STANCE[limb] + rng.uniform(-1, 1, 2) * (0.07, 0.04)) * height
        return np.append(place, _TIP_CLEARANCE[limb])

    heading = np.array([1.0, 0.15] if scenario.traverse else [rng.uniform(-0.45, 0.45), 1.0])
    hips = np.array([region[0, 0] * (0.6 if scenario.traverse else 0.1), region[0, 1]])
    holds = [hold_for(limb, hips) for limb in range(4)]
    tips, contact = np.tile(holds, (len(times), 1, 1)), np.ones((len(times), 4), bool)
    order = _MOVE_ORDERS[rng.integers(len(_MOVE_ORDERS))]
    rest = scenario.rest_share * scenario.seconds
    rest_at, start = 0.4 * (scenario.seconds - rest), 0.1
    while start < times[-1]:
        if rest and start >= rest_at:
            start, rest = start + rest, 0
        limb = order[len(holds) % 4]
        heading = np.where(
            hips > region[1], -np.abs(heading), np.where(hips < region[0], np.abs(heading), heading)
        )
        hips = hips + _STRIDE * height * (heading + rng.normal(0, 0.25, 2))
        holds.append(hold_for(limb, hips))
        interval = rng.uniform(0.7, 1.3) / scenario.moves_per_second
        duration = np.clip(interval * rng.uniform(0.6, 1.15), 0.2, 0.9)
        phase = ((times - start) / duration).clip(0, 1)[:, None]
        tips[:, limb] += (holds[-1] - tips[:, limb]) * phase**3 * (10 - 15 * phase + 6 * phase**2)
        tips[:, limb, 2:] += rng.uniform(0.06, 0.16) * np.sin(np.pi * phase) ** 2
        contact[:, limb] &= (phase[:, 0] == 0) | (phase[:, 0] == 1)
        start += interval
    # A foot stands on top of its hold.
    return Route(tips, contact, np.array(holds) - (0, 0.02, 0))
