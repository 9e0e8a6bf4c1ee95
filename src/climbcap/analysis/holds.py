"""Contacts, the holds that they show, and the moves between them."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from climbcap.analysis.posture import HIDDEN, LIMB_NAMES
from climbcap.analysis.smoothing import stretches
from climbcap.body.skeleton import LIMBS, TIPS
from climbcap.motion import Motion
from climbcap.timeline import runs

SAME_HOLD = 0.13
"""Two matched hands lie about 10 cm apart."""
_LEAST_TRAVEL = 0.03


@dataclass(frozen=True)
class Contact:
    limb: str
    start: float
    end: float
    position: np.ndarray
    """(3,) the knuckles or the ball of the foot."""
    hidden: bool
    after_gap: bool
    """It was already there when the climber was found again, so it began some time before `start`."""
    hold: str = ""

    @property
    def is_hand(self) -> bool:
        return self.limb in LIMB_NAMES[:2]


@dataclass(frozen=True)
class Hold:
    name: str
    """Hand holds count from 1 in the order of use, and those of feet alone from F1."""
    position: np.ndarray
    for_hands: bool


@dataclass(frozen=True)
class Move:
    limb: str
    start: float
    end: float
    source: str | None
    """The hold that was left; None where the limb was free when the attempt began."""
    target: str
    reach: float | None
    hidden: bool
    """The limb was, or the whole climber was lost during the move."""
    hip_distance: float | None = None
    """The mean during the move."""

    @property
    def is_replacement(self) -> bool:
        return self.source == self.target


@dataclass(frozen=True)
class Split:
    source: str
    target: str
    start: float
    end: float


def find_contacts(motion: Motion, flatten: np.ndarray) -> list[Contact]:
    """Of one attempt, in order. `flatten` (3, 3) discounts the direction that the sensors measure badly."""
    contacts, parts = [], stretches(motion.times)
    found_again = [rows[0] for rows in parts[1:]]
    for limb, (name, joints) in enumerate(zip(LIMB_NAMES, LIMBS, strict=True)):
        tips, rests = motion.joints[:, TIPS[limb]], list[slice]()
        for rest in (
            slice(rows[run][0], rows[run][-1] + 1)
            for rows in parts
            for run in runs(motion.contact[rows, limb])
        ):
            # A limb that went nowhere only flickered, or stayed while the climber was lost.
            least = SAME_HOLD if rest.start in found_again else _LEAST_TRAVEL
            if rests and _travel(tips[rests[-1].stop - 1 : rest.start + 1] @ flatten) < least:
                rests[-1] = slice(rests[-1].start, rest.stop)
            else:
                rests.append(rest)
        if rests and _travel(tips[: rests[0].start + 1] @ flatten) < _LEAST_TRAVEL:
            rests[0] = slice(0, rests[0].stop)
        for rest in rests:
            start, end = motion.times[rest][[0, -1]].tolist()
            after_gap = any(0 <= rest.start - row <= 1 for row in found_again)
            hidden = bool(motion.confidence[rest, joints[2]].mean() < HIDDEN)
            contacts.append(Contact(name, start, end, np.median(tips[rest], axis=0), hidden, after_gap))
    return sorted(contacts, key=lambda contact: contact.start)


def find_holds(attempts: list[list[Contact]], flatten: np.ndarray) -> tuple[list[Hold], list[list[Contact]]]:
    """The holds of all attempts, and the contacts with their holds' names."""
    contacts = [contact for attempt in attempts for contact in attempt]
    places = np.array([contact.position for contact in contacts]).reshape(-1, 3)
    groups = np.zeros(len(places), int)
    if len(places) > 1:
        groups = fcluster(linkage(places @ flatten, "average"), SAME_HOLD, "distance")
    by_hand = np.array([contact.is_hand for contact in contacts], bool)
    holds: dict[int, Hold] = {}
    for prefix, used in (("", by_hand), ("F", ~by_hand)):
        new = [group for group in dict.fromkeys(groups[used]) if group not in holds]
        for number, group in enumerate(new, start=1):
            holds[group] = Hold(f"{prefix}{number}", places[used & (groups == group)].mean(0), not prefix)
    names = (holds[group].name for group in groups)
    return list(holds.values()), [
        [replace(each, hold=next(names)) for each in attempt] for attempt in attempts
    ]


def find_moves(contacts: list[Contact], start: float) -> list[Move]:
    """Each landing of a hand or foot after the attempt's `start`."""
    moves, latest = [], dict[str, Contact]()
    for contact in contacts:
        if before := latest.get(contact.limb):
            reach = float(np.linalg.norm(contact.position - before.position))
            hidden = contact.hidden or before.hidden
            moves.append(
                Move(contact.limb, before.end, contact.start, before.hold, contact.hold, reach, hidden)
            )
        elif contact.start > start:
            moves.append(Move(contact.limb, start, contact.start, None, contact.hold, None, contact.hidden))
        latest[contact.limb] = contact
    return moves


def first_touches(contacts: list[Contact]) -> list[Contact]:
    """Of a hand on each hold, in order."""
    touches: dict[str, Contact] = {}
    for contact in contacts:
        if contact.is_hand:
            touches.setdefault(contact.hold, contact)
    return list(touches.values())


def find_splits(contacts: list[Contact]) -> list[Split]:
    """Between the touches whose times are known."""
    touches = [touch for touch in first_touches(contacts) if not touch.after_gap]
    return [Split(a.hold, b.hold, a.start, b.start) for a, b in pairwise(touches) if b.start > a.start]


def _travel(path: np.ndarray) -> float:
    return float(np.linalg.norm(path - path[0], axis=1).max())
