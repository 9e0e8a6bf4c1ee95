"""Opening a take: a video file, or a folder laid out as docs/takes.md describes."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from climbcap.camera import Camera
from climbcap.errors import InputError
from climbcap.geometry import transform
from climbcap.io.calibration import Calibration, read_calibration
from climbcap.io.clouds import CLOUD_READERS, MESH_SUFFIXES, read_cloud, read_wall
from climbcap.io.images import open_images
from climbcap.io.stamped import stamped_files, visible_entries
from climbcap.io.video import VIDEO_SUFFIXES, open_video
from climbcap.take import Cloud, Frames, Scans, Take

CALIBRATION_NAME, TRUTH_NAME = "calibration.json", "truth.npz"
_WALL_SUFFIXES = sorted({".pcd", *MESH_SUFFIXES})
_UNREAD_WALL_SUFFIXES = (".las", ".laz", ".e57", ".xyz", ".pts", ".gltf", ".fbx", ".usdz")
# A phone's main camera, filming: about 64 degrees across the longer side.
_FOCAL_PER_LONG_SIDE = 0.8
# A level camera at the origin of a z-up world, looking along y.
_LEVEL_CAMERA = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])


def open_take(path: Path) -> Take:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if not path.is_dir():
        return _assemble(path, None, open_video(path), Calibration(), None)
    entries = visible_entries(path)
    calibration_path = _entry(entries, "calibration", [".json"])
    calibration = read_calibration(calibration_path) if calibration_path else Calibration()
    scans, frames = _open_scans(entries, calibration), _open_frames(entries)
    if scans is None and frames is None:
        raise InputError(f"{path}: not a take: it holds no lidar/ folder, video.* file or images/ folder")
    return _assemble(path, scans, frames, calibration, _open_wall(entries, calibration))


def _assemble(
    path: Path, scans: Scans | None, frames: Frames | None, calibration: Calibration, wall: Cloud | None
) -> Take:
    assumptions = [f"the key {key!r} in {CALIBRATION_NAME} means nothing" for key in calibration.unknown_keys]
    if frames is None:
        return Take(path, scans, None, None, calibration.up, wall, tuple(assumptions))
    calibration_path = path / CALIBRATION_NAME
    missing = [key for key in ("K", "world_to_camera") if getattr(calibration, key) is None]
    if missing and scans is not None:
        cause = f"lacks {' and '.join(missing)}" if calibration_path.exists() else "is missing"
        raise InputError(f"{calibration_path}: {cause}; it is needed to join the camera with the LiDAR")
    if missing and wall is not None:
        assumptions.append(f"no wall scan: placing it needs {' and '.join(missing)} in {CALIBRATION_NAME}")
        wall = None
    camera, up = _camera(calibration, frames, calibration_path), calibration.up
    if calibration.K is None:
        assumptions.append(f"focal length {camera.focal_px:.0f} px (give K in {CALIBRATION_NAME} to set it)")
    if calibration.world_to_camera is None and up is None:
        assumptions.append("the vertical: the camera is taken to be level")
        up = np.array([0.0, 0, 1])
    clocked = _on_take_clock(frames, scans, calibration)
    if calibration.video_start is None and clocked.times[0] != frames.times[0]:
        assumptions.append(
            f"the video starts with the first scan (give video_start in {CALIBRATION_NAME} to set it)"
        )
    return Take(path, scans, clocked, camera, up, wall, tuple(assumptions))


def _entry(entries: list[Path], stem: str, suffixes: Collection[str]) -> Path | None:
    found = [path for path in entries if path.stem.lower() == stem and path.suffix.lower() in suffixes]
    if len(found) > 1:
        raise InputError(f"{found[0].parent}: holds both {found[0].name} and {found[1].name}; keep one")
    return found[0] if found else None


def _open_scans(entries: list[Path], calibration: Calibration) -> Scans | None:
    folder = _entry(entries, "lidar", [""])
    if folder is None:
        return None
    times, paths = stamped_files(folder, CLOUD_READERS.keys())
    origin = np.zeros(3) if calibration.lidar_origin is None else calibration.lidar_origin
    return Scans(folder, times, lambda index: read_cloud(paths[index]), origin)


def _open_frames(entries: list[Path]) -> Frames | None:
    video, images = _entry(entries, "video", VIDEO_SUFFIXES), _entry(entries, "images", [""])
    if video and images:
        raise InputError(f"{video.parent}: holds both {video.name} and {images.name}/; keep one")
    if video:
        return open_video(video)
    return open_images(images) if images else None


def _open_wall(entries: list[Path], calibration: Calibration) -> Cloud | None:
    path, unread = (_entry(entries, "wall", suffixes) for suffixes in (_WALL_SUFFIXES, _UNREAD_WALL_SUFFIXES))
    if path is None and unread:
        raise InputError(f"{unread}: save the wall scan as one of {', '.join(_WALL_SUFFIXES)}")
    if path is None:
        return None
    wall, to_world = read_wall(path), calibration.wall_to_world
    if to_world is None:
        return wall
    normals = None if wall.normals is None else wall.normals @ to_world[:3, :3].T
    return Cloud(transform(to_world, wall.points), normals=normals)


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
    return Camera(frames.width, frames.height, K, distortion, pose)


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
    return replace(frames, times=times)
