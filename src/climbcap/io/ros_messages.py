"""The content of ROS's clouds, images, camera descriptions and transforms."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from climbcap.errors import InputError, reading
from climbcap.geometry import rigid
from climbcap.io.clouds import cloud_from
from climbcap.io.foreign_calibration import camera_info_keys
from climbcap.io.images import decode_image
from climbcap.limits import check_image, check_scan
from climbcap.take import Cloud

_FIELD_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"), start=1))
# Bytes to a pixel, and the conversion to RGB. OpenCV names a Bayer pattern from its second row and column.
ENCODINGS = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "8UC3": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, cv2.COLOR_GRAY2RGB),
    "bayer_rggb8": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr8": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg8": (1, cv2.COLOR_BayerGB2RGB),
    **dict.fromkeys(("yuv422", "uyvy"), (2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (2, cv2.COLOR_YUV2RGB_YUY2)),
}


def stamp_of(message: Any) -> float:
    return message.header.stamp.sec + 1e-9 * message.header.stamp.nanosec


def cloud_of(message: Any, path: Path) -> Cloud:
    height, width, step = message.height, message.width, message.point_step
    row_step = message.row_step if height > 1 else width * step
    if height * row_step > len(message.data) or width * step > row_step:
        raise InputError(f"{path}: a cloud claims {height * width} points, in {len(message.data)} bytes")
    check_scan(path, height * width, len(message.data))
    with reading(path, "PointCloud2"):
        order, fields = "<>"[bool(message.is_bigendian)], {}
        for field in message.fields:
            kind = order + _FIELD_TYPES.get(field.datatype, "u1")
            offset = field.offset if height * width else 0
            fields[field.name] = np.ndarray(
                (height, width), kind, message.data, offset, (row_step, step)
            ).reshape(-1)
        return cloud_from(fields, path)


def image_of(message: Any, path: Path) -> np.ndarray:
    if not hasattr(message, "encoding"):
        return decode_image(message.data.tobytes(), path)
    check_image(path, message.width, message.height)
    if message.encoding not in ENCODINGS:
        raise InputError(f"{path}: its images are {message.encoding}, not one of {', '.join(ENCODINGS)}")
    with reading(path, "Image"):
        size, conversion = ENCODINGS[message.encoding]
        rows = message.data.reshape(message.height, message.step)[:, : message.width * size]
        image = rows.reshape(message.height, message.width, size)
        return image if conversion is None else cv2.cvtColor(image, conversion)


def intrinsics_of(message: Any, is_rectified: bool, path: Path) -> tuple[dict[str, Any], np.ndarray]:
    """The calibration's keys, and the 4x4 turn from the camera's frame to that of the images."""
    content = {name.lower(): value for name, value in vars(message).items()}
    if not content["k"].any():  # How a driver says that it is not calibrated.
        return {}, np.eye(4)
    if is_rectified:
        content |= {"k": content["p"].reshape(3, 4)[:, :3], "d": np.zeros(5), "distortion_model": None}
    turn = content["r"].reshape(3, 3) if is_rectified and content["r"].any() else np.eye(3)
    return camera_info_keys(content, path), rigid(turn)


def chained(transforms: list[Any], source: str, target: str) -> np.ndarray | None:
    """(4, 4) from the frame `source` to the frame `target`, if the transforms join them."""
    to_parent = {}
    for each in transforms:
        turn, shift = each.transform.rotation, each.transform.translation
        matrix = rigid(
            Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix(),
            np.array([shift.x, shift.y, shift.z]),
        )
        to_parent[each.child_frame_id.lstrip("/")] = each.header.frame_id.lstrip("/"), matrix

    def to_root(frame: str) -> tuple[str, np.ndarray]:
        pose = np.eye(4)
        for _ in to_parent:  # Bounded, should they form a loop.
            frame, step = to_parent.get(frame, (frame, np.eye(4)))
            pose = step @ pose
        return frame, pose

    (root, from_source), (other_root, from_target) = to_root(source.lstrip("/")), to_root(target.lstrip("/"))
    return np.linalg.inv(from_target) @ from_source if root == other_root and source != target else None
