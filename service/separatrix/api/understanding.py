"""What a model is worth, and why."""

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool

from separatrix.api.bodies import submission
from separatrix.api.openapi import THREE_POINTS, body
from separatrix.api.parameters import TheModel, TheService
from separatrix.workflows.evaluation import Evaluation, evaluate
from separatrix.workflows.intake import LabelledData

router = APIRouter(tags=["Understanding"])


@router.post(
    "/models/{id}/evaluate",
    summary="Score a model on labelled data",
    openapi_extra=body(LabelledData, {"dataset": THREE_POINTS}, ["target"]),
)
async def evaluate_model(request: Request, service: TheService, model: TheModel) -> Evaluation:
    return await run_in_threadpool(evaluate, service, model, *await submission(request, LabelledData))
