"""`calibrate`: where a take's wall scan and camera lie in the LiDAR's frame."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from climbcap.errors import InputError
from climbcap.io.atomic import staged
from climbcap.io.body_file import default_body
from climbcap.io.take_folder import find_parts
from climbcap.io.take_parts import Parts, assemble
from climbcap.io.wall_scan import read_wall
from climbcap.label.camera_pose import find_camera
from climbcap.label.finding import Finding
from climbcap.label.registration import register
from climbcap.observe.background import learn_background
from climbcap.observe.observer import observe
from climbcap.pipeline import fit_take
from climbcap.progress import Progress, silent
from climbcap.settings import Settings

KEYS = {"wall": "wall_to_world", "camera": "world_to_camera"}


@dataclass(frozen=True)
class Calibrated:
    findings: dict[str, Finding]
    """By their keys in `calibration.json`."""
    keys: dict[str, Any]
    """That file's content, with the findings that are sure."""

    @property
    def text(self) -> str:
        return (
            "{\n"
            + ",\n".join(
                f"  {json.dumps(key)}: {json.dumps(value, default=np.ndarray.tolist)}"
                for key, value in self.keys.items()
            )
            + "\n}\n"
        )


def calibrate(
    take: str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    find: Sequence[str] = (),
    pairs: Sequence[Sequence[float]] = (),
    overwrite: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Calibrated:
    """Find "wall", "camera" or both: by default those that the calibration lacks. Only the file `out` is written.

    A pair is a point's x, y and z in the scan and then in the world. `options` are the fields of `TakeOptions`.
    """
    path, target = Path(take), None if out is None else Path(out)
    if target is not None and (target.is_dir() or (target.exists() and not overwrite)):
        raise InputError(
            f"{target}: already exists; name a new file" + ", or pass --overwrite" * target.is_file()
        )
    parts = find_parts(path, Settings(**options))
    if parts.scans is None:
        raise InputError(f"{path}: has no lidar/ to calibrate against")
    wanted, findings = _wanted(parts, [*find, *["wall"] * bool(len(pairs))]), {}
    with threadpool_limits(1, user_api="blas"):
        if parts.wall is not None and "wall" in wanted:
            scan, static = read_wall(parts.wall, progress), learn_background(parts.scans, progress).points
            findings[KEYS["wall"]] = register(
                scan, static, parts.scans.origin, np.reshape(pairs, (-1, 2, 3)), progress
            )
        if "camera" in wanted:
            findings[KEYS["camera"]] = _camera(parts, progress)
    sure = {key: finding.matrix.tolist() for key, finding in findings.items() if finding.matrix is not None}
    result = Calibrated(findings, parts.keys | sure)
    if target is not None and sure:
        with staged(target.parent) as scratch:
            (scratch / target.name).write_text(result.text)
    return result


def _wanted(parts: Parts, asked: list[str]) -> list[str]:
    present = {"wall": parts.wall is not None, "camera": parts.frames is not None}
    if absent := [name for name in asked if not present.get(name)]:
        raise InputError(f"{parts.path}: has no {absent[0]} to calibrate")
    wanted = asked or [
        name for name, key in KEYS.items() if present[name] and getattr(parts.calibration, key) is None
    ]
    if not wanted:
        raise InputError(
            f"{parts.path}: lacks no calibration; to find one anew, pass --find wall or --find camera"
        )
    if "camera" in wanted and parts.calibration.K is None:
        raise InputError(f"{parts.calibration_path}: lacks K, which finding the camera's pose needs")
    return wanted


def _camera(parts: Parts, progress: Progress) -> Finding:
    """Each sensor on its own, since nothing joins them yet."""
    take = assemble(
        replace(parts, wall=None, calibration=replace(parts.calibration, world_to_camera=np.eye(4)))
    )
    motion = fit_take(replace(take, frames=None, camera=None), Settings(), progress).motion
    return find_camera(motion, default_body(), observe(replace(take, scans=None), Settings(), progress))
