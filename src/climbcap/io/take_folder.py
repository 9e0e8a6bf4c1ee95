"""Opening a take: a video file, a data set's sequence, or a folder laid out as docs/takes.md describes."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from climbcap.errors import InputError
from climbcap.io.bvh import read_bvh
from climbcap.io.calibration import Calibration, read_calibration
from climbcap.io.clouds import CLOUD_READERS, read_cloud
from climbcap.io.data_set import is_sequence
from climbcap.io.data_set_take import sequence_parts
from climbcap.io.images import IMAGE_SUFFIXES, open_images
from climbcap.io.mvnx import read_mvnx
from climbcap.io.stamped import stamped_files, visible_entries
from climbcap.io.take_parts import Parts, assemble
from climbcap.io.video import VIDEO_SUFFIXES, open_video
from climbcap.io.wall_scan import SCAN_SUFFIXES
from climbcap.progress import Progress, silent
from climbcap.result import Capture
from climbcap.take import Frames, Scans, Take

_UNREAD_WALL_SUFFIXES = (".xyz", ".pts", ".gltf", ".fbx", ".usdz")
_SUIT_READERS = {".mvnx": read_mvnx, ".bvh": read_bvh}


def open_take(path: Path, progress: Progress = silent) -> Take:
    return assemble(find_parts(path), progress)


def find_parts(path: Path) -> Parts:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if is_sequence(path):
        return sequence_parts(path)
    if not path.is_dir():
        return Parts(path, Calibration(), frames=open_video(path))
    entries = visible_entries(path)
    calibration_path = calibration_file(path)
    calibration = read_calibration(calibration_path) if calibration_path else Calibration()
    scans, frames = _open_scans(entries, calibration), _open_frames(entries)
    if scans is None and frames is None:
        raise InputError(f"{path}: not a take: it holds no lidar/ folder, video.* file or images/ folder")
    wall = _entry(entries, "wall", SCAN_SUFFIXES) or _entry(entries, "wall", _UNREAD_WALL_SUFFIXES)
    suits = (
        partial(read, file)
        for kind, read in _SUIT_READERS.items()
        if (file := _entry(entries, "imu", [kind]))
    )
    return Parts(path, calibration, scans, frames, wall, next(suits, None))


def frames_of(result: Capture, moved_to: Path | None = None) -> Frames | None:
    """The video that a result was captured from, on its clock."""
    if result.camera is None:
        return None
    if moved_to is None and not result.take.exists():
        raise InputError(f"{result.take}: the take is no longer there; give its new place with --take")
    frames = assemble(replace(find_parts(moved_to or result.take), wall=None)).frames
    if frames is None or (frames.width, frames.height) != (result.camera.width, result.camera.height):
        raise InputError(f"{moved_to or result.take}: does not hold the video that was captured")
    return frames


def calibration_file(folder: Path) -> Path | None:
    return _entry(visible_entries(folder), "calibration", [".json"])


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
    return open_images(images, *stamped_files(images, IMAGE_SUFFIXES)) if images else None
