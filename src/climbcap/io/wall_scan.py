"""Scans of a wall or a body, of any size: read in pieces and thinned. A large one gets normals, and is cached."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from climbcap.errors import InputError, reading
from climbcap.io.atomic import staged
from climbcap.io.clouds import cloud_from
from climbcap.io.e57 import e57_pieces
from climbcap.io.fingerprint import fingerprint
from climbcap.io.las import las_pieces
from climbcap.io.pcd import read_pcd
from climbcap.io.ply import ply_pieces, read_ply_header
from climbcap.progress import Progress, silent
from climbcap.scene import voxel_keys, with_normals
from climbcap.take import Cloud

_PIECE_READERS = {
    ".ply": ply_pieces,
    ".las": las_pieces,
    ".laz": las_pieces,
    ".e57": e57_pieces,
    ".pcd": lambda path: [read_pcd(path, is_scan=False)],
}
SCAN_SUFFIXES = (*_PIECE_READERS, ".obj", ".stl", ".glb", ".off")
MOST_KEPT, WORTH_CACHING = 4_000_000, 1_000_000
_FINEST_SPACING, _COARSENING = 0.008, 1.4
_MESH_SAMPLE_SPACING, _MOST_MESH_SAMPLES = 0.012, 3_000_000
_CACHED_SCANS, _CACHE_VERSION = 8, 1


def read_wall(path: Path, progress: Progress = silent) -> Cloud:
    cached = user_cache_path("climbcap") / "walls" / f"{fingerprint([path], _CACHE_VERSION)}.npz"
    with suppress(InputError), reading(cached, "cached scan"), np.load(cached) as content:
        cached.touch()
        return Cloud(**content)
    wall, count = _thinned(_pieces(path), progress)
    if wall is None:
        raise InputError(f"{path}: the scan holds no surface")
    if count > WORTH_CACHING:
        progress("Finding the wall scan's normals", 0, 1)
        wall = with_normals(wall, wall.points)
        # A cache that cannot be written only costs time.
        with suppress(InputError), staged(cached.parent) as scratch:
            np.savez(
                scratch / cached.name, **{name: part for name, part in vars(wall).items() if part is not None}
            )
            for stale in sorted(cached.parent.glob("*.npz"), key=lambda each: -each.stat().st_mtime)[
                _CACHED_SCANS:
            ]:
                stale.unlink()
    return wall


def _pieces(path: Path) -> Iterator[Cloud]:
    suffix = path.suffix.lower()
    if suffix not in SCAN_SUFFIXES:
        raise InputError(f"{path}: save the scan as one of {', '.join(SCAN_SUFFIXES)}")
    # A mesh of so many faces is as dense as its samples would be.
    if suffix in _PIECE_READERS and not (
        suffix == ".ply" and 0 < read_ply_header(path).face_count < MOST_KEPT
    ):
        for fields in _PIECE_READERS[suffix](path):
            yield replace(cloud_from(fields, path, np.float64), times=None)
    else:
        yield _sampled_mesh(path)


def _sampled_mesh(path: Path) -> Cloud:
    import trimesh  # Half a second that takes without a mesh are spared.

    with reading(path, "mesh"):
        mesh = trimesh.load_scene(path, process=False).to_mesh()
        if not len(mesh.faces):
            return Cloud(np.empty((0, 3)))
        count = int(np.clip(mesh.area / _MESH_SAMPLE_SPACING**2, 100_000, _MOST_MESH_SAMPLES))
        has_colour = mesh.visual is not None and mesh.visual.defined
        points, faces, *colours = trimesh.sample.sample_surface(mesh, count, sample_color=has_colour, seed=0)
    rgb = colours[0][:, :3] if colours and colours[0] is not None else None
    return Cloud(np.asarray(points), None, np.asarray(mesh.face_normals[faces]), rgb)


def _thinned(pieces: Iterable[Cloud], progress: Progress) -> tuple[Cloud | None, int]:
    """One point from each small cube, and the count before. The cubes grow until at most `MOST_KEPT` are filled."""
    kept: list[Cloud] = []
    filled, spacing, count, origin = np.empty(0, np.int64), _FINEST_SPACING, 0, None

    def add(piece: Cloud) -> None:
        nonlocal filled
        keys = voxel_keys(piece.points - origin, spacing)
        order = np.argsort(keys)
        order = order[np.append(True, np.diff(keys[order]) != 0)]
        places = np.searchsorted(filled, keys[order])
        is_new = np.append(filled, np.iinfo(np.int64).max)[places] != keys[order]
        filled = np.insert(filled, places[is_new], keys[order[is_new]])
        kept.append(piece.select(np.sort(order[is_new])))

    for piece in pieces:
        if not len(piece.points):
            continue
        origin = piece.points[0].copy() if origin is None else origin
        count += len(piece.points)
        progress("Reading the wall scan (millions of points)", count // 10**6, count // 10**6 + 1)
        add(piece)
        while len(filled) > MOST_KEPT:
            everything, kept, filled, spacing = _joined(kept), [], filled[:0], spacing * _COARSENING
            add(everything)
    return _joined(kept) if kept else None, count


def _joined(clouds: list[Cloud]) -> Cloud:
    names = [name for name in vars(clouds[0]) if all(getattr(cloud, name) is not None for cloud in clouds)]
    return Cloud(**{name: np.concatenate([getattr(cloud, name) for cloud in clouds]) for name in names})
