"""Off the wall, in the gym's frame: belaying, walking in and falling."""

import numpy as np
from scipy.spatial.transform import Rotation

from climbcap.body.model import Body, as_tensor
from climbcap.body.posing import blend_poses
from climbcap.body.skeleton import JOINT_COUNT, LIMBS, Joint
from climbcap.geometry import frame_from
from climbcap.simulate.climber import RATE, wander
from climbcap.timeline import ease

_GRAVITY = 9.81


def pose_belayer(
    body: Body, betas: np.ndarray, place: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Standing at `place` on the floor, facing the wall, swaying and paying out rope."""
    poses = _standing(count, heading=0, elbows=0.9, rng=rng)
    poses[:, Joint.HEAD, 0] = -0.4
    return poses.reshape(count, -1), place + (0, 0, _hip_height(body, betas)) + wander(
        count, [0.1, 0.08, 0], rng
    )


def walk_in(
    body: Body, betas: np.ndarray, pose: np.ndarray, place: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """`count` frames of walking up to the wall, from either side, that end in a climb's first `pose` and `place`."""
    to_go, heading = np.arange(count, 0, -1) / RATE, rng.uniform(-1.4, 1.4)
    poses, stride = _standing(count, heading, elbows=0.35, rng=rng), rng.uniform(0.25, 0.5)
    for side, (arm, leg) in enumerate(zip(LIMBS[:2], LIMBS[2:], strict=True)):
        phase = 5.5 * to_go + np.pi * side
        poses[:, leg[0], 0] = stride * np.sin(phase) - 0.1
        poses[:, leg[1], 0] = 0.15 + 1.8 * stride * np.cos(phase).clip(0) ** 2
        poses[:, arm[0], 1] -= (1, -1)[side] * 0.6 * stride * np.sin(phase)
    trans = place - np.outer(2.2 * stride * to_go + 0.3, (-np.sin(heading), np.cos(heading), 0))
    trans[:, 2] = _hip_height(body, betas)
    share = ease(1 - to_go / 0.8)
    return blend_poses(poses.reshape(count, -1), np.tile(pose, (count, 1)), share), trans + share[:, None] * (
        place - trans
    )


def fall(
    body: Body, betas: np.ndarray, pose: np.ndarray, place: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """`count` frames of letting go from `pose` at `place`, dropping, and landing in a squat or on the seat."""
    since, depth = np.arange(1, count + 1) / RATE, rng.uniform(0.4, 1.15)
    standing = _hip_height(body, betas)
    landing = np.sqrt(2 * max(place[2] - standing, 0.05) / _GRAVITY)
    crouch = 0.15 + (depth - 0.15) * ease((since - landing) / 0.35)
    poses = _standing(count, rng.normal(0, 0.8), elbows=0.8, rng=rng)
    for side, (arm, leg) in zip((1, -1), zip(LIMBS[:2], LIMBS[2:], strict=True), strict=True):
        poses[:, arm[0]] += (0, -0.6 * side, 0.7 * side) + wander(count, [0.4] * 3, rng)
        poses[:, list(leg[:3]), 0] = crouch[:, None] * (-1.7, 2.1, -0.4)
        poses[:, leg[0], 2] = 0.3 * side * crouch
    poses[:, [Joint.SPINE1, Joint.SPINE2], 0] = 0.3 * crouch[:, None]
    trans = place - np.outer(0.9 * np.minimum(since, landing), (0, 1, 0))
    trans[:, 2] = np.maximum(place[2] - _GRAVITY * since**2 / 2, standing * (1 - 0.6 * crouch**1.5))
    return blend_poses(np.tile(pose, (count, 1)), poses.reshape(count, -1), ease(since / 0.5)), trans


def _standing(count: int, heading: float, elbows: float, rng: np.random.Generator) -> np.ndarray:
    """(F, 24, 3) upright with the arms down, turned by `heading` from facing the wall."""
    poses = np.zeros((count, JOINT_COUNT, 3))
    left = np.array([-np.cos(heading), -np.sin(heading), 0])
    poses[:, 0] = Rotation.from_matrix(frame_from(left, np.array([0.0, 0, 1]))).as_rotvec()
    for side, (shoulder, elbow, _, _) in zip((1, -1), LIMBS[:2], strict=True):
        poses[:, shoulder] = (0, -0.2 * side, -1.15 * side) + wander(count, [0.15] * 3, rng)
        poses[:, elbow, 1:2] = -side * elbows * (1 + wander(count, [0.35], rng))
    return poses


def _hip_height(body: Body, betas: np.ndarray) -> float:
    return -float(body.mesh.shaped(as_tensor(betas))[:, 1].min())
