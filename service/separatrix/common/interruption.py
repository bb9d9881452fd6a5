"""Cooperative cancellation. Long loops call `poll`, which does nothing by default."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_check: ContextVar[Callable[[], object] | None] = ContextVar("check", default=None)


@contextmanager
def watched_by(check: Callable[[], object]) -> Iterator[None]:
    """Make `poll` call `check` within this block. `check` stops the work by raising."""
    token = _check.set(check)
    try:
        yield
    finally:
        _check.reset(token)


def poll() -> None:
    if check := _check.get():
        check()
