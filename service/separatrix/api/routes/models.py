"""/models: training, listing, naming and deleting."""

from typing import Annotated

from fastapi import APIRouter, Header, Request, Response
from fastapi.concurrency import run_in_threadpool

from separatrix.api.bodies import JSON, document, submission
from separatrix.api.dispatch import lane_by_size, reservation_of, run_in_lane
from separatrix.api.negotiation import prefers
from separatrix.api.openapi import THREE_POINTS, body
from separatrix.api.parameters import KEY_PATTERN, After, Limit, Listing, Reference, TheService, next_after
from separatrix.common.memory import reserve
from separatrix.runtime.lanes import LaneName, queue_full
from separatrix.workflows import jobs, models, training
from separatrix.workflows.models import ModelSummary, ModelView, Renaming
from separatrix.workflows.training import TrainRequest
from separatrix.workflows.uploads import LabelledData

router = APIRouter(tags=["Models"])

Prefer = Annotated[str, Header(description="`respond-async` answers 202 at once, and trains in the background.")]
Key = Annotated[str | None, Header(pattern=KEY_PATTERN, description="A retry with the same key changes nothing.")]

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
async def create_model(
    request: Request, service: TheService, prefer: Prefer = "", idempotency_key: Key = None
) -> Response:
    report = reservation_of(request).report
    if not prefers(request, "respond-async"):
        fields, upload = await submission(request, TrainRequest)

        def train() -> Response:
            model = training.train(service, fields, upload, report, idempotency_key)
            return located(model, 201 if model.status == "ready" else 202)  # A retry may find a queued model.

        return await run_in_lane(request, "fit", train)
    most = service.settings.max_queued_jobs
    if not idempotency_key and await run_in_threadpool(jobs.pending, service.database) >= most:
        raise queue_full()  # Refuse before reading the upload, unless this may be a retry.
    fields, upload = await submission(request, TrainRequest)
    queued = await run_in_lane(
        request, lane_for(request, fields), lambda: jobs.enqueue(service, fields, upload, idempotency_key)
    )
    response = located(queued, 202)
    response.headers["Preference-Applied"] = "respond-async"
    return response


def lane_for(request: Request, fields: LabelledData) -> LaneName:
    """Choose the thread pool by body size. A stored dataset may be large, so it always uses the bulk pool."""
    return "bulk" if fields.dataset_id else lane_by_size(request)


def located(model: ModelSummary, status: int = 200) -> Response:
    return Response(model.model_dump_json(), status, {"Location": f"/models/{model.id}"} if status > 200 else {}, JSON)


@router.get("/models", summary="List models")
def list_models(request: Request, service: TheService, limit: Limit, after: After = None) -> Listing[ModelSummary]:
    items = models.summaries(service.database, after, limit + 1)
    return Listing[ModelSummary](items=items[:limit], next=next_after(request, items, limit))


@router.get("/models/{id}", summary="Show a model, or how far its training is", response_model=ModelView | ModelSummary)
async def get_model(request: Request, service: TheService, id: Reference) -> Response:
    def describe() -> Response:
        model = models.show(service, id)
        if isinstance(model, ModelView):
            reserve("Describing the model", len(model.features) * (200 + 60 * len(model.hyperplanes)))
        return located(model)

    return await run_in_lane(request, "quick", describe)


@router.patch(
    "/models/{id}",
    summary="Name a model, or move a name to it",
    response_model=ModelView | ModelSummary,
    openapi_extra=body(Renaming, {"name": "three-points", "replace": True}),
)
async def rename_model(request: Request, service: TheService, id: Reference) -> Response:
    change = await document(request, Renaming)
    return await run_in_lane(request, "quick", lambda: located(models.rename(service, id, change)))


@router.delete("/models/{id}", summary="Delete a model, and stop its training", status_code=204)
def delete_model(service: TheService, id: Reference) -> None:
    models.delete(service, id)
