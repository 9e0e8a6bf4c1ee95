"""Following a camera that pans, tilts or sways, by the corners of the static scene."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from climbcap.camera import Camera
from climbcap.geometry import unit
from climbcap.observe.blazepose import Crop
from climbcap.picture import Picture

_SIDE = 480
_MOST_CORNERS, _LEAST_CORNERS, _CORNER_SPACING, _LEAST_CONTRAST = 200, 12, 10, 2e-4
_STILL_PX, _STILL_SHARE, _INLIER_PX = 0.12, 0.35, 1.2
_PATIENCE, _KEPT_VIEWS, _NEW_VIEW = 30, 12, 0.2
_PATCH = np.indices((5, 5)).reshape(2, -1) - 2


@dataclass(frozen=True)
class _View:
    grey: np.ndarray
    sway: np.ndarray
    """(3, 3) from its rays to those of the first view, in the camera's axes."""
    corners: np.ndarray
    """(N, 2) in `grey`."""
    rays: np.ndarray
    """(N, 3) those corners in the first view."""
    shot: int

    @cached_property
    def patches(self) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray]:
        """The pixels around each corner, and their summed squared slopes."""
        columns, rows = self.corners.round().astype(int).T[..., None] + _PATCH[:, None]
        around = rows.clip(0, self.grey.shape[0] - 1), columns.clip(0, self.grey.shape[1] - 1)
        slopes = np.square(cv2.spatialGradient(self.grey), dtype=np.float32).sum(0) / 128
        return around, slopes[around].sum(1)

    def is_unchanged(self, grey: np.ndarray) -> bool:
        """Far cheaper than following the corners, and nearly every frame of a tripod passes."""
        around, slopes = self.patches
        changes = np.square(grey[around].astype(np.float32) - self.grey[around]).sum(1)
        return bool(np.mean(changes < slopes * _STILL_PX**2) > _STILL_SHARE)

    @cached_property
    def features(self) -> tuple[Sequence[cv2.KeyPoint], np.ndarray | None]:
        return cv2.ORB.create(600, fastThreshold=10).detectAndCompute(self.grey, None)


