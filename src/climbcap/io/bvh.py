"""Biovision hierarchy files."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from climbcap.body.retarget import Recording
from climbcap.errors import InputError, reading


def read_bvh(path: Path) -> Recording:
    """The first of several frames is left out: exporters put a T-pose there."""
    with reading(path, "BVH file"):
        header, found, motion = path.read_text(encoding="utf-8-sig", errors="replace").partition("MOTION")
        if not found:
            raise InputError(f"{path}: not a BVH file: it has no MOTION section")
        names, parents, offsets, channels = _hierarchy(header.split())
        words = motion.replace(":", " ").split()
        count, step, values = int(words[1]), float(words[4]), np.array(words[5:], float)
        width = sum(map(len, channels))
        if len(values) != count * width or not count or not step > 0:
            raise InputError(
                f"{path}: promises {count} frames of {step} s, but holds {len(values) / width:g}"
            )
        columns = np.split(values.reshape(count, width), np.cumsum(list(map(len, channels)))[:-1], axis=1)
        rest, rotations = np.zeros((len(names), 3)), np.zeros((count, len(names), 3, 3))
        for joint, (parent, labels, block) in enumerate(zip(parents, channels, columns, strict=True)):
            turning = [label.endswith("ROTATION") for label in labels]
            order = "".join(label[0] for label in labels if label.endswith("ROTATION"))
            local = (
                Rotation.from_euler(order, block[:, turning], degrees=True).as_matrix()
                if order
                else np.eye(3)
            )
            rotations[:, joint] = rotations[:, parent] @ local if joint else local
            rest[joint] = rest[parent] + offsets[joint] if joint else 0
        root = columns[0][:, [channels[0].index(f"{axis}POSITION") for axis in "XYZ"]]
        if not np.isfinite(values).all():
            raise InputError(f"{path}: holds a value that is not a finite number")
    # 0.004167 stands for 240 Hz, and would run 50 ms slow in ten minutes.
    step = 1 / round(1 / step) if abs(step * round(1 / step) - 1) < 2e-4 else step
    kept = np.arange(min(1, count - 1), count)
    return Recording(path, names, parents, rest, kept, step * kept, rotations[kept], root[kept])


def _hierarchy(words: list[str]) -> tuple[list[str], list[int], list[np.ndarray], list[list[str]]]:
    names: list[str] = []
    parents, offsets, channels, open_joints = [], [], [], [-1]
    for place, word in enumerate(words):
        if word in ("ROOT", "JOINT"):
            parents.append(open_joints[-1])
            open_joints.append(len(names))
            names.append(words[place + 1])
        elif word == "End":
            open_joints.append(-1)
        elif word == "}":
            open_joints.pop()
        elif word == "OFFSET" and open_joints[-1] >= 0:
            offsets.append(np.array(words[place + 1 : place + 4], float))
        elif word == "CHANNELS":
            channels.append([label.upper() for label in words[place + 2 :][: int(words[place + 1])]])
    return names, parents, offsets, channels
