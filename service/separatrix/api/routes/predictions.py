"""/models/{id}/predict. It reads its own parameters: resolving dependencies costs more than a prediction."""

import io
from collections.abc import Callable, Iterator
from typing import Annotated, Any, cast

import numpy as np
import orjson
from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from fastapi.routing import APIRoute
from pydantic import Field, Strict, WithJsonSchema
from starlette.types import ASGIApp, Receive, Scope, Send

from separatrix.api import bodies
from separatrix.api.bodies import FORM, JSON, NPY, validated
from separatrix.api.dispatch import lane_by_size, run_in_lane, service_of
from separatrix.api.negotiation import accepted_type
from separatrix.api.openapi import BINARY, TEXT, body
from separatrix.api.parameters import LARGEST
from separatrix.api.renderers import as_csv
from separatrix.api.routes.datasets import lone_file
from separatrix.features.feature_map import Encoded
from separatrix.features.request_rows import encode_array, encode_rows
from separatrix.limits import MB, Limits
from separatrix.model.prediction import Scored
from separatrix.runtime.registry import StoredModel
from separatrix.runtime.service import Service
from separatrix.schema import Schema
from separatrix.workflows.prediction import Predictions, predictions, score
from separatrix.workflows.tracing import boundary_at

router = APIRouter(tags=["Predictions"])

CSV = "text/csv"
_VALUE = {"type": ["number", "string", "boolean", "null"]}
_ROW = {"anyOf": [{"type": "array", "items": _VALUE}, {"type": "object", "additionalProperties": _VALUE}]}
# The event loop spends a few milliseconds on a prediction of this size. A thread would hold the GIL for as long.
_SMALL_BYTES, _SMALL_ROWS, _SMALL_WORK = 400_000, 10_000, 4_000_000


class PredictRequest(Schema):
    x: Annotated[
        list[Any],
        Strict(),
        Field(min_length=1),
        WithJsonSchema({"type": "array", "minItems": 1, "items": _ROW}),
    ]
    """Lists that follow the model's `columns`, or objects that name them. null is an empty cell."""


class PredictQuery(Schema):
    step: int | None = Field(None, ge=0, le=LARGEST)
    """Predict with the weights after this step of the trace."""
    explain: bool = False
    """Add every class's score, and each feature's term of the score. The answer is then always JSON."""


_PLAIN = PredictQuery()
_PARAMETERS = [
    {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}, "example": "three-points"},
    *({"name": n, "in": "query", "schema": s} for n, s in PredictQuery.model_json_schema()["properties"].items()),
]


@router.post(
    "/models/{id}/predict",
    summary="Predict labels",
    response_model=Predictions,
    responses={200: {"content": {CSV: TEXT, NPY: BINARY}}},
    openapi_extra=body(PredictRequest, {"x": [[4, 3], [1, 1]]}, [], **{NPY: BINARY}) | {"parameters": _PARAMETERS},
)
async def predict(request: Request) -> Response:
    """`Accept: text/csv` gives a line for each row, and `application/x-npy` an array of indices into `classes`."""
    service = service_of(request)
    model = await find_model(service, request.path_params["id"])
    query = validated(PredictQuery, dict(request.query_params)) if request.scope["query_string"] else _PLAIN
    encode, size = await _rows(request, service, model)

    def answer() -> Response:
        boundary = None if query.step is None else boundary_at(service, model, query.step)
        scored = score(model, encode(), service.settings, boundary)
        if query.explain:
            return _json(predictions(model, scored, scored.explanations(service.settings)))
        return _render(model, scored, accepted_type(request, (JSON, NPY, CSV)), service.settings)

    if query is _PLAIN and is_small(model, size):
        return answer()
    return await run_in_lane(request, lane_by_size(request), answer)


async def find_model(service: Service, reference: str) -> StoredModel:
    return service.models.peek(reference) or await run_in_threadpool(service.models.get, reference)


def is_small(model: StoredModel, size: float) -> bool:
    """Whether to answer on the event loop."""
    feature_map = model.preprocessor.feature_map
    hyperplanes = len(model.preprocessor.positive_classes)
    most = min(_SMALL_BYTES, _SMALL_ROWS * 2 * len(feature_map.columns), _SMALL_WORK / hyperplanes)
    return size <= most and not model.snapshot.kernel_sum


