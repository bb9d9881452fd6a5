"""Formats failures as RFC 9457 problem details. No response echoes a whole input, a traceback or a path."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.types import Scope

from separatrix.common.errors import Invalid, Refusal
from separatrix.common.schema import Schema

MEDIA_TYPE = "application/problem+json"


class ProblemDetails(Schema):
    type: str = "about:blank"
    title: str
    status: int
    code: str
    """Stable: programs may depend on it."""
    detail: str
    """The cause, the place and the remedy."""


def problem(scope: Scope, status: int, code: str, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    if f"{scope['path']}/".startswith("/v2/"):
        return JSONResponse({"error": detail}, 400 if status == 422 else status, headers)  # The protocol asks for this.
    body = ProblemDetails(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail)
    return Response(body.model_dump_json(), status, headers, MEDIA_TYPE)


def refusal(scope: Scope, error: Refusal) -> Response:
    return problem(scope, error.status, error.code, error.detail, error.headers)


def invalid(errors: Sequence[Any]) -> Invalid:
    """Turn each of pydantic's errors into a sentence."""
    sentences = []
    for error in errors[:5]:
        # Unions add the name of each type that they tried, which is not part of the field's path.
        path = [part for part in error["loc"] if part not in ("bool", "int", "str", "constrained-int", "Start")]
        parts = [f"[{p}]" if isinstance(p, int) else f".{p[:60]}" for p in path if not str(p).startswith("literal[")]
        message = (
            "There is no such field here; /docs lists them" if error["type"] == "extra_forbidden" else error["msg"]
        )
        sentences.append(f"{''.join(parts).lstrip('.') or 'The body'}: {message[:300]}.")
    code = "invalid_options" if errors[0]["loc"][:1] == ("options",) else "invalid_request"
    return Invalid(code, " ".join(sentences))


def explain_failures(app: FastAPI) -> None:
    """Answer the errors that FastAPI raises itself. `AccessMiddleware` answers our own refusals."""

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> Response:
        return refusal(request.scope, invalid(error.errors()))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        status = HTTPStatus(error.status_code)
        detail = f"{error.detail}. /docs lists the routes."
        return problem(request.scope, status.value, status.name.lower(), detail, error.headers)