class SwayTracker:
    """A rotation where that explains the image, and else a homography, which takes in a step aside or a zoom."""

    def __init__(self, camera: Camera) -> None:
        self.factor, self._axes = max(1, round(max(camera.width, camera.height) / _SIDE)), camera.axes
        self._camera = replace(camera, world_to_camera=np.eye(4))
        self._view: _View | None = None
        self._earlier: list[_View] = []
        self._lost = self._full_count = self._shots = 0
        self.grey = np.empty((0, 0), np.uint8)
        """The latest frame, shrunk by `factor`."""

    @property
    def is_blind(self) -> bool:
        """The picture has had nothing to follow."""
        return self._view is None

    @property
    def shot(self) -> int:
        """A new one after a cut, or when the scene is lost for good. Sways of two shots are unrelated."""
        return self._view.shot if self._view else 0

    def step(self, picture: Picture, people: Sequence[Crop]) -> np.ndarray | None:
        """The frame's sway, in the world's axes; None where the scene is lost."""
        if picture.is_damaged:
            return None
        self.grey = grey = picture.brightness(self.factor)
        found = self._view
        if found and not found.is_unchanged(grey):
            found = self._followed(found, grey, people) or self._found_again(grey, people)
        if not found and (self._view is None or self._lost > _PATIENCE):
            blank = _View(grey, np.eye(3), np.empty((0, 2), np.float32), np.empty((0, 3)), self._shots)
            if len((fresh := self._with_new_corners(blank, people)).corners) >= _LEAST_CORNERS:
                found, self._shots = fresh, self._shots + 1
        if not found:
            self._lost += 1
            return np.eye(3) if self.is_blind else None
        self._view, self._lost = found, 0
        aims = [unit(each.sway[:, 2]) for each in self._earlier if each.shot == found.shot]
        if all(np.linalg.norm(aim - unit(found.sway[:, 2])) > _NEW_VIEW for aim in aims):
            self._earlier = [*self._earlier[:1], *self._earlier[1:][2 - _KEPT_VIEWS :], found]
        return self._axes.T @ found.sway @ self._axes

    def _followed(self, view: _View, grey: np.ndarray, people: Sequence[Crop]) -> _View | None:
        def flow(first: np.ndarray, second: np.ndarray, corners: np.ndarray) -> np.ndarray:
            return cv2.calcOpticalFlowPyrLK(first, second, corners, None, winSize=(15, 15), maxLevel=4)[0]

        corners = flow(view.grey, grey, view.corners)
        kept = np.linalg.norm(flow(grey, view.grey, corners) - view.corners, axis=1) < 0.5
        kept &= ((corners > 3) & (corners < np.array(grey.shape[::-1]) - 4)).all(1)
        # Whatever else moves, a good part of the scene that stays put shows that the camera did.
        if np.mean(kept & (np.linalg.norm(corners - view.corners, axis=1) < _STILL_PX)) > _STILL_SHARE:
            return view
        for crop in people:
            kept &= np.linalg.norm(corners - crop.centre / self.factor, axis=1) > crop.radius / self.factor
        return self._solved(_View(grey, view.sway, corners[kept], view.rays[kept], view.shot), people)

    def _found_again(self, grey: np.ndarray, people: Sequence[Crop]) -> _View | None:
        now = _View(grey, np.eye(3), np.empty(0), np.empty(0), 0)
        for view in filter(None, [self._view, self._earlier[self._lost % len(self._earlier)]]):
            (points, descriptions), (old_points, old_descriptions) = now.features, view.features
            if descriptions is None or old_descriptions is None:
                continue
            pairs = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(descriptions, old_descriptions)
            corners = np.array([points[pair.queryIdx].pt for pair in pairs], np.float32)
            rays = self._rays(np.array([old_points[pair.trainIdx].pt for pair in pairs])) @ view.sway.T
            if found := self._solved(
                _View(grey, view.sway, corners, rays, view.shot), people, 2 * _LEAST_CORNERS
            ):
                return found
        return None

    def _solved(self, view: _View, people: Sequence[Crop], least: int = _LEAST_CORNERS) -> _View | None:
        """With the sway that its corners give, where `view.sway` is one nearby."""
        if len(view.corners) < least:
            return None
        per_ray = self._camera.focal_px / self.factor
        now, before = self._rays(view.corners), unit(view.rays @ np.linalg.inv(view.sway).T)
        flat = [rays[:, :2] / rays[:, 2:] * per_ray for rays in (now, before)]
        homography, fits = cv2.findHomography(flat[0], flat[1], cv2.RANSAC, _INLIER_PX)
        if homography is None or (inliers := fits.ravel() > 0).sum() < max(least, 0.25 * len(now)):
            return None
        scale = np.diag([per_ray, per_ray, 1])
        steps = (
            Rotation.align_vectors(before[inliers], now[inliers])[0].as_matrix(),
            np.linalg.inv(scale) @ homography @ scale,
        )
        misses = [
            np.linalg.norm(unit(now @ step.T) - before, axis=1)[inliers].mean() * per_ray for step in steps
        ]
        is_spread = view.corners[inliers].std(0).min() > 0.12 * min(view.grey.shape)
        step = steps[int(is_spread and misses[0] > 1.5 * misses[1] + 0.1)]
        stretches = np.linalg.svd(step)[1]
        if np.linalg.det(step) <= 0 or stretches[0] > 1.5 * stretches[2]:
            return None
        sway = view.sway @ step / np.cbrt(np.linalg.det(step))
        solved = _View(view.grey, sway, view.corners[inliers], view.rays[inliers], view.shot)
        return solved if inliers.sum() > 0.75 * self._full_count else self._with_new_corners(solved, people)

    def _with_new_corners(self, view: _View, people: Sequence[Crop]) -> _View:
        free = (cv2.cornerMinEigenVal(view.grey, 5) > _LEAST_CONTRAST).astype(np.uint8)
        taken = [(corner, _CORNER_SPACING) for corner in view.corners]
        for centre, radius in taken + [
            (crop.centre / self.factor, 1.1 * crop.radius / self.factor) for crop in people
        ]:
            cv2.circle(free, centre.round().astype(int).tolist(), round(radius), 0, -1)
        wanted = max(_MOST_CORNERS - len(view.corners), 1)
        new = cv2.goodFeaturesToTrack(view.grey, wanted, 0.005, _CORNER_SPACING, mask=free, blockSize=5)
        if new is not None:
            new = new.reshape(-1, 2)
            corners, rays = (
                np.vstack([view.corners, new]),
                np.vstack([view.rays, self._rays(new) @ view.sway.T]),
            )
            view = replace(view, corners=corners, rays=rays)
        self._full_count = len(view.corners)
        return view

    def _rays(self, corners: np.ndarray) -> np.ndarray:
        return self._camera.rays((corners + 0.5) * self.factor - 0.5)
