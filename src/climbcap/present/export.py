"""A result in other software's formats. docs/exports.md gives each one's axes and units."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import get_args

import numpy as np

from climbcap.analysis.climb import analyse
from climbcap.analysis.posture import LIMB_NAMES, centre_of_mass, joint_angles_deg
from climbcap.body.model import Body
from climbcap.body.posing import interpolate_poses
from climbcap.body.rig import Rig
from climbcap.body.skeleton import Joint
from climbcap.errors import InputError
from climbcap.geometry import rigid, transform, upright
from climbcap.io.amass import write_amass
from climbcap.io.ascend_export import write_ascend
from climbcap.io.atomic import staged
from climbcap.io.body_file import body_of, load_body
from climbcap.io.bvh import write_bvh
from climbcap.io.glb import write_glb
from climbcap.io.marker_files import write_c3d, write_trc
from climbcap.io.result_folder import EXPORT_NAMES, load
from climbcap.io.table import write_table
from climbcap.io.take_folder import frames_of
from climbcap.motion import Motion, posed_motion
from climbcap.present.wall_mesh import wall_mesh
from climbcap.progress import Progress, silent
from climbcap.refine.refit import refit
from climbcap.result import Capture
from climbcap.settings import ExportFormat
from climbcap.timeline import covered, even_times, interpolate, period

_Z_TO_Y_UP = rigid(np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]))
_SINGLE_FRAME_RATE = 20.0


@dataclass(frozen=True)
class Exported:
    path: Path
    refit_residual: float | None
    """The mean distance between the skins, where the motion was refitted to SMPL."""


def export(
    out: str | PathLike[str],
    format: ExportFormat,
    to: str | PathLike[str] | None = None,
    *,
    overwrite: bool = False,
    climber: str = "",
    body: str | PathLike[str] | None = None,
    take: str | PathLike[str] | None = None,
    progress: Progress = silent,
) -> Exported:
    """Write the result in the folder `out` to `to`, or else into that folder."""
    if format not in get_args(ExportFormat):
        raise InputError(f"the format must be one of {', '.join(get_args(ExportFormat))}, not {format!r}")
    result, target = load(out), Path(to or Path(out) / EXPORT_NAMES.get(format, format))
    if format in EXPORT_NAMES and target.is_dir():
        target /= EXPORT_NAMES[format]
    if target.is_dir() or (target.exists() and to and not overwrite):
        raise InputError(
            f"{target}: already exists; choose another place{', or pass --overwrite' * target.is_file()}"
        )
    motion, model, residual = result.motion, body_of(result), None
    if format in ("amass", "ascendmotion"):
        if (smpl := body or result.settings.body) is None:
            raise InputError(
                f"{format} holds SMPL parameters, and the default body is not SMPL; give your file with --body"
            )
        captured_with, model = model, load_body(Path(smpl))
        motion, residual = refit(motion, captured_with, model, progress)
    with staged(target.parent) as scratch:
        path = scratch / target.name
        if format == "ascendmotion":
            frames = frames_of(result, None if take is None else Path(take))
            write_ascend(path, result.name, motion, rigid(upright(motion.up)), result.seen, frames)
        else:
            _write(path, format, replace(result, motion=motion), model, climber)
    return Exported(target, residual or None)


def _write(path: Path, format: str, result: Capture, body: Body, climber: str) -> None:
    to_upright = rigid(upright(result.motion.up))
    to_upright = _Z_TO_Y_UP @ to_upright if format in ("glb", "bvh", "trc") else to_upright
    motion = result.motion.moved(to_upright)
    rate = 1 / (period(even_times(motion.times)) or 1 / _SINGLE_FRAME_RATE)
    match format:
        case "glb":
            wall = wall_mesh(result.scene, analyse(result).wall)
            wall = wall and replace(wall, vertices=transform(to_upright, wall.vertices))
            write_glb(path, motion, Rig.of(body, motion.betas), wall)
        case "bvh":
            write_bvh(path, _evenly(motion, body), body.rest_joints(motion.betas), rate)
        case "c3d":
            write_c3d(path, _evenly(motion, body), rate)
        case "trc":
            write_trc(path, motion, rate)
        case "amass":
            write_amass(path, _evenly(motion, body), rate)
        case "csv":
            columns, names = _columns(motion), [result.name, climber]
            rows = (row.tolist() + names for row in np.column_stack(list(columns.values())))
            write_table(path, [*columns, "take", "climber"], rows)


def _evenly(motion: Motion, body: Body) -> Motion:
    """For formats that have a rate and no stamps: a dropped scan must not shift what follows."""
    times, known = even_times(motion.times), motion.select(motion.valid)
    poses, trans = (
        interpolate_poses(known.times, known.poses, times),
        interpolate(known.times, known.trans, times),
    )
    valid = covered(motion.times, motion.valid, times)
    return posed_motion(body, times, poses, trans, motion.betas, motion.up, valid)


def _columns(motion: Motion) -> dict[str, np.ndarray]:
    places = {joint.name.lower(): motion.joints[:, joint] for joint in Joint}
    places["centre_of_mass"] = centre_of_mass(motion.joints)
    columns = {f"{name}_{axis}": path[:, k] for name, path in places.items() for k, axis in enumerate("xyz")}
    columns |= {
        f"{joint.name.lower()}_deg": angles for joint, angles in joint_angles_deg(motion.joints).items()
    }
    columns |= {
        f"{name.replace(' ', '_')}_contact": motion.contact[:, k] for k, name in enumerate(LIMB_NAMES)
    }
    columns |= {f"{joint.name.lower()}_confidence": motion.confidence[:, joint].round(2) for joint in Joint}
    observed = {name: np.where(motion.valid, values, np.nan) for name, values in columns.items()}
    return {"time": motion.times, "valid": motion.valid, **observed}
