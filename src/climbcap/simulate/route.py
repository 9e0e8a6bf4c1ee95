"""Planning a climb in wall coordinates: which limb moves when, to which hold, and in what manner."""

from dataclasses import dataclass

import numpy as np

from climbcap.simulate.scenario import Scenario

# Where each limb's hold lies from the hips on average, in body heights.
_STANCE = np.array([[-0.17, 0.42], [0.17, 0.42], [-0.17, -0.35], [0.17, -0.35]])
_TIP_CLEARANCE = np.array([0.055, 0.055, 0.085, 0.085])
_STRIDE = 0.06
_MOVE_ORDERS = ((0, 3, 1, 2), (1, 2, 0, 3), (0, 1, 2, 3), (2, 0, 3, 1))
_DYNO_SHARE = 0.06


@dataclass(frozen=True)
class Manner:
    """One way of placing a limb, given for the right side. Lengths are in body heights."""

    place: tuple[float, float] | None = None
    """From the hips; by default the usual stance."""
    lift: float = 0.0
    """Off the wall: the limb holds nothing."""
    swing: float = 0.0
    """Of the elbow or knee, inward from where it would go."""
    roll: float = 0.0
    """Of the hand or foot, outward."""
    twist: float = 0.0
    """Of the hips, bringing this side to the wall."""
    lean: float = 0.0
    """Of the trunk, away from this side."""


HAND_MANNERS = {
    "match": Manner(),
    "long reach": Manner((0.1, 0.6), twist=0.6),
    "side pull": Manner((0.36, 0.33), roll=-0.9, lean=0.4),
    "cross-through": Manner((-0.1, 0.48), twist=0.8, swing=0.5),
    "undercling": Manner((0.16, 0.08), roll=1.3, swing=0.4),
    "shake-out": Manner((0.17, -0.04), lift=0.22, roll=2.0, swing=0.4, twist=-0.3),
}
FOOT_MANNERS = {
    "flag": Manner((0.36, -0.36), lift=0.03, lean=-0.35, roll=-0.5),
    "back flag": Manner((-0.2, -0.46), lift=0.12, swing=0.9, lean=0.3),
    "drop knee": Manner((0.26, -0.24), swing=2.0, twist=0.9, roll=-1.0),
    "high step": Manner((0.12, -0.1), swing=-0.3),
    "heel hook": Manner((0.38, 0.06), roll=1.1, lean=0.55, swing=0.5),
    "stem": Manner((0.34, -0.32)),
    "dangle": Manner((0.06, -0.52), lift=0.15, swing=0.8),
}
_LAYBACK = (
    Manner((0.4, 0.36), roll=1.0, lean=-0.35),
    Manner((0.1, 0.52), roll=-1.0, lean=0.35),
    Manner((0.04, -0.46), twist=-0.3, swing=0.6),
    Manner((0.4, -0.14), swing=0.2),
)


@dataclass(frozen=True)
class Route:
    tips: np.ndarray
    """(F, 4, 3) knuckles and balls of the feet, in wall coordinates."""
    manners: np.ndarray
    """(F, 4, 4) each limb's swing, roll, twist and lean."""
    hips: np.ndarray
    """(F, 2) where the hips balance between the limbs."""
    contact: np.ndarray
    """(F, 4)"""
    holds: np.ndarray
    """(H, 3)"""


def plan_route(
    scenario: Scenario, times: np.ndarray, height: float, region: np.ndarray, rng: np.random.Generator
) -> Route:
    """A climb whose hips keep to `region`, the (2, 2) lowest and highest wall coordinates."""
    spread = scenario.variety * rng.uniform(-1, 1, (2, 2)).repeat(2, axis=0)
    stance = _STANCE * (1 + spread * (0.4, 0.22))
    manners = [list(table.values()) for table in (HAND_MANNERS, FOOT_MANNERS)]
    holds, latest = [], np.zeros((4, 3))

    def target(limb: int, hips: np.ndarray, is_plain: bool) -> tuple[np.ndarray, bool]:
        """The limb's tip, manner and say in the hips' place, and whether it takes a hold."""
        side, jitter = (-1, 1)[limb % 2], rng.uniform(-1, 1, 2) * (0.07, 0.04) * (1 + 0.6 * scenario.variety)
        plain = _LAYBACK[limb] if scenario.layback else Manner()
        manner = plain if is_plain else manners[limb // 2][rng.integers(len(manners[limb // 2]))]
        offset = stance[limb] if manner.place is None else np.array(manner.place) * (side, 1)
        tip = np.append(hips + (offset + jitter) * height, _TIP_CLEARANCE[limb] + manner.lift * height)
        if manner is HAND_MANNERS["match"] and latest[1 - limb, 2] == _TIP_CLEARANCE[limb]:
            tip[:2] = latest[1 - limb, :2] + (0.1 * side, 0)
        latest[limb] = tip
        holds.extend([] if manner.lift else [tip])
        style = np.array([manner.swing, manner.roll, manner.twist, manner.lean]) * rng.uniform(0.6, 1.2, 4)
        return np.concatenate([tip, style, hips + jitter * height]), not manner.lift

    heading = np.array([1.0, 0.15] if scenario.traverse else [rng.uniform(-0.45, 0.45), 1.0])
    hips = np.array([region[0, 0] * (0.6 if scenario.traverse else 0.1), region[0, 1]])
    states = np.tile([target(limb, hips, True)[0] for limb in range(4)], (len(times), 1, 1))
    contact = np.ones((len(times), 4), bool)
    order, turn = _MOVE_ORDERS[rng.integers(len(_MOVE_ORDERS))], 0
    rest = scenario.rest_share * scenario.seconds
    rest_at, start = 0.4 * (scenario.seconds - rest), 0.1
    while start < times[-1]:
        if rest and start >= rest_at:
            start, rest = start + rest, 0
        is_dyno = rng.random() < _DYNO_SHARE * scenario.variety
        heading = np.where(
            hips > region[1], -np.abs(heading), np.where(hips < region[0], np.abs(heading), heading)
        )
        hips = hips + _STRIDE * height * (heading + rng.normal(0, 0.25, 2)) * (4 if is_dyno else 1)
        interval = rng.uniform(0.7, 1.3) / scenario.moves_per_second
        duration = np.clip(interval * rng.uniform(0.6, 1.15), 0.2, 0.9)
        for limb in range(4) if is_dyno else [order[turn % 4]]:
            state, is_held = target(limb, hips, is_dyno or rng.random() > 0.55 * scenario.variety)
            phase = ((times - start) / ((0.45, 0.7)[limb // 2] if is_dyno else duration)).clip(0, 1)[:, None]
            states[:, limb] += (state - states[:, limb]) * phase**3 * (10 - 15 * phase + 6 * phase**2)
            states[:, limb, 2:3] += rng.uniform(0.06, 0.16) * (1 + is_dyno) * np.sin(np.pi * phase) ** 2
            contact[:, limb] = np.where(phase[:, 0] == 0, contact[:, limb], (phase[:, 0] == 1) & is_held)
        start, turn = start + max(interval, 0.7 * is_dyno), turn + 1
    # A foot stands on top of its hold.
    return Route(
        states[..., :3], states[..., 3:7], states[..., 7:].mean(1), contact, np.array(holds) - (0, 0.02, 0)
    )