async def _rows(request: Request, service: Service, model: StoredModel) -> tuple[Callable[[], Encoded], float]:
    """Read the body. Return a function that encodes it, and its cost as a number of bytes of JSON."""
    kind, limits, preprocessor = bodies.media_type(request), service.settings, model.preprocessor
    if kind == FORM:
        upload = await lone_file(request)
        return lambda: preprocessor.encode(upload.read(limits, None, preprocessor.expected), limits), np.inf
    if kind == NPY:
        array = await bodies.read_bytes(request, "max_file_bytes")
        size = len(array) / 16 if preprocessor.feature_map.is_numeric else np.inf
        return lambda: encode_array(preprocessor.feature_map, array, limits), size
    text = await bodies.json_bytes(request)

    def encode() -> Encoded:
        return encode_rows(preprocessor.feature_map, bodies.parsed(PredictRequest, text, limits).x, limits)

    return encode, len(text)


def _json(answer: Predictions) -> Response:
    return Response(orjson.dumps(answer, default=dict), media_type=JSON)


def _render(model: StoredModel, scored: Scored, media_type: str, limits: Limits) -> Response:
    n = len(scored.decisions.classes)
    row_bytes = 100 + model.longest_label
    height = 1 + MB // row_bytes
    if media_type == JSON and n <= height:
        return _json(predictions(model, scored, scored.predictions()))
    headers = {} if media_type == JSON else _headers(model, scored)
    if media_type == NPY:
        np.save(array := io.BytesIO(), scored.decisions.classes)
        return Response(array.getvalue(), headers=headers, media_type=NPY)
    remedy = f"Send fewer rows at a time, or accept {NPY}"
    limits.check("max_file_bytes", 2 * n * row_bytes, "Twice the bytes in the answer", remedy)
    blocks = [slice(start, start + height) for start in range(0, n, height)]
    pieces = (_json_pieces if media_type == JSON else _csv_pieces)(model, scored, blocks)
    if len(blocks) == 1:
        return Response(b"".join(pieces), headers=headers, media_type=media_type)
    return StreamingResponse(pieces, headers=headers, media_type=media_type)


def _headers(model: StoredModel, scored: Scored) -> dict[str, str]:
    """CSV and npy hold only the rows, so the rest of the answer goes into headers."""
    headers = {"Separatrix-Model": model.id, "Separatrix-Version": str(model.version)}
    if scored.encoded.warnings:
        headers["Separatrix-Warnings"] = ", ".join(warning.code for warning in scored.encoded.warnings)
    return headers


def _json_pieces(model: StoredModel, scored: Scored, blocks: list[slice]) -> Iterator[bytes]:
    """A long answer is written as it is sent, so that it is never held whole."""
    opening, _, closing = orjson.dumps(predictions(model, scored, []), default=dict).partition(b"]")
    for rows in blocks:
        yield (b"," if rows.start else opening) + orjson.dumps(scored.predictions(rows))[1:-1]
    yield b"]" + closing


def _csv_pieces(model: StoredModel, scored: Scored, blocks: list[slice]) -> Iterator[bytes]:
    """Python's csv module would take several times as long over the numbers."""
    labels = {label: as_csv([], [[label]]).strip("\r\n").encode() for label in model.preprocessor.classes}
    for block in blocks:
        rows = scored.predictions(block)
        if not block.start:
            yield as_csv(list(rows[0]), []).encode()
        label, *numbers = zip(*(row.values() for row in rows), strict=True)
        cells = [orjson.dumps(column)[1:-1].replace(b"null", b"").split(b",") for column in numbers]
        yield b"\r\n".join(map(b",".join, zip(map(labels.__getitem__, label), *cells, strict=True))) + b"\r\n"


class PredictionShortcut:
    """Takes predictions straight to their route. FastAPI's routing takes as long as a small prediction."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self.route = cast(APIRoute, router.routes[0])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "POST" and (match := self.route.path_regex.fullmatch(scope["path"])):
            scope["route"], scope["path_params"] = self.route, match.groupdict()
            await (await predict(Request(scope, receive)))(scope, receive, send)
        else:
            await self.app(scope, receive, send)
