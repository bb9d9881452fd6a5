"""/models/{id}/learn. It reads its own parameters, since `Shortcut` calls it."""

from fastapi import APIRouter, Request, Response
from pydantic import Field

from separatrix.api.bodies import JSON, SMALL_BODY_BYTES, submission, validated
from separatrix.api.dispatch import reservation_of, run_in_lane, service_of
from separatrix.api.negotiation import prefers
from separatrix.api.openapi import THREE_POINTS, body
from separatrix.api.parameters import KEY_PATTERN, check_query, declared_parameters, find_model
from separatrix.api.routes.models import lane_for, located
from separatrix.api.streams import header
from separatrix.common.schema import Schema
from separatrix.workflows import feedback
from separatrix.workflows.models import ModelView
from separatrix.workflows.uploads import LabelledData

router = APIRouter(tags=["Models"])


class LearnHeaders(Schema, extra="ignore"):
    key: str | None = Field(None, alias="idempotency-key", pattern=KEY_PATTERN)
    """A retry with the same key changes nothing."""
    prefer: str = ""
    """`return=minimal` answers only the id, version and warnings."""


_PARAMETERS = declared_parameters(LearnHeaders, "header")


@router.post(
    "/models/{id}/learn",
    summary="Make one more pass, over new rows",
    response_model=ModelView | feedback.MinimalAnswer,
    openapi_extra=body(LabelledData, {"dataset": THREE_POINTS}, ["target"]) | {"parameters": _PARAMETERS},
)
async def learn(request: Request) -> Response:
    """For `logistic`, `perceptron`, `averaged_perceptron` and `lms`. New words and categories join the model.

    They are added at the end of their column's features, with a weight of 0. Under tf-idf, a new word gets the idf of a
    word seen once. A sparse file's new indices are added in order, unless training left out some columns by name.
    `/trace`, `/rows` and `?step=` show every version under the present `features`, with 0 for later ones.

    A column holds up to 20,000 words or 10,000 categories, and a model up to `SEPARATRIX_MAX_WEIGHTS` weights. Further
    ones are ignored, with the warning `unseen_words`, `unseen_categories` or `unseen_features`. A row with nothing else
    would move only the bias, so it is left out, with `unseen_rows`. If all are, no version is made.

    A logistic model gives the same result for every ordering of a batch, and the other rules follow their `order`. In
    `training`, `epochs` and `updates` are totals, and the other figures describe the latest batch.
    """
    await check_query(request)
    key = validated(LearnHeaders, dict(request.headers)).key
    service = service_of(request)
    reference = request.path_params["id"]
    if not 0 < int(header(request, b"content-length", "0")) <= SMALL_BODY_BYTES:
        await find_model(service, reference)  # A wrong name is refused before a long upload.
    fields, upload = await submission(request, LabelledData)
    report = reservation_of(request).report

    def answer() -> Response:
        outcome = feedback.learn(service, reference, fields, upload, key, report)
        if prefers(request, "return=minimal"):
            return Response(outcome.minimal().model_dump_json(), 200, {"Preference-Applied": "return=minimal"}, JSON)
        return located(outcome.whole())

    return await run_in_lane(request, lane_for(request, fields), answer)
