"""A result in AscendMotion's layout."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from climbcap.geometry import transform
from climbcap.io.calibration import camera_keys
from climbcap.io.data_set import ASCEND_NAME, OWN_BLOCK
from climbcap.io.images import write_image
from climbcap.motion import Motion
from climbcap.observations import Observations
from climbcap.take import Frames
from climbcap.timeline import nearest, period

_CLOUD_POINTS = 512


class _PortablePickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """NumPy 2 names a module that the NumPy 1 of the data set's tools lacks."""
        return (
            (np.ndarray, ((0,),), value.__reduce__()[2]) if isinstance(value, np.ndarray) else NotImplemented
        )


def write_ascend(
    folder: Path, name: str, motion: Motion, to_z_up: np.ndarray, seen: Observations, frames: Frames | None
) -> None:
    """The valid rows of an SMPL motion, turned upright."""
    step = period(motion.times) or 0.05
    numbers = (
        np.cumsum(np.diff(motion.times / step, prepend=motion.times[0] / step - 1).round().clip(1)).astype(
            int
        )
        - 1
    )
    motion, numbers = motion.select(motion.valid).moved(to_z_up), numbers[motion.valid]
    rows = seen.select(nearest(seen.times, motion.times))
    clouds = np.zeros((len(numbers), _CLOUD_POINTS, 3), np.float32)
    clouds[:, : rows.points.shape[1]] = transform(to_z_up, rows.points) * rows.point_mask[..., None]
    person = {"opt_pose": motion.poses, "opt_trans": motion.trans, "beta": motion.betas, "gender": "neutral"}
    own = {"times": motion.times, "to_take": np.linalg.inv(to_z_up), "lidar_origin": seen.lidar_origin}
    content = {
        "frame_num": numbers.tolist(),
        "framerate": round(1 / step, 3),
        "second_person": person | {"point_clouds": clouds, "point_frame": numbers.tolist()},
        OWN_BLOCK: own | ({"camera": camera_keys(seen.camera)} if seen.camera else {}),
    }
    (labels := folder / "Dataset_Train").mkdir(parents=True)
    with (labels / ASCEND_NAME.format(name)).open("wb") as file:
        _PortablePickler(file, protocol=4).dump(content)
    if seen.camera is not None:
        np.savez(labels / f"{name}_W2C.npz", T_w2c=seen.camera.world_to_camera @ np.linalg.inv(to_z_up))
    if frames is not None:
        (images := folder / "Dataset_Train_2D" / f"{name}_images").mkdir(parents=True)
        shots = nearest(frames.times, motion.times)
        for shot, image in zip(np.unique(shots), frames.read(np.unique(shots).tolist()), strict=True):
            for number in numbers[shots == shot]:
                write_image(images / f"{number:06d}.jpg", image)
