"""The routes that store, append to, preview, list and delete datasets."""

import shutil
import tempfile
from contextlib import nullcontext, suppress

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from separatrix.api.bodies import FORM, document, media_type, read_form, validated
from separatrix.api.dispatch import lane_by_size, reservation_of, run_in_lane, service_of
from separatrix.api.likeness import completed, unchecked_submission
from separatrix.api.openapi import THREE_POINTS, body
from separatrix.api.parameters import After, Limit, Listing, TheService, next_after
from separatrix.common.errors import Invalid
from separatrix.common.schema import Schema
from separatrix.features.columns import Selection
from separatrix.tables.thinning import WHOLE_BYTES
from separatrix.workflows import datasets
from separatrix.workflows.datasets import Dataset, DatasetSummary
from separatrix.workflows.previews import Preview, PreviewRequest, preview
from separatrix.workflows.uploads import InlineDataset, Upload

router = APIRouter(tags=["Datasets"])

_BODY = body(InlineDataset, THREE_POINTS, [])


async def lone_file(request: Request) -> Upload:
    """Read a form that holds a file, how to read it, and nothing else."""
    fields, upload = await read_form(request)
    validated(Schema, fields)
    if upload is None:
        raise Invalid("invalid_request", "The form has no file. Send one: curl -F file=@table.csv.")
    return upload


async def _data(request: Request) -> Upload | InlineDataset:
    return await lone_file(request) if media_type(request) == FORM else await document(request, InlineDataset)


@router.post("/datasets", summary="Store a dataset", status_code=201, openapi_extra=_BODY)
async def create_dataset(request: Request, response: Response, service: TheService) -> Dataset:
    sent = await _data(request)
    dataset = await run_in_lane(request, lane_by_size(request), lambda: datasets.create(service, sent))
    response.headers["Location"] = f"/datasets/{dataset.id}"
    return dataset


@router.post("/datasets/{id}/parts", summary="Append rows, giving a new dataset", status_code=201, openapi_extra=_BODY)
async def append_part(request: Request, response: Response, service: TheService, id: str) -> Dataset:
    """The old and new datasets share the earlier rows in the store. Deleting either leaves the other whole.

    A part needs the dataset's columns, by name in any order, or by position if it has no header. Tables of any format
    mix, but LIBSVM and sparse `.npz` go only with their own kind. A part is read with the first part's delimiter,
    decimal mark, date order and encoding, unless it clearly uses others.

    A column's type comes from the first part that has values in it, and the very first part decides which columns are
    ids. Classes, categories, words and means come from all parts. Rows are numbered on from part to part.
    """
    base = await run_in_threadpool(datasets.describe, service.database, id)
    sent = await _data(request)
    dataset = await run_in_lane(request, lane_by_size(request), lambda: datasets.append(service, base, sent))
    response.headers["Location"] = f"/datasets/{dataset.id}"
    return dataset


@router.post(
    "/previews",
    summary="See what training would make of a table's columns, storing nothing",
    openapi_extra=body(PreviewRequest, {"dataset": THREE_POINTS}, [*Selection.model_fields, "like"]),
)
async def preview_table(request: Request, service: TheService) -> Preview:
    sent, upload = await unchecked_submission(request, WHOLE_BYTES if _has_temporary_room(request) else 0)
    report = reservation_of(request).report
    with upload.file if upload else nullcontext():
        return await run_in_lane(
            request, "bulk", lambda: preview(service, *completed(service, PreviewRequest, sent, upload), report)
        )


def _has_temporary_room(request: Request) -> bool:
    """Return whether the body can go to a temporary file. A container may have no folder that it can write to."""
    with suppress(OSError):
        return shutil.disk_usage(tempfile.gettempdir()).free > 4 * service_of(request).settings.max_file_bytes
    return False


@router.get("/datasets", summary="List datasets")
def list_datasets(request: Request, service: TheService, limit: Limit, after: After = None) -> Listing[DatasetSummary]:
    items = datasets.summaries(service.database, after, limit + 1)
    return Listing[DatasetSummary](items=items[:limit], next=next_after(request, items, limit))


@router.get("/datasets/{id}", summary="Describe a dataset, with a preview")
def get_dataset(service: TheService, id: str) -> Dataset:
    return datasets.describe(service.database, id)


@router.delete("/datasets/{id}", summary="Delete a dataset that no model needs", status_code=204)
def delete_dataset(service: TheService, id: str) -> None:
    datasets.delete(service, id)
