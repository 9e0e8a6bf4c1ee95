"""Point clouds from any supported file."""

from pathlib import Path

import numpy as np

from climbcap.errors import InputError
from climbcap.io.kitti import read_kitti
from climbcap.io.pcd import read_pcd
from climbcap.io.ply import read_ply
from climbcap.take import Cloud

CLOUD_READERS = {".pcd": read_pcd, ".ply": read_ply, ".bin": read_kitti}
_TIME_FIELDS = ("t", "time", "timestamp", "offset_time")
_NORMAL_FIELDS = (("nx", "ny", "nz"), ("normal_x", "normal_y", "normal_z"))
_COLOUR_FIELDS = (("red", "green", "blue"), ("r", "g", "b"), ("diffuse_red", "diffuse_green", "diffuse_blue"))


def read_cloud(path: Path) -> Cloud:
    return cloud_from(CLOUD_READERS[path.suffix.lower()](path), path)


def cloud_from(fields: dict[str, np.ndarray], path: Path, precision: type = np.float32) -> Cloud:
    """The points, less the missing returns, which are NaN or zero."""
    if not {"x", "y", "z"} <= fields.keys():
        raise InputError(f"{path}: has no x, y and z fields, only {', '.join(fields)}")
    with np.errstate(invalid="ignore", over="ignore"):
        size = np.abs(fields["x"]) + np.abs(fields["y"]) + np.abs(fields["z"])
    returned = np.flatnonzero((size > 0) & (size < np.inf))

    def gather(names: tuple[str, ...], kind: type | None) -> np.ndarray:
        # Column-major, since the per-scan work runs on whole coordinates.
        return np.array([fields[name][returned] for name in names], dtype=kind).T

    times = next((_seconds(fields[name][returned]) for name in _TIME_FIELDS if name in fields), None)
    normals = next(
        (gather(names, np.float32) for names in _NORMAL_FIELDS if set(names) <= fields.keys()), None
    )
    colours = next(
        (_bytes(gather(names, None)) for names in _COLOUR_FIELDS if set(names) <= fields.keys()), None
    )
    for name in {"rgb", "rgba"} & fields.keys():
        if fields[name].itemsize == 4:  # PCL packs blue, green, red and alpha into one number.
            colours = fields[name][returned].view(np.uint8).reshape(-1, 4)[:, 2::-1]
    return Cloud(gather(("x", "y", "z"), precision), times, normals, colours)


def _seconds(stamps: np.ndarray) -> np.ndarray:
    """Ouster and Livox drivers count whole nanoseconds; Velodyne and Hesai ones give seconds."""
    return stamps * 1e-9 if stamps.dtype.kind in "iu" else stamps.astype(np.float64)


def _bytes(colours: np.ndarray) -> np.ndarray:
    """From 0 to 1, to 255 or to 65535: files of one format differ."""
    brightest = colours.max(initial=0)
    if brightest > 255:
        return (colours // 256).astype(np.uint8)
    return (colours * 255 if colours.dtype.kind == "f" and brightest <= 1 else colours).astype(np.uint8)
