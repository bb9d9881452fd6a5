"""Paths and links that stay right behind a proxy, which may change the scheme, the host and the start of the path."""

import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import quote, urlencode, urlsplit

from fastapi import FastAPI, Request
from fastapi.routing import iter_route_contexts
from starlette._utils import get_route_path
from starlette.types import Scope


def without_prefix(scope: Scope, prefix: str) -> Scope:
    """Return the scope with the prefix removed from its path, whether or not the proxy has already stripped it."""
    prefix = prefix.rstrip("/")
    path = _prefix_pattern(scope["app"], prefix).sub("", get_route_path(scope))
    # FastAPI uses `root_path` as the OpenAPI server URL. On other paths, its router would strip the prefix again.
    root_path = prefix if path == scope["app"].openapi_url else ""
    return {**scope, "path": path, "root_path": root_path, "prefix": quote(prefix)}


@lru_cache(16)
def _prefix_pattern(app: FastAPI, prefix: str) -> re.Pattern[str]:
    """Compile a pattern that matches the prefix only before one of our routes, so the prefix may be `/models`.

    The prefix may appear twice, since some clients, such as httpx, append our links to their base URL.
    """
    starts = {str(route.path).split("/")[1] for route in iter_route_contexts(app.routes)}
    route = f"/({'|'.join(map(re.escape, starts))})(/|$)"
    following = route if re.match(route, prefix) else f"{route}|$"
    return re.compile(f"^({re.escape(prefix)}){{1,2}}(?={following})")


def with_public_location(scope: Scope, headers: Iterable[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
    """Make `Location` a path under the prefix. The router's own redirects name a scheme and a host."""
    prefix = scope.get("prefix", "").encode()
    return [
        (name, prefix + urlsplit(value)._replace(scheme=b"", netloc=b"").geturl() if name == b"location" else value)
        for name, value in headers
    ]


def link_with(request: Request, **changes: object) -> str:
    """Return this request's URL, with other values for some query parameters.

    A service with a key or a prefix may stand behind a proxy, and cannot know its public scheme and host. It gives a
    path, which the client resolves. Any other service is called directly, and gives a whole URL.
    """
    kept = [(name, value) for name, value in request.query_params.multi_items() if name not in changes]
    link = f"{quote(request.scope['path'])}?{urlencode([*kept, *changes.items()])}"
    prefix = request.scope.get("prefix", "")
    if prefix or request.app.state.has_key:
        return f"{prefix}{link}"
    return f"{request.url.scheme}://{request.url.netloc}{link}"
