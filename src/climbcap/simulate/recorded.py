"""Real motion from BVH and AMASS files, acted out by a simulated body."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from climbcap.body.model import Body, as_tensor
from climbcap.body.posing import interpolate_poses, local_poses, shortest_turn
from climbcap.body.skeleton import JOINT_COUNT, LIMBS, PARENTS, Joint
from climbcap.errors import InputError
from climbcap.geometry import frame_from
from climbcap.io.amass import read_amass
from climbcap.io.body_file import default_body
from climbcap.io.bvh import read_bvh
from climbcap.timeline import interpolate, thinned

MOTION_SUFFIXES = (".bvh", ".npz")
# Each joint's name in the two common schemes: MotionBuilder's, which CMU's files use, and Biovision's.
_TRUNK_NAMES = (
    {
        "PELVIS": "Hips",
        "SPINE1": "LowerBack",
        "SPINE2": "Spine",
        "SPINE3": "Spine1",
        "NECK": "Neck",
        "HEAD": "Head",
    },
    {
        "PELVIS": "Hips",
        "SPINE1": "Chest",
        "SPINE2": "Chest2",
        "SPINE3": "Chest4",
        "NECK": "Neck",
        "HEAD": "Head",
    },
)
_SIDED_NAMES = (
    {"HIP": "UpLeg", "KNEE": "Leg", "ANKLE": "Foot", "COLLAR": "Shoulder", "SHOULDER": "Arm", "ELBOW": "ForeArm",
     "WRIST": "Hand"},
    {"HIP": "Hip", "KNEE": "Knee", "ANKLE": "Ankle", "COLLAR": "Collar", "SHOULDER": "Shoulder", "ELBOW": "Elbow",
     "WRIST": "Wrist"},
)  # fmt: skip
_Y_UP_TO_Z_UP = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
_AMASS_HEIGHT = 1.72
_KEPT_RATE_HZ = 60


def motion_seconds(path: Path) -> float:
    return float(_read(path)[0][-1])


def act_out(path: Path, body: Body, betas: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Poses and translations at the file's `times`, with z up and the lowest moment on the floor at z = 0."""
    known, poses, path_in_heights = _read(path)
    if times[-1] > known[-1] + 0.1:
        raise InputError(f"{path}: lasts {known[-1]:.1f} s, not the {times[-1]:.1f} s that are asked for")
    trans = path_in_heights * body.height(betas)
    some = thinned(known, 5)
    lowest = body.pose_smpl(poses[some], trans[some], betas).joints[..., 2].min(1).values
    floor = float(lowest.quantile(0.05)) - 0.025
    return interpolate_poses(known, poses, times), interpolate(known, trans, times) - (0, 0, floor)


@lru_cache(maxsize=32)
def _read(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Times, poses, and the pelvis's path in body heights."""
    if path.suffix.lower() == ".bvh":
        times, poses, trans = _retarget_bvh(path)
    else:
        times, poses, trans = read_amass(path)
        trans = trans / _AMASS_HEIGHT
    kept = thinned(times, _KEPT_RATE_HZ)
    return times[kept], poses[kept], trans[kept]


def _retarget_bvh(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    bvh, body = read_bvh(path), default_body()
    sources = _joint_sources(bvh.names, path)
    theirs, ours = bvh.rest[sources], body.joints.shaped(as_tensor(np.zeros(body.shape_count))).numpy()
    upright = np.eye(3)[np.abs(spine := theirs[Joint.HEAD] - theirs[Joint.PELVIS]).argmax()] * spine
    to_theirs = frame_from(upright, theirs[Joint.LEFT_HIP] - theirs[Joint.RIGHT_HIP])[:, [1, 0, 2]] * (
        1,
        1,
        -1,
    )
    # Their rest pose may hold the limbs otherwise than our T does.
    to_their_rest = np.tile(to_theirs, (JOINT_COUNT, 1, 1))
    for root, hinge, end, tip in LIMBS:
        for joints, start, stop in (([root], root, hinge), ([hinge, end, tip], hinge, end)):
            turn = shortest_turn(to_theirs @ (ours[stop] - ours[start]), theirs[stop] - theirs[start])
            to_their_rest[joints] = turn.as_matrix() @ to_theirs
    to_gym = _Y_UP_TO_Z_UP @ to_theirs.T
    leg = list(LIMBS[2][:3])
    their_leg, our_leg = (np.linalg.norm(np.diff(rest[leg], axis=0), axis=1).sum() for rest in (theirs, ours))
    # Exporters often put a T-pose first.
    moving = slice(1 if len(bvh.times) > 1 else 0, None)
    poses = local_poses(to_gym @ bvh.rotations[moving][:, sources] @ to_their_rest)
    return bvh.times[: len(poses)], poses, bvh.root[moving] @ to_gym.T * our_leg / their_leg / body.stature[0]


def _joint_sources(names: list[str], path: Path) -> list[int]:
    """For each of our joints, the file's joint that turns it: its own, or else its parent's."""
    places = {name.rpartition(":")[2].lower(): place for place, name in enumerate(names)}
    for trunk, sided in zip(_TRUNK_NAMES, _SIDED_NAMES, strict=True):
        limbs = {
            f"{side.upper()}_{ours}": side + name
            for ours, name in sided.items()
            for side in ("Left", "Right")
        }
        if all(name.lower() in places for name in (*limbs.values(), "Head")):
            sources = [0]
            for joint in list(Joint)[1:]:
                sources.append(
                    places.get((trunk | limbs).get(joint.name, "").lower(), sources[PARENTS[joint]])
                )
            return sources
    raise InputError(f"{path}: its joints are not named like LeftUpLeg or LeftHip; it has {', '.join(names)}")
