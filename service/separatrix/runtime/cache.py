"""A least-recently-used cache that is bounded in bytes, safe across threads, and loads each item once."""

import threading
from collections.abc import Callable, Collection, Hashable
from typing import Any, Protocol, TypeVar

from cachetools import LRUCache

from separatrix.runtime.locks import KeyedLocks


class Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


S = TypeVar("S", bound=Sized)
Key = tuple[Hashable, ...]


class Cache:
    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self._items: LRUCache[Key, Any] = LRUCache(max_bytes, getsizeof=lambda item: item.nbytes)
        self._lock = threading.Lock()
        self._loading = KeyedLocks()

    @property
    def nbytes(self) -> int:
        return int(self._items.currsize)

    def peek(self, key: Key) -> Any:
        with self._lock:
            return self._items.get(key)

    def get(self, key: Key, load: Callable[[], S], is_current: Callable[[S], bool] = lambda item: True) -> S:
        """Return the cached item, loading it if it is missing or stale.

        Concurrent callers share one load. If that load fails or is cancelled, the next caller tries again.
        """
        with self._loading.hold(key):
            item: S | None = self.peek(key)
            if item is None or not is_current(item):
                item = load()
                self.put(key, item)
            return item

    def put(self, key: Key, item: Sized) -> None:
        if item.nbytes <= self.max_bytes:
            with self._lock:
                self._items[key] = item

    def evict(self, nbytes: int) -> int:
        """Drop the least recently used items until this many bytes are freed. Return the bytes freed."""
        with self._lock:
            before = self.nbytes
            while self._items and before - self.nbytes < nbytes:
                self._items.popitem()
            return before - self.nbytes

    def forget(self, ids: Collection[str]) -> None:
        """Drop every item whose key holds one of these ids."""
        gone = set(ids)
        with self._lock:
            for key in [key for key in self._items if not gone.isdisjoint(key)]:
                del self._items[key]
