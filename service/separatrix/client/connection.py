"""Requests to one server, and the errors that they raise."""

import os
import ssl
from collections.abc import Iterator, Mapping
from typing import Any, Self, TypedDict
from urllib.parse import quote

import httpx

from separatrix.client.answers import ModelSummary, Notice

DEFAULT_URL = "http://localhost:8000"


class Learned(TypedDict):
    """The part of a model that `learn` always gives."""

    id: str
    version: int
    warnings: list[Notice]


Reference = str | ModelSummary | Learned  # A model's id or name, or the model itself.


class ServiceError(Exception):
    """The service refused, or a fit failed."""

    def __init__(self, code: str, message: str, status: int | None = None) -> None:
        super().__init__(code, message, status)
        self.code = code
        self.message = message
        self.status = status

    def __str__(self) -> str:
        return f"{self.message} ({self.code})"


class Unreachable(ServiceError):
    """The server could not be reached, or did not answer."""


class Connection:
    def __init__(self, url: str | None = None, api_key: str | None = None, timeout: float | None = None) -> None:
        url = url or os.environ.get("SEPARATRIX_URL") or DEFAULT_URL
        base = httpx.URL(url if "://" in url else f"http://{url}")
        key = api_key or os.environ.get("SEPARATRIX_API_KEY")
        self._http = httpx.Client(
            base_url=base,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(timeout, connect=5),
            # Plain HTTP needs no certificates, which are slow to load. This context trusts none.
            verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if base.scheme == "http" else True,
            trust_env=base.host not in ("localhost", "127.0.0.1", "::1"),  # Local requests bypass any proxy.
        )

    def request(self, method: str, path: str, params: Mapping[str, Any] | None = None, **body: Any) -> httpx.Response:
        """Send a request to any route. Raise ServiceError if it fails, as the other methods do."""
        query = {name: value for name, value in (params or {}).items() if value is not None}
        try:
            response = self._http.request(method, path, params=query or None, **body)
        except httpx.TransportError as error:
            message = f"No server answers at {self._http.base_url}: {error}. `separatrix serve` starts one."
            raise Unreachable("unreachable", message) from error
        if response.is_success:
            return response
        if response.headers.get("content-type") != "application/problem+json":
            raise ServiceError("http_error", f"{response.url} answered {response.status_code}.", response.status_code)
        raise ServiceError(response.json()["code"], response.json()["detail"], response.status_code)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _pages(self, path: str, field: str, query: Mapping[str, Any]) -> Iterator[Any]:
        while True:
            page = self.request("GET", path, query).json()
            yield from page[field]
            if not page["next"]:
                return
            query = httpx.URL(page["next"]).params  # Only the query is used, since a proxy may change the host.


def name_of(model: Reference) -> str:
    return model if isinstance(model, str) else model["id"]


def path_of(model: Reference, route: str = "") -> str:
    return f"/models/{quote(name_of(model), safe='')}{route}"
