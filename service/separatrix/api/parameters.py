"""Parameters that several routes take, and paging."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, Literal, TypeVar

from fastapi import Depends, Path, Query, Request, params
from fastapi.concurrency import run_in_threadpool
from fastapi.dependencies.utils import get_flat_params

from separatrix.api.dispatch import service_of
from separatrix.api.links import link_with
from separatrix.common.errors import Invalid, listed, quoted
from separatrix.common.schema import Schema
from separatrix.runtime.registry import StoredModel
from separatrix.runtime.service import Service
from separatrix.workflows.datasets import DatasetSummary
from separatrix.workflows.models import ModelSummary

LARGEST = 2**53
KEY_PATTERN = "^[ -~]{1,255}$"  # An Idempotency-Key is printable ASCII.


def declared_parameters(schema: type[Schema], place: Literal["query", "header"]) -> list[dict[str, Any]]:
    """Return the OpenAPI parameters of a route that reads its own: the model's id, and the fields of `schema`."""
    id = {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}, "example": "three-points"}
    fields = schema.model_json_schema()["properties"]
    return [id, *({"name": name, "in": place, "schema": field} for name, field in fields.items())]


async def check_query(request: Request) -> None:
    """Refuse a query parameter that the route lacks, since a misspelt one would silently leave its default in force."""
    route = request.scope["route"]
    if not request.scope["query_string"] or not route.include_in_schema:  # Links to pages gather stray parameters.
        return
    known = {field.alias for field in get_flat_params(route.dependant) if isinstance(field.field_info, params.Query)}
    known |= {each["name"] for each in (route.openapi_extra or {}).get("parameters", []) if each["in"] == "query"}
    for name in request.query_params:
        if name not in known:
            offer = listed(sorted(known)) or "none"
            raise Invalid("invalid_request", f"This route has no query parameter {quoted(name)}. It takes {offer}.")


async def _service(request: Request) -> Service:
    return service_of(request)


TheService = Annotated[Service, Depends(_service)]
Reference = Annotated[str, Path(description="A model's id or name.", examples=["three-points"])]


async def find_model(service: Service, reference: str) -> StoredModel:
    """Return the model without SQL or a thread if it was looked up a moment ago."""
    return service.models.peek(reference) or await run_in_threadpool(service.models.get, reference)


def _model(service: TheService, id: Reference) -> StoredModel:
    return service.models.get(id)


TheModel = Annotated[StoredModel, Depends(_model)]
PlaneLabel = Annotated[str | None, Query(description="Picks a hyperplane. By default the first.")]


async def _plane(model: TheModel, label: PlaneLabel = None) -> int:
    return model.plane(label)


async def _limit(service: TheService, limit: Annotated[int, Query(ge=1, le=LARGEST)] = 100) -> int:
    service.settings.check("max_page_size", limit, "The page's limit", "Ask for less and follow next")
    return limit


Version = Annotated[int | None, Query(ge=1, le=2**30, description="The batch of this version. By default the first.")]
Plane = Annotated[int, Depends(_plane)]
Limit = Annotated[int, Depends(_limit)]
After = Annotated[str | None, Query(pattern="^[0-9a-f]{32}$", description="Set by `next`.")]


@dataclass
class Window:
    request: Request
    limit: Limit
    offset: Annotated[int, Query(ge=0, le=LARGEST)] = 0

    def next(self, shown: int, total: int) -> str | None:
        return link_with(self.request, offset=self.offset + shown) if self.offset + shown < total else None


Paging = Annotated[Window, Depends()]


T = TypeVar("T")


class Listing(Schema, Generic[T]):
    items: list[T]
    """Newest first."""
    next: str | None


def next_after(request: Request, items: Sequence[ModelSummary | DatasetSummary], limit: int) -> str | None:
    """Return the link to the next page, if any. `items` must have been fetched with a limit of `limit + 1`."""
    return link_with(request, after=items[limit - 1].id) if len(items) > limit else None
