"""A model's trace, learning curve, training rows and matrices."""

from functools import partial
from typing import Annotated, Literal

import orjson
from fastapi import APIRouter, Query, Request, Response

from separatrix.api.bodies import JSON
from separatrix.api.dispatch import run_in_lane
from separatrix.api.openapi import TEXT
from separatrix.api.parameters import Paging, Plane, TheModel, TheService, Version
from separatrix.api.trace_tables import FORMATS, TableFormat, trace_table
from separatrix.workflows import inspection, tracing
from separatrix.workflows.exercise import exercise_of
from separatrix.workflows.inspection import Matrices, RowPage
from separatrix.workflows.tracing import EpochPage, Space, TracePage

router = APIRouter(tags=["Traces"])

Indices = Annotated[
    list[Annotated[str, Query(pattern=r"^[0-9]{1,15}(,[0-9]{1,15})*$")]] | None,
    Query(description="Just these rows: `0,2`, or the parameter repeated."),
]


@router.get(
    "/models/{id}/trace",
    summary="Read any updates of the training run",
    response_model=TracePage,
    responses={200: {"content": {kind: TEXT for _, kind in FORMATS.values()}}},
)
async def get_trace(
    request: Request,
    service: TheService,
    model: TheModel,
    k: Plane,
    window: Paging,
    space: Annotated[Space, Query(description="`training`: the units that a standardised run ran in.")] = "user",
    metrics: Annotated[bool, Query(description="Add the loss and mistakes after each step.")] = False,
    handout: Annotated[bool, Query(description="Add y·g(x) and, to a table, step 0, the rule and the points.")] = False,
    format: Literal["json", TableFormat] = "json",
) -> Response:
    """A page of wide rows may be shorter than `limit`. Follow `next`, or a table's `Link` header.

    A step's `rows` are numbered as they were sent in the batch of its `version`. Its `loss` and `mistakes` are for the
    hyperplane's label against the rest. A table calls the `margin` `y·g(x)`. Markdown, LaTeX and handouts round
    their numbers and show residue such as 1e-17 as 0, unless the run is exact or has the warning `rounding_decided`.
    A handout lists up to 200 points. In CSV, the rule and the points follow the steps, each after an empty line.
    """

    def answer() -> Response:
        page = tracing.trace_page(service, model, k, window.offset, window.limit, space, metrics, handout)
        page["next"] = window.next(len(page["steps"]), page["total"])
        if format == "json":
            return Response(orjson.dumps(page, option=orjson.OPT_SERIALIZE_NUMPY), media_type=JSON)
        exercise = exercise_of(service, model, k, space, page["initial"]) if handout and not window.offset else None
        return trace_table(model, page, format, space, handout, exercise)

    return await run_in_lane(request, "trace", answer)


@router.get("/models/{id}/trace/epochs", summary="Count the updates in each epoch")
def get_epochs(service: TheService, model: TheModel, k: Plane, window: Paging) -> EpochPage:
    page = tracing.epoch_page(service, model, k, window.offset, window.limit)
    return page.model_copy(update={"next": window.next(len(page.epochs), page.total)})


@router.get("/models/{id}/rows", summary="Read the encoded training rows")
async def get_rows(
    request: Request,
    service: TheService,
    model: TheModel,
    window: Paging,
    indices: Indices = None,
    version: Version = None,
) -> RowPage:
    wanted = [int(index) for part in indices for index in part.split(",")] if indices else None
    read = partial(inspection.row_page, service, model, version, wanted, window.offset, window.limit)
    page = await run_in_lane(request, "trace", read)
    return page.model_copy(update={"next": window.next(len(page.rows), page.total)})


@router.get(
    "/models/{id}/matrices",
    summary="Show the Gram matrix, the correlations of least squares, or Fisher's means and scatter",
    response_model=Matrices,
)
async def get_matrices(request: Request, service: TheService, model: TheModel, k: Plane) -> Response:
    def answer() -> Response:
        return Response(inspection.matrices(service, model, k).model_dump_json(), media_type=JSON)

    return await run_in_lane(request, "trace", answer)
