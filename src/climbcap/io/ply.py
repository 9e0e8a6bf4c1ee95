"""PLY point clouds."""

from pathlib import Path

import numpy as np

from climbcap.errors import InputError, reading


def read_ply(path: Path) -> dict[str, np.ndarray]:
    """The properties of the file's vertices, by name."""
    from trimesh.exchange.ply import load_ply  # Half a second that takes without PLY files are spared.

    with reading(path, "PLY file"), path.open("rb") as file:
        vertex = load_ply(file, skip_materials=True)["metadata"]["_ply_raw"]["vertex"]
        if not vertex["length"]:
            return {name: np.empty(0) for name in vertex["properties"]}
        fields = {name: np.ravel(vertex["data"][name]) for name in vertex["properties"]}
    held = min(map(len, fields.values()))
    if held < vertex["length"]:
        raise InputError(f"{path}: cut short: it holds {held} of its {vertex['length']} points")
    return fields


def ply_bytes(points: np.ndarray, normals: np.ndarray | None = None) -> bytes:
    """A binary PLY cloud. Written here since trimesh's clouds carry no normals."""
    columns = points if normals is None else np.hstack([points, normals])
    names = ["x", "y", "z", "nx", "ny", "nz"][: columns.shape[1]]
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(points)}"]
    header += [*(f"property float {name}" for name in names), "end_header", ""]
    return "\n".join(header).encode() + columns.astype("<f4").tobytes()
