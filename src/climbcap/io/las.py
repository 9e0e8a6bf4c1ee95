"""LAS and LAZ scans."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from climbcap.errors import InputError, needs_extra, reading
from climbcap.io.ply import PIECE


def las_pieces(path: Path) -> Iterator[dict[str, np.ndarray]]:
    with needs_extra("scans"):
        import laspy
        import lazrs  # noqa: F401  Without it, laspy fails only once it meets a compressed file.
    with reading(path, "LAS file"), laspy.open(path) as reader:
        count = 0
        has_colour = "red" in reader.header.point_format.dimension_names
        for piece in reader.chunk_iterator(PIECE):
            count += len(piece)
            yield {
                name: np.asarray(piece[name])
                for name in ("x", "y", "z", *["red", "green", "blue"] * has_colour)
            }
        if count < reader.header.point_count:
            raise InputError(f"{path}: cut short: it holds {count} of its {reader.header.point_count} points")
