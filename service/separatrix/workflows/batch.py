"""The dataset that a request works on, and reading it back."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain

from sqlalchemy import Connection

from separatrix.limits import MB
from separatrix.runtime.service import Service
from separatrix.store import datasets, pieces
from separatrix.store.database import Database
from separatrix.store.schema import new_id
from separatrix.tables.appending import widened
from separatrix.tables.pieces import from_pieces
from separatrix.tables.table import Part, Table
from separatrix.workflows.datasets import describe, store


@dataclass(frozen=True)
class StoredPart:
    """Call it to read the part, in any process that can reach the database."""

    database: Database
    owner: str
    rows: int
    place: Part
    names: list[str]

    def __call__(self) -> Table:
        return replace(widened(_read(self.database, self.owner), self.names), part=self.place)


@dataclass(frozen=True)
class Batch:
    id: str
    sent: Table | None = None  # Set if it has yet to be stored.
    parts: list[StoredPart] = field(default_factory=list)  # Empty if it is one file.

    @classmethod
    def of(cls, service: Service, sent: Table | None, stored_id: str | None) -> "Batch":
        if sent is not None:
            return cls(new_id(), sent)
        with service.database.read() as tx:
            id = datasets.get(tx, stored_id or "").id
            records = datasets.parts_of(tx, id)
        if not records:
            return cls(id)
        dataset = describe(service, id)
        names = [column["name"] for column in dataset.columns]
        # A matrix's columns are all numbers, and may be millions.
        described = [] if dataset.reading.format in ("libsvm", "npz") else dataset.columns
        types = {column["name"]: column["type"] for column in described if column["missing"] < dataset.rows}
        starts = accumulate((record.rows for record in records), initial=0)
        parts = [
            StoredPart(service.database, record.owner, record.rows, Part(number, start, types), names)
            for number, (record, start) in enumerate(zip(records, starts, strict=False), 1)
        ]
        return cls(id, parts=parts)

    @property
    def is_small(self) -> bool:
        """Whether storing it writes little."""
        return self.sent is None or self.sent.nbytes <= MB

    def tables(self, service: Service) -> Iterator[Table]:
        yield self.first_table(service)
        yield from (read() for read in self.parts[1:])

    def first_table(self, service: Service) -> Table:
        if self.parts:
            return self.parts[0]()
        if self.sent is None:
            return service.data.get((self.id,), lambda: _read(service.database, self.id))
        return self.sent

    def store(self, tx: Connection) -> None:
        if self.sent is None:
            datasets.get(tx, self.id, lock=True)
        else:
            store(tx, self.id, self.sent, kept=False)


def _read(database: Database, owner: str) -> Table:
    with database.read() as tx:
        stream = pieces.get(tx, owner, "rows")
        if heading := next(stream, None):
            return from_pieces(chain([heading], stream))
    raise datasets.missing(owner)
