"""The joints as markers, for biomechanics software: C3D and OpenSim's TRC, in millimetres."""

from pathlib import Path

import ezc3d
import numpy as np

from climbcap.body.skeleton import JOINT_COUNT, Joint
from climbcap.errors import InputError
from climbcap.motion import Motion

_NAMES = [joint.name.lower() for joint in Joint]
_MOST_C3D_FRAMES = 2**16 - 1


def write_c3d(path: Path, motion: Motion, rate: float) -> None:
    if len(motion.times) > _MOST_C3D_FRAMES:
        raise InputError(
            f"C3D holds {_MOST_C3D_FRAMES} frames at most, and this has {len(motion.times)}; use trc"
        )
    content = ezc3d.c3d()
    for name, value in {"RATE": [rate], "LABELS": _NAMES, "UNITS": ["mm"]}.items():
        content["parameters"]["POINT"][name]["value"] = value
    content.add_parameter("POINT", "X_SCREEN", "+X")
    content.add_parameter("POINT", "Y_SCREEN", "+Z")
    content["data"]["points"] = np.concatenate(
        [_markers(motion).T, np.ones((1, JOINT_COUNT, len(motion.times)))]
    )
    content.write(str(path))


def write_trc(path: Path, motion: Motion, rate: float) -> None:
    count = len(motion.times)
    settings = {
        "DataRate": f"{rate:.6f}", "CameraRate": f"{rate:.6f}", "NumFrames": count, "NumMarkers": JOINT_COUNT,
        "Units": "mm", "OrigDataRate": f"{rate:.6f}", "OrigDataStartFrame": 1, "OrigNumFrames": count,
    }  # fmt: skip
    rows: list[list[object]] = [
        ["PathFileType", 4, "(X/Y/Z)", path.name],
        [*settings],
        [*settings.values()],
        ["Frame#", "Time", *(cell for name in _NAMES for cell in (name, "", ""))],
        ["", "", *(f"{axis}{number + 1}" for number in range(JOINT_COUNT) for axis in "XYZ")],
        [],
    ]
    for number, (time, markers) in enumerate(zip(motion.times, _markers(motion), strict=True), start=1):
        cells = (f"{value:.3f}".replace("nan", "NaN") for value in markers.ravel())
        rows.append([number, f"{time - motion.times[0]:.6f}", *cells])
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")


def _markers(motion: Motion) -> np.ndarray:
    return np.where(motion.valid[:, None, None], 1000 * motion.joints, np.nan)
