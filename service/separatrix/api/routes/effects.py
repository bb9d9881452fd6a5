"""What a model does with each of its columns."""

from fastapi import APIRouter, Request, Response

from separatrix.api.bodies import JSON
from separatrix.api.dispatch import run_in_lane
from separatrix.api.parameters import Plane, TheModel, TheService
from separatrix.model.effects import Effects
from separatrix.workflows.explanations import effects

router = APIRouter(tags=["Understanding"])


@router.get("/models/{id}/effects", summary="Show what each column does to the score", response_model=Effects)
async def get_effects(request: Request, service: TheService, model: TheModel, k: Plane) -> Response:
    def describe() -> Response:
        return Response(effects(service, model, k).model_dump_json(), media_type=JSON)

    return await run_in_lane(request, "trace", describe)
