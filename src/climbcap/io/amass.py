"""AMASS motion files."""

from pathlib import Path

import numpy as np

from climbcap.errors import InputError, reading
from climbcap.motion import Motion


def read_amass(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Times, (F, 72) poses with flat hands, and (F, 3) translations. Z is up."""
    with reading(path, "AMASS file"), np.load(path) as content:
        rate = content.get("mocap_framerate", content.get("mocap_frame_rate"))
        if rate is None or not {"poses", "trans"} <= set(content):
            raise InputError(f"{path}: needs poses, trans and mocap_framerate; it holds {', '.join(content)}")
        trans = content["trans"].reshape(-1, 3)
        poses = content["poses"][:, :66].reshape(len(trans), 66)
        return np.arange(len(trans)) / float(rate), np.pad(poses, ((0, 0), (0, 6))), trans


def write_amass(path: Path, motion: Motion, rate: float) -> None:
    """With SMPL-H's 156 values to a pose, of which the hands' are zero. `motion` is SMPL's, with z up."""
    with path.open("wb") as file:
        np.savez(
            file,
            poses=np.pad(motion.poses[:, :66], ((0, 0), (0, 90))),
            trans=motion.trans,
            betas=np.pad(motion.betas, (0, 16 - len(motion.betas))),
            dmpls=np.zeros((len(motion.times), 8)),
            gender="neutral",
            mocap_framerate=rate,
            valid=motion.valid,
        )
