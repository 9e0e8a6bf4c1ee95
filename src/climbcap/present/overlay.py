"""The fitted mesh, drawn on the take's video."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from climbcap.body.model import Body
from climbcap.body.posing import interpolate_poses
from climbcap.body.skeleton import LIMBS
from climbcap.errors import InputError
from climbcap.geometry import unit
from climbcap.io.atomic import staged
from climbcap.io.body_file import body_named
from climbcap.io.images import write_image
from climbcap.io.result_folder import OVERLAY_IMAGE_NAME, OVERLAY_VIDEO_NAME, load
from climbcap.io.take_folder import open_take
from climbcap.io.video import write_video
from climbcap.present.side_view import SideView
from climbcap.progress import Progress, counted, silent
from climbcap.raycast import Canvas, Mesh
from climbcap.result import Capture
from climbcap.take import Frames
from climbcap.timeline import covered, distance_to, interpolate, period

_LONGEST_SIDE = 1280
_OPACITY = 0.7
_TRUNK, _LEFT, _RIGHT = (0.95, 0.95, 0.95), (1.0, 0.6, 0.15), (0.25, 0.7, 1.0)


def write_overlay(
    folder: Path, side_view: bool = False, take: Path | None = None, progress: Progress = silent
) -> Path:
    """Draw the result in `folder` into a video there, or a picture for a single frame, and return its path."""
    result = load(folder)
    if take is None and not result.take.exists():
        raise InputError(f"{result.take}: the take is no longer there; give its new place with --take")
    frames = open_take(take or result.take).frames
    if frames is None or (frames.width, frames.height) != (result.camera.width, result.camera.height):
        raise InputError(f"{take or result.take}: does not hold the video that {folder} was captured from")
    body = body_named(result.motion.body, result.settings.body)
    if body is None:
        raise InputError(f"{result.settings.body}: is not the body model that {folder} was captured with")
    name = OVERLAY_VIDEO_NAME if len(frames.times) > 1 else OVERLAY_IMAGE_NAME
    pictures = counted(_pictures(result, body, frames, side_view), len(frames.times), "Drawing", progress)
    with staged(folder) as scratch:
        if len(frames.times) > 1:
            write_video(scratch / name, frames.times, pictures)
        else:
            write_image(scratch / name, next(pictures))
    return folder / name


def _pictures(result: Capture, body: Body, frames: Frames, side_view: bool) -> Iterator[np.ndarray]:
    motion = result.motion
    camera = result.camera.scaled(min(1, _LONGEST_SIDE / max(frames.width, frames.height)))
    canvas, light = Canvas(camera), unit(np.array([-0.3, -0.5, -1]) @ camera.axes)
    side = SideView(result, camera.height) if side_view else None
    times = motion.times[motion.valid]
    poses = interpolate_poses(times, motion.poses[motion.valid], frames.times)
    trans = interpolate(times, motion.trans[motion.valid], frames.times)
    shown = covered(motion.times, motion.valid, frames.times)
    shown |= distance_to(times, frames.times) <= (0.4 * period(motion.times) or 0.05)
    colours = _side_colours(body)
    for index, image in enumerate(frames.read(range(len(frames.times)))):
        picture, mesh = cv2.resize(image, (camera.width, camera.height), interpolation=cv2.INTER_AREA), None
        if shown[index]:
            mesh = Mesh(body.vertices(poses[[index]], trans[[index]], motion.betas)[0], body.faces, colours)
            canvas.draw(picture, mesh, light, opacity=_OPACITY)
        yield picture if side is None else np.hstack([picture, side.picture(mesh)])


def _side_colours(body: Body) -> np.ndarray:
    """(V, 3) left limbs orange and right ones blue, so that a swap shows at a glance."""
    by_joint = np.tile(_TRUNK, (body.mesh.weights.shape[1], 1))
    by_joint[np.ravel(LIMBS[0::2])], by_joint[np.ravel(LIMBS[1::2])] = _LEFT, _RIGHT
    return body.mesh.weights.numpy() @ by_joint
