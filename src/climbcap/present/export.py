"""A result in other software's formats."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from climbcap.errors import InputError
from climbcap.geometry import rigid, upright
from climbcap.io.ascend_export import write_ascend
from climbcap.io.atomic import staged
from climbcap.io.body_file import body_of, load_body
from climbcap.io.result_folder import load
from climbcap.io.take_folder import frames_of
from climbcap.progress import Progress, silent
from climbcap.refine.refit import refit


@dataclass(frozen=True)
class Exported:
    path: Path
    refit_residual: float | None
    """The mean distance between the skins, where the motion was refitted to SMPL."""


def export(
    out: str | PathLike[str],
    format: str,
    to: str | PathLike[str] | None = None,
    *,
    body: str | PathLike[str] | None = None,
    take: str | PathLike[str] | None = None,
    progress: Progress = silent,
) -> Exported:
    result = load(out)
    smpl = body or result.settings.body
    if smpl is None:
        raise InputError(
            f"{format} holds SMPL parameters, and the default body is not SMPL; give your file with --body"
        )
    target = Path(to or Path(out) / format)
    if target.exists():
        raise InputError(f"{target}: already exists")
    frames = frames_of(result, None if take is None else Path(take))
    motion, residual = refit(result.motion, body_of(result), load_body(Path(smpl)), progress)
    with staged(target.parent) as scratch:
        write_ascend(
            scratch / target.name, result.take.stem, motion, rigid(upright(motion.up)), result.seen, frames
        )
    return Exported(target, residual or None)
