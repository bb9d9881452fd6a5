"""Middleware that calls the busiest routes directly, since FastAPI's routing takes as long as a small prediction."""

from collections.abc import Sequence
from typing import cast

from fastapi import APIRouter, Request
from fastapi.routing import APIRoute
from starlette.types import ASGIApp, Receive, Scope, Send


class Shortcut:
    """Each route of the `routers` must be a POST, and must take the request as its only parameter."""

    def __init__(self, app: ASGIApp, routers: Sequence[APIRouter]) -> None:
        self.app = app
        self.routes = [cast(APIRoute, route) for router in routers for route in router.routes]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        for route in self.routes if scope.get("method") == "POST" else []:
            if match := route.path_regex.fullmatch(scope["path"]):
                scope["route"] = route
                scope["path_params"] = match.groupdict()
                response = await route.endpoint(Request(scope, receive))
                await response(scope, receive, send)
                return
        await self.app(scope, receive, send)
