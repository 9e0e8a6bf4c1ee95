"""A first guess from geometry: landmarks are lifted to 3D, and the skeleton is laid along them."""

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d, median_filter
from scipy.spatial.transform import Rotation

from climbcap.body.landmarks import BONES, HIPS, LIMB_LANDMARKS, SHOULDERS
from climbcap.body.markers import FIRST_LANDMARK, FIRST_SKIN, Markers
from climbcap.body.model import Body, as_tensor
from climbcap.body.posing import limb_rotations, relative_rotvecs, shortest_turn
from climbcap.body.skeleton import HINGE_AXES, JOINT_COUNT, LIMBS, Joint
from climbcap.geometry import frame_from, reject, segment_distances, unit
from climbcap.observe.observations import Observations
from climbcap.refine.estimate import ANGLE_HIGHEST, ANGLE_LOWEST, FIRST_ANGLE, Estimate
from climbcap.timeline import interpolate, period

_TORSO = [*SHOULDERS, *HIPS]
_LIMB_JOINTS = np.array(LIMB_LANDMARKS)[:, :3]
_SKIN_TO_TORSO, _SKIN_TO_LIMB = 0.09, 0.04
_ON_RAY, _BONE_RADIUS = 0.07, 0.1
_SPINE = [Joint.SPINE1, Joint.SPINE2, Joint.SPINE3]


def first_guess(body: Body, markers: Markers, seen: Observations, height: float | None) -> Estimate:
    """`height` is needed without LiDAR, where nothing else gives the scale."""
    betas = np.zeros(body.shape_count)
    betas = betas if height is None else body.with_height(betas, height)
    rest = markers.points.shaped(as_tensor(betas)).numpy()[FIRST_LANDMARK:FIRST_SKIN]
    sighted = seen.select(seen.landmarks.seen)
    lifted = _lift_by_points(sighted) if seen.has_lidar else _lift_by_size(sighted, _limb_length(rest))
    if height is None:
        scale = np.median(_limb_length(lifted)) / _limb_length(rest)
        betas = body.with_height(betas, float(np.clip(body.height(betas) * scale, 1.05, 2.1)))
    lifted = interpolate(sighted.times, lifted, seen.times)
    if seen.has_lidar:
        # Where only the LiDAR saw the climber, the nearest sighted pose moves along with the points.
        centres = seen.points.mean(1)
        lifted += (centres - interpolate(sighted.times, sighted.points.mean(1), seen.times))[:, None]
    estimate = Estimate.from_smpl(*_pose_along(lifted, body.joints.shaped(as_tensor(betas)).numpy()), betas)
    estimate.unknowns[:, FIRST_ANGLE:] = torch.clamp(estimate.angles, ANGLE_LOWEST, ANGLE_HIGHEST)
    return estimate


def _lift_by_points(seen: Observations) -> np.ndarray:
    """(F, L, 3) each landmark on its ray, just behind the LiDAR points there, or else at BlazePose's depth."""
    rays, sights = (
        seen.camera.rays(seen.landmarks.pixels),
        seen.points - seen.camera.position.astype(np.float32),
    )
    along = rays.astype(np.float32) @ sights.transpose(0, 2, 1)
    off_ray = (sights**2).sum(-1)[:, None] - along**2
    closest = np.argsort(off_ray, axis=-1)[..., :3]
    measured = np.median(np.take_along_axis(along, closest, -1), axis=-1)
    is_on_ray = np.take_along_axis(off_ray, closest[..., :1], -1)[..., 0] < _ON_RAY**2
    measured += np.where(np.isin(np.arange(rays.shape[1]), _TORSO), _SKIN_TO_TORSO, _SKIN_TO_LIMB)
    relative = (seen.landmarks.relative * rays).sum(-1)
    guessed = np.median((measured - relative)[:, _TORSO], axis=1, keepdims=True) + relative
    depths = np.where(is_on_ray & ~_is_hidden(rays, guessed), measured, guessed)
    return seen.camera.position + rays * _steady(depths, seen.times, 0.1)[..., None]


