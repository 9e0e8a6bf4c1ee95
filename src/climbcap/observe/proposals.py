"""Where in a frame to look for people who are not yet known."""

import cv2
import numpy as np

from climbcap.observe.blazepose import BlazePose, Crop
from climbcap.picture import Image

_MOST_BLOBS = 3
_GRID_RADII = (0.2, 0.12, 0.32)
"""Of the frame's shorter side."""


def moving_blobs(grey: np.ndarray, before: np.ndarray, to_before: np.ndarray, factor: int) -> list[Crop]:
    """Around what changed between two shrunk frames, largest first. `to_before` is the camera's own (3, 3) motion."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    before = cv2.warpPerspective(
        before, to_before, grey.shape[::-1], grey.copy(), flags, cv2.BORDER_TRANSPARENT
    )
    changed = (cv2.blur(cv2.absdiff(grey, before), (3, 3)) > 12).astype(np.uint8)
    boxes = cv2.connectedComponentsWithStats(cv2.dilate(changed, np.ones((15, 15), np.uint8)))[2][1:]
    boxes = boxes[(boxes[:, 2:4].max(1) > 24) & (boxes[:, 4] < 0.5 * changed.size)]
    boxes = boxes[np.argsort(-boxes[:, 4]), :4] * factor
    return [Crop(box[:2] + box[2:] / 2, 0.6 * box[2:].max()) for box in boxes[:_MOST_BLOBS]]


def detections(model: BlazePose, image: Image, turn: int | None) -> list[Crop]:
    """The detector's finds in the whole image and in tiles of it: in one, by `turn`, or in all."""
    size = np.array(image.shape[1::-1])
    squares = [(size / 2, float(size.max()))]
    for side in (float(size.min()), 0.6 * size.min()):
        squares += [(centre, side) for centre in _spread(size, side / 2, side / 1.5)]
    chosen = squares if turn is None else [squares[turn % len(squares)]]
    return [
        crop for centre, side in chosen for crop in model.detect(image, centre, side, least_score=0.35)[:2]
    ]


def grid(width: int, height: int) -> list[Crop]:
    """Every place and size, the middle first: the detector misses many backs, and some people do not move."""
    size = np.array([width, height])
    crops = [
        Crop(centre, radius)
        for radius in size.min() * np.array(_GRID_RADII)
        for centre in _spread(size, radius, 1.2 * radius)
    ]
    return sorted(crops, key=lambda crop: float(np.linalg.norm(crop.centre / size - 0.5)) / crop.radius**0.5)


def around_pixel(image: Image, pixel: np.ndarray) -> list[Crop]:
    """For a person of any size, whichever part of them the pixel is."""
    radii = min(image.shape[:2]) * np.array([0.05, 0.09, 0.15, 0.25, 0.45])
    return [Crop(pixel + np.array([0, drop * radius]), radius) for radius in radii for drop in (0, 0.5, -0.5)]


def _spread(size: np.ndarray, margin: float, step: float) -> list[np.ndarray]:
    columns, rows = (
        np.linspace(margin, side - margin, int(np.ceil((side - 2 * margin) / step)) + 1) for side in size
    )
    return [np.array([u, v]) for v in rows for u in columns]
