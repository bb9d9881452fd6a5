"""/models: training, learning, listing, naming and deleting."""

from typing import Annotated

from fastapi import APIRouter, Header, Request, Response
from fastapi.concurrency import run_in_threadpool

from separatrix.api.bodies import JSON, document, submission
from separatrix.api.openapi import THREE_POINTS, body
from separatrix.api.parameters import After, Limit, Listing, Reference, TheModel, TheService, next_after
from separatrix.api.waiting import attend
from separatrix.workflows import jobs, models, online, training
from separatrix.workflows.intake import LabelledData
from separatrix.workflows.models import ModelSummary, ModelView, Renaming
from separatrix.workflows.pool import queue_full
from separatrix.workflows.training import TrainRequest

router = APIRouter(tags=["Models"])

Prefer = Annotated[str, Header(description="`respond-async` answers 202 at once, and trains in the background.")]
Key = Annotated[str | None, Header(pattern="^[ -~]{1,255}$", description="A retry with the same key changes nothing.")]

_EXAMPLE = {
    "name": "three-points",
    "algorithm": "perceptron",
    "options": {"learning_rate": 1},
    "dataset": THREE_POINTS,
}
_FORM = [field for field in TrainRequest.model_fields if field not in ("dataset", "dataset_id")]


@router.post(
    "/models",
    summary="Train a model",
    status_code=201,
    response_model=ModelView,
    responses={202: {"model": ModelSummary, "description": "Queued"}},
    openapi_extra=body(TrainRequest, _EXAMPLE, _FORM),
)
async def create_model(request: Request, service: TheService, prefer: Prefer = "") -> Response:
    if "respond-async" not in prefer.lower():
        fields, upload = await submission(request, TrainRequest)
        return await attend(request, lambda report: located(training.train(service, fields, upload, report), 201))
    if await run_in_threadpool(jobs.pending, service) >= service.settings.max_queued_jobs:
        raise queue_full()  # Before the upload.
    fields, upload = await submission(request, TrainRequest)
    response = located(await attend(request, lambda _: jobs.enqueue(service, fields, upload)), 202)
    response.headers["Preference-Applied"] = "respond-async"
    return response


def located(model: ModelSummary, status: int = 200) -> Response:
    return Response(model.model_dump_json(), status, {"Location": f"/models/{model.id}"} if status > 200 else {}, JSON)


@router.post(
    "/models/{id}/learn",
    summary="Make one more pass, over new rows",
    response_model=ModelView,
    openapi_extra=body(LabelledData, {"dataset": THREE_POINTS}, ["target"]),
)
async def learn(request: Request, service: TheService, model: TheModel, idempotency_key: Key = None) -> Response:
    """For `perceptron`, `averaged_perceptron` and `lms`."""
    fields, upload = await submission(request, LabelledData)
    return await attend(
        request, lambda report: located(online.learn(service, model, fields, upload, idempotency_key, report))
    )


@router.get("/models", summary="List models")
def list_models(request: Request, service: TheService, limit: Limit, after: After = None) -> Listing[ModelSummary]:
    items = models.summaries(service, after, limit + 1)
    return Listing[ModelSummary](items=items[:limit], next=next_after(request, items, limit))


@router.get("/models/{id}", summary="Show a model, or how far its training is", response_model=ModelView | ModelSummary)
def get_model(service: TheService, id: Reference) -> Response:
    return located(models.show(service, id))


@router.patch(
    "/models/{id}",
    summary="Name a model, or move a name to it",
    response_model=ModelView | ModelSummary,
    openapi_extra=body(Renaming, {"name": "three-points", "replace": True}),
)
async def rename_model(request: Request, service: TheService, id: Reference) -> Response:
    return located(await run_in_threadpool(models.rename, service, id, await document(request, Renaming)))


@router.delete("/models/{id}", summary="Delete a model, and stop its training", status_code=204)
def delete_model(service: TheService, id: Reference) -> None:
    models.delete(service, id)
