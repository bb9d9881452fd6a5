"""What every request passes: it gets an id, its access is checked, and it is timed and logged."""

import asyncio
import random
import re
import time
from functools import cache
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from separatrix import logs
from separatrix.api.access import check_key, check_local
from separatrix.api.problems import problem, refusal
from separatrix.errors import Refusal
from separatrix.monitoring import REQUESTS

_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
_NO_SNIFFING = (b"x-content-type-options", b"nosniff")
_REQUEST_ID = re.compile(rb"[\w.-]{1,64}")


class Gate:
    def __init__(self, app: ASGIApp, key: str | None, access_log: bool) -> None:
        self.app, self.key, self.access_log = app, key.encode() if key else None, access_log
        self._unwritten: list[bytes] = []

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        started, headers, status = time.perf_counter(), dict(scope["headers"]), 0
        given = headers.get(b"x-request-id")
        id = given.decode() if given and _REQUEST_ID.fullmatch(given) else f"{random.getrandbits(64):016x}"

        async def stamped(message: Message) -> None:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", id.encode()), _NO_SNIFFING]
            await send(message)

        try:
            if self.key:
                check_key(scope, headers, self.key)
            else:
                check_local(scope, headers)
            await self.app(scope, receive, stamped)
        except Refusal as error:
            await refusal(scope, error)(scope, receive, stamped)
        except Exception as error:
            logs.failure("request_crashed", error, request_id=id)
            if not status:
                detail = f"The server failed, and its log says why under the request id {id}. Please report it."
                await problem(scope, 500, "internal_error", detail)(scope, receive, stamped)
        seconds, method = time.perf_counter() - started, scope["method"] if scope["method"] in _METHODS else "other"
        route = getattr(scope.get("route"), "path", "other")
        _timer(method, route, status).observe(seconds)
        if self.access_log:
            self._log(request_id=id, method=method, route=route, status=status, ms=round(1e3 * seconds, 2))

    def _log(self, **fields: Any) -> None:
        """One write for each turn of the event loop. One for each request would cost a sixth of a prediction."""
        if not self._unwritten:
            asyncio.get_running_loop().call_soon(self._write)
        self._unwritten.append(logs.line("request", **fields))

    def _write(self) -> None:
        logs.write(b"".join(self._unwritten))
        self._unwritten.clear()


@cache
def _timer(method: str, route: str, status: int) -> Any:
    return REQUESTS.labels(method, route, status)
