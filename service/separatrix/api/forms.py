"""The fields of a multipart form, as the values that a JSON body would hold."""

from typing import Any

from starlette.datastructures import FormData, UploadFile

from separatrix.documents import parse_json
from separatrix.errors import Invalid, quoted
from separatrix.limits import Limits
from separatrix.tables.labels import from_text

_REPEATED = {"columns", "ignore", "classes"}
_NESTED = {"options", "types"}


def form_fields(form: FormData, limits: Limits) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in form.multi_items():
        if (name == "file") != isinstance(value, UploadFile) and value != "":
            raise Invalid("invalid_request", "Send the file itself, in the field named file: curl -F file=@table.csv.")
        if not isinstance(value, str) or not value:  # Browsers send the fields that were left empty too.
            continue
        if name in _REPEATED:
            fields.setdefault(name, []).append(value)
        elif name in fields:
            raise Invalid("invalid_request", f"The field {quoted(name)} is given twice. Send it once.")
        else:
            fields[name] = parse_json(value.encode(), limits, f"the field {name}") if name in _NESTED else value
    if "classes" in fields:
        fields["classes"] = from_text(fields["classes"])
    return fields
