"""Posing people: a climber whose hands and feet follow a route, and a belayer on the floor."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from climbcap.body.model import Body, as_tensor
from climbcap.body.posing import limb_rotations, relative_rotvecs
from climbcap.body.skeleton import JOINT_COUNT, LIMBS, PARENTS, Joint
from climbcap.geometry import frame_from, reject, unit
from climbcap.simulate.gym import Wall
from climbcap.simulate.route import Route

RATE = 60
"""Poses per second, between which the sensors interpolate."""
_SPINE = [Joint.SPINE1, Joint.SPINE2, Joint.SPINE3]
_LONGEST_REACH = 0.985
_HINGE_CLEARANCE = 0.1


def pose_climber(
    body: Body, betas: np.ndarray, wall: Wall, route: Route, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """(F, 72) poses and (F, 3) translations in the gym's frame."""
    count, height = len(route.tips), body.height(betas)
    rest = body.joints.shaped(as_tensor(betas)).numpy().astype(np.float64)
    hips = gaussian_filter1d(route.hips(height), 0.15 * RATE, axis=0, mode="nearest")
    out = (rng.uniform(0.19, 0.23) + _wander(count, [0.02], rng)) * height
    trans = wall.to_gym(np.hstack([hips + _wander(count, [0.04, 0.03], rng), out])) - rest[0]
    poses = _trunk_poses(wall, route.tips[:, :2, 1] - hips[:, 1:], height, rng)
    tips = wall.to_gym(route.tips)
    extremities = [_extremity_rotations(limb, wall, count, rng) for limb in range(4)]
    ends = np.stack(
        [tips[:, k] - extremities[k] @ (rest[tip] - rest[end]) for k, (_, _, end, tip) in enumerate(LIMBS)], 1
    )
    bones = np.linalg.norm(np.diff(rest[np.array(LIMBS)[:, :3]], axis=1), axis=-1)
    trunk = body.pose_smpl(poses, trans, betas)
    roots = trunk.joints.numpy()[:, [limb[0] for limb in LIMBS]]
    shift = _shift_into_reach(ends - roots, bones.sum(1))
    for limb, (root, hinge, end, _) in enumerate(LIMBS):
        start = roots[:, limb] + shift
        upper, lower = _bend(limb, start, ends[:, limb], bones[limb], wall, rng)
        upper_turn, lower_turn = limb_rotations(limb, rest, upper, lower, np.cross(upper, lower))
        poses[:, root] = relative_rotvecs(trunk.rotations[:, PARENTS[root]].numpy(), upper_turn)
        poses[:, hinge] = relative_rotvecs(upper_turn, lower_turn)
        poses[:, end] = relative_rotvecs(lower_turn, extremities[limb])
    return poses.reshape(count, -1), trans + shift


