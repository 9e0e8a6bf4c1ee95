"""Key frames applied to a finished motion: each stretch around them is solved again, and the rest left alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import torch

from climbcap.body.landmarks import LIMB_LANDMARKS
from climbcap.body.markers import Markers, place_markers
from climbcap.body.model import Body, as_tensor
from climbcap.body.posing import blend_poses
from climbcap.body.skeleton import JOINT_COUNT, LIMBS, PARENTS, TIPS, Joint
from climbcap.errors import InputError
from climbcap.io.body_file import body_of
from climbcap.keyframe import KeyFrame
from climbcap.motion import Motion
from climbcap.observations import Observations
from climbcap.progress import silent
from climbcap.refine.estimate import Estimate
from climbcap.refine.problem import Anchors, Problem
from climbcap.refine.quality import assess
from climbcap.refine.solve import refine
from climbcap.result import Capture
from climbcap.settings import NO_TERMS, TermWeights
from climbcap.timeline import ease, nearest, period, runs

SPREAD, BRIDGE = 0.5, 1.5
"""Seconds that a key reaches to each side, and the longest between two keys of a joint that are joined."""
_FADE = 0.15
_KEY_SIGMA, _PINNED_SIGMA, _PATH_SIGMA, _LOOSENING = 0.0005, 0.004, 0.004, 0.6
_NUDGE, _JUMP_SPEED, _DISAGREEING_RAY = 0.1, 3.0, 0.06
_FARTHEST_KEY, _FARTHEST_PELVIS = 2.5, 0.5
_STEPS = 8

Places = dict[Joint, dict[int, np.ndarray]]
"""Each keyed joint's position, by row."""
Solved = dict[str, Motion]
"""Stretches of one result that were solved before, by their keys."""


@dataclass(frozen=True)
class _Wish:
    """Where every joint should be, and how far it may stray."""

    places: np.ndarray
    """(F, 24, 3)"""
    sigmas: np.ndarray
    """(F, 24)"""


def repaired(result: Capture, keys: Sequence[KeyFrame], solved: Solved | None = None) -> Motion:
    """`result` must hold the unrepaired motion."""
    if not keys:
        return result.motion
    solved = {} if solved is None else solved
    base, body, places = result.motion, body_of(result), _by_row(result, keys)
    markers, reach = place_markers(body), np.zeros(len(base.times))
    for rows in places.values():
        reach = np.maximum(reach, _reach(base.times, sorted(rows)))
    arrays = {
        name: getattr(base, name).copy() for name in ("joints", "poses", "trans", "contact", "confidence")
    }
    for span in runs((reach > 0) & base.valid):
        within = {
            joint: own
            for joint, rows in places.items()
            if (own := {row - span.start: rows[row] for row in sorted(rows) if span.start <= row < span.stop})
        }
        if within:
            if (stretch := repr((span, within))) not in solved:
                part = base.select(span)
                seen = replace(
                    result.seen.select(nearest(result.seen.times, part.times)), times=part.times, suit=None
                )
                solved[stretch] = _solved(body, markers, part, seen, within, reach[span])
            for name, values in arrays.items():
                values[span] = getattr(solved[stretch], name)
    return replace(base, **arrays)


def row_at(motion: Motion, time: float) -> int:
    row = int(nearest(motion.times, np.array(time)))
    if not abs(motion.times[row] - time) <= max(period(motion.times), 0.05):
        raise InputError(
            f"there is no frame at {time} s: they run from {motion.times[0]:.2f} to {motion.times[-1]:.2f} s"
        )
    if not motion.valid[row]:
        raise InputError(f"the climber was not observed at {time} s, so there is no pose to correct")
    return row


def key_position(result: Capture, key: KeyFrame) -> np.ndarray:
    """In the world of this result, which for video alone grows with the height that it was given."""
    position, now = np.array(key.position), result.motion.joints[row_at(result.motion, key.time), 0]
    then, viewpoint = now if key.pelvis is None else np.array(key.pelvis), result.seen.viewpoint
    if not result.seen.has_lidar:
        scale = np.linalg.norm(now - viewpoint) / np.linalg.norm(then - viewpoint)
        position, then = (viewpoint + scale * (point - viewpoint) for point in (position, then))
    if np.linalg.norm(then - now) > _FARTHEST_PELVIS:
        raise InputError(
            f"the key frame at {key.time} s was set on a body {np.linalg.norm(then - now):.1f} m away, so it "
            "belongs to another take or person; move the file, or choose another folder"
        )
    if not (distance := np.linalg.norm(position - now)) <= _FARTHEST_KEY:
        raise InputError(
            f"the key frame at {key.time} s lies {distance:.1f} m from the climber; give metres, in the world"
        )
    return position


def _by_row(result: Capture, keys: Sequence[KeyFrame]) -> Places:
    places: Places = {}
    for key in keys:
        rows, row = places.setdefault(key.joint, {}), row_at(result.motion, key.time)
        if row in rows:
            raise InputError(f"{key.joint.name.lower()} has two key frames at {key.time} s; remove one")
        rows[row] = key_position(result, key)
    return places


def _reach(times: np.ndarray, rows: list[int]) -> np.ndarray:
    """(F,) seconds left of the keys' reach; zero beyond it."""
    left = (SPREAD - np.abs(times[:, None] - times[rows]).min(1)).clip(0)
    for first, last in pairwise(rows):
        if times[last] - times[first] <= BRIDGE:
            left[first:last] = SPREAD
    return left


