"""Liveness and readiness."""

from fastapi import APIRouter

from separatrix.api.parameters import TheService
from separatrix.errors import Unavailable
from separatrix.schema import Schema

router = APIRouter(tags=["Operations"])


class Status(Schema):
    status: str


@router.get("/health", summary="Whether the process is up")
async def health() -> Status:
    return Status(status="ok")


@router.get("/ready", summary="Whether the store and the kernels are up")
def ready(service: TheService) -> Status:
    if not service.warm.is_set():
        raise Unavailable("not_ready", "The kernels are being compiled, which takes a minute on the first start.")
    service.database.ping()
    return Status(status="ready")
