"""/models/{id}/drift."""

from fastapi import APIRouter, Request

from separatrix.api.bodies import NPY
from separatrix.api.dispatch import lane_by_size, run_in_lane
from separatrix.api.openapi import BINARY, body
from separatrix.api.parameters import TheModel, TheService
from separatrix.api.routes.predictions import PredictRequest, read_rows
from separatrix.workflows.drift import ModelDrift, drift

router = APIRouter(tags=["Predictions"])


@router.post(
    "/models/{id}/drift",
    summary="Compare rows with the training rows",
    openapi_extra=body(PredictRequest, {"x": [[4, 3], [1, 1]]}, [], **{NPY: BINARY}),
)
async def check_drift(request: Request, service: TheService, model: TheModel) -> ModelDrift:
    """Takes rows as `/predict` does. A column has drifted if a change beyond chance moves the scores.

    Rows count by `weight_column`, if they have it. A model without histograms is compared with its stored rows, or
    answers 409 `train_again` if it was imported. A nonlinear kernel answers 422 `no_weights`.
    """
    read, _ = await read_rows(request, service, model, [])
    return await run_in_lane(request, lane_by_size(request), lambda: drift(service, model, read()[0]))
