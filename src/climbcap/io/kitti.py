"""KITTI's headerless scans: x, y, z and reflectance as 32-bit floats."""

from pathlib import Path

import numpy as np

from climbcap.errors import InputError, reading
from climbcap.limits import check_scan


def read_kitti(path: Path) -> dict[str, np.ndarray]:
    with reading(path, "KITTI scan"):
        check_scan(path, (size := path.stat().st_size) // 16, size)
        content = path.read_bytes()
    if len(content) % 16:
        raise InputError(f"{path}: cut short, or not a KITTI scan: its size is not a multiple of 16 bytes")
    return dict(zip("xyz", np.frombuffer(content, "<f4").reshape(-1, 4).T, strict=False))
