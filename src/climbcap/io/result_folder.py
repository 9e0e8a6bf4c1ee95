"""A capture's folder. docs/output.md lists its files."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path

from climbcap.camera import Camera
from climbcap.errors import InputError, reading
from climbcap.io.atomic import staged
from climbcap.io.calibration import camera_keys, parse_calibration
from climbcap.io.clouds import read_cloud
from climbcap.io.keyframe_file import keyframes_text, read_keyframes
from climbcap.io.motion_file import FORMAT_VERSION, read_motion, write_motion
from climbcap.io.observations_file import read_observations, write_observations
from climbcap.io.ply import ply_bytes
from climbcap.io.stages import STAGES_NAME
from climbcap.keyframe import KeyFrame
from climbcap.motion import Motion
from climbcap.result import Capture, SuitSummary, Summary
from climbcap.scene import Scene
from climbcap.settings import AnnotateSettings, Pick, PickPoint, Settings, TermWeights

MOTION_NAME, RECORD_NAME, SCENE_NAME = "motion.npz", "capture.json", "scene.ply"
OBSERVATIONS_NAME, KEYFRAMES_NAME, UNREPAIRED_NAME = "observations.npz", "keyframes.json", "unrepaired.npz"
OVERLAY_VIDEO_NAME, OVERLAY_IMAGE_NAME = "overlay.mp4", "overlay.png"
REPORT_NAME, ANALYSIS_NAME = "report.html", "analysis.json"
EXPORT_NAMES = {kind: f"motion.{kind}" for kind in ("glb", "bvh", "c3d", "trc", "csv")} | {
    "amass": "amass.npz"
}
_DERIVED = (OVERLAY_VIDEO_NAME, OVERLAY_IMAGE_NAME, REPORT_NAME, ANALYSIS_NAME, *EXPORT_NAMES.values())


def check_destination(folder: Path, overwrite: bool) -> None:
    """Refuse before the work is done, not after."""
    if blocker := next((path for path in (folder, *folder.parents) if path.is_file()), None):
        raise InputError(f"{blocker}: is a file, but the result needs a folder")
    ours = (MOTION_NAME, RECORD_NAME, SCENE_NAME, OBSERVATIONS_NAME, UNREPAIRED_NAME)
    is_unfinished = (folder / STAGES_NAME).exists() and not (folder / RECORD_NAME).exists()
    if not (overwrite or is_unfinished) and (taken := [name for name in ours if (folder / name).exists()]):
        raise InputError(f"{folder}: already holds {taken[0]}; choose another folder, or pass --overwrite")
    read_keyframes(folder / KEYFRAMES_NAME)


def save(capture: Capture, folder: Path, unrepaired: Motion | None = None) -> None:
    record = {
        "format_version": FORMAT_VERSION,
        "take": capture.take,
        "settings": asdict(capture.settings),
        "camera": capture.camera and camera_keys(capture.camera),
        "summary": asdict(capture.summary),
    }
    stale = (SCENE_NAME, UNREPAIRED_NAME, *_DERIVED) if (folder / RECORD_NAME).exists() else ()
    # The record goes first and comes back last, so that no mixture of two results passes for one.
    with staged(folder, last=RECORD_NAME) as scratch:
        write_motion(scratch / MOTION_NAME, capture.motion)
        write_observations(scratch / OBSERVATIONS_NAME, capture.seen)
        (scratch / RECORD_NAME).write_text(json.dumps(record, indent=2, default=str) + "\n")
        if capture.scene is not None:
            scene = capture.scene
            (scratch / SCENE_NAME).write_bytes(ply_bytes(scene.points, scene.normals, scene.colours))
        if unrepaired is not None:
            write_motion(scratch / UNREPAIRED_NAME, unrepaired)
        for name in stale:  # These would pass for the new result's.
            (folder / name).unlink(missing_ok=True)


def load(folder: str | PathLike[str]) -> Capture:
    """Open the folder that `capture` or `annotate` wrote."""
    folder = Path(folder)
    if not (folder / RECORD_NAME).exists():
        raise InputError(f"{folder}: is not a folder that capture or annotate wrote: it has no {RECORD_NAME}")
    motion, path = read_motion(folder / MOTION_NAME), folder / RECORD_NAME
    scene = None
    if (folder / SCENE_NAME).exists() and (cloud := read_cloud(folder / SCENE_NAME)).normals is not None:
        scene = Scene(cloud.points, cloud.normals, cloud.colours)
    with reading(path, "record of a capture"):
        record = json.loads(path.read_bytes())
        settings, summary = record["settings"], record["summary"]
        settings |= {
            "pick": settings["pick"] and Pick(**settings["pick"]),
            "pick_point": settings["pick_point"] and PickPoint(**settings["pick_point"]),
            "term": TermWeights(**settings["term"]),
        }
        summary |= {key: tuple(summary[key]) for key in ("assumptions", "warnings", "found")}
        keys = parse_calibration(record["camera"] or {}, path)
        camera = record["camera"] and Camera(**{name: getattr(keys, name) for name in record["camera"]})
        return Capture(
            motion,
            Summary(**summary | {"suit": summary["suit"] and SuitSummary(**summary["suit"])}),
            Path(record["take"]),
            (AnnotateSettings if "anchor" in settings else Settings)(**settings),
            read_observations(folder / OBSERVATIONS_NAME, camera, scene),
        )


def load_unrepaired(folder: Path) -> Motion:
    return read_motion(
        next(path for name in (UNREPAIRED_NAME, MOTION_NAME) if (path := folder / name).exists())
    )


def save_repair(folder: Path, unrepaired: Motion, repaired: Motion, keys: Sequence[KeyFrame] | None) -> None:
    """With `keys` of None, the user's file stays as they wrote it."""
    with staged(folder) as scratch:  # First and alone: it is the only copy once the motion is replaced.
        write_motion(scratch / UNREPAIRED_NAME, unrepaired)
    with staged(folder) as scratch:
        write_motion(scratch / MOTION_NAME, repaired)
        if keys is not None:
            (scratch / KEYFRAMES_NAME).write_text(keyframes_text(keys))
