"""Storing, describing and loading datasets."""

from dataclasses import dataclass
from datetime import datetime
from itertools import chain

from sqlalchemy import Connection

from separatrix.learning.rows import dense
from separatrix.schema import Label, Notice, Schema
from separatrix.store import datasets, pieces
from separatrix.store.schema import created_at, new_id
from separatrix.tables.pieces import from_pieces, to_pieces
from separatrix.tables.table import Column, Reading, Table
from separatrix.workflows.service import Service

PREVIEW_ROWS, PREVIEW_COLUMNS = 10, 1_000


class DatasetSummary(Schema):
    id: str
    created_at: datetime
    rows: int
    kept: bool
    """False if it came with a model, and goes with the last model that uses it."""
    reading: Reading


class Dataset(DatasetSummary):
    target: str | None
    """Set if the format fixes it."""
    columns: list[Column]
    preview: list[list[Label | float | None]]
    """The first 10 rows, in the first 1,000 columns."""
    warnings: list[Notice]


@dataclass(frozen=True)
class Batch:
    """The dataset that a request trains on. `table` is set if it has yet to be stored."""

    id: str
    table: Table | None

    @classmethod
    def of(cls, service: Service, sent: Table | None, stored_id: str | None) -> "Batch":
        if sent is not None:
            return cls(new_id(), sent)
        with service.database.read() as tx:
            return cls(datasets.get(tx, stored_id or "").id, None)

    def load(self, service: Service) -> Table:
        return load(service, self.id) if self.table is None else self.table

    def store(self, tx: Connection) -> None:
        if self.table is None:
            datasets.get(tx, self.id, lock=True)
        else:
            _add(tx, self.id, self.table, kept=False)


def create(service: Service, table: Table) -> Dataset:
    with service.database.write() as tx:
        return _add(tx, new_id(), table, kept=True)


def describe(service: Service, id: str) -> Dataset:
    with service.database.read() as tx:
        stored = b"".join(pieces.get(tx, datasets.get(tx, id).id, "description"))
    if not stored:
        raise datasets.missing(id)
    return Dataset.model_validate_json(stored)


def summaries(service: Service, after: str | None, limit: int) -> list[DatasetSummary]:
    with service.database.read() as tx:
        return [DatasetSummary.model_validate_json(record.summary) for record in datasets.page(tx, after, limit)]


def delete(service: Service, id: str) -> None:
    with service.database.write() as tx:
        datasets.remove(tx, id)
    service.data.forget([id])


def load(service: Service, id: str) -> Table:
    def read() -> Table:
        with service.database.read() as tx:
            stream = pieces.get(tx, id, "rows")
            if heading := next(stream, None):
                return from_pieces(chain([heading], stream))
        raise datasets.missing(id)

    return service.data.get((id,), read)


def _add(tx: Connection, id: str, table: Table, *, kept: bool) -> Dataset:
    summary = DatasetSummary(id=id, created_at=created_at(id), rows=len(table), kept=kept, reading=table.reading)
    dataset = Dataset(
        **dict(summary),
        target=table.fixed_target,
        columns=[Column(name=name, type="number", missing=0) for name in table.matrix_names] + table.columns,
        preview=_preview(table),
        warnings=table.warnings,
    )
    record = datasets.DatasetRecord(id, kept, summary.model_dump_json().encode())
    datasets.add(tx, record, dataset.model_dump_json().encode(), to_pieces(table))
    return dataset


def _preview(table: Table) -> list[list[Label | float | None]]:
    rows = [list(row) for row in table.frame.head(PREVIEW_ROWS).rows()]
    if table.matrix is not None:
        numbers = dense(table.matrix[:PREVIEW_ROWS, :PREVIEW_COLUMNS]).tolist()
        rows = [[*x, *y] for x, y in zip(numbers, rows or [[]] * len(numbers), strict=True)]
    return [row[:PREVIEW_COLUMNS] for row in rows]
