"""A calibrated camera, in OpenCV's axes (x right, y down, z forward) and lens model."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from climbcap.geometry import transform, unit

_UNDISTORT_UNTIL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-6)
_WIDEST_SLOPE = 10.0


@dataclass(frozen=True)
class Camera:
    width: int
    height: int
    K: np.ndarray
    """(3, 3) intrinsics of the upright frame."""
    distortion: np.ndarray
    """(4, 5, 8, 12 or 14,) coefficients in OpenCV's order."""
    world_to_camera: np.ndarray
    """(4, 4)"""
    fisheye: bool = False
    """The four coefficients are of OpenCV's fisheye model, which ROS and Kalibr call equidistant."""

    @property
    def focal_px(self) -> float:
        return float(np.sqrt(self.K[0, 0] * self.K[1, 1]))

    @property
    def axes(self) -> np.ndarray:
        """(3, 3) rows: the image's right, down and forward directions in the world."""
        return self.world_to_camera[:3, :3]

    @property
    def position(self) -> np.ndarray:
        return -self.axes.T @ self.world_to_camera[:3, 3]

    def project(self, points: np.ndarray) -> np.ndarray:
        """(..., 3) world points to (..., 2) pixels; NaN behind the camera or far outside its view."""
        local = transform(self.world_to_camera, points.reshape(-1, 3).astype(np.float64))
        # Past the image's corners a lens polynomial folds points back into the picture.
        ahead = np.hypot(local[:, 0], local[:, 1]) < 1.2 * self._corner_slope * local[:, 2]
        pixels = np.full((len(local), 2), np.nan)
        if ahead.any():
            model = cv2.fisheye if self.fisheye else cv2
            found, _ = model.projectPoints(
                local[None, ahead], np.zeros(3), np.zeros(3), self.K, self.distortion
            )
            pixels[ahead] = found.reshape(-1, 2)
        return pixels.reshape(*points.shape[:-1], 2)

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """(..., 2) pixels to (..., 3) unit directions in the world, from `position`."""
        flat = pixels.reshape(-1, 1, 2).astype(np.float64)
        model = cv2.fisheye if self.fisheye else cv2
        ideal = model.undistortPoints(flat, self.K, self.distortion, criteria=_UNDISTORT_UNTIL).reshape(-1, 2)
        local = np.column_stack([ideal, np.ones(len(ideal))])
        return unit(local @ self.axes).reshape(*pixels.shape[:-1], 3)

    def unswayed(self, points: np.ndarray, sway: np.ndarray) -> np.ndarray:
        """Where (..., N, 3) points must lie for this camera to see them as it did when moved by (..., 3, 3) `sway`.

        A sway takes the rays of the camera at rest to those of the moved one. It is a rotation, or near one.
        """
        sights = points - self.position
        turned = unit(sights @ np.linalg.inv(sway).swapaxes(-1, -2))
        return self.position + turned * np.linalg.norm(sights, axis=-1, keepdims=True)

    def scaled(self, factor: float) -> "Camera":
        """The same view in a resized image."""
        width, height = round(self.width * factor), round(self.height * factor)
        x, y = width / self.width, height / self.height
        resize = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
        return replace(self, width=width, height=height, K=resize @ self.K)

    def contains(self, pixels: np.ndarray) -> np.ndarray:
        """(...,) whether each pixel lies in the image."""
        return np.all((pixels >= -0.5) & (pixels < (self.width - 0.5, self.height - 0.5)), axis=-1)

    @cached_property
    def _corner_slope(self) -> float:
        corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * (self.width, self.height)
        local = self.rays(corners) @ self.axes.T
        return min(float(np.max(np.hypot(local[:, 0], local[:, 1]) / local[:, 2])), _WIDEST_SLOPE)
