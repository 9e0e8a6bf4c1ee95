"""The large planes of a cloud, and the vertical that a floor gives."""

from dataclasses import dataclass

import numpy as np

from climbcap.geometry import unit
from climbcap.scene import voxels

_TRIALS = 200
_FLOOR_TILT_LIMIT = np.radians(50)
_CEILING_TILT_LIMIT = np.radians(35)
_SURELY_LEVEL = np.radians(25)
# A standing person's middle is about 0.9 m from the floor; a climber's is nearer to the wall than this.
_CLIMBING_DISTANCE = 0.6


@dataclass(frozen=True)
class Plane:
    normal: np.ndarray
    """(3,) toward the viewer."""
    point: np.ndarray

    def height(self, points: np.ndarray) -> np.ndarray:
        return (points - self.point) @ self.normal


def find_planes(
    points: np.ndarray,
    viewer: np.ndarray,
    spacing: float,
    least_area: float,
    most: int = 10,
    thickness: float = 0.05,
) -> list[Plane]:
    """Planes by RANSAC, largest first. Points are thinned to `spacing`, so that support measures area."""
    rng = np.random.default_rng(0)
    left = points[voxels(points, spacing)[0]].astype(np.float64)
    least = max(least_area / spacing**2, 10)
    planes: list[Plane] = []
    while len(planes) < most and len(left) >= least:
        sample = left[rng.integers(len(left), size=2000)]
        # Triples from one neighbourhood lie on one plane far more often than triples from anywhere.
        around = np.argsort(np.linalg.norm(sample[:_TRIALS, None] - sample[:500], axis=-1), axis=1)
        second, third = (sample[around[np.arange(_TRIALS), rng.integers(5, 40, _TRIALS)]] for _ in range(2))
        normals = unit(np.cross(second - sample[:_TRIALS], third - sample[:_TRIALS]))
        near = np.abs(sample @ normals.T - (second * normals).sum(1)) < thickness
        best = (near.sum(0) * normals.any(1)).argmax()
        plane = Plane(normals[best], second[best])
        for _ in range(3):
            on = np.abs(plane.height(left)) < thickness
            plane = _fit(left[on], viewer)
        if on.sum() < least:
            break
        planes.append(plane)
        left = left[np.abs(plane.height(left)) > 2 * thickness]
    return planes


def find_level(planes: list[Plane], rough_up: np.ndarray, people: np.ndarray) -> Plane | None:
    """The floor or, without one in view, the ceiling: the plane that agrees best with a rough vertical.

    A slab or a roof can lean as little as a tilted floor does. They are told apart by the
    (N, 3) places of people, who stand off a floor and cling to a wall.
    """
    for sign, limit in ((1, _FLOOR_TILT_LIMIT), (-1, _CEILING_TILT_LIMIT)):
        tilts = [(np.arccos(np.clip(sign * plane.normal @ rough_up, -1, 1)), plane) for plane in planes]
        level = [
            (tilt, plane)
            for tilt, plane in tilts
            if tilt < limit and ((sign > 0 and tilt < _SURELY_LEVEL) or not _is_climbed(plane, people))
        ]
        if level:
            # Mats and floor are parallel: the largest of them is measured best.
            least = min(tilt for tilt, _ in level)
            return next(plane for tilt, plane in level if tilt < least + np.radians(10))
    return None


def _is_climbed(plane: Plane, people: np.ndarray) -> bool:
    return len(people) > 0 and bool(np.mean(np.abs(plane.height(people)) < _CLIMBING_DISTANCE) > 0.3)


def _fit(points: np.ndarray, viewer: np.ndarray) -> Plane:
    centre = points.mean(0)
    normal = np.linalg.eigh((points - centre).T @ (points - centre))[1][:, 0]
    return Plane(normal if normal @ (viewer - centre) > 0 else -normal, centre)
