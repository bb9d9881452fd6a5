"""Liveness, readiness and metrics."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from separatrix.api.parameters import TheService
from separatrix.common.errors import Unavailable
from separatrix.common.schema import Schema
from separatrix.runtime.monitoring import JOBS, exposition
from separatrix.workflows import jobs

router = APIRouter(tags=["Operations"])


class Status(Schema):
    status: str


@router.get("/health", summary="Whether the process is up")
async def health() -> Status:
    return Status(status="ok")


@router.get("/ready", summary="Whether the store and the compiled code are ready")
def ready(service: TheService) -> Status:
    if not service.warm.is_set():
        raise Unavailable(
            "not_ready", "The training loops are being compiled, which takes a minute on the first start."
        )
    service.database.ping()
    return Status(status="ready")


@router.get("/metrics", summary="Metrics for Prometheus", response_class=PlainTextResponse)
def metrics(service: TheService) -> Response:
    JOBS.set(jobs.pending(service.database))
    return Response(exposition(), media_type=CONTENT_TYPE_LATEST)
