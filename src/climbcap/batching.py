"""Many takes, on local processes or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from multiprocessing.connection import Connection
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import torch

from climbcap.errors import InputError, needs_extra
from climbcap.io.atomic import staged
from climbcap.io.result_folder import RECORD_NAME, check_destination, load
from climbcap.io.table import write_table
from climbcap.io.take_folder import last_changed
from climbcap.parallel import cores
from climbcap.pipeline import capture
from climbcap.progress import Progress, counted, silent
from climbcap.result import Summary
from climbcap.settings import Settings

TABLE_NAME = "batch.csv"
_FIGURES = ("frames", "tracked", "point_residual_mm", "landmark_residual_px", "height", "capture_seconds")
_CORES_PER_TAKE, _CONNECT_SECONDS = 2, 10


@dataclass(frozen=True)
class Outcome:
    take: Path
    out: Path
    status: Literal["captured", "skipped", "failed"]
    summary: Summary | None = None
    error: str = ""

    @property
    def note(self) -> str:
        return "; ".join(self.summary.warnings) if self.summary else self.error


def batch(
    takes: Sequence[str | PathLike[str]],
    out: str | PathLike[str],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> list[Outcome]:
    """Capture each take into a folder of its own in `out`, and sum up in `out/batch.csv`.

    `options` are those of `capture`. It starts processes, so call it under `if __name__ == "__main__"`.
    """
    settings, folder = Settings(**options), Path(out).resolve()
    paths = list(dict.fromkeys(Path(os.path.abspath(take)) for take in takes))  # noqa: PTH100  # Links keep their names.
    paths = [path for path in paths if path.resolve() != folder]
    if not paths or (workers is not None and workers < 1):
        raise InputError("a batch needs at least one take and one worker")
    check_destination(folder, overwrite=True)
    jobs = dict(zip(paths, (folder / name for name in _names(paths)), strict=True))
    outcomes = {
        take: found for take in jobs if not overwrite and (found := _finished(take, jobs[take], settings))
    }
    if due := [take for take in jobs if take not in outcomes]:
        workers = min(workers or max(1, cores() // _CORES_PER_TAKE), len(due))
        threads = None if scheduler else max(1, cores() // workers)
        with _executor(scheduler, workers) as executor:
            futures = {
                executor.submit(_capture, take, jobs[take], settings, overwrite, threads): take
                for take in due
            }
            for future in counted(as_completed(futures), len(due), "Capturing takes", progress):
                take = futures[future]
                try:
                    outcomes[take] = future.result()
                except Exception as error:  # A crash or a lost worker, which must not stop the rest.
                    outcomes[take] = Outcome(
                        take, jobs[take], "failed", error=f"{type(error).__name__}: {error}"
                    )
    ordered = [outcomes[take] for take in jobs]
    with staged(folder) as scratch:
        write_table(scratch / TABLE_NAME, ["name", "status", *_FIGURES, "note", "take"], map(_row, ordered))
    return ordered


def _capture(take: Path, out: Path, settings: Settings, overwrite: bool, threads: int | None) -> Outcome:
    # A worker may have died between finishing a take and saying so.
    if not overwrite and (found := _finished(take, out, settings)):
        return found
    torch.set_num_threads(threads or cores())
    try:
        return Outcome(
            take, out, "captured", capture(take, out, overwrite=overwrite, **vars(settings)).summary
        )
    except InputError as error:
        return Outcome(take, out, "failed", error=str(error))


def _finished(take: Path, out: Path, settings: Settings) -> Outcome | None:
    if not (out / RECORD_NAME).exists():
        return None
    try:
        earlier = load(out)
    except InputError as error:
        return Outcome(take, out, "failed", error=f"{error}; pass --overwrite to capture it again")
    if earlier.take != take.resolve():
        other = str(earlier.take)
    elif replace(earlier.settings, device=settings.device) != settings:
        other = "other settings"
    elif last_changed(take) > (out / RECORD_NAME).stat().st_mtime:
        other = "the take as it was before a change"
    else:
        return Outcome(take, out, "skipped", earlier.summary)
    return Outcome(
        take, out, "failed", error=f"{out}: holds a result of {other}; pass --overwrite to replace it"
    )


def _names(takes: list[Path]) -> list[str]:
    """Each take's own name, with as many of its folders as it takes to tell it from the others."""
    depths = dict.fromkeys(takes, 0)

    def name(take: Path) -> str:
        return (
            "-".join(take.parts[1:][-depths[take] :])
            if depths[take]
            else take.name
            if take.is_dir()
            else take.stem
        )

    for _ in range(max(len(take.parts) for take in takes) + 1):
        counts = Counter(name(take).casefold() for take in takes)
        if not (alike := [take for take in takes if counts[name(take).casefold()] > 1]):
            return [name(take) for take in takes]
        depths |= {take: depths[take] + 1 for take in alike}
    raise InputError(f"{alike[0]} and {alike[1]} would share a folder; rename one")


def _row(outcome: Outcome) -> list[str | float | None]:
    figures = asdict(outcome.summary) if outcome.summary else {}
    return [outcome.out.name, outcome.status, *map(figures.get, _FIGURES), outcome.note, str(outcome.take)]


class _OwnProcesses(ThreadPoolExecutor):
    """Each task in a new process. In one pool, a take that runs out of memory would end the others."""

    def __init__(self, workers: int) -> None:
        super().__init__(workers)
        self._lifeline, self._held = multiprocessing.Pipe(duplex=False)

    def submit(self, task: Callable[..., Any], /, *args: Any, **_: Any) -> Future[Any]:
        def alone() -> Any:
            context = multiprocessing.get_context("spawn")
            with ProcessPoolExecutor(1, context, _end_with, (self._lifeline,)) as process:
                if hasattr(signal, "pthread_sigmask"):  # The child inherits it, and leaves Ctrl-C to us.
                    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
                return process.submit(task, *args).result()

        return super().submit(alone)

    def __exit__(self, *_: object) -> None:
        self.shutdown(wait=False, cancel_futures=True)
        self._held.close()
        self.shutdown()


def _end_with(lifeline: Connection) -> None:
    """This process ends when the other end is closed, however the batch stopped."""
    threading.Thread(target=lambda: (lifeline.poll(None), os._exit(1)), daemon=True).start()


@contextmanager
def _executor(scheduler: str | None, workers: int) -> Iterator[Executor]:
    if scheduler is None:
        with _OwnProcesses(workers) as processes:
            yield processes
        return
    with needs_extra("cluster"):
        from distributed import Client
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{scheduler}: no Dask scheduler answers there ({error})") from error
    with client:
        yield client.get_executor(pure=False)
