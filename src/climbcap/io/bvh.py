"""Biovision hierarchy files."""

import warnings
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from climbcap.body.retarget import Recording
from climbcap.body.skeleton import PARENTS, Joint
from climbcap.errors import InputError, reading
from climbcap.motion import Motion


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


def write_bvh(path: Path, motion: Motion, rest_joints: np.ndarray, rate: float) -> None:
    """In centimetres."""
    order: list[Joint] = []

    def block(joint: Joint, indent: str) -> str:
        order.append(joint)
        bone = 100 * (rest_joints[joint] - rest_joints[PARENTS[joint]]) * (joint > 0)
        channels = "3" if joint else "6 Xposition Yposition Zposition"
        inner = "".join(block(child, indent + "\t") for child in Joint if PARENTS[child] == joint)
        inner = (
            inner or f"{indent}\tEnd Site\n{indent}\t{{\n{indent}\t\tOFFSET {_words(bone)}\n{indent}\t}}\n"
        )
        return (
            f"{indent}{'JOINT' if joint else 'ROOT'} {joint.name.lower()}\n{indent}{{\n"
            f"{indent}\tOFFSET {_words(bone)}\n"
            f"{indent}\tCHANNELS {channels} Zrotation Xrotation Yrotation\n{inner}{indent}}}\n"
        )

    hierarchy, count = block(Joint.PELVIS, ""), len(motion.times)
    turns = Rotation.from_rotvec(motion.poses.reshape(count, -1, 3)[:, order].reshape(-1, 3))
    with warnings.catch_warnings(action="ignore"):  # At gimbal lock the angles are still right.
        angles = np.unwrap(turns.as_euler("ZXY", degrees=True).reshape(count, -1), period=360, axis=0)
    header = f"HIERARCHY\n{hierarchy}MOTION\nFrames: {count}\nFrame Time: {1 / rate:.9f}"
    np.savetxt(path, np.hstack([100 * motion.joints[:, 0], angles]), "%.4f", header=header, comments="")


def _words(vector: np.ndarray) -> str:
    return " ".join(f"{value:.4f}" for value in vector)
