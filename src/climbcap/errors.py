"""The errors that users are meant to read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(Exception):
    """The input cannot be used. The message names the file and the cause."""


class PastLimit(InputError):
    """The input is sound, but too large."""


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Report whatever a parsing library raises as an `InputError` about `path`."""
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot read this {kind}: {error.strerror or error}") from error
    except Exception as error:
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(
            f"{path}: not a readable {kind}; it may be cut short or damaged ({cause})"
        ) from error


@contextmanager
def about(path: Path) -> Iterator[None]:
    """Name `path` in an `InputError` from code that knows no files."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f'this needs {error.name}: in climbcap\'s folder, run pip install ".[{extra}]"'
        ) from error