def _solved(
    body: Body, markers: Markers, base: Motion, seen: Observations, places: Places, reach: np.ndarray
) -> Motion:
    firm, loose = (_wish(base, places, loosening) for loosening in (0, _LOOSENING))
    start = Estimate.from_smpl(base.poses, base.trans, base.betas)
    # First the keys alone carry the limb out of its wrong place; then the sensors that agree with them have a say.
    blind = replace(NO_TERMS, limits=1, posture=1)
    problem = Problem(
        body, markers, _agreeing(seen, places), start, blind, fit_shape=False, anchors=_anchors(firm)
    )
    start = refine(problem, "gauss-newton", _STEPS, silent)
    problem = replace(problem, guess=start, weights=TermWeights(), anchors=_anchors(loose))
    estimate = refine(problem, "gauss-newton", _STEPS, silent)
    (poses, trans, _), quality, share = estimate.to_smpl(), assess(problem, estimate), ease(reach / _FADE)
    poses, trans = blend_poses(base.poses, poses, share), base.trans + share[:, None] * (trans - base.trans)
    joints = body.pose_smpl(poses, trans, base.betas).joints.double().numpy()
    moved = np.linalg.norm(joints - base.joints, axis=-1) > 0.02
    confidence = np.where(moved, quality.confidence, base.confidence)
    for joint, rows in places.items():
        confidence[list(rows), joint] = 1
    contact = np.where(moved[:, TIPS], quality.contact, base.contact)
    return replace(base, joints=joints, poses=poses, trans=trans, contact=contact, confidence=confidence)


def _wish(base: Motion, places: Places, loosening: float) -> _Wish:
    wanted, sigmas = base.joints.copy(), np.full(base.joints.shape[:2], _PINNED_SIGMA)
    paths = {joint: _path(base.times, base.joints[:, joint], rows) for joint, rows in places.items()}
    for joint, (path, _) in paths.items():
        size = np.linalg.norm(path - base.joints[:, joint], axis=1, keepdims=True)
        sigmas += size * _freedom(joint)
    for joint, (path, unsure) in paths.items():
        active = _reach(base.times, list(places[joint])) > 0
        wanted[:, joint] = path
        sigmas[active, joint] = (_PATH_SIGMA + loosening * unsure**2)[active]
        sigmas[list(places[joint]), joint] = _KEY_SIGMA
    return _Wish(wanted, sigmas)


def _path(times: np.ndarray, base: np.ndarray, keys: dict[int, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """A keyed joint's (F, 3) path, and (F,) the seconds to a key where that path is only a straight line."""
    path, unsure, rows = base.copy(), np.zeros(len(times)), list(keys)
    for row in rows:
        correction = keys[row] - base[row]
        for side in (slice(row, None), slice(row, None, -1)):
            # Only what is still to be corrected: where the old path comes to the key, it was right again.
            due = ((keys[row] - base[side]) @ correction / max(correction @ correction, 1e-9)).clip(0, 1)
            due = np.minimum.accumulate(due) if np.linalg.norm(correction) > _NUDGE else 1
            path[side] += np.outer(due * ease(1 - np.abs(times[side] - times[row]) / SPREAD), correction)
        path[row] -= correction
    for first, last in pairwise(rows):
        if times[last] - times[first] <= BRIDGE:
            span = slice(first, last + 1)
            share = ease((times[span] - times[first]) / (times[last] - times[first]))[:, None]
            corrections = np.array([keys[row] - base[row] for row in (first, last)])
            speeds = np.linalg.norm(np.diff(base[span], axis=0), axis=1) / np.diff(times[span])
            if np.linalg.norm(corrections, axis=1).max() < _NUDGE and speeds.max() < _JUMP_SPEED:
                path[span] = base[span] + corrections[0] + share * (corrections[1] - corrections[0])
            else:
                # A limb in the wrong place mostly still moves when the true one does, which gives the timing.
                progress = np.cumsum(
                    np.append(0, np.diff(times[span]) * (speeds**2 * (speeds < 2 * _JUMP_SPEED) + 0.003))
                )
                path[span] = keys[first] + np.outer(progress / progress[-1], keys[last] - keys[first])
                unsure[span] = np.minimum(times[span] - times[first], times[last] - times[span])
    path[rows] = list(keys.values())
    return path, unsure


def _freedom(keyed: Joint) -> np.ndarray:
    """(24,) how far each joint may follow, in lengths of the correction. Hands and feet keep their holds."""
    freedom = np.full(JOINT_COUNT, 0.03)
    limb = next((limb for limb in LIMBS if keyed in limb[1:]), None)
    if limb is not None:
        freedom[list(limb[1:] if keyed != limb[1] else limb[1:2])] = 2
    elif keyed == Joint.HEAD:
        freedom[[PARENTS[keyed], Joint.LEFT_COLLAR, Joint.RIGHT_COLLAR]] = 0.5
    else:
        freedom[[joint for joint in Joint if not any(joint in limb[2:] for limb in LIMBS)]] = 2
    return freedom


def _agreeing(seen: Observations, places: Places) -> Observations:
    """Without the landmarks of a limb that a key puts elsewhere: they are what was wrong."""
    visibility = seen.landmarks.visibility.copy()
    for limb, landmarks in zip(LIMBS, LIMB_LANDMARKS, strict=True):
        misses = [
            np.linalg.norm(np.cross(place - seen.viewpoint, seen.rays[row, landmark]))
            for joint, landmark in zip(limb, landmarks, strict=True)
            for row, place in places.get(joint, {}).items()
        ]
        if max(misses, default=0) > _DISAGREEING_RAY:
            visibility[:, landmarks[1] : landmarks[3] + 1 : 2] = 0
    return replace(seen, landmarks=replace(seen.landmarks, visibility=visibility))


def _anchors(wish: _Wish) -> Anchors:
    stiffness = torch.eye(3) / as_tensor(wish.sigmas)[..., None, None]
    return Anchors(torch.arange(JOINT_COUNT).expand(len(stiffness), -1), as_tensor(wish.places), stiffness)
