"""Bodies that may have `like`. Their fields are validated once that model's request has filled them in."""

from fastapi import Request
from pydantic import BaseModel, ConfigDict, ValidationError

from separatrix.api.bodies import B, submission, validated
from separatrix.api.problems import invalid
from separatrix.runtime.service import Service
from separatrix.workflows.like import Fields, with_defaults
from separatrix.workflows.uploads import Upload


class _AnyFields(BaseModel):
    model_config = ConfigDict(extra="allow")


async def unchecked_submission(request: Request) -> tuple[Fields, Upload | None]:
    fields, upload = await submission(request, _AnyFields)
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
