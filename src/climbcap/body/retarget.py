"""Another skeleton's recorded motion, as the rotations of our bones."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from climbcap.body.posing import shortest_turn
from climbcap.body.skeleton import JOINT_COUNT, LIMBS, PARENTS, Joint
from climbcap.errors import InputError
from climbcap.geometry import frame_from

Y_UP_TO_Z_UP = np.array([[0.0, 0, 1], [1, 0, 0], [0, 1, 0]])
"""From the rest pose's axes (left, up, forward) to Xsens's (forward, left, up)."""
_SIDED_JOINTS = ("HIP", "KNEE", "ANKLE", "COLLAR", "SHOULDER", "ELBOW", "WRIST")
# Their names in MotionBuilder's scheme, in Biovision's, and among Xsens's segments.
_SIDED_NAMES = (
    ("upleg", "leg", "foot", "shoulder", "arm", "forearm", "hand"),
    ("hip", "knee", "ankle", "collar", "shoulder", "elbow", "wrist"),
    ("upperleg", "lowerleg", "foot", "shoulder", "upperarm", "forearm", "hand"),
)


@dataclass(frozen=True)
class Recording:
    """A skeleton in motion, in its file's own axes and unit of length."""

    source: Path
    names: list[str]
    parents: list[int]
    rest: np.ndarray
    """(J, 3) joint positions with every rotation at zero."""
    numbers: np.ndarray
    """(F,) each frame's number in the file."""
    times: np.ndarray
    rotations: np.ndarray
    """(F, J, 3, 3) in the world."""
    root: np.ndarray
    """(F, 3)"""


def retarget(recording: Recording, rest_joints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With z up: the (F, 24, 3, 3) world rotations of a body with these joints, and its pelvis's path in metres."""
    sources = _joint_sources(recording)
    theirs, ours = recording.rest[sources], rest_joints
    upright = np.eye(3)[np.abs(spine := theirs[Joint.HEAD] - theirs[Joint.PELVIS]).argmax()] * spine
    up, left, backward = frame_from(upright, theirs[Joint.LEFT_HIP] - theirs[Joint.RIGHT_HIP]).T
    to_theirs = np.column_stack([left, up, -backward])
    # Their rest pose may hold the limbs otherwise than our T does.
    to_their_rest = np.tile(to_theirs, (JOINT_COUNT, 1, 1))
    for root, hinge, end, tip in LIMBS:
        for joints, start, stop in (([root], root, hinge), ([hinge, end, tip], hinge, end)):
            turn = shortest_turn(to_theirs @ (ours[stop] - ours[start]), theirs[stop] - theirs[start])
            to_their_rest[joints] = turn.as_matrix() @ to_theirs
    to_z_up = Y_UP_TO_Z_UP @ to_theirs.T
    leg = list(LIMBS[2][:3])
    their_leg, our_leg = (np.linalg.norm(np.diff(rest[leg], axis=0), axis=1).sum() for rest in (theirs, ours))
    if not min(their_leg, abs(np.linalg.det(to_theirs))) > 1e-6:
        raise InputError(f"{recording.source}: its skeleton has no size")
    return (
        to_z_up @ recording.rotations[:, sources] @ to_their_rest,
        recording.root @ to_z_up.T * our_leg / their_leg,
    )


def _joint_sources(recording: Recording) -> list[int]:
    """For each of our joints, the recording's joint that turns it: its own, or else its parent's."""
    places = {name.rpartition(":")[2].lower(): place for place, name in enumerate(recording.names)}
    for scheme in _SIDED_NAMES:
        names = {Joint.NECK: "neck", Joint.HEAD: "head"} | {
            Joint[f"{side.upper()}_{ours}"]: side + name
            for ours, name in zip(_SIDED_JOINTS, scheme, strict=True)
            for side in ("left", "right")
        }
        if set(names.values()) <= places.keys():
            break
    else:
        raise InputError(
            f"{recording.source}: its joints are not named like LeftUpLeg or LeftHip; "
            f"it has {', '.join(recording.names)}"
        )
    own = {joint: places[name] for joint, name in names.items()}
    # Files have from one to five bones between the hips and the neck.
    spine = [recording.parents[own[Joint.NECK]]]
    while recording.parents[spine[0]] > 0:
        spine.insert(0, recording.parents[spine[0]])
    own |= {Joint.SPINE1: spine[0], Joint.SPINE2: spine[len(spine) // 2], Joint.SPINE3: spine[-1]}
    sources = [0]
    for joint in list(Joint)[1:]:
        sources.append(own.get(joint, sources[PARENTS[joint]]))
    return sources
