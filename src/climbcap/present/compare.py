"""Attempts on one route, side by side."""

from collections.abc import Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from climbcap.analysis.climb import Analysis, analyse
from climbcap.analysis.comparison import Comparison, Entry, align_by_holds, compare_attempts, is_same_route
from climbcap.errors import InputError
from climbcap.geometry import transform
from climbcap.io.analysis_file import json_text
from climbcap.io.atomic import staged
from climbcap.io.result_folder import load
from climbcap.label.registration import register
from climbcap.present.page import figure_data, page
from climbcap.present.report import wall_data
from climbcap.progress import Progress, silent
from climbcap.result import Capture
from climbcap.take import Cloud

_SAME_SURFACE = 0.02


def compare(
    outs: Sequence[str | PathLike[str]],
    to: str | PathLike[str] | None = None,
    *,
    names: Sequence[str] = (),
    overwrite: bool = False,
    progress: Progress = silent,
) -> Comparison:
    """Every attempt in these results against the first. With `to`, write the page there and its figures beside it.

    Raises `InputError` where they are not on one route.
    """
    folders = [Path(out) for out in outs]
    if names and len(names) != len(folders):
        raise InputError(f"--names needs one name for each of the {len(folders)} results, not {len(names)}")
    target = None if to is None else Path(to)
    if target and target.suffix.lower() != ".html":
        raise InputError(f"{target}: the page's name must end in .html")
    for path in (target, target.with_suffix(".json")) if target and not overwrite else ():
        if path.exists():
            raise InputError(f"{path}: already exists; choose another place, or pass --overwrite")
    results = [load(folder) for folder in folders]
    analyses, entries, figures, takes = [analyse(result) for result in results], [], [], []
    for number, (folder, name) in enumerate(zip(folders, names or _names(folders), strict=True)):
        analysis, result = analyses[number], results[number]
        if not analysis.attempts:
            raise InputError(f"{folder}: holds no time on the wall to compare")
        placed = _placed(results[0], analyses[0], result, analysis, progress) if number else (np.eye(4), "")
        if isinstance(placed, str):
            raise InputError(f"{folder}: cannot be compared with {folders[0]}: {placed}")
        for count, attempt in enumerate(analysis.attempts, start=1):
            label = f"{name}, attempt {count}" if len(analysis.attempts) > 1 else name
            entries.append(Entry(label, analysis, attempt, placed[0]))
            takes.append({"figure": number, "aligned_by": placed[1]})
        figures.append(figure_data(result, analyses[0].wall.to_upright @ placed[0]))
    if len(entries) < 2:
        raise InputError("a comparison needs two attempts: give another result, or one with several")
    comparison = compare_attempts(entries)
    if target is not None:
        record = _record(comparison, takes)
        data = {"comparison": record, "figures": figures, "wall": wall_data(results[0], analyses[0])}
        with staged(target.parent) as scratch:
            (scratch / target.name).write_text(page("Comparison", "compare.js", data), "utf-8", "replace")
            (scratch / target.name).with_suffix(".json").write_text(json_text(record) + "\n")
    return comparison


def _names(folders: list[Path]) -> list[str]:
    """The folders' names, or their parents' too where those alone differ."""
    names = [folder.resolve().name for folder in folders]
    return (
        names if len(set(names)) == len(names) else ["/".join(each.resolve().parts[-2:]) for each in folders]
    )


def _placed(
    first: Capture, ours: Analysis, other: Capture, theirs: Analysis, progress: Progress
) -> tuple[np.ndarray, str] | str:
    """From the other's world to the first's, and by what; or why there is no such transform."""
    if first.scene is not None and other.scene is not None:
        to_first: np.ndarray | None = np.eye(4)
        # A tripod that has not moved needs no search.
        if np.quantile(
            first.scene.nearest(other.scene.points[::20], 1.0)[0].clip(max=1), 0.3
        ) > _SAME_SURFACE or (not is_same_route(ours, theirs, np.eye(4))):
            scan = Cloud(other.scene.points.astype(float), normals=other.scene.normals)
            to_first = register(
                scan, first.scene.points, first.seen.viewpoint, np.empty((0, 2, 3)), progress
            ).matrix
        if to_first is not None:
            is_shared = is_same_route(ours, theirs, to_first)
            return (
                (to_first, "the wall")
                if is_shared
                else "it is on the same wall, but shares too few of the holds"
            )
    if (to_first := align_by_holds(ours, theirs)) is None:
        return "neither their walls nor the patterns of their holds match, so they seem to be on different routes"
    return to_first, "the holds"


def _record(comparison: Comparison, takes: list[dict[str, Any]]) -> dict[str, Any]:
    attempts = [
        takes[number]
        | {
            "name": entry.name,
            "start": entry.attempt.start,
            "end": entry.attempt.end,
            "to_first": entry.to_first,
            "holds": [asdict(standing) for standing in comparison.standings[number]],
            "measures": {name: asdict(each) for name, each in entry.attempt.measures.items()},
            "warp": comparison.warp(number),
            "centre_of_mass": transform(entry.to_first, entry.attempt.paths.centre),
        }
        for number, entry in enumerate(comparison.entries)
    ]
    to_upright = comparison.entries[0].analysis.wall.to_upright
    return {
        "format_version": 1,
        "world_to_wall": to_upright,
        "holds": comparison.positions,
        "attempts": attempts,
    }
