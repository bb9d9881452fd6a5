"""How work at any depth learns that it should stop. Long loops call `poll`, which does nothing by default."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_check: ContextVar[Callable[[], object] | None] = ContextVar("check", default=None)


@contextmanager
def watched_by(check: Callable[[], object]) -> Iterator[None]:
    """Within this block, `poll` calls `check`, which stops the work by raising."""
    token = _check.set(check)
    try:
        yield
    finally:
        _check.reset(token)


def poll() -> None:
    if check := _check.get():
        check()