def pose_belayer(
    body: Body, betas: np.ndarray, place: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Standing at `place` on the floor, facing the wall, swaying and paying out rope."""
    poses = np.zeros((count, JOINT_COUNT, 3))
    poses[:, 0] = Rotation.from_matrix(frame_from(np.array([-1.0, 0, 0]), np.array([0.0, 0, 1]))).as_rotvec()
    for side, (shoulder, elbow, _, _) in zip((1, -1), LIMBS[:2], strict=True):
        poses[:, shoulder] = (0, -0.2 * side, -1.15 * side) + _wander(count, [0.15] * 3, rng)
        poses[:, elbow, 1:2] = -side * (0.9 + _wander(count, [0.35], rng))
    poses[:, Joint.HEAD, 0] = -0.4
    soles = float(body.mesh.shaped(as_tensor(betas))[:, 1].min())
    return poses.reshape(count, -1), place - (0, 0, soles) + _wander(count, [0.1, 0.08, 0], rng)


def _wander(count: int, spreads: list[float], rng: np.random.Generator) -> np.ndarray:
    """(count, len(spreads)) slow random drifts."""
    angles = np.arange(count)[:, None, None] / RATE * rng.uniform(0.4, 2.2, (len(spreads), 4))
    return np.sin(angles + rng.uniform(0, 2 * np.pi, (len(spreads), 4))).sum(-1) / np.sqrt(2) * spreads


def _trunk_poses(
    wall: Wall, hands_above_hips: np.ndarray, height: float, rng: np.random.Generator
) -> np.ndarray:
    count = len(hands_above_hips)
    poses = np.zeros((count, JOINT_COUNT, 3))
    facing_wall = Rotation.from_matrix(frame_from(-wall.axes[0], wall.axes[1]))
    poses[:, 0] = (facing_wall * Rotation.from_rotvec(_wander(count, [0.08, 0.25, 0.12], rng))).as_rotvec()
    poses[:, _SPINE] = ((0.03, 0, 0) + _wander(count, [0.04, 0.06, 0.05], rng))[:, None]
    poses[:, [Joint.NECK, Joint.HEAD]] = ((-0.1, 0, 0) + _wander(count, [0.12, 0.2, 0.04], rng))[:, None]
    # The shoulder girdle rises with a high hand.
    shrug = (1.2 * (hands_above_hips / height - 0.3)).clip(0, 0.4)
    poses[:, [Joint.LEFT_COLLAR, Joint.RIGHT_COLLAR], 2] = shrug * (1, -1)
    return poses


def _extremity_rotations(limb: int, wall: Wall, count: int, rng: np.random.Generator) -> np.ndarray:
    """World rotations of a hand, fingers up and palm in, or of a foot, turned out."""
    across, along, out = wall.axes
    side = (1, -1)[limb % 2]
    if limb < 2:
        base = frame_from(side * (along - 0.45 * out), out)
    else:
        base = frame_from(-across + 0.5 * side * out, along + (0, 0, 1))
    return (Rotation.from_matrix(base) * Rotation.from_rotvec(_wander(count, [0.13] * 3, rng))).as_matrix()


def _shift_into_reach(spans: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """(F, 3) smooth moves of the trunk that bring the (F, 4, 3) spans from limb roots to holds within reach."""
    shift = np.zeros((len(spans), 3))
    for smoothing in (8, 8, 6, 6, 4, 4, 2, 2):
        for _ in range(6):
            left = spans - shift[:, None]
            excess = np.maximum(np.linalg.norm(left, axis=-1) - 0.96 * lengths, 0)
            shift += 0.7 * (unit(left) * excess[..., None]).sum(1)
        shift = gaussian_filter1d(shift, smoothing, axis=0, mode="nearest")
    return shift


def _bend(
    limb: int, start: np.ndarray, end: np.ndarray, bones: np.ndarray, wall: Wall, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The two bones' vectors, with the elbow or knee swung to a natural side and clear of the wall."""
    axis = unit(end - start)
    span = np.linalg.norm(end - start, axis=-1, keepdims=True).clip(
        0.3 * bones.sum(), _LONGEST_REACH * bones.sum()
    )
    forward = (span**2 + bones[0] ** 2 - bones[1] ** 2) / (2 * span)
    radius = np.sqrt(bones[0] ** 2 - forward**2)
    outward = -(1, -1)[limb % 2] * wall.axes[0]
    wish = outward * 0.7 + (np.array([0, -0.7, 0.3]) if limb < 2 else np.array([0, 0.3, -0.9])) @ wall.axes
    first = unit(reject(wish + _wander(len(start), [0.15] * 3, rng), axis))
    second = np.cross(axis, first)
    swings = np.linspace(-1.5, 1.5, 61)[:, None, None]
    hinges = start + axis * forward + radius * (np.cos(swings) * first + np.sin(swings) * second)
    toward_outside = swings[..., 0] * np.sign((second * outward).sum(-1).mean())
    cost = swings[..., 0] ** 2 + (toward_outside < 0) * np.abs(toward_outside)
    cost = cost + 100 * np.maximum(_HINGE_CLEARANCE - wall.clearance(hinges), 0)
    swing = gaussian_filter1d(swings.ravel()[cost.argmin(0)], 5, mode="nearest")[:, None]
    upper = axis * forward + radius * (np.cos(swing) * first + np.sin(swing) * second)
    return upper, axis * span - upper
