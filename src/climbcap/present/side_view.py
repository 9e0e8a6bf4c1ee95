"""The climb seen from the side, upright, where errors in depth show. The real camera is off to the left."""

import cv2
import numpy as np

from climbcap.camera import Camera
from climbcap.geometry import reject, unit
from climbcap.raycast import Canvas, Mesh
from climbcap.result import Capture

_DISTANCE = 60.0
_MARGIN = 0.4
_PAPER, _RULE, _INK = (38, 41, 48), (66, 70, 80), (150, 155, 165)


class SideView:
    def __init__(self, result: Capture, height_px: int) -> None:
        joints, up = result.motion.joints[result.motion.valid].reshape(-1, 3), result.motion.up
        away = unit(reject(joints.mean(0) - (result.camera.position if result.camera else 0), up))
        axes = np.array([away, -up, np.cross(away, -up)])
        low, high = (joints @ axes.T).min(0) - _MARGIN, (joints @ axes.T).max(0) + _MARGIN
        width_px = round(0.75 * height_px)
        per_metre = min(width_px / (high - low)[0], height_px / (high - low)[1])
        pose = np.eye(4)
        pose[:3] = np.column_stack([axes, (0, 0, _DISTANCE) - (low + high) / 2])
        focal = per_metre * _DISTANCE
        K = np.array([[focal, 0, width_px / 2], [0, focal, height_px / 2], [0, 0, 1]])
        self._canvas = Canvas(Camera(width_px, height_px, K, np.zeros(5), pose))
        self._light = unit(np.array([-0.4, -0.5, -1]) @ axes)
        self._backdrop = np.full((height_px, width_px, 3), _PAPER, np.uint8)
        self._backdrop[np.arange(0, height_px, per_metre).astype(int)] = _RULE
        self._backdrop[:, np.arange(0, width_px, per_metre).astype(int)] = _RULE
        if result.scene is not None:
            sideways = result.scene.points @ axes[2]
            behind_climber = np.abs(sideways - (low + high)[2] / 2) < (high - low)[2] / 2 - _MARGIN
            pixels = self._canvas.camera.project(result.scene.points[behind_climber])
            columns, rows = pixels[self._canvas.camera.contains(pixels)].round().astype(int).T
            self._backdrop[rows, columns] = _INK
        cv2.putText(self._backdrop, "From the side, 1 m grid", (10, 22), cv2.FONT_HERSHEY_SIMPLEX, 0.5, _INK)

    def picture(self, mesh: Mesh | None) -> np.ndarray:
        picture = self._backdrop.copy()
        if mesh is not None:
            self._canvas.draw(picture, mesh, self._light)
        return picture
