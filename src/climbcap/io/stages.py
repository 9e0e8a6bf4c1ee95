"""The finished stages of a run, kept beside its result so that it can go on after a stop."""

import dataclasses
import json
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch

from climbcap.errors import InputError, reading
from climbcap.io.atomic import SCRATCH_PREFIX, staged
from climbcap.io.fingerprint import fingerprint

STAGES_NAME = f"{SCRATCH_PREFIX}stages"
T = TypeVar("T")


class Stages:
    def __init__(
        self, out: Path | None, inputs: Sequence[Path], settings: object, kinds: Sequence[type]
    ) -> None:
        """`kinds` are the dataclasses that a stage may hold. Without `out`, nothing is kept."""
        self._out, self._kinds = out, {kind.__name__: kind for kind in kinds}
        package = Path(__file__).parents[1]
        code = [path for pattern in ("*.py", "*.npz", "*.safetensors") for path in package.rglob(pattern)]
        self._mark = fingerprint([*inputs, *code], settings) if out else ""

    def kept(self, name: str, make: Callable[[], T]) -> T:
        if self._out is None:
            return make()
        path = self._out / STAGES_NAME / f"{name}-{self._mark}.npz"
        with suppress(InputError), reading(path, "stage"), np.load(path) as arrays:
            return self._unpacked(json.loads(str(arrays["layout"])), arrays)
        value, packed = make(), dict[str, Any]()
        # A stage that cannot be written only costs time.
        with suppress(InputError), staged(path.parent) as scratch:
            layout = json.dumps(_packed(value, packed))
            np.savez(scratch / path.name, layout=layout, **packed)
        return value

    def clear(self) -> None:
        """With whatever a killed run left half written."""
        for path in self._out.glob(f"{SCRATCH_PREFIX}*") if self._out else ():
            shutil.rmtree(path, ignore_errors=True)

    def _unpacked(self, layout: Any, arrays: Any) -> Any:
        match layout:
            case {"array": name}:
                return arrays[name]
            case {"tensor": name}:
                return torch.from_numpy(arrays[name])
            case {"kind": kind, "fields": fields}:
                return self._kinds[kind](
                    **{name: self._unpacked(each, arrays) for name, each in fields.items()}
                )
            case {"plain": value}:
                return tuple(value) if isinstance(value, list) else value


def _packed(value: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(value, np.ndarray | torch.Tensor):
        arrays[name := str(len(arrays))] = np.asarray(value)
        return {"array" if isinstance(value, np.ndarray) else "tensor": name}
    if dataclasses.is_dataclass(value):
        fields = {
            field.name: _packed(getattr(value, field.name), arrays) for field in dataclasses.fields(value)
        }
        return {"kind": type(value).__name__, "fields": fields}
    return {"plain": value}
