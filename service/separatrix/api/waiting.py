"""Waiting for a fit on behalf of a client. If the client goes away, the fit stops and nothing is stored."""

import asyncio
import threading
from collections.abc import Callable
from typing import TypeVar

from fastapi import Request

from separatrix.api.bodies import service_of
from separatrix.errors import Cancelled, Refusal, Unavailable
from separatrix.learning.problem import Report

T = TypeVar("T")


async def attend(request: Request, work: Callable[[Report], T]) -> T:
    """Call it once the body has been read."""
    unwanted = threading.Event()

    def report(progress: float) -> None:
        if unwanted.is_set():
            raise Cancelled

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        unwanted.set()

    result, watcher = service_of(request).fits.submit(lambda: work(report)), asyncio.create_task(watch())
    try:
        return await asyncio.wrap_future(result)
    except Cancelled:
        raise Refusal("cancelled", "The connection closed, so the fit was stopped.") from None
    except asyncio.CancelledError:
        unwanted.set()
        raise Unavailable(
            "shutting_down",
            "The server is shutting down. Send the request again; with 'Prefer: respond-async' a fit survives that.",
        ) from None
    finally:
        watcher.cancel()
