"""Count threads, and share work among them. No result may depend on how many there are."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

import psutil

from migrata.core.errors import InputError, option

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def thread_count(threads: int | None = None) -> int:
    """The number asked for, or else every core that this process may use."""
    if threads is not None and threads < 1:
        raise InputError(f"{option('threads', threads)} is too few. Give 1 or more.")
    process = psutil.Process()
    return threads or (
        len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1
    )


def serial_algebra() -> AbstractContextManager[Any]:
    """Hold BLAS and OpenMP to one thread, so that sums run in one order on every machine."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1)


def parallel_map(
    work: Callable[[Item], Outcome], items: Iterable[Item], threads: int | None = None
) -> Iterator[Outcome]:
    """`map` on several threads, in order. Only a few results are held at a time, and calls may nest."""
    count = thread_count(threads)
    return map(work, items) if count == 1 else _in_order(work, items, count, 2 * count)


def _in_order(
    work: Callable[[Item], Outcome], items: Iterable[Item], threads: int, ahead: int
) -> Iterator[Outcome]:
    pool = ThreadPoolExecutor(threads, "migrata")
    pending = deque[Future[Outcome]]()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@cache
def _helpers(threads: int, process: int) -> ThreadPoolExecutor:
    # A forked process has none of its parent's threads. Room for several callers lets each have its own.
    return ThreadPoolExecutor(threads * (os.cpu_count() or 1), "migrata")


def share_out(work: Callable[[int, int, int], None], pieces: int, threads: int, most: int) -> None:
    """Call `work(thread, first, end)` until all pieces are done, with at most `most` in a call.

    Each thread takes less as less is left, so that all finish together however uneven the pieces are. The
    threads last from call to call, which suits short, repeated work.
    """
    lock = threading.Lock()
    taken = 0

    def carry_on(thread: int) -> None:
        nonlocal taken
        try:
            while True:
                with lock:
                    first = taken
                    taken = end = first + min(-((first - pieces) // (2 * threads - 1)), most)
                if first == pieces:
                    return
                work(thread, first, end)
        finally:
            with lock:
                taken = pieces  # after an error or Ctrl-C, the others stop too

    others = [_helpers(threads, os.getpid()).submit(carry_on, thread) for thread in range(1, threads)]
    try:
        carry_on(0)
    finally:
        wait(others)
    for other in others:
        other.result()
