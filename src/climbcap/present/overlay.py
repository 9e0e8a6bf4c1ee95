"""The fitted mesh, drawn on the take's video."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from climbcap.body.posing import interpolate_poses
from climbcap.body.rig import side_colours
from climbcap.camera import Camera
from climbcap.geometry import unit
from climbcap.io.atomic import staged
from climbcap.io.body_file import body_of
from climbcap.io.images import write_image
from climbcap.io.result_folder import OVERLAY_IMAGE_NAME, OVERLAY_VIDEO_NAME, load
from climbcap.io.take_folder import frames_of
from climbcap.io.video import write_video
from climbcap.present.side_view import SideView
from climbcap.progress import Progress, counted, silent
from climbcap.raycast import Canvas, Mesh
from climbcap.result import Capture
from climbcap.take import Frames
from climbcap.timeline import covered, distance_to, interpolate, period

_LONGEST_SIDE = 1280
_SIDE_VIEW_HEIGHT = 720
_OPACITY = 0.7


def write_overlay(
    folder: Path, side_view: bool = False, take: Path | None = None, progress: Progress = silent
) -> Path:
    """Draw the result in `folder` into a video there, or a picture for a single frame, and return its path."""
    result = load(folder)
    frames = frames_of(result, take)
    if result.camera is None or frames is None:
        return _side_view_alone(result, folder, progress)
    return _write(folder, frames.times, _pictures(result, result.camera, frames, side_view), progress)


def _side_view_alone(result: Capture, folder: Path, progress: Progress) -> Path:
    side, times = SideView(result, _SIDE_VIEW_HEIGHT), result.motion.times
    return _write(folder, times, map(side.picture, _meshes(result, times)), progress)


def _write(folder: Path, times: np.ndarray, pictures: Iterator[np.ndarray], progress: Progress) -> Path:
    name = OVERLAY_VIDEO_NAME if len(times) > 1 else OVERLAY_IMAGE_NAME
    with staged(folder) as scratch:
        if len(times) > 1:
            write_video(scratch / name, times, counted(pictures, len(times), "Drawing", progress))
        else:
            write_image(scratch / name, next(pictures))
    return folder / name


def _pictures(result: Capture, camera: Camera, frames: Frames, side_view: bool) -> Iterator[np.ndarray]:
    camera = camera.scaled(min(1, _LONGEST_SIDE / max(frames.width, frames.height)))
    canvas, light = Canvas(camera), unit(np.array([-0.3, -0.5, -1]) @ camera.axes)
    side = SideView(result, camera.height) if side_view else None
    images, sways = frames.read(range(len(frames.times))), result.seen.sways_at(frames.times)
    for mesh, image, sway in zip(_meshes(result, frames.times), images, sways, strict=True):
        picture = cv2.resize(image, (camera.width, camera.height), interpolation=cv2.INTER_AREA)
        if mesh is not None:
            canvas.draw(
                picture, replace(mesh, vertices=camera.unswayed(mesh.vertices, sway)), light, opacity=_OPACITY
            )
        yield picture if side is None else np.hstack([picture, side.picture(mesh)])


def _meshes(result: Capture, wanted: np.ndarray) -> Iterator[Mesh | None]:
    motion, body = result.motion, body_of(result)
    times, colours = motion.times[motion.valid], side_colours(body)
    poses = interpolate_poses(times, motion.poses[motion.valid], wanted)
    trans = interpolate(times, motion.trans[motion.valid], wanted)
    shown = covered(motion.times, motion.valid, wanted)
    shown |= distance_to(times, wanted) <= (0.4 * period(motion.times) or 0.05)
    for pose, place, is_shown in zip(poses, trans, shown, strict=True):
        yield (
            Mesh(body.vertices(pose[None], place[None], motion.betas)[0], body.faces, colours)
            if is_shown
            else None
        )
