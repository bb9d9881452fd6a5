"""Lets any code reserve memory before allocating it.

In the service, each request has a reservation against the process's budget. Elsewhere, `reserve` does nothing.
"""

from collections.abc import Callable
from contextvars import ContextVar

# The service sets this to the `grow` method of the current request's reservation.
reserver: ContextVar[Callable[[str, int], None] | None] = ContextVar("reserver", default=None)


def reserve(purpose: str, nbytes: float) -> None:
    """Reserve this many bytes until the request ends, waiting if other requests hold them.

    `purpose` starts the sentence of a refusal, as in "Reading the file". Amounts for different purposes add up. For one
    purpose the largest counts, so a loop over parts or blocks holds what one of them needs.

    It raises Busy if the wait is too long, TooLarge if the bytes could never fit, and Cancelled if the client has left.
    """
    if grow := reserver.get():
        grow(purpose, int(nbytes))