def _is_hidden(rays: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """(F, L) whether another part of the body lies in front of each landmark, and so holds the points there."""
    is_own = np.array([[landmark in bone for bone in BONES] for landmark in range(rays.shape[1])])
    apart = segment_distances(rays, rays[:, BONES]) * depths[..., None]
    in_front = depths[:, BONES].mean(-1)[:, None] < depths[..., None] - _BONE_RADIUS
    return ((apart < _BONE_RADIUS) & in_front & ~is_own).any(-1)


def _lift_by_size(seen: Observations, limb_length: np.ndarray) -> np.ndarray:
    """(F, L, 3) each landmark on its ray, as far away as a body of this size would look that large."""
    rays = seen.camera.rays(seen.landmarks.pixels)
    relative = seen.landmarks.relative * limb_length / np.median(_limb_length(seen.landmarks.relative))
    sight = unit(rays[:, HIPS].mean(1, keepdims=True))
    spreads = [reject(vectors, sight)[:, _LIMB_JOINTS.ravel()].var(1).sum(-1) for vectors in (relative, rays)]
    distance = _steady(np.sqrt(spreads[0] / spreads[1])[:, None], seen.times, 0.4)
    depths = distance + _steady((relative * sight).sum(-1), seen.times, 0.1)
    return seen.camera.position + rays * depths[..., None]


def _steady(values: np.ndarray, times: np.ndarray, seconds: float) -> np.ndarray:
    frames = max(1, round(seconds / (period(times) or seconds)))
    medians = median_filter(values, (2 * frames + 1, 1), mode="nearest")
    return gaussian_filter1d(medians, frames / 2, axis=0, mode="nearest")


def _limb_length(landmarks: np.ndarray) -> np.ndarray:
    """(...,) the summed length of the limbs' bones and of the torso's sides."""
    bones = np.linalg.norm(np.diff(landmarks[..., _LIMB_JOINTS, :], axis=-2), axis=-1).sum((-1, -2))
    return bones + np.linalg.norm(landmarks[..., SHOULDERS, :] - landmarks[..., HIPS, :], axis=-1).sum(-1)


def _pose_along(lifted: np.ndarray, rest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(F, 72) poses and (F, 3) translations whose bones point as the lifted landmarks' do."""
    spine = unit(lifted[:, SHOULDERS].mean(1) - lifted[:, HIPS].mean(1))
    hips_left, chest_left = (
        reject(lifted[:, left] - lifted[:, right], spine) for left, right in (HIPS, SHOULDERS)
    )
    pelvis, chest = (
        frame_from(hips_left + 0.5 * chest_left, spine),
        frame_from(chest_left + 0.5 * hips_left, spine),
    )
    poses = np.zeros((len(lifted), JOINT_COUNT, 3))
    poses[:, 0] = Rotation.from_matrix(pelvis).as_rotvec()
    poses[:, _SPINE] = relative_rotvecs(pelvis, chest)[:, None] / len(_SPINE)
    for limb, (root, hinge, _, _) in enumerate(LIMBS):
        parent = chest if limb < 2 else pelvis
        upper, lower = unit(np.diff(lifted[:, _LIMB_JOINTS[limb]], axis=1)).transpose(1, 0, 2)
        # A straight limb does not show its hinge: it gets the axis that needs no twist.
        swing = shortest_turn(rest[hinge] - rest[root], np.einsum("fab,fa->fb", parent, upper))
        untwisted = np.einsum("fab,fb->fa", parent, swing.apply(HINGE_AXES[limb]))
        bend = np.cross(upper, lower)
        is_backward = (bend * untwisted).sum(-1, keepdims=True) < -0.6 * np.linalg.norm(
            bend, axis=-1, keepdims=True
        )
        upper_turn, lower_turn = limb_rotations(
            limb, rest, upper, lower, bend * ~is_backward + 0.25 * untwisted
        )
        poses[:, root], poses[:, hinge] = (
            relative_rotvecs(parent, upper_turn),
            relative_rotvecs(upper_turn, lower_turn),
        )
    mid_hip = rest[[Joint.LEFT_HIP, Joint.RIGHT_HIP]].mean(0)
    return poses.reshape(len(poses), -1), lifted[:, HIPS].mean(1) - pelvis @ (mid_hip - rest[0]) - rest[0]
