"""One attempt's figures, from its filtered paths."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from climbcap.analysis.holds import Move
from climbcap.analysis.posture import HIDDEN, LIMB_NAMES, centre_of_mass, joint_angles_deg, mid_hip
from climbcap.analysis.smoothing import durations, low_pass, rate_of, stretches
from climbcap.analysis.wall import Wall
from climbcap.body.skeleton import LIMBS, Joint
from climbcap.motion import Motion
from climbcap.timeline import runs

STILL_SPEED, SHORTEST_PAUSE, STRAIGHT_DEG = 0.2, 1.0, 150
_SHORTEST_PATH, _OFTEN_HIDDEN = 0.2, 0.25


@dataclass(frozen=True)
class Measure:
    label: str
    value: float | None
    unit: str = ""
    at: float | None = None
    """The moment that shows it best."""
    note: str | None = None
    """Why it is left out or, beside a value, why that is unsure."""


@dataclass(frozen=True)
class Paths:
    """Of one attempt's valid rows."""

    motion: Motion
    wall: Wall
    raw_hip_distance: np.ndarray

    @property
    def times(self) -> np.ndarray:
        return self.motion.times

    @cached_property
    def joints(self) -> np.ndarray:
        return low_pass(self.times, self.motion.joints)

    @cached_property
    def hips(self) -> np.ndarray:
        return mid_hip(self.joints)

    @cached_property
    def centre(self) -> np.ndarray:
        return centre_of_mass(self.joints)

    @cached_property
    def angles_deg(self) -> dict[Joint, np.ndarray]:
        return joint_angles_deg(self.joints)

    @cached_property
    def hip_distance(self) -> np.ndarray:
        known, distance = np.isfinite(self.raw_hip_distance), self.raw_hip_distance.copy()
        distance[known] = low_pass(self.times[known], distance[known])
        return distance

    @cached_property
    def is_still(self) -> np.ndarray:
        return np.linalg.norm(rate_of(self.times, self.hips), axis=1) < STILL_SPEED

    @cached_property
    def pauses(self) -> list[tuple[float, float]]:
        spans = (self.times[rows][run] for rows in stretches(self.times) for run in runs(self.is_still[rows]))
        return [(float(span[0]), float(span[-1])) for span in spans if np.ptp(span) >= SHORTEST_PAUSE]

    @cached_property
    def gaps(self) -> list[tuple[float, float]]:
        return [(self.times[rows[0] - 1], self.times[rows[0]]) for rows in stretches(self.times)[1:]]

    def length(self, path: np.ndarray) -> float:
        """Straight across a gap."""
        return float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum())

    def mean(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=durations(self.times) + 1e-9))

    def hidden_note(self, *joints: Joint) -> str | None:
        shares = {joint: self.mean(self.motion.confidence[:, joint] < HIDDEN) for joint in joints}
        worst = max(shares, key=shares.__getitem__)
        words = f"the {worst.name.lower().replace('_', ' ')} was hidden {shares[worst]:.0%} of the time"
        return words if shares[worst] > _OFTEN_HIDDEN else None


def measure(paths: Paths, moves: list[Move], has_depth: bool) -> dict[str, Measure]:
    start = float(paths.times[0])
    summed = _of_centre(paths, has_depth) | _of_moves(moves) | _of_fluency(paths)
    if lost := sum(after - before for before, after in paths.gaps):
        note = f"the climber was not observed for {lost:.1f} s"
        summed = {name: replace(each, note=each.note or note) for name, each in summed.items()}
    return {
        "duration": Measure("Time on the wall", float(paths.times[-1]) - start, "s", start),
        **summed,
        **_of_hip_distance(paths),
        **_of_angles(paths),
    }


def _of_centre(paths: Paths, has_depth: bool) -> dict[str, Measure]:
    right, _, up = paths.wall.to_upright[:3, :3]
    heights, velocity = paths.centre @ up, rate_of(paths.times, paths.centre)

    def speed(label: str, direction: np.ndarray) -> Measure:
        along = np.abs(velocity @ direction)
        return Measure(f"Mean speed {label}", paths.mean(along), "m/s", float(paths.times[along.argmax()]))

    top = float(paths.times[heights.argmax()])
    off_wall = Measure("Mean speed off the wall", None, note="one camera does not measure depth well enough")
    return {
        "height_gained": Measure("Height gained", float(heights.max() - heights[0]), "m", top),
        "centre_path": Measure("Path of the centre of mass", paths.length(paths.centre), "m"),
        "speed_up": speed("up or down", up),
        "speed_sideways": speed("sideways", right),
        "speed_off_wall": speed("off the wall", paths.wall.normal) if has_depth else off_wall,
    }


