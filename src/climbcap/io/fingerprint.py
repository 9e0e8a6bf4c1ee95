"""Telling whether something cached still belongs to its inputs."""

import hashlib
from collections.abc import Sequence
from pathlib import Path


def fingerprint(paths: Sequence[Path], settings: object) -> str:
    """Changes when a file in or at `paths` does, or the settings do."""
    files = sorted(
        file for path in paths for file in (path.resolve(), *path.resolve().rglob("*")) if file.is_file()
    )
    # The time of change too, since copying tools set a file's time of writing back.
    stamps = [
        (str(file), (stat := file.stat()).st_size, stat.st_mtime_ns, stat.st_ctime_ns) for file in files
    ]
    return hashlib.sha256(repr((stamps, settings)).encode()).hexdigest()[:16]
