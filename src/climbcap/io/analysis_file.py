"""`analysis.json`. docs/analysis.md lists its keys."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np

from climbcap.analysis.climb import Analysis, Attempt
from climbcap.analysis.smoothing import FILTER
from climbcap.result import Capture

_VERSION = 1


def analysis_record(analysis: Analysis, result: Capture, climber: str) -> dict[str, Any]:
    return {
        "format_version": _VERSION,
        "take": result.name,
        "climber": climber,
        "filter": FILTER,
        "up": result.motion.up,
        "world_to_wall": analysis.wall.to_upright,
        "quality": asdict(result.summary),
        "holds": [asdict(hold) for hold in analysis.holds],
        "attempts": [_attempt_record(attempt) for attempt in analysis.attempts],
    }


def json_text(record: Any) -> str:
    return json.dumps(record, default=_plain, allow_nan=False)


def _attempt_record(attempt: Attempt) -> dict[str, Any]:
    paths = attempt.paths
    return {
        "start": attempt.start,
        "end": attempt.end,
        "measures": {name: asdict(each) for name, each in attempt.measures.items() if each.value is not None},
        "left_out": {name: asdict(each) for name, each in attempt.measures.items() if each.value is None},
        **{
            name: [asdict(each) for each in getattr(attempt, name)]
            for name in ("contacts", "moves", "splits")
        },
        "pauses": paths.pauses,
        "series": {
            "times": paths.times,
            "hips": paths.hips,
            "centre_of_mass": paths.centre,
            **({"hip_distance": paths.hip_distance} if np.isfinite(paths.hip_distance).any() else {}),
            **{f"{joint.name.lower()}_deg": angles.round(1) for joint, angles in paths.angles_deg.items()},
        },
    }


def _plain(values: np.ndarray) -> Any:
    return np.ma.masked_invalid(np.round(values.astype(float), 5)).tolist()
