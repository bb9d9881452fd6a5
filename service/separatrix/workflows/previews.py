"""What training would make of a table's columns. Nothing is stored."""

from collections.abc import Iterator
from typing import Literal, NotRequired, cast

from separatrix.common.errors import Invalid, TooLarge, quoted
from separatrix.common.interruption import poll
from separatrix.common.schema import Label, Notice, Schema
from separatrix.features.columns import find_target
from separatrix.features.fitting import ColumnChoice
from separatrix.features.statistics import ColumnStatistics
from separatrix.learning.problem import Report
from separatrix.runtime.service import Service
from separatrix.store.schema import new_id
from separatrix.tables.source import Source
from separatrix.tables.table import Column, ColumnType, Reading, Table, described
from separatrix.tables.thinning import read_sample
from separatrix.validation.folds import make_folds
from separatrix.workflows.dataset_reference import DatasetReference, SentFile, requested_dataset
from separatrix.workflows.datasets import PREVIEW_COLUMNS, first_rows
from separatrix.workflows.like import Like
from separatrix.workflows.models import Failure
from separatrix.workflows.uploads import TrainingData, Upload

Role = Literal["feature", "target", "weight", "group", "left_out"]


class PreviewRequest(TrainingData):
    like: Like = None


class PreviewColumn(Column):
    role: Role
    note: NotRequired[str]


class Preview(Schema):
    rows: int
    rows_checked: int
    """Fewer than `rows` for a large delimited file. The other fields then describe just these rows."""
    reading: Reading
    target: str | None
    """By default the last column. Null if the request names one that the table lacks."""
    classes: list[Label] | None
    """Null if there is an `error`."""
    columns: list[PreviewColumn]
    """The first 1,000, with the types that training would use. A `note` says why one is left out or refused."""
    preview: list[list[Label | float | None]]
    """The first 10 rows."""
    warnings: list[Notice]
    error: Failure | None
    """The refusal that training with these fields would give."""


def preview(service: Service, request: TrainingData, upload: Upload | None, report: Report) -> Preview:
    request = request.replaced(target=request.target or "last")
    dataset, rows = _dataset(service, request, upload)
    table = next(iter(dataset.tables(report)))
    target = choice = classes = error = None
    warnings = table.warnings
    try:
        target = find_target(table, request.target)
        choice = ColumnChoice.of(request, table)
        warnings = choice.warnings + table.warnings
        data = dataset.prepare(request, dates_as_written=True, report=report)  # The default model can reuse this.
        if data.preprocessor.time_column:  # It need not be a feature, and then only the folds read its cells.
            make_folds(data, dataset.tables(report), None, 0, request.group_column)
        warnings = data.warnings
        classes = data.preprocessor.classes
    except (Invalid, TooLarge) as refusal:
        error = Failure(code=refusal.code, detail=refusal.detail)
    if dataset.rows < rows:
        message = (
            f"Only {dataset.rows:,} of the {rows:,} rows were checked: the first ones, a sample of the others, and one "
            "of each label. The types, notes and counts are those of these rows. Training reads every row, so it may "
            "find another type or refuse a cell. To check every row, store the file and preview its dataset_id."
        )
        warnings = [Notice(code="rows_sampled", message=message), *warnings]
    roles: dict[str | None, Role] = {
        table.find(request.weight_column or ""): "weight",
        table.find(request.group_column or ""): "group",
        target: "target",
    }
    return Preview(
        rows=rows,
        rows_checked=dataset.rows,
        reading=table.reading,
        target=target,
        classes=classes,
        columns=list(_columns(table, choice, roles, has_failed=error is not None)),
        preview=first_rows(table),
        warnings=warnings,
        error=error,
    )


def _dataset(service: Service, request: TrainingData, upload: Upload | None) -> tuple[DatasetReference, int]:
    """Return the rows to check, and how many there are in all."""
    if upload and request.dataset is None and request.dataset_id is None:
        source = Source(upload.options, service.settings, request.target)
        if sampled := read_sample(upload.file, source):
            table, rows = sampled
            return SentFile(service, new_id(), len(table), table), rows
    dataset = requested_dataset(service, request, upload)
    return dataset, dataset.rows


def _columns(
    table: Table, choice: ColumnChoice | None, roles: dict[str | None, Role], *, has_failed: bool
) -> Iterator[PreviewColumn]:
    """Without a `choice`, each column shows the type that was found for it, and counts as a feature."""
    missing = {column["name"]: column["missing"] for column in table.columns}
    for name in table.names[:PREVIEW_COLUMNS]:
        type = (choice and choice.types.get(name)) or table.type_of(name)
        role = roles.get(name) or ("left_out" if choice and name not in choice.types else "feature")
        column = cast(PreviewColumn, {**described(name, type, missing.get(name, 0)), "role": role})
        if choice:
            notes = [each.message for each in choice.warnings if each.message.startswith(f"Column {quoted(name)} ")]
            if has_failed and role == "feature":
                notes = _refusals(table.under(choice.conventions), name, type) or notes
            if notes:
                column["note"] = notes[0]
        yield column


def _refusals(table: Table, name: str, type: ColumnType) -> list[str]:
    """Training stops at the first odd cell, so each column is read by itself to find the others."""
    poll()
    try:
        ColumnStatistics.of(table, {name: type})
    except Invalid as refusal:
        return [refusal.detail]
    return []
