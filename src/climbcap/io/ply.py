"""PLY point clouds, read in pieces: a scan of a wall can be larger than memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np

from climbcap.errors import InputError, reading
from climbcap.limits import check_scan

PIECE = 2_000_000
"""The points that any reader of large scans holds at once."""
_TYPES = {
    "char": "i1",
    "uchar": "u1",
    "short": "i2",
    "ushort": "u2",
    "int": "i4",
    "uint": "u4",
    "float": "f4",
}
_BYTE_ORDERS = {"binary_little_endian": "<", "binary_big_endian": ">", "ascii": "="}
_LONGEST_HEADER = 10_000


@dataclass(frozen=True)
class Header:
    vertex: np.dtype
    vertex_count: int
    face_count: int
    is_text: bool


def read_ply_header(path: Path) -> Header:
    with reading(path, "PLY file"), path.open("rb") as file:
        return _header(file, path)


def ply_pieces(path: Path) -> Iterator[dict[str, np.ndarray]]:
    """The properties of the file's vertices, by name."""
    with reading(path, "PLY file"), path.open("rb") as file:
        header = _header(file, path)
        lines = filter(bytes.strip, file)
        for start in range(0, max(header.vertex_count, 1), PIECE):
            count = min(PIECE, header.vertex_count - start)
            if header.is_text:
                text = list(islice(lines, count))
                rows = np.loadtxt(text, header.vertex, ndmin=1) if text else np.empty(0, header.vertex)
            else:
                rows = np.fromfile(file, header.vertex, count)
            if len(rows) < count:
                raise InputError(
                    f"{path}: cut short: it holds {start + len(rows)} of its {header.vertex_count} points"
                )
            yield {name: rows[name] for name in rows.dtype.names or ()}


def read_ply(path: Path) -> dict[str, np.ndarray]:
    header = read_ply_header(path)
    check_scan(path, header.vertex_count, header.vertex_count * header.vertex.itemsize)
    pieces = list(ply_pieces(path))
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def ply_bytes(
    points: np.ndarray, normals: np.ndarray | None = None, colours: np.ndarray | None = None
) -> bytes:
    """A binary PLY cloud. Written here since trimesh's clouds carry no normals."""
    groups = (
        ("x y z", "float", points),
        ("nx ny nz", "float", normals),
        ("red green blue", "uchar", colours),
    )
    columns = [
        (name, kind, column)
        for names, kind, values in groups
        if values is not None
        for name, column in zip(names.split(), values.T, strict=True)
    ]
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(points)}"]
    header += [*(f"property {kind} {name}" for name, kind, _ in columns), "end_header", ""]
    layout = [(name, f"<{_TYPES[kind]}") for name, kind, _ in columns]
    return (
        "\n".join(header).encode() + np.rec.fromarrays([column for *_, column in columns], layout).tobytes()
    )


def _header(file: BinaryIO, path: Path) -> Header:
    if file.readline(10).removeprefix(b"\xef\xbb\xbf").strip().lower() != b"ply":
        raise InputError(f"{path}: not a PLY file: it does not begin with 'ply'")
    counts: dict[str, int] = {}
    properties, encoding = [], ""
    for _ in range(_LONGEST_HEADER):
        match file.readline(_LONGEST_HEADER).decode("latin1").split():
            case ["format", encoding, *_]:
                pass
            case ["element", name, count]:
                counts[name] = int(count)
            case ["property", kind, *_, name] if list(counts)[-1:] == ["vertex"]:
                properties.append((name, kind))
            case ["end_header"]:
                break
    else:
        raise InputError(f"{path}: cut short: its header has no end")
    if (
        list(counts)[:1] != ["vertex"]
        or counts["vertex"] < 0
        or any(kind == "list" for _, kind in properties)
    ):
        raise InputError(f"{path}: must begin with its vertices, and give them no lists")
    # The other spellings (float32, double, uint8) are NumPy's too.
    vertex = np.dtype([(name, _TYPES.get(kind, kind)) for name, kind in properties])
    if any(vertex[name].kind not in "iuf" for name, _ in properties):
        raise InputError(f"{path}: its vertices have a property that is no number")
    least = counts["vertex"] * (2 * len(properties) if encoding == "ascii" else vertex.itemsize) - (
        encoding == "ascii"
    )
    if not properties or path.stat().st_size - file.tell() < least:
        raise InputError(
            f"{path}: cut short: its header claims {counts['vertex']} points, which it cannot hold"
        )
    return Header(
        vertex.newbyteorder(_BYTE_ORDERS[encoding]),  # type: ignore[arg-type]
        counts["vertex"],
        counts.get("face", 0),
        encoding == "ascii",
    )
