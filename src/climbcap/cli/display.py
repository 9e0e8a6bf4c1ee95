"""Progress on the terminal."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress as Bars

from climbcap.progress import Progress

_LOG_EVERY = 5.0


@contextmanager
def shown_progress() -> Iterator[Progress]:
    """A bar on a terminal; in a log, a line every few seconds. Both go to stderr."""
    console = Console(stderr=True)
    with Bars(console=console, transient=True, disable=not console.is_terminal) as bars:
        task, last_line = bars.add_task("Starting", total=None), time.monotonic()

        def report(stage: str, done: int, total: int) -> None:
            nonlocal last_line
            if done == 0:
                bars.reset(task)
            bars.update(task, description=stage, completed=done, total=total)
            if not console.is_terminal and time.monotonic() - last_line > _LOG_EVERY:
                last_line = time.monotonic()
                print(f"{stage}: {done} of {total}", file=sys.stderr)

        yield report
