"""Threads for the fits that a client is waiting for, with a bounded line in front of them."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from separatrix.errors import Busy

T = TypeVar("T")

THREADS = 8  # More than there are cores, so that a small fit does not wait for long ones.


def queue_full() -> Busy:
    return Busy("queue_full", "Too many fits are waiting. Try again shortly, or raise SEPARATRIX_MAX_QUEUED_JOBS.")


class Pool:
    def __init__(self, most_waiting: int) -> None:
        self._threads = ThreadPoolExecutor(THREADS, "fit")
        self._places = threading.Semaphore(THREADS + most_waiting)

    def submit(self, work: Callable[[], T]) -> Future[T]:
        if not self._places.acquire(blocking=False):
            raise queue_full()
        future = self._threads.submit(work)
        future.add_done_callback(lambda _: self._places.release())
        return future

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
