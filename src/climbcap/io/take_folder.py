"""Opening a take: a video, a recording, a data set's sequence, or a folder laid out as docs/takes.md describes."""

import os
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from climbcap.errors import InputError
from climbcap.io.bag import BAG_SUFFIXES
from climbcap.io.bag_take import read_bag
from climbcap.io.bvh import read_bvh
from climbcap.io.calibration import CALIBRATION_NAME, parse_calibration
from climbcap.io.clouds import CLOUD_READERS, read_cloud
from climbcap.io.damage import tolerant_frames, tolerant_scans
from climbcap.io.data_set import is_sequence
from climbcap.io.data_set_take import sequence_parts
from climbcap.io.foreign_calibration import FOREIGN_NAME, calibration_keys
from climbcap.io.images import IMAGE_SUFFIXES, open_images
from climbcap.io.mvnx import read_mvnx
from climbcap.io.ouster import OUSTER_SUFFIXES, open_ouster
from climbcap.io.stamped import stamped_files, visible_entries
from climbcap.io.take_parts import Parts, assemble
from climbcap.io.video import VIDEO_SUFFIXES, open_video
from climbcap.io.wall_scan import SCAN_SUFFIXES
from climbcap.progress import Progress, silent
from climbcap.result import Capture
from climbcap.settings import TakeOptions
from climbcap.take import Frames, Scans, Take

_UNREAD_WALL_SUFFIXES = (".xyz", ".pts", ".gltf", ".fbx", ".usdz")
_SUIT_READERS = {".mvnx": read_mvnx, ".bvh": read_bvh}
_RECORDING_SUFFIXES = (*BAG_SUFFIXES, *OUSTER_SUFFIXES)
_PART_NAMES = ("lidar", "images", "video", "calibration", "wall")
_USUAL = TakeOptions()


def open_take(path: Path, progress: Progress = silent, options: TakeOptions = _USUAL) -> Take:
    return assemble(find_parts(path, options), progress)


def find_parts(path: Path, options: TakeOptions = _USUAL) -> Parts:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if is_sequence(path):
        return sequence_parts(path)
    entries = visible_entries(path) if path.is_dir() else []
    lidar, recording, video, images = _sensor_files(path, entries)
    unread = [each for each in entries if _is_recording(each) and not recording]
    files, stated = _stated_calibration(entries, options)
    source = files[-1] if files else recording or (path if path.is_dir() else path.parent) / CALIBRATION_NAME
    scans, frames, keys, warnings = None, None, dict[str, Any](), tuple[str, ...]()
    if recording and recording.suffix.lower() in OUSTER_SUFFIXES:
        scans = open_ouster(recording)
    elif recording:
        scans, frames, keys, warnings = read_bag(
            recording, replace(options, camera_topic="none") if video or images else options
        )
    # Intrinsics from two places must not be mixed.
    keys = {"world_to_camera": keys.get("world_to_camera")} if "K" in stated else keys
    calibration = parse_calibration(keys | stated, source)
    frame_rate = options.frame_rate or calibration.frame_rate
    if lidar:
        scans = _open_scans(lidar, options.scan_rate or calibration.scan_rate)
    if scans and calibration.lidar_origin is not None:
        scans = replace(scans, origin=calibration.lidar_origin)
    if images:
        frames = open_images(images, *stamped_files(images, IMAGE_SUFFIXES, frame_rate, "frame_rate"))
    elif video:
        frames = open_video(video)
        frames = replace(frames, times=np.arange(len(frames.times)) / frame_rate) if frame_rate else frames
    wall = _entry(entries, "wall", SCAN_SUFFIXES) or _entry(entries, "wall", _UNREAD_WALL_SUFFIXES)
    suit = _entry(entries, "imu", [".mvnx"]) or _entry(entries, "imu", [".bvh"])
    read_suit = partial(_SUIT_READERS[suit.suffix.lower()], suit) if suit else None
    if recording and recording.suffix.lower() == ".pcap":
        files += recording.parent.glob("*.json")
    inputs = [*files, *filter(None, [lidar, images, video, wall, suit])]
    inputs += [each for each in entries if each.suffix.lower() in BAG_SUFFIXES] if recording == path else []
    inputs += [recording] if recording and (recording != path or not path.is_dir()) else []
    notes = tuple(
        f"{each.name} is not part of the take (name it lidar{each.suffix} to use it)" for each in unread
    )
    scans, frames = scans and tolerant_scans(scans), frames and tolerant_frames(frames)
    return Parts(
        path,
        calibration,
        source,
        tuple(inputs),
        scans,
        frames,
        wall,
        read_suit,
        notes,
        keys | stated,
        warnings,
    )


