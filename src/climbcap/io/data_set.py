"""Sequences of AscendMotion and CIMI4D. Written to their documented layouts: no real file was at hand."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from climbcap.body.model import Body
from climbcap.body.retarget import Recording
from climbcap.body.skeleton import JOINT_COUNT, PARENTS, Joint
from climbcap.errors import InputError, reading
from climbcap.geometry import rigid
from climbcap.io.body_file import default_body
from climbcap.io.safe_pickle import read_pickle
from climbcap.motion import Motion, posed_motion

ASCEND_NAME = "filtered_{}_label_visualization_IMU_GT.pkl"
ASCEND_K = np.array([[2105.399, 0, 970.658], [0, 2105.376, 621.038], [0, 0, 1]])
"""The data set stores no intrinsics; a public loader takes these."""
OWN_BLOCK = "climbcap"
"""What our export adds to the layout: exact times, the take's own frame, and the sensors."""
_RATE_HZ = 20.0
_ASCEND_KEYS = {
    "poses": "opt_pose",
    "trans": "opt_trans",
    "clouds": "point_clouds",
    "suit": "pose",
    "path": "mocap_trans",
}
_CIMI_KEYS = {
    "poses": "gt_pose_3D",
    "trans": "gt_trans",
    "clouds": "human_point_clouds",
    "suit": "IMU_pose",
    "path": "IMU_trans",
}


def is_sequence(path: Path) -> bool:
    return path.suffix.lower() == ".pkl" and not path.is_dir()


