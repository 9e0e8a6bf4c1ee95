"""Motion capture for rock climbing, in world coordinates: `climbcap.capture(path)`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from climbcap.body.skeleton import Joint
from climbcap.errors import InputError
from climbcap.settings import AnnotateSettings, Pick, PickPoint, Settings, TermWeights

if TYPE_CHECKING:
    from climbcap.analysis.climb import analyse
    from climbcap.batching import batch
    from climbcap.io.result_folder import load
    from climbcap.label.annotation import annotate
    from climbcap.label.calibration import calibrate
    from climbcap.label.editing import Edit
    from climbcap.motion import Motion
    from climbcap.pipeline import capture
    from climbcap.present.compare import compare
    from climbcap.present.export import export
    from climbcap.present.report import report
    from climbcap.result import Capture

__all__ = [
    "AnnotateSettings", "Capture", "Edit", "InputError", "Joint", "Motion", "Pick", "PickPoint", "Settings",
    "TermWeights", "analyse", "annotate", "batch", "calibrate", "capture", "compare", "export", "load", "report",
]  # fmt: skip

# Imported on first use, so that `climbcap --help` does not wait for torch.
_HOMES = {
    "capture": "pipeline",
    "batch": "batching",
    "load": "io.result_folder",
    "Capture": "result",
    "Motion": "motion",
    "annotate": "label.annotation",
    "calibrate": "label.calibration",
    "Edit": "label.editing",
    "analyse": "analysis.climb",
    "report": "present.report",
    "compare": "present.compare",
    "export": "present.export",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
