"""AMASS motion files."""

from pathlib import Path

import numpy as np

from climbcap.errors import InputError, reading


def read_amass(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Times, (F, 72) poses with flat hands, and (F, 3) translations. Z is up."""
    with reading(path, "AMASS file"), np.load(path) as content:
        rate = content.get("mocap_framerate", content.get("mocap_frame_rate"))
        if rate is None or not {"poses", "trans"} <= set(content):
            raise InputError(f"{path}: needs poses, trans and mocap_framerate; it holds {', '.join(content)}")
        trans = content["trans"].reshape(-1, 3)
        poses = content["poses"][:, :66].reshape(len(trans), 66)
        return np.arange(len(trans)) / float(rate), np.pad(poses, ((0, 0), (0, 6))), trans
