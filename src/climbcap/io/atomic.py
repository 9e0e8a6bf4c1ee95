"""Writing so that a failure leaves nothing half done."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from climbcap.errors import InputError


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder. Its entries move into `folder` only if the block finishes."""
    try:
        # Inside the nearest existing folder, so that the moves stay on one file system.
        base = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
        with tempfile.TemporaryDirectory(prefix=".climbcap-", dir=base) as scratch:
            yield Path(scratch)
            folder.mkdir(parents=True, exist_ok=True)
            for entry in sorted(Path(scratch).iterdir()):
                entry.replace(folder / entry.name)
    except OSError as error:
        raise InputError(f"{folder}: cannot write there: {error.strerror or error}") from error
