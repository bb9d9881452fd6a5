"""The dataset that a request works on: a stored file, a file that came with the request, or stored parts."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import accumulate, chain, pairwise
from typing import Self

from sqlalchemy import Connection

from separatrix.datasets.appending import with_all_columns
from separatrix.datasets.dataset import EncodedDataset, PartitionSizes, encode
from separatrix.datasets.executor import Executor
from separatrix.datasets.parts import InMemory, Parts
from separatrix.datasets.pieces import from_pieces, to_pieces
from separatrix.features.columns import Selection
from separatrix.features.fitting import ColumnChoice
from separatrix.features.preprocessor import Preprocessor
from separatrix.learning.parallel import in_background
from separatrix.learning.problem import Report, ignore_progress
from separatrix.limits import MB
from separatrix.model.training import prepare
from separatrix.runtime.service import Service
from separatrix.store import datasets, pieces, staging
from separatrix.store.database import Database
from separatrix.store.datasets import DatasetRecord, PartRecord
from separatrix.store.schema import new_id
from separatrix.tables.source import Expected
from separatrix.tables.table import Part, Table, column_type
from separatrix.workflows.datasets import DatasetSummary, describe, store
from separatrix.workflows.staging import staged
from separatrix.workflows.uploads import LabelledData, Upload


@dataclass(frozen=True)
class DatasetReference:
    """A stored dataset of one file. Subclasses cover a file sent with the request, and a dataset of several parts."""

    service: Service
    id: str
    rows: int

    @property
    def executor(self) -> Executor:
        """Return the executor that trains models on this dataset."""
        return self.service.executor

    @property
    def is_small(self) -> bool:
        """Return whether `store` writes little to the database."""
        return True

    def tables(self, report: Report = ignore_progress) -> Parts[Table]:
        read = partial(self.service.data.get, (self.id,), partial(_read, self.service.database, self.id))
        return InMemory([cache(read)], [range(self.rows)], self.service.local, report)

    def prepare(self, selection: Selection, dates_as_written: bool, report: Report) -> EncodedDataset:
        """Fit a preprocessor and encode the dataset, unless the cache still has the result."""
        tables = self.tables(report)
        selection = Selection.model_construct(**{name: getattr(selection, name) for name in Selection.model_fields})
        key = (self.id, selection.model_dump_json(), dates_as_written)
        data = self.service.data.get(
            key, lambda: prepare(tables, selection, self.service.settings.limits, dates_as_written)
        )
        return data.on(tables.executor, report)

    def encode(self, preprocessor: Preprocessor, target: str | None, sizes: PartitionSizes | None) -> EncodedDataset:
        tables = replace(self.tables(), executor=self.service.local)
        return encode(tables, preprocessor, self.service.settings.limits, target, sizes)

    def check(self, selection: Selection, dates_as_written: bool) -> str:
        """Refuse bad data before a fit is queued, and return the target. The fit finds the encoding in the cache."""
        return DatasetReference.prepare(self, selection, dates_as_written, ignore_progress).preprocessor.target

    def start_packing(self) -> Self:
        """Start serialising any unstored rows in the background. Call `store` on the dataset that is returned."""
        return self

    @contextmanager
    def storing(self) -> Iterator[Self]:
        """Start storing any unstored rows in the background. Within the block, call `wait` and then `store`."""
        yield self

    def wait(self) -> None:
        """Wait for the rows that `storing` writes. Call this before a write transaction, which would block them."""

    def store(self, tx: Connection) -> None:
        """Make sure that the dataset is in the store when this transaction ends."""
        datasets.get(tx, self.id, lock=True)


@dataclass(frozen=True)
class SentFile(DatasetReference):
    table: Table
    packing: Future[list[bytes]] | None = None
    writing: Future[DatasetRecord] | None = None

    @property
    def is_small(self) -> bool:
        return self.table.nbytes <= MB

    def tables(self, report: Report = ignore_progress) -> Parts[Table]:
        return Parts.of(self.table, self.rows)

    def prepare(self, selection: Selection, dates_as_written: bool, report: Report) -> EncodedDataset:
        """Fit a preprocessor and encode the dataset. The result is not cached, since few uploads are used twice."""
        data = prepare(self.tables(), selection, self.service.settings.limits, dates_as_written)
        return data.on(self.service.local, report)

    def start_packing(self) -> Self:
        """Start packing a small table. A large one is packed piece by piece as it is written, to save memory."""
        return replace(self, packing=in_background(lambda: list(to_pieces(self.table)))) if self.is_small else self

    @contextmanager
    def storing(self) -> Iterator[Self]:
        if self.is_small:  # A transaction of its own would cost more than it saves.
            yield self.start_packing()
            return
        with staged(self.service.database, self.id, self.table) as writing:
            yield replace(self, writing=writing)

    def wait(self) -> None:
        if self.writing:
            self.writing.result()

    def store(self, tx: Connection) -> None:
        if self.writing and staging.claim(tx, self.id):
            datasets.add(tx, self.writing.result())
            return
        # Packing that has not begun is done here, so that the transaction never waits in the background queue.
        rows = self.packing.result() if self.packing and not self.packing.cancel() else to_pieces(self.table)
        store(tx, self.id, self.table, rows, kept=False)


@dataclass(frozen=True)
class StoredParts(DatasetReference):
    records: list[PartRecord]

    @property
    def executor(self) -> Executor:
        """Return the service's executor, or the local one if the store is in memory, where workers cannot read it."""
        return self.service.executor if self.service.database.is_shared else self.service.local

    def tables(self, report: Report = ignore_progress) -> Parts[Table]:
        dataset = describe(self.service.database, self.id)
        names = [column["name"] for column in dataset.columns]
        # A matrix's columns are all numbers, and may be millions.
        described = [] if dataset.reading.format in ("libsvm", "npz") else dataset.columns
        types = {column["name"]: column_type(column) for column in described if column["missing"] < dataset.rows}
        spans = [range(*ends) for ends in pairwise(accumulate((each.rows for each in self.records), initial=0))]
        loaders = [
            partial(_read_part, self.service.database, record.owner, names, Part(number, span.start, types))
            for number, (record, span) in enumerate(zip(self.records, spans, strict=True), 1)
        ]
        return Parts(loaders, spans, self.executor, report)

    def check(self, selection: Selection, dates_as_written: bool) -> str:
        """Check the selection against the first part only, and return the target. Reading every part would be slow."""
        return ColumnChoice.of(selection, next(iter(self.tables()))).target


def requested_dataset(
    service: Service, request: LabelledData, upload: Upload | None, expected: Expected | None = None
) -> DatasetReference:
    table = request.sent(service.settings, upload, expected)
    if table is None:
        return stored_dataset(service, request.dataset_id or "")
    return SentFile(service, new_id(), len(table), table)


def stored_dataset(service: Service, id: str) -> DatasetReference:
    with service.database.read() as tx:
        rows = DatasetSummary.model_validate_json(datasets.get(tx, id).summary).rows
        records = datasets.parts_of(tx, id)
    return StoredParts(service, id, rows, records) if records else DatasetReference(service, id, rows)


def _read_part(database: Database, owner: str, names: list[str], place: Part) -> Table:
    return replace(with_all_columns(_read(database, owner), names), part=place)


def _read(database: Database, owner: str) -> Table:
    with database.read() as tx:
        stream = pieces.get(tx, owner, "rows")
        if heading := next(stream, None):
            return from_pieces(chain([heading], stream))
    raise datasets.missing(owner)
