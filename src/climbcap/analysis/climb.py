"""From a motion to its attempts, holds, moves and figures."""

from dataclasses import dataclass, replace

import numpy as np

from climbcap.analysis.attempts import find_attempts
from climbcap.analysis.holds import (
    Contact,
    Hold,
    Move,
    Split,
    find_contacts,
    find_holds,
    find_moves,
    find_splits,
)
from climbcap.analysis.measures import Measure, Paths, measure
from climbcap.analysis.posture import mid_hip
from climbcap.analysis.wall import Wall, find_wall, surface_under
from climbcap.geometry import unit
from climbcap.motion import Motion
from climbcap.result import Capture
from climbcap.scene import Scene

_DEPTH_SHARE = {True: 0.7, False: 0.25}
"""How much a distance along the line of sight counts, with LiDAR and without."""


@dataclass(frozen=True)
class Attempt:
    start: float
    end: float
    contacts: list[Contact]
    moves: list[Move]
    splits: list[Split]
    measures: dict[str, Measure]
    paths: Paths


@dataclass(frozen=True)
class Analysis:
    wall: Wall
    holds: list[Hold]
    attempts: list[Attempt]
    has_depth: bool


def analyse(result: Capture) -> Analysis:
    """The climbing measures of a capture. Places are in its world, and times on its clock."""
    return analyse_motion(result.motion, result.scene, result.seen.viewpoint, result.seen.has_lidar)


def analyse_motion(motion: Motion, scene: Scene | None, viewpoint: np.ndarray, has_depth: bool) -> Analysis:
    motion = motion.select(motion.valid)
    spans, hips = find_attempts(motion), mid_hip(motion.joints)
    climbing, distances, normals = np.zeros(len(hips), bool), np.full(len(hips), np.nan), np.empty((0, 3))
    for span in spans:
        climbing[span] = True
    if scene is not None:
        distances[climbing], normals = surface_under(hips[climbing], scene, motion.up)
    wall = find_wall(motion, climbing, normals, viewpoint)
    sight = unit(wall.point - viewpoint)
    flatten = np.eye(3) - (1 - _DEPTH_SHARE[has_depth]) * np.outer(sight, sight)
    holds, contacts = find_holds([find_contacts(motion.select(span), flatten) for span in spans], flatten)
    attempts = [
        _attempt(Paths(motion.select(span), wall, distances[span]), own, has_depth)
        for span, own in zip(spans, contacts, strict=True)
    ]
    return Analysis(wall, holds, attempts, has_depth)


def _attempt(paths: Paths, contacts: list[Contact], has_depth: bool) -> Attempt:
    def with_distance(move: Move) -> Move:
        during = paths.hip_distance[(paths.times >= move.start) & (paths.times <= move.end)]
        distance = float(np.nanmean(during)) if np.isfinite(during).any() else None
        has_gap = any(move.start <= after and before <= move.end for before, after in paths.gaps)
        return replace(move, hip_distance=distance, hidden=move.hidden or has_gap)

    start, end = paths.times[[0, -1]].tolist()
    moves = [with_distance(move) for move in find_moves(contacts, start)]
    return Attempt(
        start, end, contacts, moves, find_splits(contacts), measure(paths, moves, has_depth), paths
    )
