"""Laying points on a surface that they are already near."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from climbcap.geometry import rigid, transform
from climbcap.scene import Scene

_SIGMAS = np.geomspace(0.04, 0.006, 24)
_LEAST_GRIP, _PIVOT_GRIP, _NO_FIT = 0.001, 0.01, 0.25


@dataclass(frozen=True)
class Closest:
    to_surface: np.ndarray
    residual: float
    slack: np.ndarray
    """(6, 6) rows: the motions that change the fit least, first."""
    is_free: bool
    """Whether the surfaces can slide along each other."""


def closest(
    points: np.ndarray,
    surface: Scene,
    to_surface: np.ndarray,
    sigmas: np.ndarray = _SIGMAS,
    pivot: np.ndarray | None = None,
) -> Closest:
    """Point-to-plane ICP, one step for each sigma. It leaves alone the motions that the surfaces do not resist.

    A `pivot` is a place that is expected to stay put, and does unless the surfaces insist.
    """
    centre = transform(to_surface, points).mean(0) if pivot is None else pivot
    radius = float(np.sqrt(np.square(transform(to_surface, points) - centre).sum(1).mean()))
    spring = np.diag(np.repeat([0, 0 if pivot is None else _PIVOT_GRIP], 3))
    for sigma in sigmas:
        moved = transform(to_surface, points)
        distance, index = surface.nearest(moved, 0.03 + 5 * sigma)
        normals, near = surface.normals[index], distance < np.inf
        errors = ((moved - surface.points[index]) * normals).sum(1)
        weights = near / (1 + (errors / sigma / 2) ** 2)
        slopes = np.hstack([np.cross(moved - centre, normals) / radius, normals])
        weighted = slopes.T * weights / max(weights.sum(), 1e-9)
        grips, motions = np.linalg.eigh(weighted @ slopes + spring)
        force = weighted @ errors + spring[:, 3:] @ (transform(to_surface, centre) - centre)
        step = motions @ ((grips > _LEAST_GRIP) * (motions.T @ force) / grips.clip(_LEAST_GRIP))
        # The nearest point changes as the surfaces slide, so a full step falls short.
        to_surface = nudged(to_surface, -1.3 * step, centre, radius)
    residual = float(np.median(np.abs(errors[near]))) if near.mean() > 0.3 else _NO_FIT
    return Closest(to_surface, residual, motions.T / np.repeat([radius, 1], 3), bool(grips[0] < _LEAST_GRIP))


def nudged(matrix: np.ndarray, motion: np.ndarray, centre: np.ndarray, radius: float) -> np.ndarray:
    """After a turn about `centre`, given in metres at `radius`, and a shift."""
    rotation = Rotation.from_rotvec(motion[:3] / radius).as_matrix()
    return rigid(rotation, centre + motion[3:] - rotation @ centre) @ matrix


def apart(first: np.ndarray, second: np.ndarray, points: np.ndarray) -> float:
    return float(np.linalg.norm(transform(first, points) - transform(second, points), axis=1).mean())
