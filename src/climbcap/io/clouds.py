"""Point clouds from any supported file, and the scan of the wall from clouds or meshes."""

from pathlib import Path

import numpy as np

from climbcap.errors import InputError, reading
from climbcap.io.kitti import read_kitti
from climbcap.io.pcd import read_pcd
from climbcap.io.ply import read_ply
from climbcap.take import Cloud

CLOUD_READERS = {".pcd": read_pcd, ".ply": read_ply, ".bin": read_kitti}
MESH_SUFFIXES = (".ply", ".obj", ".stl", ".glb", ".off")
_TIME_FIELDS = ("t", "time", "timestamp", "offset_time")
_NORMAL_FIELDS = (("nx", "ny", "nz"), ("normal_x", "normal_y", "normal_z"))
_MESH_SAMPLE_SPACING = 0.015
_MOST_MESH_SAMPLES = 3_000_000


def read_cloud(path: Path) -> Cloud:
    """The file's points, less the missing returns, which are NaN or zero."""
    fields = CLOUD_READERS[path.suffix.lower()](path)
    if not {"x", "y", "z"} <= fields.keys():
        raise InputError(f"{path}: has no x, y and z fields, only {', '.join(fields)}")
    with np.errstate(invalid="ignore", over="ignore"):
        size = np.abs(fields["x"]) + np.abs(fields["y"]) + np.abs(fields["z"])
    returned = np.flatnonzero((size > 0) & (size < np.inf))

    def gather(names: tuple[str, ...]) -> np.ndarray:
        # Column-major, since the per-scan work runs on whole coordinates.
        return np.array([fields[name][returned] for name in names], dtype=np.float32).T

    times = next((_seconds(fields[name][returned]) for name in _TIME_FIELDS if name in fields), None)
    normals = next((gather(names) for names in _NORMAL_FIELDS if set(names) <= fields.keys()), None)
    return Cloud(gather(("x", "y", "z")), times, normals)


def read_wall(path: Path) -> Cloud:
    """A scan of the scene. A mesh is sampled, so that large faces become surfaces too."""
    if path.suffix.lower() in MESH_SUFFIXES:
        import trimesh  # Half a second that takes without a wall scan are spared.

        with reading(path, "wall scan"):
            mesh = trimesh.load_scene(path, process=False, skip_materials=True).to_mesh()
        if len(mesh.faces):
            count = int(np.clip(mesh.area / _MESH_SAMPLE_SPACING**2, 1, _MOST_MESH_SAMPLES))
            points, faces = trimesh.sample.sample_surface(mesh, count, seed=0)[:2]
            return Cloud(np.asarray(points), normals=np.asarray(mesh.face_normals[faces]))
    wall = read_cloud(path) if path.suffix.lower() in CLOUD_READERS else None
    if wall is None or not len(wall.points):
        raise InputError(f"{path}: the wall scan holds no surface")
    return wall


def _seconds(stamps: np.ndarray) -> np.ndarray:
    """Ouster and Livox drivers count whole nanoseconds; Velodyne and Hesai ones give seconds."""
    return stamps * 1e-9 if stamps.dtype.kind in "iu" else stamps.astype(np.float64)
