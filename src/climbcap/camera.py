"""A calibrated camera, in OpenCV's axes (x right, y down, z forward) and lens model."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from climbcap.geometry import transform, unit

_UNDISTORT_UNTIL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-3)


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
            found, _ = cv2.projectPoints(local[ahead], np.zeros(3), np.zeros(3), self.K, self.distortion)
            pixels[ahead] = found.reshape(-1, 2)
        return pixels.reshape(*points.shape[:-1], 2)

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """(..., 2) pixels to (..., 3) unit directions in the world, from `position`."""
        flat = pixels.reshape(-1, 1, 2).astype(np.float64)
        ideal = cv2.undistortPoints(flat, self.K, self.distortion, criteria=_UNDISTORT_UNTIL).reshape(-1, 2)
        local = np.column_stack([ideal, np.ones(len(ideal))])
        return unit(local @ self.axes).reshape(*pixels.shape[:-1], 3)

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
        return float(np.max(np.hypot(local[:, 0], local[:, 1]) / local[:, 2]))
