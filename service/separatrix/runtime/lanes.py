"""Thread pools, called lanes. Each kind of work has its own, so quick work never queues behind slow work."""

import asyncio
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, TypeVar

from separatrix.common.errors import Busy, Cancelled
from separatrix.learning.parallel import CORES
from separatrix.runtime.admission import Reservation, busy

T = TypeVar("T")
LaneName = Literal["quick", "bulk", "fit", "proof", "evaluation", "trace", "plot"]

_THREADS: dict[LaneName, int] = {
    "quick": 32,  # Requests with a small body: predictions, `/learn` and enqueueing.
    "bulk": CORES,  # The same requests with a large body, and uploads.
    "fit": max(8, CORES),  # There are more threads than cores, so that a small fit need not wait for long ones.
    "proof": CORES,
    "evaluation": CORES,
    "trace": 2 * CORES,
    "plot": 1,  # matplotlib is not safe across threads.
}
_MOST_WAITING = 1_000


def queue_full() -> Busy:
    return Busy("queue_full", "Too many fits are waiting. Try again shortly, or raise SEPARATRIX_MAX_QUEUED_JOBS.")


def lower_priority() -> None:
    """Lower the priority of this thread and of threads that it starts. Only Linux has per-thread priorities."""
    if sys.platform == "linux":
        os.nice(10)


class Lane:
    """A thread pool with a bounded FIFO queue. Requests wait on the event loop, where they are cheap to cancel."""

    def __init__(self, name: str, threads: int, most_waiting: int, overflow: Callable[[], Busy]) -> None:
        self._executor = ThreadPoolExecutor(threads, name, None if name == "quick" else lower_priority)
        self._free_threads = asyncio.Semaphore(threads)
        self._free_places = threads + most_waiting
        self._overflow = overflow

    async def run(self, work: Callable[[], T], reservation: Reservation, unwanted: asyncio.Future[Any]) -> T:
        """Run `work` on a thread under `reservation`. Raise Cancelled if `unwanted` completes while it is queued."""
        if not self._free_places:
            raise self._overflow()
        self._free_places -= 1
        try:
            await self._wait_for_thread(reservation, unwanted)
            try:
                return await asyncio.wrap_future(self._executor.submit(reservation.run, work))
            finally:
                self._free_threads.release()
        finally:
            self._free_places += 1

    async def _wait_for_thread(self, reservation: Reservation, unwanted: asyncio.Future[Any]) -> None:
        if not self._free_threads.locked():
            await self._free_threads.acquire()
            return
        started = time.monotonic()
        turn = asyncio.create_task(self._free_threads.acquire())
        await asyncio.wait([turn, unwanted], timeout=reservation.seconds_to_wait, return_when=asyncio.FIRST_COMPLETED)
        reservation.seconds_to_wait -= time.monotonic() - started
        if turn.cancel():
            raise Cancelled if unwanted.done() else busy("threads")

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)


def open_lanes(most_waiting_fits: int) -> dict[LaneName, Lane]:
    lanes = {name: Lane(name, threads, _MOST_WAITING, lambda: busy("threads")) for name, threads in _THREADS.items()}
    return lanes | {"fit": Lane("fit", _THREADS["fit"], most_waiting_fits, queue_full)}
