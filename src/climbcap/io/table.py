"""CSV files that spreadsheets open safely."""

import csv
import math
from pathlib import Path

import numpy as np

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_table(path: Path, labels: dict[str, str], columns: dict[str, np.ndarray]) -> None:
    """Columns of numbers, where NaN is an empty cell, and then `labels`, which every row repeats."""
    texts = [f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text for text in labels.values()]
    with path.open("w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file)
        writer.writerow([*columns, *labels])
        for row in np.column_stack(list(columns.values())).tolist():
            writer.writerow([*map(_cell, row), *texts])


def _cell(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.6f}".rstrip("0").rstrip(".")
