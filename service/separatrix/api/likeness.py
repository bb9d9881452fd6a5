"""Bodies that may have `like`. Their fields are validated once that model's request has filled them in."""

from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import Request
from pydantic import BaseModel, ConfigDict, ValidationError

from separatrix.api.bodies import B, submission, validated
from separatrix.api.problems import invalid
from separatrix.common.errors import Invalid, quoted
from separatrix.runtime.service import Service
from separatrix.workflows.like import Fields, with_defaults
from separatrix.workflows.uploads import Upload

_ABOUT_A_FIELD = {"invalid_columns", "invalid_options", "invalid_threshold", "unknown_column", "unknown_label"}


class RequestFields(BaseModel):
    model_config = ConfigDict(extra="allow")


async def unchecked_submission(request: Request, most_in_memory: int = 0) -> tuple[Fields, Upload | None]:
    fields, upload = await submission(request, RequestFields, most_in_memory)
    return fields.model_extra or {}, upload


def completed(service: Service, schema: type[B], sent: Fields, upload: Upload | None) -> tuple[B, Upload | None]:
    """Return the validated fields and the file, with the defaults that `like` gives. It may read the store."""
    if sent.get("like") is None:
        return validated(schema, sent), upload
    try:
        fields, upload = with_defaults(service, sent, upload, schema.model_fields)
    except ValidationError as error:  # An imported snapshot's request may hold anything.
        raise invalid(error.errors(include_input=False, include_url=False)) from None
    return validated(schema, fields), upload


@contextmanager
def like_blamed(sent: Fields) -> Iterator[None]:
    """Say where a refused field may have come from, since the request itself need not have it."""
    try:
        yield
    except Invalid as error:
        if isinstance(sent.get("like"), str) and error.code in _ABOUT_A_FIELD:
            error.detail += f" What this request leaves out comes from {quoted(sent['like'])}. Send null to reset it."
        raise
