"""Storing, extending and describing datasets."""

from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import Connection

from separatrix.common.schema import Label, Notice, Schema
from separatrix.datasets.appending import as_part, check_decimal, joined_columns, joined_preview, of_parts
from separatrix.datasets.pieces import Heading, to_pieces
from separatrix.learning.compiled.rows import dense
from separatrix.runtime.service import Service
from separatrix.store import datasets, pieces
from separatrix.store.database import Database
from separatrix.store.datasets import DatasetRecord, PartRecord
from separatrix.store.schema import created_at, new_id
from separatrix.tables.source import Earlier
from separatrix.tables.table import Column, Reading, Table, folded
from separatrix.workflows.uploads import InlineDataset, Upload

PREVIEW_ROWS = 10
PREVIEW_COLUMNS = 1_000


class DatasetSummary(Schema):
    id: str
    created_at: datetime
    rows: int
    parts: int = 1
    """The number of files that it consists of."""
    kept: bool
    """False if it was sent with a model's request. It is then deleted with the last model that uses it."""
    reading: Reading
    """How its first part was read."""


class Dataset(DatasetSummary):
    long_fields = ("columns",)

    target: str | None
    """The column of labels, if the file's format determines it."""
    columns: list[Column]
    preview: list[list[Label | float | None]]
    """The first 10 rows, in the first 1,000 columns."""
    warnings: list[Notice]


_SUMMARY = set(DatasetSummary.model_fields)


def create(service: Service, sent: Upload | InlineDataset) -> Dataset:
    table = sent.read(service.settings)
    with service.database.write() as tx:
        return store(tx, new_id(), table, to_pieces(table), kept=True)


def append(service: Service, base: Dataset, sent: Upload | InlineDataset) -> Dataset:
    """Make a new dataset of the rows of `base` and then the sent rows. Only the sent rows are written."""
    filled = (column for column in base.columns if column["missing"] < base.rows)
    worded = frozenset(folded(column["name"]) for column in filled if column["type"] != "number")
    known = Earlier([column["name"] for column in base.columns], base.reading, worded)
    service.settings.check("max_parts", base.parts + 1, "Parts in the dataset", "Send fewer and larger ones")
    with service.database.read() as tx:
        earlier = datasets.parts_of(tx, base.id) or [PartRecord(base.id, base.rows)]
        heading = pieces.first(tx, earlier[0].owner, "rows")
    if heading is None:
        raise datasets.missing(base.id)
    table = as_part(sent.read(service.settings, earlier=known), Heading.model_validate_json(heading))
    new = new_id()
    check_decimal(base.reading, base.preview, table.reading)
    columns = joined_columns(base.columns, base.rows, base.preview, table)
    changes = {
        "id": new,
        "created_at": created_at(new),
        "rows": base.rows + len(table),
        "parts": base.parts + 1,
        "kept": True,
        "columns": columns,
        "preview": joined_preview(base.preview, base.columns, columns[:PREVIEW_COLUMNS]),
        "warnings": base.warnings + of_parts([table.warnings], base.parts + 1),
    }
    dataset = base.model_copy(update=changes)
    with service.database.write() as tx:
        _add(tx, dataset, to_pieces(table))
        datasets.get(tx, base.id, lock=True)  # This fails if the base and its rows were deleted meanwhile.
        datasets.add_parts(tx, new, [*earlier, PartRecord(new, len(table))])
    return dataset


def describe(database: Database, id: str) -> Dataset:
    with database.read() as tx:
        stored = b"".join(pieces.get(tx, datasets.get(tx, id).id, "description"))
    if not stored:
        raise datasets.missing(id)
    return Dataset.model_validate_json(stored)


def summaries(database: Database, after: str | None, limit: int) -> list[DatasetSummary]:
    with database.read() as tx:
        return [DatasetSummary.model_validate_json(record.summary) for record in datasets.page(tx, after, limit)]


def delete(service: Service, id: str) -> None:
    with service.database.write(deleting=True) as tx:
        datasets.remove(tx, id)
    service.data.forget([id])


def store(tx: Connection, id: str, table: Table, rows: Iterable[bytes], *, kept: bool) -> Dataset:
    """Store a table as a dataset. `rows` is what `to_pieces` gives for it."""
    dataset = description_of(id, table, kept=kept)
    _add(tx, dataset, rows)
    return dataset


def description_of(id: str, table: Table, *, kept: bool) -> Dataset:
    numbers: list[Column] = [{"name": name, "type": "number", "missing": 0} for name in table.matrix_names]
    return Dataset.model_construct(  # The fields are already validated, and may have a million entries.
        id=id,
        created_at=created_at(id),
        rows=len(table),
        kept=kept,
        reading=table.reading,
        target=table.fixed_target,
        columns=numbers + table.columns,
        preview=first_rows(table),
        warnings=table.warnings,
    )


def record_of(dataset: Dataset) -> DatasetRecord:
    return DatasetRecord(dataset.id, dataset.kept, dataset.model_dump_json(include=_SUMMARY).encode())


def _add(tx: Connection, dataset: Dataset, rows: Iterable[bytes]) -> None:
    datasets.add(tx, record_of(dataset))
    datasets.put_pieces(tx, dataset.id, dataset.json_bytes(), rows)


def first_rows(table: Table) -> list[list[Label | float | None]]:
    rows = [list(row) for row in table.frame.head(PREVIEW_ROWS).rows()]
    if table.matrix is not None:
        numbers = dense(table.matrix[:PREVIEW_ROWS, :PREVIEW_COLUMNS]).tolist()
        rows = [[*x, *y] for x, y in zip(numbers, rows or [[]] * len(numbers), strict=True)]
    return [row[:PREVIEW_COLUMNS] for row in rows]
