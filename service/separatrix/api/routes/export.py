"""Exporting a model as a snapshot, as ONNX, as SQL or as a report, and importing a snapshot."""

from collections.abc import Callable
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse

from separatrix.api.bodies import FORM, JSON, json_bytes, media_type, parsed
from separatrix.api.dispatch import lane_by_size, run_in_lane
from separatrix.api.openapi import BINARY, body
from separatrix.api.parameters import TheModel, TheService
from separatrix.api.routes.datasets import lone_file
from separatrix.api.routes.models import located
from separatrix.common.errors import NotInstalled
from separatrix.common.memory import export_bytes, reserve
from separatrix.export.sql import to_sql
from separatrix.model.snapshot import Snapshot
from separatrix.runtime.lanes import LaneName
from separatrix.runtime.registry import StoredModel
from separatrix.workflows.explanations import with_means
from separatrix.workflows.models import ModelView, Name, import_model
from separatrix.workflows.segments import model_at

router = APIRouter(tags=["Export and import"])

KeptVersion = Annotated[
    int | None, Query(ge=1, le=2**30, description="The model as it stood then. By default the latest.")
]

_STOP = {"stop_reason": "solved", "epochs": 1}
_EXAMPLE = {
    "algorithm": "least_squares",
    "options": {},
    "recipe": {"encoding": {"columns": ["x1", "x2"], "fills": [2.7, 2.3]}, "target": "y", "classes": [-1, 1]},
    "hyperplanes": [{"label": 1, "weights": [0, 1], "bias": -2, "origin_distance": 2, **_STOP}],
    "training": {"rows": 3, "converged": True, "updates": 1, "accuracy": 1, "loss": 0, "seconds": 0.001, **_STOP},
    "warnings": [],
}
_AS_FILE = {"schema": {"type": "object", "required": ["file"], "properties": {"file": BINARY["schema"]}}}


async def _written(request: Request, lane: LaneName, model: StoredModel, write: Callable[[], Response]) -> Response:
    def reserved() -> Response:
        reserve("Exporting the model", export_bytes(model.stored_bytes))
        return write()

    return await run_in_lane(request, lane, reserved)


@router.get("/models/{id}/snapshot", summary="Export a model as one JSON document", response_model=Snapshot)
async def get_snapshot(request: Request, service: TheService, model: TheModel, version: KeptVersion = None) -> Response:
    """Versions from before an import answer 404. Of those that Separatrix 0.1.0 stored, only the last is kept."""

    def export() -> Response:
        stood = model_at(service, model, version or model.version)
        return Response(stood.snapshot.model_dump_json(), media_type=JSON)

    return await _written(request, "quick", model, export)


@router.post(
    "/models/import",
    summary="Load a snapshot",
    status_code=201,
    response_model=ModelView,
    openapi_extra=body(Snapshot, _EXAMPLE, None, **{FORM: _AS_FILE}),
)
async def load_snapshot(
    request: Request, service: TheService, name: Annotated[Name | None, Query()] = None
) -> Response:
    """A snapshot that is too large for a JSON body can be sent as a file."""
    text = (await lone_file(request)).data if media_type(request) == FORM else await json_bytes(request)

    def load() -> Response:
        snapshot = parsed(Snapshot, text, service.settings, "the snapshot")
        return located(import_model(service, snapshot, name), 201)

    return await run_in_lane(request, lane_by_size(request), load)


@router.get(
    "/models/{id}/onnx",
    summary="Export a model for onnxruntime",
    response_class=Response,
    responses={200: {"content": {"application/octet-stream": BINARY}}},
)
async def get_onnx(
    request: Request,
    model: TheModel,
    probabilities: Annotated[bool, Query(description="Adds that output, for a logistic model.")] = False,
) -> Response:
    def export() -> Response:
        try:
            from separatrix.export.onnx import to_onnx
        except ImportError as error:
            raise NotInstalled.extra("onnx") from error
        headers = {"Content-Disposition": f'attachment; filename="{model.id}.onnx"'}
        return Response(to_onnx(model, probabilities), headers=headers, media_type="application/octet-stream")

    return await _written(request, "trace", model, export)


@router.get("/models/{id}/sql", summary="Export a model as one SELECT", response_class=PlainTextResponse)
async def get_sql(
    request: Request,
    service: TheService,
    model: TheModel,
    dialect: Literal["sqlite", "postgresql"] = "sqlite",
    table: Annotated[str, Query(min_length=1, description="A table or view that has the model's columns.")] = "data",
    schema: Annotated[str | None, Query(min_length=1, description="The table's schema, if it needs one.")] = None,
    reasons: Annotated[
        bool, Query(description="Adds `reason_1` to `reason_3`, as a prediction's CSV has them.")
    ] = False,
) -> Response:
    """The query returns the table's columns, then `label`, `score` and, for a logistic model, `probability_CLASS`.

    `table` is one name, even if it holds a dot. PostgreSQL cuts a column's name at 63 bytes. With `reasons`, rows count
    as dense, so a cell of 0 can be a reason, and terms and classes may number 1,596 together.
    """

    def export() -> Response:
        return PlainTextResponse(
            to_sql(with_means(service, model) if reasons else model, dialect, table, schema, reasons)
        )

    return await _written(request, "trace", model, export)


@router.get("/models/{id}/report", summary="Write a report for a reviewer", response_class=HTMLResponse)
async def get_report(
    request: Request,
    service: TheService,
    model: TheModel,
    label: Annotated[str | None, Query(description="Draws only this class's effects, so that more fit.")] = None,
) -> Response:
    """One HTML file that needs no network and holds no training row.

    It lists the first 200 columns and terms, and draws 120 panels, which the first 40 classes share. A panel shows up
    to 30 categories or words. A word in fewer than 5 rows is left out, since it may identify a row.
    """

    def write() -> Response:
        from separatrix.export.report.document import POLICY
        from separatrix.workflows.report import report

        headers = {"Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'", "X-Content-Type-Options": "nosniff"}
        return HTMLResponse(report(service, model, label), headers=headers)

    return await _written(request, "trace", model, write)