def _of_moves(moves: list[Move]) -> dict[str, Measure]:
    def count(label: str, chosen: list[Move]) -> Measure:
        hidden = sum(move.hidden for move in chosen)
        note = f"the limb was hidden in {hidden} of them" if hidden else None
        return Measure(label, len(chosen), at=chosen[0].start if chosen else None, note=note)

    onward = [move for move in moves if not move.is_replacement]
    hands = [move for move in onward if move.limb in LIMB_NAMES[:2]]
    reach = Measure("Longest reach", None, note="no hand moved from hold to hold")
    if longest := max((move for move in hands if move.reach), key=lambda move: move.reach or 0, default=None):
        note = "the hand was hidden" if longest.hidden else None
        reach = Measure(reach.label, longest.reach, "m", longest.end, note)
    return {
        "hand_moves": count("Hand moves", hands),
        "foot_moves": count("Foot moves", [move for move in onward if move.limb in LIMB_NAMES[2:]]),
        "replacements": count("Re-placements", [move for move in moves if move.is_replacement]),
        "longest_reach": reach,
    }


def _of_fluency(paths: Paths) -> dict[str, Measure]:
    times, flat = paths.times, (paths.hips - paths.hips[0]) @ paths.wall.axes[:2].T
    start, end = max(paths.pauses, key=np.ptp, default=(None, None))
    longest = Measure("Longest pause", end - start if start is not None and end else 0.0, "s", start)
    length = paths.length(flat)
    entropy = jerk = None
    if length > _SHORTEST_PATH:
        entropy = float(np.log(2 * length / cv2.arcLength(cv2.convexHull(flat.astype(np.float32)), True)))
        squares = np.square(rate_of(times, rate_of(times, rate_of(times, paths.hips)))).sum(1)
        seconds = durations(times)
        jerk = float(np.log(seconds.sum() ** 5 / paths.length(paths.hips) ** 2 * (squares @ seconds) + 1e-9))
    reason = None if entropy is not None else "the hips hardly moved"
    return {
        "hip_path": Measure("Path of the hips, in the wall's plane", length, "m"),
        "entropy": Measure("Geometric entropy", entropy, note=reason),
        "jerk": Measure("Normalised jerk", jerk, note=reason),
        "still_share": Measure("Time still", paths.mean(paths.is_still), "share", start),
        "pauses": Measure("Pauses", len(paths.pauses), at=paths.pauses[0][0] if paths.pauses else None),
        "longest_pause": longest,
    }


def _of_hip_distance(paths: Paths) -> dict[str, Measure]:
    distance, label = paths.hip_distance, "Hips to wall"
    known = np.isfinite(distance)
    if known.mean() < 0.5:
        return {"hip_distance": Measure(label, None, note="no LiDAR or scan measured the wall")}
    farthest = float(paths.times[np.nanargmax(distance)])
    mean = paths.mean(np.nan_to_num(distance)) / paths.mean(known)
    return {"hip_distance": Measure(label, mean, "m", farthest)}


def _of_angles(paths: Paths) -> dict[str, Measure]:
    measures = {}
    for joint, angles in paths.angles_deg.items():
        name, limb = joint.name.lower(), next(limb for limb in LIMBS if joint in limb)
        note = paths.hidden_note(*limb[1 : limb.index(joint) + 2])
        label, tightest = f"{name.replace('_', ' ').capitalize()}, mean", float(paths.times[angles.argmin()])
        measures[f"{name}_angle"] = Measure(label, paths.mean(angles), "°", tightest, note)
    holding = paths.motion.contact[:, :2] & paths.is_still[:, None]
    straight = np.column_stack([paths.angles_deg[limb[1]] for limb in LIMBS[:2]]) > STRAIGHT_DEG
    arms = Measure("Still on straight arms", None, note="the climber never hung still")
    if holding.any():
        share = paths.mean((holding & straight).sum(1)) / paths.mean(holding.sum(1))
        arms = Measure(arms.label, share, "share", note=paths.hidden_note(*LIMBS[0][1:3], *LIMBS[1][1:3]))
    return {"straight_arms": arms, **measures}
