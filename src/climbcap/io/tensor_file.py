"""Safetensors files, with a JSON description in their metadata."""

import json
from pathlib import Path
from typing import Any

from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor

from climbcap.errors import reading
from climbcap.io.atomic import staged


def write_tensors(path: Path, tensors: dict[str, Tensor], about: Any = None) -> None:
    content = save(
        {name: values.contiguous() for name, values in tensors.items()}, {"climbcap": json.dumps(about)}
    )
    with staged(path.parent) as scratch:
        (scratch / path.name).write_bytes(content)


def read_tensors(path: Path) -> tuple[dict[str, Tensor], Any]:
    with reading(path, "safetensors file"), safe_open(path, "pt") as file:
        tensors = {name: file.get_tensor(name) for name in file.offset_keys()}
        return tensors, json.loads((file.metadata() or {}).get("climbcap", "null"))
