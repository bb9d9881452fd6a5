"""A model's proof of separability and its plots."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response

from separatrix.api.dispatch import reservation_of, run_in_lane
from separatrix.api.openapi import BINARY, TEXT
from separatrix.api.parameters import LARGEST, Plane, PlaneLabel, TheModel, TheService, Version
from separatrix.workflows.separability import Separability, separability

PlotKind = Literal["boundary", "learning", "weights", "effects", "roc", "precision_recall", "calibration"]

router = APIRouter(tags=["Understanding"])


@router.get("/models/{id}/separability", summary="Prove whether a hyperplane can separate the training rows")
async def get_separability(
    request: Request, service: TheService, model: TheModel, k: Plane, version: Version = None
) -> Separability:
    report = reservation_of(request).report
    return await run_in_lane(request, "proof", lambda: separability(service, model, k, version, report))


@router.get(
    "/models/{id}/plot",
    summary="Draw the boundary, the training, the effects or the cross-validation",
    response_class=Response,
    responses={200: {"content": {"image/svg+xml": TEXT, "image/png": BINARY}}},
)
async def get_plot(
    request: Request,
    service: TheService,
    model: TheModel,
    kind: PlotKind = "boundary",
    format: Literal["svg", "png"] = "svg",
    label: PlaneLabel = None,
    step: Annotated[int | None, Query(ge=0, le=LARGEST, description="As it was after this step.")] = None,
    column: Annotated[str | None, Query(description="For `effects`. By default the leading terms are drawn.")] = None,
) -> Response:
    """In `effects`, panels share one scale unless they say otherwise, and a dot's area shows the rows at its knot.

    A pair's cell is small if its interval covers zero, and blank if it has no rows. With `step`, `boundary` rings the
    rows that caused the step. The plots of the cross-validation mark the model's threshold.
    """

    def draw() -> bytes:
        from separatrix.workflows.plots import plot

        return plot(service, model, kind, format, None if label is None else model.plane(label), step, column)

    image = await run_in_lane(request, "plot", draw)
    return Response(image, media_type="image/svg+xml" if format == "svg" else "image/png")
