"""/models: training, listing, changing and deleting."""

from typing import Annotated

from fastapi import APIRouter, Header, Request, Response
from fastapi.concurrency import run_in_threadpool

from separatrix.api.bodies import JSON, document
from separatrix.api.dispatch import lane_by_size, reservation_of, run_in_lane
from separatrix.api.likeness import completed, like_blamed, unchecked_submission
from separatrix.api.negotiation import prefers
from separatrix.api.openapi import THREE_POINTS, body
from separatrix.api.parameters import KEY_PATTERN, After, Limit, Listing, Reference, TheService, next_after
from separatrix.common.memory import object_bytes, reserve
from separatrix.runtime.lanes import LaneName, queue_full
from separatrix.runtime.service import Service
from separatrix.workflows import jobs, models, training
from separatrix.workflows.changes import ModelChange, change_model
from separatrix.workflows.idempotency import TrainingKey
from separatrix.workflows.like import Fields
from separatrix.workflows.models import ModelSummary, ModelView
from separatrix.workflows.training import TrainRequest
from separatrix.workflows.uploads import LabelledData, Upload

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
    """A repeat with the same `Idempotency-Key` makes no second model, even if both requests run at once.

    It gets the first model as it is now, with 201 if that is ready, and with 202 if not or with `respond-async`. Other
    fields or another file get 422 `idempotency_key_reused`. A key lasts as long as its model, and a refused request
    does not use it up. With `like`, the fields count as they were sent, so a repeat works after that model has changed
    or gone.

    With `like`, another algorithm takes those earlier options that it has, and refuses `monotone` or `threshold` if it
    cannot keep them. Options for reading apply to a file of the same format, unless more of the earlier columns are
    found without them. Another format takes only `date_order`, unless it needs the rest. A stored dataset stays as it
    was read. The new model's `request` is the merged one.
    """
    is_async = prefers(request, "respond-async")
    most = service.settings.max_queued_jobs
    if is_async and not idempotency_key and await run_in_threadpool(jobs.pending, service.database) >= most:
        raise queue_full()  # Refuse before reading the upload, unless this may be a retry.
    sent, file = await unchecked_submission(request)
    report = reservation_of(request).report
    with like_blamed(sent):
        found = await run_in_lane(
            request, lane_by_size(request), lambda: _understood(service, sent, file, idempotency_key)
        )
        if isinstance(found, ModelSummary):
            return _created(found, is_async)
        if is_async:
            return _created(
                await run_in_lane(request, lane_for(request, found[0]), lambda: jobs.enqueue(service, *found)), True
            )
        return await run_in_lane(request, "fit", lambda: _created(training.train(service, *found, report), False))


def _understood(
    service: Service, sent: Fields, file: Upload | None, idempotency_key: str | None
) -> tuple[TrainRequest, Upload | None, TrainingKey] | ModelSummary:
    """Return what to train. A retry with `like` gets its model at once, since the one it was like may be gone."""
    key = None
    if idempotency_key and sent.get("like") is not None:
        key = TrainingKey.of(idempotency_key, sent, file)
        with service.database.read() as tx:
            earlier = key.earlier(tx)
        if earlier:
            return models.show(service, earlier)
    fields, upload = completed(service, TrainRequest, sent, file)
    return fields, upload, key or TrainingKey.of(idempotency_key, fields, upload)


def _created(model: ModelSummary, is_async: bool) -> Response:
    response = located(model, 202 if is_async or model.status != "ready" else 201)  # A retry may find a queued model.
    if is_async:
        response.headers["Preference-Applied"] = "respond-async"
    return response


def lane_for(request: Request, fields: LabelledData) -> LaneName:
    """Choose the thread pool by body size. A stored dataset may be large, so it always uses the bulk pool."""
    return "bulk" if fields.dataset_id else lane_by_size(request)


def located(model: ModelSummary, status: int = 200) -> Response:
    return Response(model.json_bytes(), status, {"Location": f"/models/{model.id}"} if status > 200 else {}, JSON)


@router.get("/models", summary="List models")
def list_models(request: Request, service: TheService, limit: Limit, after: After = None) -> Listing[ModelSummary]:
    items = models.summaries(service.database, after, limit + 1)
    return Listing[ModelSummary](items=items[:limit], next=next_after(request, items, limit))


@router.get("/models/{id}", summary="Show a model, or how far its training is", response_model=ModelView | ModelSummary)
async def get_model(request: Request, service: TheService, id: Reference) -> Response:
    def describe() -> Response:
        model = models.show(service, id)
        if isinstance(model, ModelView):
            reserve("Describing the model", object_bytes(len(model.features) * (1 + len(model.hyperplanes))))
        return located(model)

    return await run_in_lane(request, "quick", describe)


@router.patch(
    "/models/{id}",
    summary="Name a model, move a name to it, or set its threshold",
    response_model=ModelView | ModelSummary,
    openapi_extra=body(ModelChange, {"name": "three-points", "replace": True}),
)
async def rename_model(request: Request, service: TheService, id: Reference) -> Response:
    change = await document(request, ModelChange)
    lane: LaneName = "evaluation" if change.has_threshold else "quick"  # A threshold is tried on the training rows.
    return await run_in_lane(request, lane, lambda: located(change_model(service, id, change)))


@router.delete("/models/{id}", summary="Delete a model, and stop its training", status_code=204)
def delete_model(service: TheService, id: Reference) -> None:
    models.delete(service, id)
