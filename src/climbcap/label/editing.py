"""A result's key frames: setting, removing and saving them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from os import PathLike
from pathlib import Path

import numpy as np

from climbcap.body.skeleton import LIMBS, Joint
from climbcap.errors import InputError, about
from climbcap.geometry import unit
from climbcap.io.atomic import staged
from climbcap.io.fingerprint import fingerprint
from climbcap.io.keyframe_file import keyframes_text, read_keyframes
from climbcap.io.result_folder import KEYFRAMES_NAME, RECORD_NAME, load, load_unrepaired, save_repair
from climbcap.keyframe import KeyFrame
from climbcap.motion import Motion
from climbcap.refine.repair import Solved, key_position, repaired, row_at
from climbcap.result import Capture
from climbcap.timeline import nearest

_BESIDE_RAY, _SKIN_TO_JOINT, _WALL_TO_JOINT, _LIMB_REACH = 0.05, 0.03, 0.07, 1.0


@dataclass(frozen=True)
class Edit:
    """Key frames on an unrepaired result, and the motion that they give. Each change makes a new one."""

    folder: Path
    base: Capture
    keys: tuple[KeyFrame, ...]
    motion: Motion
    disk: dict[str, str]
    """The state of the folder's files as last read or written. All edits of one opening share it."""
    solved: Solved

    @staticmethod
    def open(folder: str | PathLike[str]) -> "Edit":
        folder = Path(folder)
        base, keys = (
            replace(load(folder), motion=load_unrepaired(folder)),
            read_keyframes(folder / KEYFRAMES_NAME),
        )
        solved: Solved = {}
        with about(folder / KEYFRAMES_NAME):
            return Edit(folder, base, tuple(keys), repaired(base, keys, solved), _state(folder), solved)

    def with_key(self, time: float, joint: Joint, position: Sequence[float] | np.ndarray) -> "Edit":
        base = self.base.motion
        row = row_at(base, time)
        place, pelvis = (tuple(np.array(point, float).tolist()) for point in (position, base.joints[row, 0]))
        key = KeyFrame(float(base.times[row]), joint, place, pelvis)
        return self._with((*self._others(row, joint), key))

    def without_key(self, time: float, joint: Joint) -> "Edit":
        others = self._others(row_at(self.base.motion, time), joint)
        if len(others) == len(self.keys):
            raise InputError(f"{self.folder / KEYFRAMES_NAME}: has no key frame of that joint at {time} s")
        return self._with(others)

    def position_at(self, time: float, joint: Joint, pixel: Sequence[float]) -> np.ndarray:
        """On the pixel's ray: at the LiDAR's points, else a hand or foot at the wall, else as deep as it was."""
        seen, row = self.base.seen, row_at(self.motion, time)
        if seen.camera is None or not seen.camera.contains(np.array(pixel)):
            raise InputError(f"{self.base.take}: has no camera with a pixel {pixel[0]:g},{pixel[1]:g}")
        ray = unit(seen.sways_at(np.array([time]))[0] @ seen.camera.rays(np.array(pixel)))
        source = nearest(seen.times, np.array(time))
        depth = (self.motion.joints[row, joint] - seen.viewpoint) @ ray
        surfaces = [(seen.points[source, : seen.point_counts[source]], _SKIN_TO_JOINT)]
        if seen.scene is not None and any(joint in limb[2:] for limb in LIMBS):
            surfaces.append((seen.scene.points, -_WALL_TO_JOINT))
        for points, beyond in surfaces:
            sights = points - seen.viewpoint
            near = (np.linalg.norm(np.cross(sights, ray), axis=1) < _BESIDE_RAY) & (
                abs(sights @ ray - depth) < _LIMB_REACH
            )
            if near.any():
                return seen.viewpoint + ray * (np.median(sights[near] @ ray) + beyond)
        return seen.viewpoint + ray * depth

    def miss(self, key: KeyFrame) -> float:
        """How far the joint stays from its key, where the body cannot reach it."""
        joint = self.motion.joints[row_at(self.motion, key.time), key.joint]
        return float(np.linalg.norm(joint - key_position(self.base, key)))

    def save(self) -> None:
        if _state(self.folder) != self.disk:
            raise InputError(f"{self.folder}: has changed since it was opened; nothing was saved")
        is_changed = list(self.keys) != read_keyframes(self.folder / KEYFRAMES_NAME)
        save_repair(self.folder, self.base.motion, self.motion, self.keys if is_changed else None)
        self.disk.update(_state(self.folder))

    def set_aside(self) -> Path:
        """Write the key frames to a new file beside the result's own, without applying them."""
        paths = (self.folder / f"keyframes-unsaved-{number}.json" for number in count(1))
        path = next(path for path in paths if not path.exists())
        with staged(self.folder) as scratch:
            (scratch / path.name).write_text(keyframes_text(self.keys))
        return path

    def _others(self, row: int, joint: Joint) -> tuple[KeyFrame, ...]:
        return tuple(
            key for key in self.keys if (key.joint, row_at(self.base.motion, key.time)) != (joint, row)
        )

    def _with(self, keys: tuple[KeyFrame, ...]) -> "Edit":
        return replace(self, keys=keys, motion=repaired(self.base, keys, self.solved))


def _state(folder: Path) -> dict[str, str]:
    return {name: fingerprint([folder / name], None) for name in (RECORD_NAME, KEYFRAMES_NAME)}
