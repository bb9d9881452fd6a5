"""A lock for each key, kept only while somebody uses it."""

import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from weakref import WeakValueDictionary

from separatrix.common.interruption import poll

_POLL_SECONDS = 0.1


class KeyedLocks:
    def __init__(self) -> None:
        self._locks: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()
        self._guard = threading.Lock()

    @contextmanager
    def hold(self, key: Hashable) -> Iterator[None]:
        """Hold the lock for `key`. The wait ends with Cancelled if the request's client disconnects."""
        with self._guard:
            lock = self._locks.setdefault(key, threading.Lock())
        while not lock.acquire(timeout=_POLL_SECONDS):
            poll()
        try:
            yield
        finally:
            lock.release()
