"""E57 scans, with every station moved into the file's common frame."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from climbcap.errors import needs_extra, reading
from climbcap.io.ply import PIECE

_CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
_SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
_INVALID = ("cartesianInvalidState", "sphericalInvalidState")
_COLOURS = {"colorRed": "red", "colorGreen": "green", "colorBlue": "blue"}


def e57_pieces(path: Path) -> Iterator[dict[str, np.ndarray]]:
    with needs_extra("scans"):
        import pye57
    with reading(path, "E57 file"), pye57.E57(str(path)) as file:
        for station in range(file.scan_count):
            header = file.get_header(station)
            wanted = {*_CARTESIAN, *_SPHERICAL, *_INVALID, *_COLOURS}.intersection(header.point_fields)
            # pye57's own readers take a whole station at once, and colours of eight bits only.
            columns, buffers = (
                {name: np.empty(PIECE) for name in wanted},
                pye57.libe57.VectorSourceDestBuffer(),
            )
            for name, column in columns.items():
                buffers.append(
                    pye57.libe57.SourceDestBuffer(file.image_file, name, column, PIECE, True, True)
                )
            reader = header.points.reader(buffers)
            try:
                while count := reader.read():
                    yield _fields({name: column[:count] for name, column in columns.items()}, header)
            finally:
                reader.close()


def _fields(columns: dict[str, np.ndarray], header: Any) -> dict[str, np.ndarray]:
    if _CARTESIAN[0] in columns:
        points = np.array([columns[name] for name in _CARTESIAN])
    else:
        distance, azimuth, elevation = (columns[name] for name in _SPHERICAL)
        flat = distance * np.cos(elevation)
        points = np.array([flat * np.cos(azimuth), flat * np.sin(azimuth), distance * np.sin(elevation)])
    points[:, ~points.any(0) | np.any([columns[name] for name in _INVALID if name in columns], axis=0)] = (
        np.nan
    )
    if header.has_pose():
        points = header.rotation_matrix @ points + header.translation[:, None]
    colours = {
        ours: columns[theirs].astype(np.uint16) for theirs, ours in _COLOURS.items() if theirs in columns
    }
    return dict(zip("xyz", points, strict=True)) | colours
