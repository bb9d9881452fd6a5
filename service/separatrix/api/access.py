"""Access control. With an API key, callers must send it. Without one, only local programs and pages may call."""

import hmac
import ipaddress
import re
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.types import Scope

from separatrix.common.errors import Forbidden, Unauthorized
from separatrix.runtime.keys import is_loopback

_PROBES = {"/health", "/ready", "/v2/health/live", "/v2/health/ready"}
OPEN = {"", "/", "/docs", "/openapi.json", *_PROBES}
PREDICTS_ONLY = "separatrix.predicts_only"  # The scope has this key if the request came with the predict key.
_V2_MODEL = "/v2/models/[^/]+(/versions/[^/]+)?"
_PREDICTING = re.compile(f"POST /models/[^/]+/predict|POST {_V2_MODEL}/infer|GET {_V2_MODEL}(/ready)?|GET /v2")
# Proxies add these, or a header with "forwarded" in its name.
_PROXY_HEADERS = {
    b"via",
    b"x-real-ip",
    b"x-client-ip",
    b"x-cluster-client-ip",
    b"true-client-ip",
    b"cf-connecting-ip",
    b"fastly-client-ip",
    b"fly-client-ip",
    b"x-envoy-external-address",
}
_SET_A_KEY = "Set SEPARATRIX_API_KEY on the server, and send that key as the header 'Authorization: Bearer KEY'."

Headers = dict[bytes, bytes]


def check_key(scope: Scope, headers: Headers, key: bytes, predict_key: bytes | None) -> None:
    scheme, _, credentials = headers.get(b"authorization", b"").partition(b" ")
    given = credentials.strip() if scheme.lower() == b"bearer" else b""
    if hmac.compare_digest(given, key) or scope["path"] in OPEN or scope["path"].startswith("/static/"):
        return
    if not (predict_key and hmac.compare_digest(given, predict_key)):
        raise Unauthorized(
            "unauthorized",
            "Send the API key, as the header 'Authorization: Bearer KEY'. On the server, `separatrix key` shows it.",
        )
    if not _PREDICTING.fullmatch(f"{scope['method']} {scope['path']}"):
        raise beyond_predicting()
    scope[PREDICTS_ONLY] = True


def beyond_predicting() -> Forbidden:
    return Forbidden("predict_only", "This key may only predict, without explain or step. Send the main API key.")


def check_peer(scope: Scope, headers: Headers, local_only: bool) -> None:
    """Refuse a request from another machine or through a proxy.

    A local proxy connects from loopback on behalf of anyone, so proxy headers are checked as well as the peer address.
    Apache, Caddy and Traefik add one by default. HAProxy, SSH tunnels and nginx over HTTP/1.1, its default from 1.29.7,
    add none. Their requests can pass for a local program's, so only a key keeps strangers out.
    """
    if scope["path"] in _PROBES:
        return
    # By default nginx adds no header and names us in Host. It differs from a local program only by speaking HTTP/1.0.
    if scope["http_version"] == "1.0":
        raise Forbidden(
            "forwarded_request",
            f"Without an API key the service answers no request in HTTP/1.0, which a proxy sends. {_SET_A_KEY}",
        )
    # This precedes the check of the peer, because uvicorn replaces its address with the one in X-Forwarded-For.
    if b"forwarded" in b" ".join(headers) or not _PROXY_HEADERS.isdisjoint(headers):
        raise Forbidden(
            "forwarded_request", f"Without an API key the service answers no request through a proxy. {_SET_A_KEY}"
        )
    # A connection that was reset has no peer address, so the local address that it reached is checked instead.
    address = scope.get("client") or scope.get("server")
    if address and not local_only and _is_remote(address[0]):
        raise Forbidden("foreign_peer", f"Without an API key the service answers only its own machine. {_SET_A_KEY}")


def check_local(scope: Scope, headers: Headers) -> None:
    """Refuse DNS rebinding and cross-origin writes, by checking the Host, Origin and Sec-Fetch-Site headers."""
    host = headers.get(b"host", b"localhost")
    origin = headers.get(b"origin")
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
def _is_remote(address: str) -> bool:
    """Return whether this is an IP address other than loopback. Unix sockets and in-process callers are local.

    >>> [_is_remote(each) for each in ("192.0.2.1", "::ffff:192.0.2.1", "::ffff:127.0.0.1", "/run/separatrix.sock")]
    [True, True, False, False]
    """
    try:
        ipaddress.ip_address(address)
    except ValueError:
        return False
    return not is_loopback(address.removeprefix("::ffff:"))


@lru_cache(256)
def _names_this_machine(host: bytes) -> bool:
    try:
        return b"@" not in host and is_loopback(urlsplit(f"//{host.decode()}").hostname or "")
    except ValueError:
        return False
