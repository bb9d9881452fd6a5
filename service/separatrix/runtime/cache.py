"""A least-recently-used cache that is bounded in bytes and safe across threads."""

import threading
from collections.abc import Callable, Collection, Hashable
from typing import Any, Protocol, TypeVar

from cachetools import LRUCache


class Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


S = TypeVar("S", bound=Sized)
Key = tuple[Hashable, ...]


class Cache:
    def __init__(self, max_bytes: int) -> None:
        self._items: LRUCache[Key, Any] = LRUCache(max_bytes, getsizeof=lambda item: item.nbytes)
        self._lock = threading.Lock()

    def peek(self, key: Key) -> Any:
        with self._lock:
            return self._items.get(key)

    def get(self, key: Key, load: Callable[[], S]) -> S:
        item: S | None = self.peek(key)
        if item is None:
            self.put(key, item := load())
        return item

    def put(self, key: Key, item: Sized) -> None:
        if item.nbytes <= self._items.maxsize:
            with self._lock:
                self._items[key] = item

    def forget(self, ids: Collection[str]) -> None:
        """Drop every item whose key holds one of these ids."""
        gone = set(ids)
        with self._lock:
            for key in [key for key in self._items if not gone.isdisjoint(key)]:
                del self._items[key]
