"""The coach's report."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np

from climbcap.analysis.climb import Analysis, analyse
from climbcap.errors import InputError
from climbcap.geometry import transform
from climbcap.io.analysis_file import analysis_record, json_text
from climbcap.io.atomic import staged
from climbcap.io.result_folder import ANALYSIS_NAME, REPORT_NAME, load
from climbcap.io.take_folder import frames_of
from climbcap.io.video import write_video
from climbcap.present.page import figure_data, mesh_data, packed, page
from climbcap.present.wall_mesh import wall_mesh
from climbcap.progress import Progress, counted, silent
from climbcap.result import Capture
from climbcap.timeline import thinned

_FOOTAGE_SIDE, _FOOTAGE_RATE_HZ = 640, 30.0


def report(
    out: str | PathLike[str],
    *,
    climber: str = "",
    footage: bool = False,
    take: str | PathLike[str] | None = None,
    progress: Progress = silent,
) -> Path:
    """Write `report.html` and `analysis.json` into the result's folder, and return the page's path."""
    result = load(out)
    analysis = analyse(result)
    record = analysis_record(analysis, result, climber)
    data = {
        "analysis": record,
        "sensors": _sensors(result),
        "figure": figure_data(result, analysis.wall.to_upright),
        "wall": wall_data(result, analysis),
        "footage": _footage(result, None if take is None else Path(take), progress) if footage else None,
    }
    with staged(Path(out)) as scratch:
        (scratch / ANALYSIS_NAME).write_text(json_text(record) + "\n")
        text = page(" · ".join(filter(None, [climber, result.name])), "report.js", data)
        (scratch / REPORT_NAME).write_text(text, encoding="utf-8", errors="replace")
    return Path(out) / REPORT_NAME


def wall_data(result: Capture, analysis: Analysis) -> dict[str, Any] | None:
    if (mesh := wall_mesh(result.scene, analysis.wall)) is None:
        return None
    return mesh_data(replace(mesh, vertices=transform(analysis.wall.to_upright, mesh.vertices)))


def _sensors(result: Capture) -> str:
    used = {"video": result.camera, "LiDAR": result.seen.has_lidar, "a suit": result.summary.suit}
    return " and ".join(name for name, sensor in used.items() if sensor)


def _footage(result: Capture, take: Path | None, progress: Progress) -> dict[str, Any]:
    if (frames := frames_of(result, take)) is None:
        raise InputError(f"{result.take}: has no video to put in the report")
    indices, scale = thinned(frames.times, _FOOTAGE_RATE_HZ), _FOOTAGE_SIDE / max(frames.width, frames.height)
    images = counted(frames.read(indices.tolist()), len(indices), "Shrinking the video", progress)
    small = (cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for image in images)
    with TemporaryDirectory() as scratch:
        write_video(path := Path(scratch) / "footage.mp4", frames.times[indices], small, crf=28)
        return {"start": float(frames.times[0]), "video": packed(np.fromfile(path, np.uint8), "Uint8")}
