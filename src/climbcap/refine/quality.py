"""How well a finished fit agrees with what the sensors saw."""

from dataclasses import dataclass

import numpy as np
import torch

from climbcap.body.landmarks import EARS, HIPS, LIMB_LANDMARKS, SHOULDERS
from climbcap.body.skeleton import JOINT_COUNT, LIMBS, PARENTS, Joint
from climbcap.camera import Camera
from climbcap.refine.estimate import Estimate
from climbcap.refine.problem import Posed, Problem, pick
from climbcap.refine.solve import WINDOW
from climbcap.refine.touching import wall_contact

_AGREEING_RAY = 0.08
_AGREEING_POINT = 0.06
_POINTS_TO_SEE_A_PART = 6
# A camera alone leaves depth open, so it never makes a joint certain.
_CAMERA_AT_BEST = 0.75
_SUIT_AT_BEST = 0.5


def _landmarks_of_joints() -> np.ndarray:
    """(L, 24) how much each landmark's sighting says about each joint."""
    shares = np.zeros((max(map(max, LIMB_LANDMARKS)) + 1, JOINT_COUNT))
    shares[np.ravel(LIMB_LANDMARKS), np.ravel(LIMBS)] = 1
    shares[np.ix_(HIPS, [Joint.PELVIS, Joint.SPINE1, Joint.SPINE2])] = 1
    upper = [Joint.SPINE2, Joint.SPINE3, Joint.NECK, Joint.LEFT_COLLAR, Joint.RIGHT_COLLAR]
    shares[np.ix_(SHOULDERS, upper)] = 1
    shares[EARS, Joint.HEAD] = 1
    return shares / shares.sum(0)


@dataclass(frozen=True)
class Quality:
    contact: np.ndarray
    """(F, 4)"""
    confidence: np.ndarray
    """(F, 24)"""
    point_residual: np.ndarray
    """(F,) median distance from the points to the skin; NaN without LiDAR."""
    landmark_residual_px: np.ndarray
    """(F,) median over the limbs' joints; NaN without a sighting."""
    ray_residual: np.ndarray
    """(F,) the same in metres, at the body."""


def assess(problem: Problem, estimate: Estimate) -> Quality:
    count, margin = len(estimate.unknowns), 20
    parts = []
    for start in range(0, count, WINDOW):
        # With a margin, so that a rest across the border is seen whole.
        rows = slice(max(start - margin, 0), start + WINDOW + margin)
        posed = Posed(problem.select(rows), estimate.select(rows))
        parts.append([values[start - rows.start :][:WINDOW] for values in _assess_window(posed)])
    return Quality(*map(np.concatenate, zip(*parts, strict=True)))


def _assess_window(posed: Posed) -> tuple[np.ndarray, ...]:
    seen = posed.problem.seen
    absent = np.full(len(seen.times), np.nan)
    by_camera, pixels, metres = _camera_support(posed, seen.camera) if seen.camera else (0.0, absent, absent)
    by_lidar, residual = _lidar_support(posed) if seen.has_lidar else (0.0, absent)
    by_suit = np.outer(seen.suited, np.full(JOINT_COUNT, _SUIT_AT_BEST))
    return (
        wall_contact(posed),
        np.asarray(1 - (1 - by_camera) * (1 - by_lidar) * (1 - by_suit)),
        residual,
        pixels,
        metres,
    )


def _camera_support(posed: Posed, camera: Camera) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(F, 24) from 0 to 1 by the landmarks that the fit meets, and (F,) median misses in pixels and in metres."""
    seen, places = posed.problem.seen, posed.landmarks.numpy()
    off_ray = np.linalg.norm(np.cross(places - camera.position, seen.rays), axis=-1)
    agreement = seen.landmarks.visibility * np.exp(-0.5 * (off_ray / _AGREEING_RAY) ** 2)
    joints = np.array(LIMB_LANDMARKS)[:, :3].ravel()
    pictured = camera.project(camera.unswayed(places[:, joints], seen.sways_at(seen.times)))
    misses = np.linalg.norm(pictured - seen.landmarks.pixels[:, joints], axis=-1)
    pixels, metres = (
        np.where(seen.landmarks.seen, np.median(each, axis=1), np.nan)
        for each in (np.nan_to_num(misses, nan=camera.width), off_ray[:, joints])
    )
    return _CAMERA_AT_BEST * agreement @ _landmarks_of_joints(), pixels, metres


def _lidar_support(posed: Posed) -> tuple[np.ndarray, np.ndarray]:
    """(F, 24) from 0 to 1 by the points on the parts either side of each joint, and (F,) median distances."""
    problem, nearest = posed.problem, posed.nearest_skin
    offsets = problem.points - pick(posed.skin, nearest)
    # The skin is sampled every few centimetres: only the distance beyond that counts sideways.
    distance = torch.maximum(
        (offsets * pick(posed.normals, nearest)).sum(-1).abs(), offsets.norm(dim=-1) - 0.03
    )
    explained = ((distance < _AGREEING_POINT) & problem.point_mask).float()
    on_part = torch.zeros(len(nearest), JOINT_COUNT).scatter_add(
        1, problem.markers.skin_parts[nearest], explained
    )
    beside = on_part + on_part[:, [0, *PARENTS[1:]]]
    medians = torch.where(problem.point_mask, distance, torch.nan).nanmedian(dim=1).values
    return (1 - torch.exp(-beside / _POINTS_TO_SEE_A_PART)).numpy(), medians.numpy()
