"""Runs a request's work on a thread, under its memory reservation, and cancels it if the client disconnects."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from fastapi import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from separatrix.common.errors import Cancelled, Refusal, Unavailable
from separatrix.limits import MB
from separatrix.runtime.admission import Reservation
from separatrix.runtime.lanes import LaneName
from separatrix.runtime.service import Service

T = TypeVar("T")

_RESERVATION = "separatrix.reservation"
BODY_BYTES = "separatrix.body_bytes"  # This key of the scope holds the size of the body, once it has been read.


def service_of(request: Request) -> Service:
    service: Service = request.scope["app"].state["service"]
    return service


def reservation_of(request: Request) -> Reservation:
    """Return the request's memory reservation. It is created on first use, since a small prediction needs none."""
    if _RESERVATION not in request.scope:
        request.scope[_RESERVATION] = Reservation(service_of(request).memory)
    reservation: Reservation = request.scope[_RESERVATION]
    return reservation


def lane_by_size(request: Request) -> LaneName:
    return "quick" if request.scope.get(BODY_BYTES, 0) <= MB else "bulk"


async def run_in_lane(request: Request, lane: LaneName, work: Callable[[], T]) -> T:
    """Run `work` in the thread pool named `lane`, and cancel it if the client disconnects.

    Read the body first, since this function consumes the connection's remaining messages.
    """
    reservation = reservation_of(request)

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        reservation.is_cancelled = True

    watcher = asyncio.create_task(watch())
    try:
        return await service_of(request).lanes[lane].run(work, reservation, watcher)
    except Cancelled:
        raise Refusal("cancelled", "The connection closed, so the work was stopped.") from None
    except asyncio.CancelledError:
        reservation.is_cancelled = True
        raise Unavailable(
            "shutting_down",
            "The server is shutting down. Send the request again; with 'Prefer: respond-async' a fit survives that.",
        ) from None
    finally:
        watcher.cancel()


class AdmissionMiddleware:
    """Holds a request's memory until its response is sent, and drops a client that stops reading the response."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_in_pieces(message: Message) -> None:
            if len(message.get("body", b"")) > MB or message.get("more_body"):
                await _send_in_pieces(send, message, service_of(Request(scope)).settings.stall_seconds)
            else:
                await send(message)

        try:
            await self.app(scope, receive, send_in_pieces)
        except _Stalled:
            pass  # The server closes a connection whose answer is left unfinished.
        finally:
            if _RESERVATION in scope:
                service_of(Request(scope)).memory.release(scope[_RESERVATION])


class _Stalled(Exception):
    pass


async def _send_in_pieces(send: Send, message: Message, seconds: float) -> None:
    """Send a body 1 MB at a time, with a timeout for each piece.

    Otherwise the server would buffer the whole body, outside the memory budget, for as long as the client stalled.
    """
    body = message["body"]
    for start in range(0, len(body), MB):
        more = start + MB < len(body) or message.get("more_body", False)
        try:
            async with asyncio.timeout(seconds):
                await send(message | {"body": body[start : start + MB], "more_body": more})  # type: ignore[operator]
        except TimeoutError:
            raise _Stalled from None
