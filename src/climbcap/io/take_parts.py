"""From the files that a take was found to have, to the take: its camera, its one clock, and what was assumed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from climbcap.body.retarget import Recording
from climbcap.camera import Camera
from climbcap.errors import InputError
from climbcap.io.calibration import CALIBRATION_NAME, Calibration
from climbcap.io.wall_scan import read_wall
from climbcap.limits import MOST_FRAMES, MOST_SCANS, check_length
from climbcap.observations import ASSUMED_UP
from climbcap.progress import Progress, silent
from climbcap.take import Frames, Scans, Take

# A phone's main camera, filming: about 64 degrees across the longer side.
_FOCAL_PER_LONG_SIDE = 0.8
# A level camera at the origin of a z-up world, looking along y.
_LEVEL_CAMERA = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])


@dataclass(frozen=True)
class Parts:
    path: Path
    calibration: Calibration
    calibration_path: Path
    files: tuple[Path, ...]
    scans: Scans | None = None
    frames: Frames | None = None
    wall: Path | None = None
    read_suit: Callable[[], Recording] | None = None
    assumptions: tuple[str, ...] = ()
    keys: dict[str, Any] = field(default_factory=dict)
    """The calibration as it was written."""
    warnings: tuple[str, ...] = ()


def assemble(parts: Parts, progress: Progress = silent) -> Take:
    path, calibration, scans, frames = parts.path, parts.calibration, parts.scans, parts.frames
    assumptions = [f"the key {key!r} in {CALIBRATION_NAME} means nothing" for key in calibration.unknown_keys]
    camera, up, wall_path, calibration_path = None, calibration.up, parts.wall, parts.calibration_path
    for sensor, most in ((scans, MOST_SCANS), (frames, MOST_FRAMES)):
        if sensor is not None:
            check_length(sensor.source, sensor.times, most)
    if frames is not None:
        missing = " and ".join(key for key in ("K", "world_to_camera") if getattr(calibration, key) is None)
        if missing and scans is not None:
            cause = f"lacks {missing}" if calibration_path.exists() else "is missing"
            remedy = (
                " (climbcap calibrate finds it)"
                if missing == "world_to_camera"
                else " (--calibration names one)"
            )
            raise InputError(
                f"{calibration_path}: {cause}; it is needed to join the camera with the LiDAR{remedy}"
            )
        if missing and wall_path is not None:
            assumptions.append(f"no wall scan: placing it needs {missing} in {CALIBRATION_NAME}")
            wall_path = None
        camera = _camera(calibration, frames, calibration_path)
        if calibration.K is None:
            assumptions.append(
                f"focal length {camera.focal_px:.0f} px (give K in {CALIBRATION_NAME} to set it)"
            )
        if calibration.world_to_camera is None and up is None:
            assumptions.append(f"{ASSUMED_UP}: the camera is taken to be level")
            up = np.array([0.0, 0, 1])
        frames = _on_take_clock(frames, scans, calibration)
    wall = read_wall(wall_path, progress) if wall_path else None
    if wall and calibration.wall_to_world is not None:
        wall = wall.moved(calibration.wall_to_world)
    return Take(
        path,
        scans,
        frames,
        camera,
        up,
        wall,
        (*parts.assumptions, *assumptions),
        parts.read_suit,
        calibration.video_start is not None,
        str(calibration_path),
        parts.files,
        parts.warnings,
    )


def _camera(calibration: Calibration, frames: Frames, path: Path) -> Camera:
    size = np.array([frames.width, frames.height])
    actual = f"{frames.source.name} is {frames.width}x{frames.height}"
    stated = (calibration.width or frames.width, calibration.height or frames.height)
    if stated != tuple(size):
        raise InputError(f"{path}: is for images of {stated[0]}x{stated[1]}, but {actual}")
    K = calibration.K
    if K is None:
        focal = _FOCAL_PER_LONG_SIDE * max(frames.width * frames.pixel_aspect, frames.height)
        K = np.diag([focal / frames.pixel_aspect, focal, 1.0])
        K[:2, 2] = (size - 1) / 2
    elif (np.abs(K[:2, 2] / size - 0.5) > 0.15).all() or (np.abs(K[:2, 2] / size - 0.5) >= 0.5).any():
        raise InputError(
            f"{path}: K puts the image's centre at {K[0, 2]:.0f},{K[1, 2]:.0f}, but {actual}; "
            "it seems to be for another image size"
        )
    distortion = np.zeros(5) if calibration.distortion is None else calibration.distortion
    pose = _LEVEL_CAMERA if calibration.world_to_camera is None else calibration.world_to_camera
    return Camera(frames.width, frames.height, K, distortion, pose, calibration.fisheye)


def _on_take_clock(frames: Frames, scans: Scans | None, calibration: Calibration) -> Frames:
    def overlaps(times: np.ndarray) -> bool:
        return scans is None or bool(times[0] <= scans.times[-1] and scans.times[0] <= times[-1])

    start = calibration.video_start
    if start is None:
        start = frames.times[0] if scans is None or overlaps(frames.times) else scans.times[0]
    times = frames.times - frames.times[0] + start
    if scans is not None and len(times) > 1 and not overlaps(times):
        raise InputError(
            f"{frames.source.with_name(CALIBRATION_NAME)}: video_start puts the video at {times[0]:.2f} to "
            f"{times[-1]:.2f} s, but the scans run from {scans.times[0]:.2f} to {scans.times[-1]:.2f} s"
        )
    return frames.starting_at(start)
