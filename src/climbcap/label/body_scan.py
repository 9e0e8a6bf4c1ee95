"""A person's shape from a scan of them standing, in any frame."""

from itertools import product
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from climbcap.body.model import Body
from climbcap.body.skeleton import JOINT_COUNT, Joint
from climbcap.errors import InputError
from climbcap.io.wall_scan import read_wall
from climbcap.refine.estimate import Estimate
from climbcap.refine.refit import fit_to_surface
from climbcap.scene import voxels

_ARM_DROPS = (0.0, 0.45, 0.9, 1.3)
_WORST_RESIDUAL = 0.015


def scanned_shape(path: Path, body: Body) -> np.ndarray:
    points = read_wall(path).points
    points = points - points.mean(0)
    size = np.ptp(points @ np.linalg.eigh(points.T @ points)[1][:, -1])
    # Metres, centimetres or millimetres: only one of them makes a person.
    unit = next((unit for unit in (1, 0.01, 0.001) if 0.8 < size * unit < 2.6), None)
    if unit is None:
        raise InputError(f"{path}: is {size:.3g} long, which is no person's height; cut it to the person")
    points = points * unit
    even = points[voxels(points, 0.04)[0]]
    fits = [fit_to_surface(body, points, start) for start in _starts(even, body)[:2]]
    posed, residual = min(fits, key=lambda fit: fit[1])
    if residual > _WORST_RESIDUAL:
        raise InputError(
            f"{path}: the body fits it only to {1000 * residual:.0f} mm; it must show one standing person from all "
            "sides, with the arms clear of the trunk and without the floor"
        )
    return posed.estimate.betas.double().numpy()


def _starts(points: np.ndarray, body: Body) -> list[Estimate]:
    """Each way of standing in the scan's principal axes, likeliest first."""
    thin, *broad = np.linalg.eigh(np.cov(points.T))[1].T
    tree, found = KDTree(points), []
    for axis, upward, forward, drop in product(broad, (1, -1), (1, -1), _ARM_DROPS):
        betas = body.with_height(np.zeros(body.shape_count), float(np.ptp(points @ axis)))
        pose, up, front = np.zeros((JOINT_COUNT, 3)), upward * axis, forward * thin
        pose[0] = Rotation.from_matrix(np.column_stack([np.cross(up, front), up, front])).as_rotvec()
        pose[[Joint.LEFT_SHOULDER, Joint.RIGHT_SHOULDER], 2] = -drop, drop
        vertices = body.vertices(pose.reshape(1, -1), np.zeros((1, 3)), betas)[0]
        vertices = vertices[voxels(vertices, 0.04)[0]]
        shift = points.mean(0) - vertices.mean(0)
        shift += up * ((points @ up).min() - ((vertices + shift) @ up).min())
        miss = tree.query(vertices + shift)[0].mean() + KDTree(vertices + shift).query(points)[0].mean()
        found.append((miss, Estimate.from_smpl(pose.reshape(1, -1), shift[None], betas)))
    return [start for _, start in sorted(found, key=lambda each: each[0])]
