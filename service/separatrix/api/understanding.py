"""What a model is worth, and why."""

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool

from separatrix.api.bodies import submission
from separatrix.api.openapi import THREE_POINTS, body
from separatrix.api.parameters import Plane, TheModel, TheService, Version
from separatrix.workflows.evaluation import Evaluation, evaluate
from separatrix.workflows.intake import LabelledData
from separatrix.workflows.separability import Separability, separability

router = APIRouter(tags=["Understanding"])


@router.post(
    "/models/{id}/evaluate",
    summary="Score a model on labelled data",
    openapi_extra=body(LabelledData, {"dataset": THREE_POINTS}, ["target"]),
)
async def evaluate_model(request: Request, service: TheService, model: TheModel) -> Evaluation:
    return await run_in_threadpool(evaluate, service, model, *await submission(request, LabelledData))


@router.get("/models/{id}/separability", summary="Prove whether a hyperplane can separate the training rows")
def get_separability(service: TheService, model: TheModel, k: Plane, version: Version = None) -> Separability:
    return separability(service, model, k, version)