@dataclass(frozen=True)
class Sequence:
    path: Path
    content: dict[str, Any]

    @staticmethod
    def read(path: Path) -> "Sequence":
        content = read_pickle(path)
        if not isinstance(content, dict) or not {"second_person", "gt_pose_3D", "human_point_clouds"} & set(
            content
        ):
            raise InputError(
                f"{path}: has neither AscendMotion's second_person nor CIMI4D's gt_pose_3D; "
                f"it holds {_described(content)}"
            )
        return Sequence(path, content)

    @property
    def is_ascend(self) -> bool:
        return "second_person" in self.content

    @property
    def name(self) -> str:
        found = re.fullmatch(ASCEND_NAME.format("(.+)"), self.path.name)
        return found[1] if found else self.path.stem

    @property
    def own(self) -> dict[str, Any]:
        return self.content.get(OWN_BLOCK, {})

    @cached_property
    def numbers(self) -> np.ndarray:
        numbers = self._array(self.content, "frame_num", (-1,))
        if not len(numbers) or not (np.diff(numbers) > 0).all():
            raise self._refusal("frame_num does not rise")
        return numbers

    @property
    def times(self) -> np.ndarray:
        if "times" in self.own:
            return self._array(self.own, "times", self.numbers.shape)
        return self.numbers / (
            self._array(self.content, "framerate", ()) if "framerate" in self.content else _RATE_HZ
        )

    @property
    def to_take(self) -> np.ndarray:
        """(4, 4) from the file's z-up world to the take's, which is the same unless we exported it."""
        return self._array(self.own, "to_take", (4, 4)) if "to_take" in self.own else rigid(np.eye(3))

    def clouds(self) -> list[np.ndarray]:
        """One per frame, empty where the file has none."""
        key = self._keys["clouds"]
        stored = self._entry(self._person, key)
        numbers = (
            self._array(self._person, "point_frame", (-1,)) if "point_frame" in self._person else self.numbers
        )
        if not isinstance(stored, list | tuple | np.ndarray) or len(numbers) != len(stored):
            raise self._refusal(f"{key} must hold a cloud for each of {len(numbers)} frames")
        by_number = {}
        for number, cloud in zip(numbers, stored, strict=True):
            if np.size(cloud) and (np.ndim(cloud) != 2 or np.shape(cloud)[1] < 3):
                raise self._refusal(f"{key} must hold clouds of shape (n, 3), not {np.shape(cloud)}")
            by_number[number] = np.asarray(cloud, float)[:, :3] if np.size(cloud) else np.empty((0, 3))
        return [by_number.get(number, np.empty((0, 3))) for number in self.numbers]

    def lidar_origin(self) -> np.ndarray | None:
        if "lidar_origin" in self.own:
            return self._array(self.own, "lidar_origin", (3,))
        path = self.content.get("first_person")
        if not isinstance(path, dict) or not np.size(path.get("lidar_traj", ())):
            return None
        places = self._array(path, "lidar_traj", (-1, 9))[:, 1:4]
        if np.ptp(places, axis=0).max() > 0.5:
            raise InputError(f"{self.path}: its LiDAR moves, and climbcap needs one that stands still")
        return np.median(places, axis=0)

    def labels(self, body: Body) -> Motion:
        poses, trans = self._parameters("poses", "trans")
        betas = np.atleast_2d(self._array(self._person, "beta", None))
        betas = np.pad(betas.reshape(-1, betas.shape[-1]).mean(0), (0, body.shape_count))[: body.shape_count]
        valid = np.isfinite(poses).all(1) & np.isfinite(trans).all(1)
        motion = posed_motion(
            body, self.times, np.nan_to_num(poses), np.nan_to_num(trans), betas, np.eye(3)[2], valid
        )
        return motion.moved(self.to_take)

    def suit(self) -> Recording:
        poses, path = self._parameters("suit", "path")
        body, kept = default_body(), np.flatnonzero(np.isfinite(poses).all(1) & np.isfinite(path).all(1))
        # A recording's axes are those of its rest pose, with y up.
        to_y_up = Rotation.from_euler("x", -np.pi / 2).as_matrix()
        rotations = body.pose_smpl(poses[kept], path[kept], np.zeros(body.shape_count)).rotations.numpy()
        names = [joint.name.replace("_", "") for joint in Joint]
        return Recording(
            self.path, names, list(PARENTS), body.joints.rest.numpy(), self.numbers[kept], self.times[kept],
            to_y_up @ rotations, path[kept] @ to_y_up.T,
        )  # fmt: skip

    def world_to_camera(self) -> np.ndarray | None:
        path = self.path.with_name(f"{self.name}_W2C.npz" if self.is_ascend else "LiDAR2Cam_e.txt")
        if not path.exists():
            return None
        with reading(path, "camera pose"):
            if self.is_ascend:
                with np.load(path) as content:
                    if "T_w2c" not in content:
                        raise InputError(f"{path}: lacks T_w2c; it holds {_described(dict(content))}")
                    matrix = content["T_w2c"]
            else:
                matrix = np.array(path.read_text("utf-8-sig").replace(",", " ").split(), float)
        if matrix.size not in (12, 16):
            raise InputError(f"{path}: must hold a 4x4 or 3x4 matrix, not {matrix.size} numbers")
        return np.vstack([matrix.reshape(-1, 4)[:3], (0, 0, 0, 1)])

    def image_folder(self) -> Path:
        folder = self.path.absolute().parent
        return (
            folder.with_name(f"{folder.name}_2D") / f"{self.name}_images"
            if self.is_ascend
            else folder / f"{self.name}_img"
        )

    @property
    def _keys(self) -> dict[str, str]:
        return _ASCEND_KEYS if self.is_ascend else _CIMI_KEYS

    @property
    def _person(self) -> dict[str, Any]:
        person = self.content["second_person"] if self.is_ascend else self.content
        if not isinstance(person, dict):
            raise self._refusal("second_person must be a dict")
        return person

    def _parameters(self, poses: str, trans: str) -> tuple[np.ndarray, np.ndarray]:
        count = len(self.numbers)
        by_joint = np.shape(self._person.get(self._keys[poses], ()))[1:] == (JOINT_COUNT, 3)
        rotvecs = self._array(
            self._person, self._keys[poses], (count, JOINT_COUNT, 3) if by_joint else (count, 72)
        )
        return rotvecs.reshape(count, -1), self._array(self._person, self._keys[trans], (count, 3))

    def _entry(self, block: dict[str, Any], key: str) -> Any:
        if block.get(key) is None:
            raise self._refusal(f"lacks {key}")
        return block[key]

    def _array(self, block: dict[str, Any], key: str, shape: tuple[int, ...] | None) -> np.ndarray:
        try:
            array = np.array(self._entry(block, key), float)
        except (TypeError, ValueError):
            raise self._refusal(f"{key} must be an array of numbers") from None
        if shape is not None and (
            array.ndim != len(shape)
            or any(want not in (-1, has) for want, has in zip(shape, array.shape, strict=True))
        ):
            raise self._refusal(f"{key} must have shape {str(shape).replace('-1', 'n')}")
        return array

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"{self.path}: {cause}; it holds {_described(self.content)}")


def _described(value: Any, depth: int = 0) -> str:
    if isinstance(value, dict) and depth < 2:
        return (
            "{"
            + ", ".join(f"{key}: {_described(part, depth + 1)}" for key, part in list(value.items())[:30])
            + "}"
        )
    if isinstance(value, np.ndarray):
        return str(value.shape)
    return f"list of {len(value)}" if isinstance(value, list | tuple) else type(value).__name__
