"""A data set's sequence, opened as a take. Its labels stay behind."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from climbcap.errors import InputError
from climbcap.io.bvh import read_bvh
from climbcap.io.calibration import CALIBRATION_NAME, parse_calibration, read_calibration_keys
from climbcap.io.clouds import cloud_from
from climbcap.io.data_set import ASCEND_K, Sequence
from climbcap.io.images import IMAGE_SUFFIXES, open_images
from climbcap.io.stamped import visible_entries
from climbcap.io.take_parts import Parts
from climbcap.take import Cloud, Frames, Scans

_WALL_NAMES = [
    f"{density}_scene_{kind}" for density in ("Dense", "Sparse") for kind in ("points.pcd", "mesh.ply")
]


def sequence_parts(path: Path) -> Parts:
    sequence, beside = Sequence.read(path), path.with_name(CALIBRATION_NAME)
    to_take, pose, origin, assumptions = (
        sequence.to_take,
        sequence.world_to_camera(),
        sequence.lidar_origin(),
        [],
    )
    keys = {"up": to_take[:3, 2], "lidar_origin": origin} | sequence.own.get("camera", {})
    if pose is not None:
        keys["world_to_camera"] = pose @ np.linalg.inv(to_take)
    keys |= read_calibration_keys(beside) if beside.exists() else {}
    calibration, frames = parse_calibration(keys, beside if beside.exists() else path), _frames(sequence)
    if frames and calibration.K is None and sequence.is_ascend:
        calibration = replace(calibration, K=ASCEND_K)
        assumptions.append(f"the data set's usual intrinsics (give K in {beside} to set them)")
    if missing := [key for key in ("K", "world_to_camera") if frames and getattr(calibration, key) is None]:
        frames = None
        assumptions.append(f"no camera: its images need {' and '.join(missing)} in {beside}")
    if calibration.lidar_origin is None:
        pose, place = (
            calibration.world_to_camera,
            "camera" if calibration.world_to_camera is not None else "origin",
        )
        origin = np.zeros(3) if pose is None else np.linalg.inv(pose)[:3, 3]
        assumptions.append(f"the LiDAR stands at the {place} (give lidar_origin in {beside} to set it)")
    else:
        origin = calibration.lidar_origin
    clouds = sequence.clouds()

    def read(index: int) -> Cloud:
        return cloud_from(dict(zip("xyz", clouds[index].T, strict=True)), path).moved(to_take)

    wall = next((path.with_name(name) for name in _WALL_NAMES if path.with_name(name).exists()), None)
    bvh = path.with_suffix(".bvh")
    return Parts(
        path,
        replace(calibration, video_start=float(frames.times[0])) if frames else calibration,
        beside,
        tuple(
            filter(
                None, [path, beside, wall, frames.source if frames else None, *path.parent.glob("*_W2C.npz")]
            )
        ),
        Scans(path, sequence.times, read, origin) if any(map(np.any, clouds)) or not frames else None,
        frames,
        wall,
        (lambda: read_bvh(bvh)) if bvh.exists() else sequence.suit,
        tuple(assumptions),
    )


def _frames(sequence: Sequence) -> Frames | None:
    """Images belong to frames by the last number in their names, or else in order."""
    folder = sequence.image_folder()
    paths = (
        [each for each in visible_entries(folder) if each.suffix.lower() in IMAGE_SUFFIXES]
        if folder.is_dir()
        else []
    )
    if not paths:
        return None
    numbered = {path: [int(digits) for digits in re.findall(r"\d+", path.stem)] for path in paths}
    paths.sort(key=numbered.__getitem__)
    by_number = {numbers[-1]: path for path, numbers in numbered.items() if numbers}
    known = np.isin(sequence.numbers, list(by_number))
    if len(paths) == len(known) and not known.all():
        return open_images(folder, sequence.times, paths)
    if known.mean() < 0.9:
        raise InputError(
            f"{folder}: its {len(paths)} images ({paths[0].name} to {paths[-1].name}) match neither the count nor the "
            f"numbers of the {len(known)} frames ({sequence.numbers[0]:.0f} to {sequence.numbers[-1]:.0f})"
        )
    return open_images(
        folder, sequence.times[known], [by_number[number] for number in sequence.numbers[known]]
    )
