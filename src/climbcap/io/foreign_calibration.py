"""The calibration files of ROS, Kalibr, OpenCV and KITTI, turned into the keys of `calibration.json`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import yaml

from climbcap.errors import InputError, reading
from climbcap.geometry import rigid
from climbcap.io.calibration import read_calibration_keys, small_file

FOREIGN_NAME = re.compile(
    r"(calib.*|.*camchain.*|ost|camera_info|.*intrinsics)\.(ya?ml|xml|txt)", re.IGNORECASE
)
_MATRIX_NAMES = ("camera_matrix", "cameraMatrix", "CameraMatrix", "CameraMat", "intrinsic_matrix", "K", "k")
_DISTORTION_NAMES = (
    "distortion_coefficients",
    "distCoeffs",
    "dist_coeffs",
    "dist_coeff",
    "DistCoeff",
    "D",
    "d",
)
_FISHEYES, _PLAIN = (
    ("equidistant", "equi", "fisheye", "kannala_brandt"),
    ("plumb_bob", "rational_polynomial", "radtan"),
)


class _Loader(yaml.SafeLoader):
    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):  # A few lines of them can stand for gigabytes.
            raise yaml.YAMLError("it uses YAML aliases")
        return super().compose_node(parent, index)


_Loader.add_multi_constructor(
    "tag:yaml.org,2002:opencv", lambda loader, _, node: loader.construct_mapping(node)
)


def calibration_keys(paths: Sequence[Path], camera: str | None = None) -> dict[str, Any]:
    """From one file of any kind, or from those into which KITTI's raw data splits it."""
    path, suffix = paths[0], paths[0].suffix.lower()
    if len(paths) > 1 and any(each.suffix.lower() != ".txt" for each in paths):
        raise InputError(
            f"{path.parent}: holds both {path.name} and {paths[1].name}; name one with --calibration"
        )
    with reading(path, "calibration"):
        if suffix == ".txt":
            return _kitti(b"\n".join(map(small_file, paths)).decode("utf-8-sig"), camera, path)
        if suffix == ".json":
            content = read_calibration_keys(path)
            if not content.keys() & {*_MATRIX_NAMES[:-2], "distortion_model"}:
                return content
        elif suffix == ".xml":
            content = _opencv_xml(small_file(path).decode("utf-8-sig"))
        else:
            # OpenCV's first line is not YAML, and `rostopic echo` ends with an empty document.
            text = re.sub(rb"%YAML[: ]1\.\d", b"", small_file(path))
            content = next(filter(None, yaml.load_all(text, _Loader)), {})
        cameras = {name: each for name, each in content.items() if re.fullmatch(r"cam\d+", str(name))}
        return _kalibr(cameras, camera, path) if cameras else camera_info_keys(content, path)


def camera_info_keys(content: dict[str, Any], path: Path) -> dict[str, Any]:
    """From ROS's or OpenCV's names."""

    def first(*names: str) -> Any:
        value = next((content[name] for name in names if name in content), None)
        return value["data"] if isinstance(value, dict) else value

    if first(*_MATRIX_NAMES) is None:
        raise InputError(
            f"{path}: is no calibration of ROS, Kalibr or OpenCV: it has no camera_matrix, only "
            f"{', '.join(map(str, content)) or 'nothing'}"
        )
    model = "fisheye" if first("fisheye_model") else first("distortion_model")
    return {
        "width": first("image_width", "width"),
        "height": first("image_height", "height"),
        "K": first(*_MATRIX_NAMES),
        **_lens(model, first(*_DISTORTION_NAMES), path),
    }


def _lens(model: str | None, coefficients: Any, path: Path) -> dict[str, Any]:
    if model not in (*_FISHEYES, *_PLAIN, "none", "", None):
        raise InputError(
            f"{path}: the lens model {model} is not supported; use {_PLAIN[0]}, radtan or {_FISHEYES[0]}"
        )
    if model in _FISHEYES and not np.array(coefficients, float).ravel()[4:].any():
        coefficients = np.array(coefficients, float).ravel()[:4].tolist()
    return {"distortion": coefficients, "fisheye": model in _FISHEYES}


def _kalibr(cameras: dict[str, Any], wanted: str | None, path: Path) -> dict[str, Any]:
    chosen = [each for name, each in cameras.items() if wanted in (name, each.get("rostopic"))]
    if len(chosen := chosen or list(cameras.values())) > 1:
        raise InputError(f"{path}: holds {', '.join(cameras)}; choose one with --camera-topic")
    (camera,) = chosen
    if (model := camera.get("camera_model", "pinhole")) != "pinhole":
        raise InputError(f"{path}: the camera model {model} is not supported; calibrate as pinhole-equi")
    (fx, fy, cx, cy), (width, height) = camera["intrinsics"], camera["resolution"]
    return {
        "width": width,
        "height": height,
        "K": [[fx, 0, cx], [0, fy, cy], [0, 0, 1]],
        "world_to_camera": camera.get("T_cam_lidar"),
        **_lens(camera.get("distortion_model"), camera.get("distortion_coeffs"), path),
    }


def _opencv_xml(text: str) -> dict[str, Any]:
    root = ElementTree.fromstring(text)
    return {node.tag: _words((node.findtext("data") or node.text or "").split()) for node in root}


def _words(words: list[str]) -> Any:
    return words if len(words) != 1 else int(words[0]) if words[0].isdigit() else words[0]


def _kitti(text: str, wanted: str | None, path: Path) -> dict[str, Any]:
    """For the rectified images of the left colour camera, unless `wanted` is another's P0 to P3."""
    lines = {words[0].rstrip(":"): words[1:] for line in text.splitlines() if (words := line.split())}
    number = wanted[1] if wanted in ("P0", "P1", "P3") else "2"

    def matrix(*names: str) -> np.ndarray | None:
        return next((np.array(lines[name], float).reshape(3, -1) for name in names if name in lines), None)

    if (projection := matrix(f"P{number}", f"P_rect_0{number}")) is None:
        raise InputError(f"{path}: is no KITTI calibration: it has no line P{number} or P_rect_0{number}")
    K, keys = projection[:, :3], {"K": projection[:, :3].tolist()}
    rectifying, to_camera = (
        matrix("R0_rect", "R_rect", "R_rect_00"),
        matrix("Tr_velo_to_cam", "Tr_velo_cam", "Tr"),
    )
    if to_camera is None and "R" in lines:
        to_camera = np.column_stack([np.array(lines[name], float).reshape(3, -1) for name in "RT"])
    if to_camera is not None:
        pose = rigid(np.eye(3) if rectifying is None else rectifying, np.linalg.solve(K, projection[:, 3]))
        keys["world_to_camera"] = (pose @ rigid(to_camera[:, :3], to_camera[:, 3])).tolist()
    return keys
