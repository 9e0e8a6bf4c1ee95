"""Work spread over the cores, in threads: NumPy, OpenCV, LiteRT and torch let go of the interpreter."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import cycle
from typing import TypeVar

import torch

T = TypeVar("T")
R = TypeVar("R")
_AHEAD = 4


def cores() -> int:
    """Those that this process may use. torch heeds both the CPU's affinity and OMP_NUM_THREADS."""
    return torch.get_num_threads()


def in_lanes(lanes: Sequence[Callable[[T], R]], items: Iterable[T]) -> Iterator[R]:
    """The lanes take the items in turn, each in its own thread. Results come in order, and few are held."""
    if min(cores(), len(lanes)) == 1:
        yield from (lane(item) for lane, item in zip(cycle(lanes), items))
        return
    total, pending = cores(), deque[Future[R]]()
    with ExitStack() as stack:
        # A thread's setting also becomes that of threads started later.
        stack.callback(torch.set_num_threads, total)
        share = (max(1, total // len(lanes)),)
        threads = [ThreadPoolExecutor(1, initializer=torch.set_num_threads, initargs=share) for _ in lanes]
        for thread in threads:
            stack.callback(thread.shutdown, cancel_futures=True)
        for (lane, thread), item in zip(cycle(zip(lanes, threads, strict=True)), items):
            pending.append(thread.submit(lane, item))
            if len(pending) > _AHEAD * len(lanes):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def mapped(work: Callable[[T], R], items: Sequence[T], most_lanes: int = 4) -> Iterator[R]:
    return in_lanes([work] * max(1, min(cores(), most_lanes, len(items))), items)
