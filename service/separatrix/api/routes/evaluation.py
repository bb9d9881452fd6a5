"""A model's evaluation on labelled data."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from separatrix.api.bodies import submission
from separatrix.api.dispatch import run_in_lane
from separatrix.api.openapi import THREE_POINTS, body
from separatrix.api.parameters import TheModel, TheService
from separatrix.workflows.evaluation import Evaluation, evaluate
from separatrix.workflows.uploads import LabelledData

router = APIRouter(tags=["Understanding"])


@router.post(
    "/models/{id}/evaluate",
    summary="Score a model on labelled data",
    openapi_extra=body(LabelledData, {"dataset": THREE_POINTS}, ["target"]),
)
async def evaluate_model(
    request: Request,
    service: TheService,
    model: TheModel,
    threshold: Annotated[float | None, Query(ge=0, le=1, description="It overrides the model's.")] = None,
    by: Annotated[str | None, Query(description="Adds `slices`, by this column. It need not be a feature.")] = None,
    against: Annotated[str | None, Query(description="The id or name of a model to compare with.")] = None,
) -> Evaluation:
    fields, upload = await submission(request, LabelledData)
    return await run_in_lane(
        request, "evaluation", lambda: evaluate(service, model, fields, upload, threshold, by, against)
    )
