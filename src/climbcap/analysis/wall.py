"""The wall's own frame, and distances from its surface."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from climbcap.analysis.posture import mid_hip
from climbcap.body.skeleton import TIPS
from climbcap.geometry import frame_from, reject, rigid, unit
from climbcap.motion import Motion
from climbcap.scene import Scene, voxels

_SPACING, _PATCH, _HOLD_DEPTH, _FARTHEST = 0.06, 90, 0.02, 1.5


@dataclass(frozen=True)
class Wall:
    to_upright: np.ndarray
    """(4, 4) from the world to x right, y into the wall and z up, from below the route at its lowest foot."""
    normal: np.ndarray
    """(3,) out of the route's mean plane."""
    point: np.ndarray

    @property
    def axes(self) -> np.ndarray:
        """(3, 3) rows: right, up the wall, and out of it."""
        return frame_from(self.normal, self.to_upright[0, :3]).T[[1, 2, 0]]


def surface_under(hips: np.ndarray, scene: Scene, up: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For (F, 3) places: the distance to the local plane of the wall, holds aside, and its normal. NaN off it."""
    heights = scene.points @ up
    is_floor = (heights < np.quantile(heights, 0.05) + 0.3) & (scene.normals @ up > 0.8)
    points = scene.points[~is_floor]
    points = points[voxels(points, _SPACING)[0]]
    if len(points) < _PATCH or not len(hips):
        return np.full(len(hips), np.nan), np.full(hips.shape, np.nan)
    distances, indices = KDTree(points).query(hips, _PATCH)
    patches, weights = points[indices] - hips[:, None], np.ones(indices.shape)
    for _ in range(5):
        centres = (weights[..., None] * patches).sum(1) / weights.sum(1, keepdims=True)
        offsets = patches - centres[:, None]
        normals = np.linalg.eigh((offsets * weights[..., None]).transpose(0, 2, 1) @ offsets)[1][..., 0]
        weights = 1 / (1 + ((offsets @ normals[..., None])[..., 0] / _HOLD_DEPTH) ** 2) ** 2
    signed = np.where(distances[:, 0] < _FARTHEST, -(centres * normals).sum(1), np.nan)
    return np.abs(signed), normals * np.sign(signed)[:, None]


def find_wall(motion: Motion, climbing: np.ndarray, normals: np.ndarray, viewpoint: np.ndarray) -> Wall:
    """From the surface's (N, 3) `normals` where it was measured, and else from the hands and feet on it."""
    tips = motion.joints[:, TIPS]
    touched = tips[motion.contact & climbing[:, None]]
    point = touched.mean(0) if len(touched) else mid_hip(motion.joints).mean(0)
    up, away, sideways = frame_from(motion.up, point - viewpoint + 1e-6).T
    if np.isfinite(normals).any():
        normal = unit(np.nanmean(normals, axis=0))
    else:
        # A narrow route says little about the wall's turn, so it leans to facing the sensors.
        spans = (touched - point) @ np.array([sideways, up, away]).T
        spread = spans.T @ spans / max(len(spans), 1)
        turn, lean = np.linalg.solve(spread[:2, :2] + 0.01 * np.eye(2), spread[:2, 2])
        normal = unit(turn * sideways + lean * up - away)
    inward = unit(0.1 * away - reject(normal, up))  # A roof faces no way but the sensors'.
    rotation = np.array([np.cross(inward, up), inward, up])
    origin = reject(point, up) + up * (tips[climbing | ~climbing.any(), 2:] @ up).min()
    return Wall(rigid(rotation, -rotation @ origin), normal, point)
