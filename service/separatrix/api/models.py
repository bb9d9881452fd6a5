"""/models: training, listing and deleting."""

import asyncio

from fastapi import APIRouter, Request, Response

from separatrix.api.bodies import submission
from separatrix.api.openapi import THREE_POINTS, body
from separatrix.api.parameters import After, Limit, Listing, Reference, TheService, next_after
from separatrix.workflows import models, training
from separatrix.workflows.models import ModelSummary, ModelView
from separatrix.workflows.training import TrainRequest

router = APIRouter(tags=["Models"])

_EXAMPLE = {
    "name": "three-points",
    "algorithm": "perceptron",
    "options": {"learning_rate": 1},
    "dataset": THREE_POINTS,
}
_FORM = [field for field in TrainRequest.model_fields if field not in ("dataset", "dataset_id")]


@router.post("/models", summary="Train a model", status_code=201, openapi_extra=body(TrainRequest, _EXAMPLE, _FORM))
async def create_model(request: Request, response: Response, service: TheService) -> ModelView:
    fields, upload = await submission(request, TrainRequest)
    # asyncio's threads, not the ones that other routes share, so that fits never hold those up.
    model = await asyncio.to_thread(training.train, service, fields, upload, lambda progress: None)
    response.headers["Location"] = f"/models/{model.id}"
    return model


@router.get("/models", summary="List models")
def list_models(request: Request, service: TheService, limit: Limit, after: After = None) -> Listing[ModelSummary]:
    items = models.summaries(service, after, limit + 1)
    return Listing[ModelSummary](items=items[:limit], next=next_after(request, items, limit))


@router.get("/models/{id}", summary="Show a model")
def get_model(service: TheService, id: Reference) -> ModelView:
    return models.show(service, id)


@router.delete("/models/{id}", summary="Delete a model", status_code=204)
def delete_model(service: TheService, id: Reference) -> None:
    models.delete(service, id)
