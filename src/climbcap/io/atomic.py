"""Writing so that a failure leaves nothing half done."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from climbcap.errors import InputError

SCRATCH_PREFIX = ".climbcap-"


@contextmanager
def staged(folder: Path, last: str = "") -> Iterator[Path]:
    """Yield a scratch folder. Its entries move into `folder` only if the block finishes, and `last` after the rest."""
    try:
        # Inside the nearest existing folder, so that the moves stay on one file system.
        base = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
        with tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=base) as scratch:
            yield Path(scratch)
            entries = sorted(Path(scratch).iterdir(), key=lambda entry: entry.name == last)
            for entry in filter(Path.is_file, entries):  # A full disk may only show now.
                with entry.open("r+b") as file:
                    os.fsync(file.fileno())
            folder.mkdir(parents=True, exist_ok=True)
            if last:
                (folder / last).unlink(missing_ok=True)
            for entry in entries:
                entry.replace(folder / entry.name)
    except OSError as error:
        raise InputError(f"{folder}: cannot write there: {error.strerror or error}") from error
