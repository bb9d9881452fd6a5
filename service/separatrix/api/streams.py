"""Streams a request's body: limits its size, charges it to the memory budget, and decompresses it."""

import asyncio
import zlib
from collections.abc import AsyncGenerator, Iterator
from itertools import accumulate
from typing import cast

from fastapi import Request
from fastapi.concurrency import iterate_in_threadpool

from separatrix.api.dispatch import BODY_BYTES, lane_by_size, reservation_of, run_in_lane, service_of
from separatrix.common.errors import Refusal, Stalled, Unsupported, quoted
from separatrix.common.interruption import poll
from separatrix.limits import MB

HEADERS = "separatrix.headers"  # The middleware keeps the headers under this key of the scope, as a dictionary.

_UNCHARGED_BYTES = 64_000  # The HTTP server buffers this much of any body.
_LEAST_PROGRESS = 4_096  # A body has stalled if fewer bytes than this arrive within `stall_seconds`.
_SLICE_BYTES = 16_384  # zlib copies what follows the end of each gzip member, so it is fed little at a time.


def header(request: Request, name: bytes, default: str = "") -> str:
    """Return a request header. `request.headers.get` is slow enough to matter in a small prediction."""
    value: bytes | None = request.scope[HEADERS].get(name)
    return default if value is None else value.decode("latin-1")


def stream(request: Request, limit: str) -> AsyncGenerator[bytes, None]:
    """Stream the decompressed body. `limit` names the setting that caps its size, before and after decompression."""
    coding = header(request, b"content-encoding", "identity").lower()
    if coding not in ("identity", "gzip", "deflate"):
        raise Unsupported("unsupported_encoding", f"The body is compressed as {quoted(coding)}. Use gzip or deflate.")
    return _received(request, limit) if coding == "identity" else _unpacked(request, limit)


def _check_size(request: Request, limit: str, size: int, what: str = "Bytes in the body") -> None:
    remedy = "Upload large data as a file: curl -F file=@table.csv" if limit == "max_json_bytes" else "Send less"
    service_of(request).settings.check(limit, size, what, remedy)


async def _received(request: Request, limit: str) -> AsyncGenerator[bytes, None]:
    seconds = service_of(request).settings.stall_seconds
    declared = int(header(request, b"content-length", "0"))
    _check_size(request, limit, declared)
    loop = asyncio.get_running_loop()
    task = cast("asyncio.Task[None]", asyncio.current_task())
    size = 0
    next_mark = 0
    more = True
    while more:
        if size >= next_mark:
            next_mark = size + _LEAST_PROGRESS
            deadline = loop.time() + seconds
        timer = loop.call_at(deadline, task.cancel, "stalled")  # This is several times cheaper than asyncio.timeout.
        try:
            message = await request.receive()
        except asyncio.CancelledError as error:
            if error.args != ("stalled",) or task.uncancel():
                raise
            raise Stalled("body_stalled", f"The body stopped coming for {seconds:g} seconds. Send it again.") from None
        finally:
            timer.cancel()
        if message["type"] == "http.disconnect":
            raise Refusal("incomplete_body", "The connection closed before the body ended.")
        more = message.get("more_body", False)
        if part := message.get("body"):
            size += len(part)
            if size > declared:
                _check_size(request, limit, size)
            if size > _UNCHARGED_BYTES:
                started = loop.time()
                await reservation_of(request).grow_async("Receiving the body", size, max(0, declared - size))
                async with service_of(request).receiving:
                    await asyncio.sleep(0)
                deadline += loop.time() - started  # Time spent waiting for the server does not count as a stall.
            yield part
    request.scope[BODY_BYTES] = size


async def _unpacked(request: Request, limit: str) -> AsyncGenerator[bytes, None]:
    packed = [part async for part in _received(request, limit)]

    def measure() -> int:
        """Return the decompressed size. The output is discarded, so a decompression bomb takes no memory."""
        size = 0
        for size in accumulate(map(len, _inflated(packed))):
            _check_size(request, limit, size, "Bytes in the body once unpacked")
        return size

    request.scope[BODY_BYTES] = size = await run_in_lane(request, lane_by_size(request), measure)
    await reservation_of(request).grow_async("Unpacking the body", size)
    async for part in iterate_in_threadpool(_inflated(packed)):
        yield part


def _inflated(packed: list[bytes]) -> Iterator[bytes]:
    """Decompress a gzip or deflate body in pieces. A gzip stream may have several members (RFC 1952)."""
    damaged = Refusal("invalid_encoding", "The body is not a whole gzip or deflate stream. Check Content-Encoding.")
    inflater = None
    output = bytearray()
    for rest in (part[at : at + _SLICE_BYTES] for part in packed for at in range(0, len(part), _SLICE_BYTES)):
        poll()
        while rest:
            if inflater is None or inflater.eof:
                inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)  # This takes either gzip or zlib.
            try:
                output += inflater.decompress(rest)  # A slice unpacks to 17 MB at the most.
            except zlib.error:
                raise damaged from None
            rest = inflater.unused_data
        if len(output) >= MB:
            yield bytes(output)
            output.clear()
    if inflater is None or not inflater.eof:
        raise damaged
    yield bytes(output)
