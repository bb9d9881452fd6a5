"""Middleware that gives each request an id, strips its path prefix, checks its access, and times and logs it."""

import asyncio
import random
import re
import time
from functools import cache
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from separatrix.api.access import check_key, check_local, check_peer
from separatrix.api.links import with_public_location, without_prefix
from separatrix.api.problems import problem, refusal
from separatrix.api.streams import HEADERS
from separatrix.common import logs
from separatrix.common.errors import Refusal
from separatrix.runtime.monitoring import REQUESTS
from separatrix.settings import Settings

_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
_NO_SNIFFING = (b"x-content-type-options", b"nosniff")
_REQUEST_ID = re.compile(rb"[\w.-]{1,64}")


class AccessMiddleware:
    def __init__(self, app: ASGIApp, key: str | None, settings: Settings) -> None:
        self.app = app
        self.key = key.encode() if key else None
        self.predict_key = settings.predict_key.get_secret_value().encode() if settings.predict_key else None
        self.settings = settings
        self._unwritten: list[bytes] = []

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        if prefix := self.settings.root_path or scope.get("root_path"):
            scope = without_prefix(scope, prefix)
        started = time.perf_counter()
        headers = scope[HEADERS] = dict(scope["headers"])
        status = 0
        given = headers.get(b"x-request-id")
        id = given.decode() if given and _REQUEST_ID.fullmatch(given) else f"{random.getrandbits(64):016x}"

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if not status:
                status = message["status"]
                if status != 200:
                    message["headers"] = with_public_location(scope, message["headers"])
                message["headers"] = [*message["headers"], (b"x-request-id", id.encode()), _NO_SNIFFING]
            await send(message)

        try:
            if self.key:
                check_key(scope, headers, self.key, self.predict_key)
            else:
                check_peer(scope, headers, self.settings.local_only)
                check_local(scope, headers)
            await self.app(scope, receive, send_with_headers)
        except Refusal as error:
            await refusal(scope, error)(scope, receive, send_with_headers)
        except Exception as error:
            logs.failure("request_crashed", error, request_id=id)
            if not status:
                detail = f"The server failed, and its log says why under the request id {id}. Please report it."
                await problem(scope, 500, "internal_error", detail)(scope, receive, send_with_headers)
        seconds = time.perf_counter() - started
        method = scope["method"] if scope["method"] in _METHODS else "other"
        route = getattr(scope.get("route"), "path", "other")
        _timer(method, route, status).observe(seconds)
        if self.settings.access_log:
            self._log(request_id=id, method=method, route=route, status=status, ms=round(1e3 * seconds, 2))

    def _log(self, **fields: Any) -> None:
        """Queue a log line. Lines are flushed once per event loop turn, since a write costs a sixth of a prediction."""
        if not self._unwritten:
            asyncio.get_running_loop().call_soon(self._write)
        self._unwritten.append(logs.line("request", **fields))

    def _write(self) -> None:
        logs.write(b"".join(self._unwritten))
        self._unwritten.clear()


@cache
def _timer(method: str, route: str, status: int) -> Any:
    return REQUESTS.labels(method, route, status)
