"""CSV files that spreadsheets open safely."""

import csv
import math
from collections.abc import Iterable, Sequence
from pathlib import Path

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[str | float | None]]) -> None:
    """None and NaN are empty cells."""
    with path.open("w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(map(_cell, row) for row in rows)


def _cell(value: str | float | None) -> str:
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(_FORMULA_STARTS) else value
    return "" if value is None or math.isnan(value) else f"{value:.6f}".rstrip("0").rstrip(".")
