"""`like`: an earlier model's request gives the defaults for a new one."""

from collections.abc import Collection
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from separatrix.common.errors import Invalid, quoted
from separatrix.common.schema import Omissible
from separatrix.features.preprocessor import Preprocessor
from separatrix.limits import Limits
from separatrix.model.snapshot import OPTIONS
from separatrix.runtime.service import Service
from separatrix.tables.table import ReadOptions, Table
from separatrix.workflows.datasets import describe
from separatrix.workflows.uploads import Upload

Fields = dict[str, Any]
Like = Annotated[
    Omissible[str],
    Field(description="A model's id or name. Its `request` gives the defaults, and null resets a field or an option."),
]

_NEVER_INHERITED = {"dataset", "dataset_id", "name", "like"}


def with_defaults(
    service: Service, sent: Fields, upload: Upload | None, known: Collection[str]
) -> tuple[Fields, Upload | None]:
    """Return the fields and the file of a request with `like`, as if it had sent the `known` fields in full.

    The fields are not yet validated, since what the options may be depends on the algorithm.
    """
    if not isinstance(sent["like"], str):
        raise Invalid("invalid_request", "like must be a model's id or name, as text.")
    snapshot = service.models.get(sent["like"]).snapshot
    if snapshot.request is None:
        raise Invalid(
            "no_request",
            f"Model {quoted(sent['like'])} was stored without its request, so it cannot say which of its columns, "
            "options and threshold were asked for. Send those fields in full, without like. The new model keeps them.",
        )
    reading = {name: value for name, value in snapshot.request.items() if name in ReadOptions.model_fields}
    earlier = {name: value for name, value in snapshot.request.items() if name in set(known) - _NEVER_INHERITED}
    fields = {name: value for name, value in earlier.items() if name not in reading}
    if sent.get("dataset") is not None:
        fields.pop("target", None)  # Inline labels are always y.
    if upload:
        upload = _read_alike(upload, reading, snapshot.preprocessor, service.settings)
    elif isinstance(sent.get("dataset_id"), str):  # It has been read already, so only what was true of that is kept.
        used = describe(service.database, sent["dataset_id"]).reading
        fields |= {name: value for name, value in earlier.items() if name in reading and getattr(used, name) == value}
    fields = _without_nulls(fields | sent | {"like": None})
    if isinstance(earlier.get("options"), dict) and isinstance(sent.get("options", {}), dict):
        fields["options"] = _options(earlier["options"], sent.get("options", {}), fields.get("algorithm", "auto"))
    elif isinstance(fields.get("options"), dict):
        fields["options"] = _without_nulls(fields["options"])
    return fields, upload


def _without_nulls(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if value is not None}


def _options(earlier: Fields, sent: Fields, algorithm: object) -> Fields:
    """Merge options by key, leaving out the earlier ones that another algorithm does not have.

    `monotone` is a promise about the model. It stays, so that an algorithm that cannot keep it is refused.
    """
    known = OPTIONS.get(str(algorithm), OPTIONS["auto"]).model_fields
    return _without_nulls({name: value for name, value in earlier.items() if name in (*known, "monotone")} | sent)


def _read_alike(upload: Upload, earlier: Fields, preprocessor: Preprocessor, limits: Limits) -> Upload:
    """Return the upload with the earlier options for reading, where they suit it as well as the first file."""
    inherited = {name: value for name, value in earlier.items() if name not in upload.options.model_fields_set}
    if not inherited:
        return upload

    def with_options(options: Fields) -> Upload:
        return replace(upload, options=ReadOptions(**options, **upload.options.model_dump(exclude_unset=True)))

    def fit(table: Table | None) -> int:
        return -1 if table is None else sum(table.find(name) is not None for name in preprocessor.file_columns)

    plain = _table(upload, limits)
    if plain is None:
        return with_options(inherited)
    if (plain.reading.encoding or "").startswith("utf") and "encoding" in inherited:
        inherited["encoding"] = plain.reading.encoding  # A code page would garble Unicode, and raise no error.
    first = preprocessor.expected.reading
    is_same_format = first is None or first.format == plain.reading.format
    alike = _table(with_options(inherited), limits)
    if alike and len(alike) < len(plain) and _contents(alike) == _contents(plain):
        # The lines that would be passed over are ordinary rows in this file.
        inherited = {name: value for name, value in inherited.items() if name not in ("header_rows", "skip_footer")}
    gain = fit(alike) - fit(plain)
    if gain > 0 or (gain == 0 and is_same_format):
        return with_options(inherited)
    # The file is laid out in another way. Its dates, and with the same delimiter its numbers, are written as before.
    is_same_dialect = is_same_format and first is not None and first.delimiter == plain.reading.delimiter
    kept = ("date_order", "decimal", "encoding") if is_same_dialect else ("date_order",)
    return with_options({name: inherited[name] for name in kept if name in inherited})


def _contents(table: Table) -> list[tuple[str, object, int]]:
    """Return each column's name and storage, and its number of values if it is a category."""
    counts = (table.cells(c["name"]).n_unique() if c["type"] == "category" else 0 for c in table.columns)
    return list(zip(table.frame.columns, table.frame.dtypes, counts, strict=True))


def _table(upload: Upload, limits: Limits) -> Table | None:
    try:
        return upload.read(limits)
    except Invalid:
        return None