def frames_of(result: Capture, moved_to: Path | None = None) -> Frames | None:
    """The video that a result was captured from, on its clock."""
    if result.camera is None:
        return None
    if moved_to is None and not result.take.exists():
        raise InputError(f"{result.take}: the take is no longer there; give its new place with --take")
    stated = result.settings.calibration
    options = replace(result.settings, calibration=stated if stated and stated.exists() else None)
    frames = find_parts(moved_to or result.take, options).frames
    if frames is None or (frames.width, frames.height) != (result.camera.width, result.camera.height):
        raise InputError(f"{moved_to or result.take}: does not hold the video that was captured")
    return frames.starting_at(result.seen.video_start)


def last_changed(path: Path) -> float:
    """When a file of the take was last written, added or removed, without opening any."""
    parts = [
        each
        for each in (visible_entries(path) if path.is_dir() else [path])
        if each == path
        or each.stem.lower() in _PART_NAMES
        or FOREIGN_NAME.fullmatch(each.name)
        or _is_recording(each)
    ]
    files = (file for part in parts for file in (part, *part.glob("*")))
    return max((file.stat().st_mtime for file in files if file.exists()), default=0)


def _entry(entries: list[Path], stem: str, suffixes: Collection[str]) -> Path | None:
    found = [path for path in entries if path.stem.lower() == stem and path.suffix.lower() in suffixes]
    if len(found) > 1:
        raise InputError(f"{found[0].parent}: holds both {found[0].name} and {found[1].name}; keep one")
    return found[0] if found else None


def _sensor_files(
    path: Path, entries: list[Path]
) -> tuple[Path | None, Path | None, Path | None, Path | None]:
    """The folder of scans or the recording, and the video or the folder of images."""
    if not path.is_dir():
        return (None, path, None, None) if _is_recording(path) else (None, None, path, None)
    lidar, images = _entry(entries, "lidar", ["", *_RECORDING_SUFFIXES]), _entry(entries, "images", [""])
    if (video := _entry(entries, "video", VIDEO_SUFFIXES)) and images:
        raise InputError(f"{path}: holds both {video.name} and {images.name}/; keep one")
    if lidar and not _is_recording(lidar):
        return lidar, None, video, images
    if lidar or _is_recording(path) or video or images:
        return None, lidar or (path if _is_recording(path) else None), video, images
    if len(found := list(filter(_is_recording, entries))) > 1:
        raise InputError(f"{path}: holds the recordings {', '.join(each.name for each in found)}; name one")
    if not found:
        raise InputError(
            f"{path}: not a take: it holds no lidar/ folder, video.* file, images/ folder or bag"
        )
    return None, found[0], None, None


def _is_recording(path: Path) -> bool:
    """A ROS 2 bag is a folder, with a metadata.yaml beside its data."""
    if not path.is_dir():
        return path.suffix.lower() in _RECORDING_SUFFIXES
    return os.access(path / "metadata.yaml", os.F_OK) and any(
        _is_recording(each) for each in path.glob("*.*")
    )


def _stated_calibration(entries: list[Path], options: TakeOptions) -> tuple[list[Path], dict[str, Any]]:
    """The files and their keys. `calibration.json` overrules another tool's file, and --calibration both."""
    groups = [[file] for file in (_entry(entries, "calibration", [".json"]), options.calibration) if file]

    def keys() -> dict[str, Any]:
        found = [calibration_keys(group, options.camera_topic) for group in groups]
        return {name: value for each in found for name, value in each.items() if value is not None}

    if "K" not in keys() and (foreign := [each for each in entries if FOREIGN_NAME.fullmatch(each.name)]):
        groups.insert(0, foreign)
    return [file for group in groups for file in group], keys()


def _open_scans(folder: Path, rate: float | None) -> Scans:
    times, paths = stamped_files(folder, CLOUD_READERS.keys(), rate, "scan_rate")
    return Scans(folder, times, lambda index: read_cloud(paths[index]), np.zeros(3))
