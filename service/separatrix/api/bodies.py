"""Request bodies: JSON or a multipart form, read under a limit and checked against a schema."""

import zlib
from collections.abc import AsyncGenerator, Iterator
from itertools import accumulate
from typing import Any, TypeVar, cast

from fastapi import Request
from fastapi.concurrency import iterate_in_threadpool, run_in_threadpool
from pydantic import BaseModel, ValidationError
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from separatrix.api.forms import MAX_PARTS, fields_and_file
from separatrix.api.problems import invalid
from separatrix.documents import parse_json
from separatrix.errors import Refusal, Unsupported, quoted
from separatrix.tables.table import ReadOptions
from separatrix.workflows.intake import Upload
from separatrix.workflows.service import Service

B = TypeVar("B", bound=BaseModel)

JSON, FORM, NPY = "application/json", "multipart/form-data", "application/x-npy"


def service_of(request: Request) -> Service:
    service: Service = request.scope["app"].state["service"]
    return service


def header(request: Request, name: bytes, default: str = "") -> str:
    """Quicker than `request.headers.get`, which shows in a small prediction."""
    for given, value in request.scope["headers"]:
        if given == name:
            return cast(bytes, value).decode("latin-1")
    return default


def media_type(request: Request) -> str:
    return header(request, b"content-type").partition(";")[0].strip().lower()


def validated(schema: type[B], fields: Any) -> B:
    try:
        return schema.model_validate(fields)
    except ValidationError as error:
        raise invalid(error.errors(include_input=False, include_url=False)) from None


async def submission(request: Request, schema: type[B]) -> tuple[B, Upload | None]:
    """The fields of a JSON body or a form, and the form's file."""
    if media_type(request) == FORM:
        fields, upload = await read_form(request)
        return validated(schema, fields), upload
    return await document(request, schema), None


async def document(request: Request, schema: type[B]) -> B:
    body, limits = await json_bytes(request), service_of(request).settings
    return await run_in_threadpool(lambda: validated(schema, parse_json(body, limits, "the body")))


async def json_bytes(request: Request) -> bytes:
    if (kind := media_type(request)) != JSON:
        raise Unsupported(
            "unsupported_media_type",
            f"The body came as {quoted(kind) if kind else 'no type'}. For JSON, add the header "
            "'Content-Type: application/json'. Send a file as a multipart form: curl -F file=@table.csv.",
        )
    return await read_bytes(request, "max_json_bytes")


async def read_bytes(request: Request, limit: str) -> bytes:
    return b"".join([part async for part in _stream(request, limit)])


async def read_form(request: Request) -> tuple[dict[str, Any], Upload | None]:
    limits = service_of(request).settings
    parser = MultiPartParser(
        request.headers, _stream(request, "max_file_bytes"), max_files=MAX_PARTS, max_fields=MAX_PARTS
    )
    parser.spool_max_size = 0  # No limit: readers need the file in memory, so it never goes by way of the disk.
    try:
        form = await parser.parse()
    except (MultiPartException, ValueError) as error:
        raise Refusal("invalid_form", f"Could not read the multipart form: {error}") from None
    try:
        fields, file = fields_and_file(form, limits)
        options = validated(
            ReadOptions, {name: fields.pop(name) for name in ReadOptions.model_fields if name in fields}
        )
        return fields, None if file is None else Upload(file, options)
    finally:
        await form.close()


async def _stream(request: Request, limit: str) -> AsyncGenerator[bytes, None]:
    limits, size = service_of(request).settings, 0
    coding, packed = header(request, b"content-encoding", "identity").lower(), []
    if coding not in ("identity", "gzip", "deflate"):
        raise Unsupported("unsupported_encoding", f"The body is compressed as {quoted(coding)}. Use gzip or deflate.")
    remedy = "Upload large data as a file: curl -F file=@table.csv" if limit == "max_json_bytes" else "Send less"
    limits.check(limit, int(header(request, b"content-length", "0")), "Bytes in the body", remedy)
    try:
        async for part in request.stream():
            if not part:
                continue
            size += len(part)
            limits.check(limit, size, "Bytes in the body", remedy)
            if coding == "identity":
                yield part
            else:
                packed.append(part)
    except ClientDisconnect:
        raise Refusal("incomplete_body", "The connection closed before the body ended.") from None

    def measure() -> None:
        """Without keeping anything, so that a bomb is refused before it takes memory."""
        for total in accumulate(map(len, _inflated(packed))):
            limits.check(limit, total, "Bytes in the body once unpacked", remedy)

    if packed:
        await run_in_threadpool(measure)
        async for part in iterate_in_threadpool(_inflated(packed)):
            yield part


def _inflated(packed: list[bytes]) -> Iterator[bytes]:
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)  # Either gzip or zlib.
    try:
        for part in packed:
            while piece := inflater.decompress(part, 1 << 20):
                yield piece
                part = inflater.unconsumed_tail
    except zlib.error:
        pass
    if not inflater.eof or inflater.unused_data:
        raise Refusal("invalid_encoding", "The body is not one whole gzip or deflate stream. Check Content-Encoding.")
