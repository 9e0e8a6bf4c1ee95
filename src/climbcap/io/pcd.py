"""PCL's point cloud files."""

import re
from pathlib import Path

import numpy as np
from pypcd4 import Encoding, MetaData, PointCloud

from climbcap.errors import InputError, reading
from climbcap.limits import check_scan

_HEADER_BYTES, _LEAST_TEXT_BYTES, _BEST_LZF_RATIO = 8192, 6, 100


def read_pcd(path: Path, is_scan: bool = True) -> dict[str, np.ndarray]:
    """The file's fields, by name. A wall may be larger than a scan."""
    with reading(path, "PCD file"), path.open("rb") as file:
        if not (end := re.search(rb"^DATA .*\n", head := file.read(_HEADER_BYTES), re.MULTILINE)):
            raise InputError(f"{path}: not a PCD file, or cut short: its header has no DATA line")
        lines = head[: end.end()].decode("utf-8-sig", "replace").splitlines()
        if (
            max(
                (int(count) for line in lines if line.startswith("COUNT") for count in line.split()[1:]),
                default=0,
            )
            > 999
        ):
            raise InputError(f"{path}: its header gives a field an absurd COUNT")
        header = MetaData.parse_header(lines)
        layout, count = header.build_dtype(), header.points
        size, held = count * layout.itemsize, path.stat().st_size - file.seek(end.end())
        least = {Encoding.ASCII: _LEAST_TEXT_BYTES * count - 1, Encoding.BINARY: size}
        if count < 0 or held < least.get(header.data, size / _BEST_LZF_RATIO):
            raise InputError(f"{path}: cut short: its header claims {count} points, in {held} bytes")
        if is_scan:
            check_scan(path, count, size)
        if not count:
            rows = np.empty(0, layout)
        elif header.data == Encoding.BINARY:
            rows = np.fromfile(file, layout, count)
        elif header.data == Encoding.ASCII:  # pypcd4 allows only single spaces.
            rows = np.loadtxt(file, layout, ndmin=1)
        elif (sizes := np.fromfile(file, "<u4", 2))[0] <= held and sizes[1] <= size:
            rows = PointCloud.from_path(path).pc_data
        else:
            raise InputError(f"{path}: cut short or damaged: its compressed block does not match its header")
    if len(rows) < count:
        raise InputError(f"{path}: cut short: it holds {len(rows)} of its {count} points")
    return {name: rows[name] for name in rows.dtype.names or ()}


def write_pcd(path: Path, points: np.ndarray) -> None:
    """Write (rows, columns, 3) points as an organised cloud."""
    cloud = PointCloud.from_xyz_points(points.reshape(-1, 3))
    cloud.metadata.height, cloud.metadata.width = points.shape[:2]
    cloud.save(path, encoding=Encoding.BINARY)
