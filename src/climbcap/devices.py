"""Running the same tensor code on the CPU or on a GPU."""

import dataclasses
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

import torch
from torch import Tensor

from climbcap.errors import InputError

T = TypeVar("T")


def chosen_device(name: str) -> str:
    """`auto` is a CUDA GPU where there is one."""
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    if name != "cpu" and int(name.partition(":")[2] or 0) >= torch.cuda.device_count():
        raise InputError(
            f"there is no device {name}: this build of torch finds {torch.cuda.device_count()} CUDA GPUs"
        )
    return name


def working_on(device: str) -> AbstractContextManager[Any]:
    """In this thread, new tensors are made on `device`. That slows every call, so the CPU is spared it."""
    return nullcontext() if device == "cpu" else torch.device(device)


def here(constant: Tensor) -> Tensor:
    """On the device that `working_on` names."""
    return constant.to(torch.empty(0).device)


def on_device(value: T, device: str) -> T:
    """With every tensor in these nested dataclasses moved."""
    if isinstance(value, Tensor):
        return value.to(device)  # type: ignore[return-value]
    if not dataclasses.is_dataclass(value) or isinstance(value, type):
        return value
    fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    changed = {name: moved for name, own in fields.items() if (moved := on_device(own, device)) is not own}
    return dataclasses.replace(value, **changed) if changed else value
