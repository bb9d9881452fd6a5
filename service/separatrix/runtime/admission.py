"""The process's memory budget. Each request holds a reservation against it, which grows as the request proceeds."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import psutil

from separatrix.common.errors import Busy, Cancelled, TooLarge
from separatrix.common.interruption import watched_by
from separatrix.common.memory import reserver, stager
from separatrix.limits import MB
from separatrix.runtime import allocators
from separatrix.runtime.cache import Cache
from separatrix.runtime.monitoring import RESERVED

T = TypeVar("T")

# Reservations up to this size may together overdraw the budget, so that quick work does not wait for large work.
SMALL_BYTES = 16 * MB
OVERDRAFT_BYTES = 128 * MB

_POLL_SECONDS = 0.05
_CONTAINER_LIMITS = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"]


def machine_memory(container_limits: Sequence[str] = _CONTAINER_LIMITS) -> int:
    """Return the machine's memory in bytes, or the container's limit if that is lower."""
    limits = [int(psutil.virtual_memory().total)]
    for path in container_limits:
        with suppress(OSError, ValueError):  # There is no container, or its limit is "max".
            limits.append(int(Path(path).read_bytes()))
    return min(limits)


class MemoryBudget:
    """The memory that requests and caches share. Caches are evicted, in the order given, to make room for requests."""

    def __init__(self, total: int, wait_seconds: float, caches: Sequence[Cache] = ()) -> None:
        self.total = total
        self.wait_seconds = wait_seconds
        self._caches = caches
        self._holders: set[Reservation] = set()
        self._lock = threading.Lock()

    @property
    def reserved(self) -> int:
        with self._lock:
            return sum(holder.nbytes for holder in self._holders)

    @contextmanager
    def reservation(self) -> Iterator["Reservation"]:
        reservation = Reservation(self)
        try:
            yield reservation
        finally:
            self.release(reservation)

    def release(self, reservation: "Reservation") -> None:
        with self._lock:
            self._holders.discard(reservation)
        if reservation.nbytes:
            RESERVED.observe(reservation.nbytes)

    def take(self, reservation: "Reservation", nbytes: int, still_to_come: int = 0) -> bool:
        """Raise a reservation to `nbytes`, if the budget covers that and the bytes that are still to come."""
        needed = nbytes + still_to_come
        with self._lock:
            others = self._holders - {reservation}
            reserved = sum(other.nbytes for other in others)
            if needed <= SMALL_BYTES:
                fits = reserved + needed <= self.total + OVERDRAFT_BYTES
            else:
                fits = reserved + needed <= self.total and (reservation.is_running or self._may_queue(needed, others))
                if fits:
                    self._evict(reserved + nbytes)
            reservation.is_blocked = reservation.is_running and not fits
            if fits:
                reservation.nbytes = nbytes
                self._holders.add(reservation)
            elif reservation.is_blocked and self._is_deadlock(reservation, others):
                self._holders.discard(reservation)
                raise busy("memory")
            return fits

    def _may_queue(self, needed: int, others: "set[Reservation]") -> bool:
        """Return whether a request that is not yet running may reserve `needed` bytes.

        Requests that are uploading or waiting for a thread must leave most of the budget to running work, which will
        free it.
        """
        queued = [other.nbytes for other in others if not other.is_running]
        return sum(queued) + needed <= self.total / 4 or max(queued, default=0) <= SMALL_BYTES

    def _evict(self, reserved: int) -> None:
        excess = reserved + sum(cache.nbytes for cache in self._caches) - self.total
        for cache in self._caches:
            excess -= cache.evict(excess)

    @staticmethod
    def _is_deadlock(reservation: "Reservation", others: "set[Reservation]") -> bool:
        """Return whether every large running request is blocked on memory and this one, holding least, must fail."""
        running = [other for other in others if other.is_running and other.nbytes > SMALL_BYTES]
        if reservation.nbytes <= SMALL_BYTES or not running:
            return False
        return all(other.is_blocked and other.nbytes >= reservation.nbytes for other in running)


class Reservation:
    """One request's or background fit's share of the memory budget, and how much longer it may wait in queues."""

    def __init__(self, budget: MemoryBudget) -> None:
        self.nbytes = 0
        self.is_running = False
        self.is_blocked = False
        self.is_cancelled = False
        self.seconds_to_wait = budget.wait_seconds
        self._budget = budget
        self._by_purpose: dict[str, int] = {}

    def run(self, work: Callable[[], T]) -> T:
        """Run `work` on this thread, with `reserve` charging this reservation and `poll` checking for cancellation."""
        growing, staging = reserver.set(self.grow), stager.set(self.stage)
        self.is_running = True
        try:
            with watched_by(self.report):
                return work()
        finally:
            self.is_running = False
            reserver.reset(growing)
            stager.reset(staging)
            self._trim()

    @contextmanager
    def stage(self) -> Iterator[None]:
        """Forget the purposes that are reserved inside. Their bytes stay held, so later work need not wait for them."""
        before = self._by_purpose
        try:
            yield
        finally:
            self._by_purpose = before
            self._trim()

    def _trim(self) -> None:
        if self.nbytes > max(SMALL_BYTES, self._budget.total / 8):
            allocators.trim()

    def grow(self, purpose: str, nbytes: int) -> None:
        for pause in self._attempts(purpose, nbytes, 0):
            time.sleep(pause)

    async def grow_async(self, purpose: str, nbytes: int, still_to_come: int = 0) -> None:
        """Grow the reservation from the event loop. A body is charged as it arrives, so a stalled one holds little.

        The reservation grows only if the bytes `still_to_come` would fit too, so some body can always be completed.
        """
        for pause in self._attempts(purpose, nbytes, still_to_come):
            await asyncio.sleep(pause)

    def _attempts(self, purpose: str, nbytes: int, still_to_come: int) -> Iterator[float]:
        """Try to grow the reservation until that succeeds, yielding the seconds to pause after each failure."""
        self.report()
        if nbytes <= self._by_purpose.get(purpose, 0):
            return
        wanted = self._by_purpose | {purpose: nbytes}
        total = sum(wanted.values())
        if total + still_to_come > self._budget.total:
            raise TooLarge(
                "too_large",
                f"{purpose} would bring this request to about {(total + still_to_come) / 1e6:,.0f} MB of memory, and "
                f"the server has {self._budget.total / 1e6:,.0f} MB for all requests. Send less, or raise "
                "SEPARATRIX_MAX_MEMORY_BYTES on the server.",
            )
        while total > self.nbytes and not self._budget.take(self, total, still_to_come):
            if self.seconds_to_wait <= 0:
                raise busy("memory")
            self.seconds_to_wait -= _POLL_SECONDS
            yield _POLL_SECONDS
            self.report()
        self._by_purpose = wanted

    def report(self, progress: float = 0.0) -> None:
        """Raise Cancelled if the request was cancelled. Long work calls this periodically as its progress callback."""
        if self.is_cancelled:
            raise Cancelled


def busy(resource: str) -> Busy:
    return Busy("busy", f"Other requests are using the server's {resource}. Nothing was done. Try again shortly.")
