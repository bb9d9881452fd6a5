"""/models/{id}/predict. It reads its own parameters, since `Shortcut` calls it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field, Strict, WithJsonSchema

from separatrix.api import bodies
from separatrix.api.access import PREDICTS_ONLY, beyond_predicting
from separatrix.api.answers import CSV, Answer
from separatrix.api.bodies import FORM, JSON, NPY, validated
from separatrix.api.dispatch import lane_by_size, run_in_lane, service_of
from separatrix.api.negotiation import accepted_type
from separatrix.api.openapi import BINARY, TEXT, body
from separatrix.api.parameters import LARGEST, declared_parameters, find_model
from separatrix.api.routes.datasets import lone_file
from separatrix.common.schema import Schema
from separatrix.features.discreet import without_training_values
from separatrix.features.encoded import Encoded
from separatrix.features.included import Included, from_array, from_rows, from_table
from separatrix.features.request_rows import encode_array, encode_numbers, encode_rows
from separatrix.runtime.registry import StoredModel
from separatrix.runtime.service import Service
from separatrix.tables.formats.matrices import npy_matrix
from separatrix.tables.source import EVERY_COLUMN
from separatrix.validation.probabilities import Probability
from separatrix.workflows.explanations import with_means
from separatrix.workflows.prediction import Predictions, score
from separatrix.workflows.prediction_metrics import known_name, look_up_name
from separatrix.workflows.tracing import boundary_at
from separatrix.workflows.uploads import ROWS

router = APIRouter(tags=["Predictions"])

# A prediction runs on the event loop only within these limits, so that it takes a few milliseconds at most.
_SMALL_ROWS = 10_000
_SMALL_WORK = 4_000_000


class PredictRequest(Schema):
    x: Annotated[list[Any], Strict(), Field(min_length=1), WithJsonSchema(ROWS)]
    """Lists that follow the model's `columns`, or objects that name them. null is an empty cell."""


class PredictQuery(Schema):
    step: int | None = Field(None, ge=0, le=LARGEST)
    """Predict with the weights after this step of the trace."""
    explain: bool = False
    """Add the reasons for each label. JSON also gets every class's score, and each feature's term of the score."""
    include: list[str] = Field(default_factory=list, max_length=1_000)
    """Columns to copy into the answer as they were written, or `*` for all. By default, those left out as ids.

    A column that the data lacks is a 422. Cells keep their spelling, such as `007` or `1.50`. Those of delimited text
    and ARFF are strings, and numbers from other formats stay numbers.
    """
    threshold: Probability | None = None
    """Give the positive class from this probability on, whatever the model's own threshold is."""


_PLAIN = PredictQuery()
_PARAMETERS = declared_parameters(PredictQuery, "query")


@router.post(
    "/models/{id}/predict",
    summary="Predict labels",
    response_model=Predictions,
    responses={200: {"content": {CSV: TEXT, NPY: BINARY}}},
    openapi_extra=body(PredictRequest, {"x": [[4, 3], [1, 1]]}, [], **{NPY: BINARY}) | {"parameters": _PARAMETERS},
)
async def predict(request: Request) -> Response:
    """`Accept: text/csv` gives a line for each row, and `application/x-npy` an array of indices into `classes`.

    A CSV has `label`, `score` and `distance`, then any `probability` and `probability_CLASS`, then the included
    columns, and then any reasons. With `include=*`, the included columns come first. One whose name is already taken
    gets the prefix `input_`. Text that a spreadsheet would run as a formula gets a leading apostrophe.

    `probability` is that of the predicted label, so with a threshold it may be below a half.
    """
    service = service_of(request)
    reference = request.path_params["id"]
    model = await find_model(service, reference)
    name = await find_name(service, model, reference)
    query = _query(request) if request.scope["query_string"] else _PLAIN
    read, size = await read_rows(request, service, model, query.include)

    def answer() -> Response:
        boundary = None if query.step is None else boundary_at(service, model, query.step)
        encoded, included = read()
        encoded = for_caller(request, model, encoded)
        scored = score(model, name, encoded, service.settings, boundary, query.threshold)
        media_type = accepted_type(request, (JSON, NPY, CSV))
        explained = with_means(service, model) if query.explain else model
        inputs_first = query.include == EVERY_COLUMN
        return Answer(explained, scored, included, query.explain, inputs_first).response(media_type, service.settings)

    copies = len(model.preprocessor.file_columns if query.include == EVERY_COLUMN else query.include)
    if query.step is None and not query.explain and is_small(model, size * (1 + copies)):
        return answer()
    return await run_in_lane(request, lane_by_size(request), answer)


def _query(request: Request) -> PredictQuery:
    parameters = request.query_params
    query = validated(PredictQuery, {**parameters, "include": parameters.getlist("include")})
    if PREDICTS_ONLY in request.scope and (query.explain or query.step is not None):
        raise beyond_predicting()
    return query


def for_caller(request: Request, model: StoredModel, encoded: Encoded) -> Encoded:
    """Return the rows with the warnings that the request's key may see."""
    if PREDICTS_ONLY in request.scope:
        return without_training_values(model.preprocessor.feature_map, encoded)
    return encoded


async def find_name(service: Service, model: StoredModel, reference: str) -> str:
    """Return the name that labels the model in the metrics."""
    if reference != model.id:
        return reference
    return known_name(model.id) or await run_in_threadpool(look_up_name, service.database, model.id)


def is_small(model: StoredModel, size: float) -> bool:
    """Return whether a prediction is cheap enough to run on the event loop."""
    feature_map = model.preprocessor.feature_map
    hyperplanes = len(model.preprocessor.positive_classes)
    most = min(bodies.SMALL_BODY_BYTES, _SMALL_ROWS * 2 * len(feature_map.columns), _SMALL_WORK / hyperplanes)
    return size <= most and not model.snapshot.kernel_sum


async def read_rows(
    request: Request, service: Service, model: StoredModel, include: list[str]
) -> tuple[Callable[[], tuple[Encoded, Included]], float]:
    """Read the body. Return a function that encodes it and copies its included cells, and its cost in bytes of JSON."""
    kind = bodies.media_type(request)
    limits = service.settings
    preprocessor = model.preprocessor
    if kind == FORM:
        upload = await lone_file(request)

        def read_file() -> tuple[Encoded, Included]:
            expected = replace(preprocessor.expected, included=include or preprocessor.id_columns)
            table = upload.read(limits, None, expected)
            return preprocessor.encode(table, limits), from_table(preprocessor, table, include)

        return read_file, np.inf
    if kind == NPY:
        array = await bodies.read_bytes(request, "max_file_bytes")

        def read_array() -> tuple[Encoded, Included]:
            encoded = encode_array(preprocessor.feature_map, array, limits)
            return encoded, from_array(preprocessor, npy_matrix(array, limits), include) if include else {}

        return read_array, len(array) / 16 if preprocessor.feature_map.is_numeric else np.inf
    text = await bodies.json_bytes(request)

    def read_json() -> tuple[Encoded, Included]:
        if not (include or preprocessor.id_columns) and (
            encoded := encode_numbers(preprocessor.feature_map, text, limits)
        ):
            return encoded, {}
        x = bodies.parsed(PredictRequest, text, limits).x
        return encode_rows(preprocessor.feature_map, x, limits), from_rows(preprocessor, x, text, include)

    return read_json, len(text)
