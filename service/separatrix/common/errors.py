"""Failures that a user can act on: a stable code, and a detail with the cause, the place and the remedy."""

from collections.abc import Iterable
from itertools import islice


class Refusal(Exception):
    status = 400
    headers: dict[str, str] = {}

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class Unauthorized(Refusal):
    status = 401
    headers = {"WWW-Authenticate": "Bearer"}


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class Stalled(Refusal):
    status = 408
    headers = {"Connection": "close"}


class Conflict(Refusal):
    status = 409


class TooLarge(Refusal):
    status = 413


class Invalid(Refusal):
    status = 422


class Unsupported(Refusal):
    status = 415


class Busy(Refusal):
    status = 429
    headers = {"Retry-After": "5"}


class NotInstalled(Refusal):
    status = 501

    @classmethod
    def extra(cls, name: str) -> "NotInstalled":
        command = f"pip install --constraint constraints.txt '.[{name}]'"
        remedy = f"In its checkout of Separatrix, run `{command}`, and start it again."
        return cls("not_installed", f"The server lacks a package for this. {remedy}")


class Unavailable(Refusal):
    status = 503


class StorageFull(Refusal):
    status = 507

    def __init__(self, code: str = "storage_full", detail: str = "") -> None:
        remedy = "Nothing was stored or changed. Free some space or delete models, and send the request again."
        super().__init__(code, detail or f"The server's disk is full. {remedy}")


class Cancelled(Exception):
    """The work was stopped because its result is no longer needed."""


def quoted(value: object) -> str:
    """Return the repr of a user's value, shortened to fit in a message."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:58]}…{text[-1]}"


def listed(values: Iterable[object], most: int = 30) -> str:
    """
    >>> listed(["a", "b", "c"], most=2)
    "'a', 'b', …"
    """
    head = [quoted(value) for value in islice(values, most + 1)]
    return ", ".join(head if len(head) <= most else [*head[:most], "…"])
