"""Posing a climber whose hands and feet follow a route."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from climbcap.body.model import Body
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
    body: Body, betas: np.ndarray, wall: Wall, route: Route, variety: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """(F, 72) poses and (F, 3) translations in the gym's frame."""
    count, height = len(route.tips), body.height(betas)
    rest = body.rest_joints(betas)
    hips = gaussian_filter1d(route.hips, 0.15 * RATE, axis=0, mode="nearest")
    out = (rng.uniform(0.19 - 0.05 * variety, 0.23 + 0.07 * variety) + wander(count, [0.02], rng)) * height
    trans = wall.to_gym(np.hstack([hips + wander(count, [0.04, 0.03], rng), out])) - rest[0]
    poses = _trunk_poses(wall, route, (route.tips[:, :2, 1] - hips[:, 1:]) / height, variety, rng)
    tips = wall.to_gym(route.tips)
    extremities = [
        _extremity_rotations(limb, wall, route.manners[:, limb, 1], variety, rng) for limb in range(4)
    ]
    ends = np.stack(
        [tips[:, k] - extremities[k] @ (rest[tip] - rest[end]) for k, (_, _, end, tip) in enumerate(LIMBS)], 1
    )
    bones = np.linalg.norm(np.diff(rest[np.array(LIMBS)[:, :3]], axis=1), axis=-1)
    trunk = body.pose_smpl(poses, trans, betas)
    roots = trunk.joints.numpy()[:, [limb[0] for limb in LIMBS]]
    shift = _shift_into_reach(ends - roots, bones.sum(1))
    habits = variety * rng.uniform((-0.6, -0.3), (0.6, 0.8))
    for limb, (root, hinge, end, _) in enumerate(LIMBS):
        start = roots[:, limb] + shift
        inward = route.manners[:, limb, 0] + habits[limb // 2] + wander(count, [0.25 * variety], rng)[:, 0]
        upper, lower = _bend(limb, start, ends[:, limb], bones[limb], inward, wall, rng)
        upper_turn, lower_turn = limb_rotations(limb, rest, upper, lower, np.cross(upper, lower))
        poses[:, root] = relative_rotvecs(trunk.rotations[:, PARENTS[root]].numpy(), upper_turn)
        poses[:, hinge] = relative_rotvecs(upper_turn, lower_turn)
        poses[:, end] = _limited(relative_rotvecs(lower_turn, extremities[limb]), (1.7, 0.9)[limb // 2])
    return poses.reshape(count, -1), trans + shift


def wander(count: int, spreads: list[float], rng: np.random.Generator) -> np.ndarray:
    """(count, len(spreads)) slow random drifts."""
    angles = np.arange(count)[:, None, None] / RATE * rng.uniform(0.4, 2.2, (len(spreads), 4))
    return np.sin(angles + rng.uniform(0, 2 * np.pi, (len(spreads), 4))).sum(-1) / np.sqrt(2) * spreads


def _trunk_poses(
    wall: Wall, route: Route, hand_heights: np.ndarray, variety: float, rng: np.random.Generator
) -> np.ndarray:
    count, reach = len(hand_heights), 1 + variety * rng.uniform(-0.7, 1)
    poses = np.zeros((count, JOINT_COUNT, 3))
    twist, lean = (route.manners[..., 2:] * np.array([-1, 1, -1, 1])[:, None]).sum(1).T
    turns = reach * wander(count, [0.08, 0.25, 0.12], rng)
    turns += np.column_stack([np.full(count, variety * rng.uniform(-0.25, 0.35)), twist, -lean]).clip(
        -1.3, 1.3
    )
    facing_wall = Rotation.from_matrix(frame_from(-wall.axes[0], wall.axes[1]))
    poses[:, 0] = (facing_wall * Rotation.from_euler("ZXY", turns[:, [2, 0, 1]])).as_rotvec()
    slouch = 0.03 + variety * rng.uniform(-0.08, 0.1)
    poses[:, _SPINE] = ((slouch, 0, 0) + reach * wander(count, [0.04, 0.06, 0.05], rng) - 0.08 * turns)[
        :, None
    ]
    poses[:, [Joint.NECK, Joint.HEAD]] = ((-0.1, 0, 0) + reach * wander(count, [0.12, 0.2, 0.04], rng))[
        :, None
    ]
    # The shoulder girdle rises with a high hand.
    shrug = (1.2 * (hand_heights - 0.3)).clip(0, 0.4) * (1 + variety * rng.uniform(-1, 0.4))
    poses[:, [Joint.LEFT_COLLAR, Joint.RIGHT_COLLAR], 2] = shrug * (1, -1)
    poses[:, [Joint.LEFT_COLLAR, Joint.RIGHT_COLLAR], 1] = wander(count, [0.1 * variety] * 2, rng)
    return poses


def _extremity_rotations(
    limb: int, wall: Wall, roll: np.ndarray, variety: float, rng: np.random.Generator
) -> np.ndarray:
    """World rotations of a hand, fingers up and palm in, or of a foot, turned out."""
    across, along, out = wall.axes
    side = (1, -1)[limb % 2]
    if limb < 2:
        base = frame_from(side * (along - 0.45 * out), out)
    else:
        base = frame_from(-across + 0.5 * side * out, along + (0, 0, 1))
    rolled = Rotation.from_rotvec(np.outer(roll * (side if limb < 2 else -side), out)) * Rotation.from_matrix(
        base
    )
    return (rolled * Rotation.from_rotvec(wander(len(roll), [0.13 + 0.2 * variety] * 3, rng))).as_matrix()


def _limited(rotvecs: np.ndarray, largest: float) -> np.ndarray:
    return rotvecs * np.minimum(1, largest / np.linalg.norm(rotvecs, axis=-1, keepdims=True).clip(1e-9))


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
    limb: int,
    start: np.ndarray,
    end: np.ndarray,
    bones: np.ndarray,
    inward: np.ndarray,
    wall: Wall,
    rng: np.random.Generator,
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
    first = unit(reject(wish + wander(len(start), [0.15] * 3, rng), axis))
    second = np.cross(axis, first) * np.sign((np.cross(axis, first) * outward).sum(-1).mean())
    swings = np.linspace(-2.8, 1.6, 45)[:, None, None]
    hinges = start + axis * forward + radius * (np.cos(swings) * first + np.sin(swings) * second)
    detour = swings[..., 0] + inward
    cost = detour**2 + np.maximum(-detour, 0) * (inward < 1)
    cost = cost + 100 * np.maximum(_HINGE_CLEARANCE - wall.clearance(hinges), 0)
    swing = gaussian_filter1d(swings.ravel()[cost.argmin(0)], 6, mode="nearest")[:, None]
    upper = axis * forward + radius * (np.cos(swing) * first + np.sin(swing) * second)
    return upper, axis * span - upper
