"""A take's calibration, in the keys of `calibration.json`."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from climbcap.camera import Camera
from climbcap.errors import InputError, PastLimit, reading
from climbcap.geometry import unit
from climbcap.limits import MOST_TEXT_BYTES
from climbcap.settings import HIGHEST_RATE, LOWEST_RATE

CALIBRATION_NAME = "calibration.json"
_DISTORTION_LENGTHS = (4, 5, 8, 12, 14)
_FARTHEST_ORIGIN = 500


@dataclass(frozen=True)
class Calibration:
    """Every key is optional; `take_folder` knows which a take needs."""

    width: int | None = None
    height: int | None = None
    K: np.ndarray | None = None
    distortion: np.ndarray | None = None
    world_to_camera: np.ndarray | None = None
    video_start: float | None = None
    up: np.ndarray | None = None
    lidar_origin: np.ndarray | None = None
    wall_to_world: np.ndarray | None = None
    scan_rate: float | None = None
    frame_rate: float | None = None
    fisheye: bool = False
    unknown_keys: tuple[str, ...] = ()


def read_calibration_keys(path: Path) -> dict[str, Any]:
    with reading(path, "JSON file"):
        content = json.loads(small_file(path))
    if not isinstance(content, dict):
        raise InputError(f"{path}: must hold one JSON object, with keys such as K and world_to_camera")
    return content


def small_file(path: Path) -> bytes:
    if path.stat().st_size > MOST_TEXT_BYTES:
        raise PastLimit(f"{path}: is too large for a calibration; the limit is {MOST_TEXT_BYTES:,} bytes")
    return path.read_bytes()


def parse_calibration(content: dict[str, Any], path: Path) -> Calibration:
    values: dict[str, Any] = {}
    for key, (shape, parse) in _KEYS.items():
        if content.get(key) is None:
            continue
        try:
            values[key] = parse(_numbers(content[key], shape))
        except ValueError as error:
            raise InputError(f"{path}: {key} {error}") from error
    if values.get("fisheye") and len(values.setdefault("distortion", np.zeros(4))) != 4:
        raise InputError(f"{path}: a fisheye's distortion must have 4 values")
    unknown = tuple(key for key in content if key not in _KEYS)
    for key in unknown:
        if meant := next((known for known in _KEYS if known.lower() == key.strip().lower()), None):
            raise InputError(f"{path}: write the key {key!r} as {meant!r}")
    return Calibration(**values, unknown_keys=unknown)


def camera_keys(camera: Camera) -> dict[str, Any]:
    """The camera as `calibration.json` spells it."""
    arrays = {"K": camera.K, "distortion": camera.distortion, "world_to_camera": camera.world_to_camera}
    keys = {"width": camera.width, "height": camera.height} | {k: v.tolist() for k, v in arrays.items()}
    return keys | ({"fisheye": True} if camera.fisheye else {})


def _numbers(value: Any, shape: tuple[int, ...]) -> np.ndarray:
    try:
        array = np.array(value, dtype=np.float64).reshape(shape)
    except (TypeError, ValueError, OverflowError):
        wanted = {(): "a number", (-1,): "a list of numbers"}.get(
            shape, "x".join(map(str, shape)) + " numbers"
        )
        raise ValueError(f"must be {wanted}") from None
    if not np.isfinite(array).all():
        raise ValueError("holds a value that is not a finite number")
    return array


def _pixels(count: np.ndarray) -> int:
    if count < 1 or count % 1:
        raise ValueError("must be a whole number of pixels")
    return int(count)


def _rate(rate: np.ndarray) -> float:
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise ValueError(f"must lie between {LOWEST_RATE} and {HIGHEST_RATE} per second")
    return float(rate)


def _intrinsics(K: np.ndarray) -> np.ndarray:
    if min(K[0, 0], K[1, 1]) <= 0 or not np.allclose(K[2], (0, 0, 1)):
        raise ValueError("must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], row by row, with fx and fy positive")
    return K


def _distortion(coefficients: np.ndarray) -> np.ndarray:
    if not len(coefficients):
        return np.zeros(5)
    if len(coefficients) not in _DISTORTION_LENGTHS:
        raise ValueError(f"must have 4, 5, 8, 12 or 14 values in OpenCV's order, not {len(coefficients)}")
    return coefficients


def _rigid(matrix: np.ndarray) -> np.ndarray:
    if not np.allclose(matrix[3], (0, 0, 0, 1)):
        raise ValueError("must be written row by row, with [0, 0, 0, 1] last")
    left, stretch, right = np.linalg.svd(matrix[:3, :3])
    if np.abs(stretch - 1).max() > 0.02 or np.linalg.det(matrix[:3, :3]) < 0:
        raise ValueError("must be a rotation and a translation, without scale or mirroring")
    matrix[:3, :3] = left @ right  # Typed to a few decimals, a rotation is not quite one.
    return matrix


def _nearby(point: np.ndarray) -> np.ndarray:
    if np.abs(point).max() > _FARTHEST_ORIGIN:
        raise ValueError(
            f"must lie within {_FARTHEST_ORIGIN} m of 0,0,0, or precision is lost; move the world nearer"
        )
    return point


def _direction(vector: np.ndarray) -> np.ndarray:
    if not vector.any():
        raise ValueError("must not be zero")
    return unit(vector)


_KEYS: dict[str, tuple[tuple[int, ...], Any]] = {
    "width": ((), _pixels),
    "height": ((), _pixels),
    "K": ((3, 3), _intrinsics),
    "distortion": ((-1,), _distortion),
    "world_to_camera": ((4, 4), _rigid),
    "video_start": ((), float),
    "up": ((3,), _direction),
    "lidar_origin": ((3,), _nearby),
    "wall_to_world": ((4, 4), _rigid),
    "scan_rate": ((), _rate),
    "frame_rate": ((), _rate),
    "fisheye": ((), bool),
}
