"""Request bodies: JSON or a multipart form, read under a limit and checked against a schema."""

from typing import Any, TypeVar

from fastapi import Request
from pydantic import BaseModel, ValidationError
from starlette.formparsers import MultiPartException

from separatrix.api.dispatch import BODY_BYTES, lane_by_size, reservation_of, run_in_lane, service_of
from separatrix.api.forms import MAX_PARTS, FormParser, fields_and_file
from separatrix.api.problems import invalid
from separatrix.api.streams import header, stream
from separatrix.common.documents import parse_json, parsed_bytes
from separatrix.common.errors import Refusal, Unsupported, quoted
from separatrix.common.memory import reserve
from separatrix.limits import MB, Limits
from separatrix.tables.table import ReadOptions
from separatrix.workflows.uploads import Upload

B = TypeVar("B", bound=BaseModel)

JSON = "application/json"
FORM = "multipart/form-data"
NPY = "application/x-npy"

# The event loop spends a few milliseconds on a body of this size. A thread would hold the GIL for as long.
SMALL_BODY_BYTES = 400_000


def media_type(request: Request) -> str:
    return header(request, b"content-type").partition(";")[0].strip().lower()


def validated(schema: type[B], fields: Any) -> B:
    try:
        return schema.model_validate(fields)
    except ValidationError as error:
        raise invalid(error.errors(include_input=False, include_url=False)) from None


async def submission(request: Request, schema: type[B], most_in_memory: int = 0) -> tuple[B, Upload | None]:
    """Return the validated fields of a JSON body or a form, and the form's file if it has one."""
    if media_type(request) == FORM:
        fields, upload = await read_form(request, most_in_memory)
        return validated(schema, fields), upload
    return await document(request, schema), None


async def document(request: Request, schema: type[B]) -> B:
    body = await json_bytes(request)
    limits = service_of(request).settings
    if len(body) <= SMALL_BODY_BYTES:
        return parsed(schema, body, limits)
    return await run_in_lane(request, lane_by_size(request), lambda: parsed(schema, body, limits))


def parsed(schema: type[B], text: bytes, limits: Limits, what: str = "the body") -> B:
    if len(text) > MB // 2:
        reserve("Parsing the JSON", parsed_bytes(text))
    return validated(schema, parse_json(text, limits, what))


async def json_bytes(request: Request) -> bytes:
    if (kind := media_type(request)) != JSON:
        raise Unsupported(
            "unsupported_media_type",
            f"The body came as {quoted(kind) if kind else 'no type'}. For JSON, add the header "
            "'Content-Type: application/json'. Send a file as a multipart form: curl -F file=@table.csv.",
        )
    return await read_bytes(request, "max_json_bytes")


async def read_bytes(request: Request, limit: str) -> bytes:
    parts = [part async for part in stream(request, limit)]
    if (size := request.scope[BODY_BYTES]) > MB:
        await reservation_of(request).grow_async("Joining the body", size)
    return b"".join(parts)


async def read_form(request: Request, most_in_memory: int = 0) -> tuple[dict[str, Any], Upload | None]:
    """A file of more bytes than `most_in_memory` goes to a temporary file. Zero means no limit."""
    limits = service_of(request).settings
    parser = FormParser(request.headers, stream(request, "max_file_bytes"), max_files=MAX_PARTS, max_fields=MAX_PARTS)
    parser.spool_max_size = most_in_memory
    if not most_in_memory:
        parser.room = int(header(request, b"content-length", "0"))  # `stream` checks this before it yields a byte.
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
