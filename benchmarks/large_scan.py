"""Preparing a generated scan of 80 million coloured points, as a whole process: first, and from the cache."""

import os
import sys
import tempfile
from pathlib import Path

import laspy
import numpy as np
from common import options, print_row, timed

from climbcap.io.ply import PIECE, ply_bytes

PREPARE = """
import sys, pathlib
from climbcap.io.wall_scan import read_wall
from climbcap.scene import oriented
wall = read_wall(pathlib.Path(sys.argv[1]))
normals = oriented(wall.points, wall.normals, wall.points.mean(0) - (0, 20, 0))
assert wall.colours is not None and (normals[:, 1] < 0).mean() > 0.99
"""


def piece(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Of a knobbly wall of 30 x 15 m, in no order, which is the worst case."""
    x, z = rng.uniform(0, (30, 15), (PIECE, 2)).T
    y = 0.4 * np.sin(0.7 * x) * np.cos(0.5 * z) - 0.05 * (np.sin(9 * x) * np.sin(11 * z)).clip(0) ** 8
    return np.column_stack([x, y + rng.normal(0, 0.001, PIECE), z]), rng.integers(256, size=(PIECE, 3))


def generate(path: Path, count: int) -> None:
    rng = np.random.default_rng(0)
    pieces = (piece(rng) for _ in range(count // PIECE))
    if path.suffix == ".ply":
        with path.open("wb") as file:
            for number, (points, colours) in enumerate(pieces):
                header, end, rows = ply_bytes(points, colours=colours).partition(b"end_header\n")
                file.write((header.replace(b"%d" % PIECE, b"%d" % count) + end) * (number == 0) + rows)
        return
    header = laspy.LasHeader(point_format=2)
    header.offsets, header.scales = np.array([5e5, 5e6, 0]), np.full(3, 1e-4)
    with laspy.open(path, "w", header=header) as writer:
        for points, colours in pieces:
            record = laspy.ScaleAwarePointRecord.zeros(PIECE, header=header)
            record.x, record.y, record.z = (points + header.offsets).T
            record.red, record.green, record.blue = 256 * colours.T
            writer.write_points(record)


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--millions", type=int, default=80)
    parser.add_argument("--formats", nargs="+", default=["ply", "laz"])
    given = parser.parse_args()
    print_row("Generated scan", "Seconds", "Peak memory, MB", "From the cache, s", is_header=True)
    for suffix in given.formats:
        with tempfile.TemporaryDirectory() as scratch:
            generate(path := Path(scratch) / f"wall.{suffix}", given.millions * 10**6)
            os.environ["XDG_CACHE_HOME"] = scratch
            first, again = (timed([sys.executable, "-c", PREPARE, str(path)]) for _ in range(2))
            print_row(
                f"{given.millions} million points, {suffix.upper()}", first[0], round(first[1]), again[0]
            )


if __name__ == "__main__":
    main()
