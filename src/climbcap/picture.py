"""An image that stays as its decoder gave it until a part is asked for."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np


@dataclass(frozen=True)
class Picture:
    """Upright. It slices like a (height, width, 3) RGB array."""

    shape: tuple[int, int, int]
    part: Callable[[slice, slice], np.ndarray]
    brightness: Callable[[int], np.ndarray]
    """One channel, shrunk by a whole factor."""
    whole: Callable[[], np.ndarray]
    is_damaged: bool = False

    def __getitem__(self, box: tuple[slice, slice]) -> np.ndarray:
        return self.part(*box)

    @staticmethod
    def of(image: np.ndarray) -> "Picture":
        height, width = image.shape[:2]
        return Picture(
            (height, width, 3),
            lambda rows, columns: image[rows, columns],
            lambda factor: shrunk(image, factor)[..., 1].copy(),
            lambda: image,
        )

    @staticmethod
    def damaged(width: int, height: int) -> "Picture":
        return replace(Picture.of(np.zeros((height, width, 3), np.uint8)), is_damaged=True)


Image = np.ndarray | Picture


def shrunk(image: np.ndarray, factor: int) -> np.ndarray:
    """By averaging. What is left over at the right and the bottom is dropped."""
    height, width = image.shape[0] // factor, image.shape[1] // factor
    if factor > 2 and factor % 2 == 0:  # OpenCV halves several times faster than it shrinks by more.
        return shrunk(shrunk(image, 2), factor // 2)
    return cv2.resize(
        image[: height * factor, : width * factor], (width, height), interpolation=cv2.INTER_AREA
    )
