"""A capture's folder: `motion.npz`, `capture.json` and `scene.ply`."""

import json
from dataclasses import asdict
from os import PathLike
from pathlib import Path

from climbcap.camera import Camera
from climbcap.errors import InputError, reading
from climbcap.io.atomic import staged
from climbcap.io.calibration import camera_keys, parse_calibration
from climbcap.io.clouds import read_cloud
from climbcap.io.motion_file import FORMAT_VERSION, read_motion, write_motion
from climbcap.io.ply import ply_bytes
from climbcap.result import Capture, Summary
from climbcap.scene import Scene
from climbcap.settings import Pick, Settings, TermWeights

MOTION_NAME, RECORD_NAME, SCENE_NAME = "motion.npz", "capture.json", "scene.ply"
OVERLAY_VIDEO_NAME, OVERLAY_IMAGE_NAME = "overlay.mp4", "overlay.png"


def check_destination(folder: Path, overwrite: bool) -> None:
    """Refuse before the work is done, not after."""
    if blocker := next((path for path in (folder, *folder.parents) if path.is_file()), None):
        raise InputError(f"{blocker}: is a file, but the result needs a folder")
    taken = [name for name in (MOTION_NAME, RECORD_NAME, SCENE_NAME) if (folder / name).exists()]
    if taken and not overwrite:
        raise InputError(f"{folder}: already holds {taken[0]}; choose another folder, or pass --overwrite")


def save(capture: Capture, folder: Path) -> None:
    record = {
        "format_version": FORMAT_VERSION,
        "take": capture.take,
        "settings": asdict(capture.settings),
        "camera": capture.camera and camera_keys(capture.camera),
        "summary": asdict(capture.summary),
    }
    replaces = (folder / RECORD_NAME).exists()
    with staged(folder) as scratch:
        write_motion(scratch / MOTION_NAME, capture.motion)
        (scratch / RECORD_NAME).write_text(json.dumps(record, indent=2, default=str) + "\n")
        if capture.scene is not None:
            (scratch / SCENE_NAME).write_bytes(ply_bytes(capture.scene.points, capture.scene.normals))
        if replaces:  # These would pass for the new result's.
            for name in (SCENE_NAME, OVERLAY_VIDEO_NAME, OVERLAY_IMAGE_NAME):
                (folder / name).unlink(missing_ok=True)


def load(folder: str | PathLike[str]) -> Capture:
    """Open the folder that `capture` wrote."""
    folder = Path(folder)
    motion, path = read_motion(folder / MOTION_NAME), folder / RECORD_NAME
    scene = None
    if (folder / SCENE_NAME).exists() and (cloud := read_cloud(folder / SCENE_NAME)).normals is not None:
        scene = Scene(cloud.points, cloud.normals)
    with reading(path, "record of a capture"):
        record = json.loads(path.read_bytes())
        settings, summary = record["settings"], record["summary"]
        nested = {
            "pick": settings["pick"] and Pick(**settings["pick"]),
            "term": TermWeights(**settings["term"]),
        }
        keys = parse_calibration(record["camera"] or {}, path)
        return Capture(
            motion,
            Summary(**summary | {key: tuple(summary[key]) for key in ("assumptions", "warnings")}),
            Path(record["take"]),
            Settings(**settings | nested),
            record["camera"] and Camera(**{name: getattr(keys, name) for name in record["camera"]}),
            scene,
        )
