"""Who may call: whoever has the key, or without one, programs on this machine but no web page from elsewhere."""

import hmac
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.types import Scope

from separatrix.errors import Forbidden, Unauthorized
from separatrix.keys import is_loopback

OPEN = {"/", "/health", "/ready", "/docs", "/openapi.json", "/v2/health/live", "/v2/health/ready"}
_PROBES = {"/health", "/ready", "/v2/health/live", "/v2/health/ready"}

Headers = dict[bytes, bytes]


def check_key(scope: Scope, headers: Headers, key: bytes) -> None:
    scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() == b"bearer" and hmac.compare_digest(given.strip(), key):
        return
    if scope["path"] not in OPEN and not scope["path"].startswith("/static/"):
        raise Unauthorized(
            "unauthorized",
            "Send the API key, as the header 'Authorization: Bearer KEY'. On the server, `separatrix key` shows it.",
        )


def check_local(scope: Scope, headers: Headers) -> None:
    """A page can point its own name at 127.0.0.1, or post a form there. Its Host or its Origin gives it away."""
    host, origin = headers.get(b"host", b"localhost"), headers.get(b"origin")
    if not _names_this_machine(host) and scope["path"] not in _PROBES:
        raise Forbidden(
            "foreign_host",
            "Without an API key the service answers only to localhost and 127.0.0.1. "
            "To reach it by another name, set SEPARATRIX_API_KEY on the server.",
        )
    is_foreign = headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site") or (
        origin is not None and origin.partition(b"://")[2] != host
    )
    if is_foreign and scope["method"] not in ("GET", "HEAD"):
        raise Forbidden("cross_origin", "A page from another origin may not write to this service.")


@lru_cache(256)
def _names_this_machine(host: bytes) -> bool:
    try:
        return b"@" not in host and is_loopback(urlsplit(f"//{host.decode()}").hostname or "")
    except ValueError:
        return False
