"""A camera's frames as still images."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from climbcap.errors import InputError, PastLimit, reading
from climbcap.limits import MOST_PIXELS, check_image
from climbcap.picture import Picture
from climbcap.take import Frames

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")
_TRIED_FIRST = 10

# A damaged file gets our one message, not OpenCV's as well.
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def open_images(folder: Path, times: np.ndarray, paths: list[Path]) -> Frames:
    def read(index: int) -> np.ndarray:
        with reading(paths[index], "image"):
            return decode_image(paths[index].read_bytes(), paths[index])

    return still_frames(folder, times, read)


def still_frames(source: Path, times: np.ndarray, read: Callable[[int], np.ndarray]) -> Frames:
    """Of images that are stored one by one. `read` raises `InputError` for a damaged one."""

    def tried(index: int) -> np.ndarray | None:
        try:
            return read(index)
        except PastLimit:
            raise
        except InputError:
            return None

    sound = (image for index in range(min(len(times), _TRIED_FIRST)) if (image := tried(index)) is not None)
    height, width = (read(0) if (first := next(sound, None)) is None else first).shape[:2]

    def pictures(indices: Sequence[int]) -> Iterator[Picture]:
        for index in indices:
            if (image := tried(index)) is not None and image.shape[:2] != (height, width):
                size = f"{image.shape[1]}x{image.shape[0]}"
                raise InputError(
                    f"{source}: the image at {times[index]:.3f} s is {size}, but the first is {width}x{height}"
                )
            yield Picture.damaged(width, height) if image is None else Picture.of(image)

    return Frames(source, times, width, height, pictures)


def write_image(path: Path, image: np.ndarray) -> None:
    path.write_bytes(cv2.imencode(path.suffix, image[..., ::-1])[1].tobytes())


def decode_image(content: bytes, source: Path) -> np.ndarray:
    """RGB, turned upright by its EXIF orientation."""
    import PIL.Image  # For the size alone, which OpenCV does not tell before it allocates.

    with reading(source, "image"), warnings.catch_warnings(action="ignore"):
        try:
            check_image(source, *PIL.Image.open(io.BytesIO(content)).size)
        except PIL.Image.DecompressionBombError as error:
            raise PastLimit(f"{source}: is past the limit of {MOST_PIXELS:,} pixels") from error
        image = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR_RGB)
    if image is None:
        raise InputError(f"{source}: not a readable image; it may be cut short or damaged")
    return image
