"""A camera's frames as a folder of still images."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from climbcap.errors import InputError, reading
from climbcap.take import Frames

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")

# A damaged file gets our one message, not OpenCV's as well.
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def open_images(folder: Path, times: np.ndarray, paths: list[Path]) -> Frames:
    height, width = _read_image(paths[0]).shape[:2]

    def read(indices: Sequence[int]) -> Iterator[np.ndarray]:
        for index in indices:
            image = _read_image(paths[index])
            if image.shape[:2] != (height, width):
                size = f"{image.shape[1]}x{image.shape[0]}"
                raise InputError(f"{paths[index]}: is {size}, but {paths[0].name} is {width}x{height}")
            yield image

    return Frames(folder, times, width, height, read)


def write_image(path: Path, image: np.ndarray) -> None:
    path.write_bytes(cv2.imencode(path.suffix, image[..., ::-1])[1].tobytes())


def _read_image(path: Path) -> np.ndarray:
    """RGB, turned upright by its EXIF orientation."""
    with reading(path, "image"):
        image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB)
    if image is None:
        raise InputError(f"{path}: not a readable image; it may be cut short or damaged")
    return image
