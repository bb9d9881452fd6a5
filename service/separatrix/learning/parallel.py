"""Runs work on all the cores. Results come back in order, so they do not depend on the number of cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TypeVar

import joblib

from separatrix.common.memory import reserve

A = TypeVar("A")
B = TypeVar("B")

CORES: int = joblib.cpu_count()  # This heeds the process's affinity and a container's CPU quota.
WORTH_THREADS = 2_000_000  # This many multiply-adds outweigh the cost of starting a thread.
_threads = ContextVar("threads", default=0)  # Inside `in_parallel`, this many threads share the work.


def available_cores() -> int:
    """Return how many threads `in_parallel` would use here."""
    return 1 if _threads.get() else CORES


@contextmanager
def on_one_thread() -> Iterator[None]:
    """Within this block, `in_parallel` starts no threads."""
    token = _threads.set(_threads.get() or 1)
    try:
        yield
    finally:
        _threads.reset(token)


def reserve_per_thread(purpose: str, nbytes: float) -> None:
    """Reserve memory that each thread of `in_parallel` takes for itself."""
    reserve(purpose, nbytes * max(1, _threads.get()))


def in_parallel(function: Callable[[A], B], items: Iterable[A]) -> list[B]:
    """Map `function` over `items` on all the cores. A nested call stays on its own thread."""
    items = list(items)
    if len(items) < 2 or _threads.get():
        return list(map(function, items))
    context = copy_context()  # The context carries numpy's treatment of overflow.
    turns = iter(enumerate(items))
    context.run(_threads.set, min(CORES, len(items)))
    results: dict[int, B] = {}

    def work() -> None:
        try:
            for at, item in turns:
                results[at] = function(item)
        finally:
            deque(turns, maxlen=0)  # Drain the iterator, so that the other threads stop after a failure.

    with ThreadPoolExecutor(CORES) as pool:
        helpers = [pool.submit(context.copy().run, work) for _ in range(min(CORES, len(items)) - 1)]
        context.run(work)
    for helper in helpers:
        helper.result()
    return [results[at] for at in range(len(items))]


def in_background(work: Callable[[], B]) -> Future[B]:
    """Start some short work, such as compressing, on another thread."""
    return _background_threads(os.getpid()).submit(work)


@cache
def _background_threads(pid: int) -> ThreadPoolExecutor:
    """Return the thread pool of this process. A forked process cannot use its parent's, whose threads it lacks."""
    return ThreadPoolExecutor(CORES, "background")
