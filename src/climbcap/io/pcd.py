"""PCL's point cloud files."""

from pathlib import Path

import numpy as np
from pypcd4 import Encoding, PointCloud

from climbcap.errors import InputError, reading


def read_pcd(path: Path) -> dict[str, np.ndarray]:
    """The file's fields, by name."""
    with reading(path, "PCD file"):
        cloud = PointCloud.from_path(path)
    rows = np.atleast_1d(cloud.pc_data)
    if len(rows) < cloud.metadata.points:
        raise InputError(f"{path}: cut short: it holds {len(rows)} of its {cloud.metadata.points} points")
    return {name: rows[name] for name in rows.dtype.names or ()}


def write_pcd(path: Path, points: np.ndarray) -> None:
    """Write (rows, columns, 3) points as an organised cloud."""
    cloud = PointCloud.from_xyz_points(points.reshape(-1, 3))
    cloud.metadata.height, cloud.metadata.width = points.shape[:2]
    cloud.save(path, encoding=Encoding.BINARY)
