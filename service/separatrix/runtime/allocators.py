"""Makes the allocators return freed memory. They would keep it, and a process would outgrow its budget."""

import ctypes
import os
import sys

_ARENA_MAX = -8  # This is glibc's number for the option.
_LIBC = ctypes.CDLL(None) if sys.platform == "linux" else None


def configure() -> None:
    """Call this before polars is imported, and before threads start."""
    os.environ.setdefault("_RJEM_MALLOC_CONF", "muzzy_decay_ms:0")  # polars returns its pages after half a second.
    if mallopt := getattr(_LIBC, "mallopt", None):
        mallopt(_ARENA_MAX, 1)  # With a heap for each thread, what one thread frees would be of no use to the others.


def trim() -> None:
    """Return the free pages of glibc's heap. Using them again is slow, so this is only for large work."""
    if malloc_trim := getattr(_LIBC, "malloc_trim", None):
        malloc_trim(0)
