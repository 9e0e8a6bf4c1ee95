"""How long work tells its caller where it stands."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the steps done and the steps in all."""

T = TypeVar("T")


def silent(stage: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""


def counted(items: Iterable[T], total: int, stage: str, progress: Progress) -> Iterator[T]:
    """Yield `items`, reporting each as one step of `stage`."""
    for done, item in enumerate(items):
        progress(stage, done, total)
        yield item
    progress(stage, total, total)


def renamed(progress: Progress, stage: str) -> Progress:
    return lambda _, done, total: progress(stage, done, total)
