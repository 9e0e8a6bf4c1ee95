"""Motion capture for rock climbing, in world coordinates: `climbcap.capture(path)`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from climbcap.errors import InputError
from climbcap.settings import Pick, Settings, TermWeights

if TYPE_CHECKING:
    from climbcap.io.result_folder import load
    from climbcap.motion import Motion
    from climbcap.pipeline import capture
    from climbcap.result import Capture

__all__ = ["Capture", "InputError", "Motion", "Pick", "Settings", "TermWeights", "capture", "load"]

# Imported on first use, so that `climbcap --help` does not wait for torch.
_HOMES = {"capture": "pipeline", "load": "io.result_folder", "Capture": "result", "Motion": "motion"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
