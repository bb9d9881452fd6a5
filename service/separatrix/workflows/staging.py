"""Writes an uploaded table to the store while its model is being fitted.

The rows are committed by themselves, so a long fit holds no lock. They become a dataset only with their model.
A failed fit discards them. After a crash, the next start does, or another process once they are older than any fit.
A fit whose rows were discarded writes them again.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from separatrix.common.errors import Cancelled, Refusal
from separatrix.datasets.pieces import to_pieces
from separatrix.store import datasets, staging
from separatrix.store.database import Database
from separatrix.store.datasets import DatasetRecord
from separatrix.store.schema import created_at
from separatrix.tables.table import Table
from separatrix.workflows.datasets import description_of, record_of


@contextmanager
def staged(database: Database, id: str, table: Table) -> Iterator[Future[DatasetRecord]]:
    """Stage a table on another thread. What the block has not claimed by its end is discarded."""
    is_unwanted = threading.Event()

    def rows() -> Iterator[bytes]:
        for piece in to_pieces(table):
            if is_unwanted.is_set():
                raise Cancelled
            yield piece

    def write() -> DatasetRecord:
        dataset = description_of(id, table, kept=False)
        description = dataset.json_bytes()
        with database.write(staging=True) as tx:
            staging.add(tx, id)
            datasets.put_pieces(tx, id, description, rows())
        return record_of(dataset)

    try:
        with ThreadPoolExecutor(1, "staging") as thread:
            try:
                yield thread.submit(write)
            finally:
                is_unwanted.set()
    finally:
        _discard(database, lambda owner: owner == id)


def discard_abandoned(database: Database, seconds: float) -> None:
    """Discard what was staged at least this long ago, since the process that staged it may have died."""
    now = datetime.now(UTC)
    _discard(database, lambda owner: (now - created_at(owner)).total_seconds() >= seconds)


def _discard(database: Database, is_unwanted: Callable[[str], bool]) -> None:
    with suppress(Refusal):  # If the store is unavailable, a later `discard_abandoned` does this.
        with database.read() as tx:
            owners = staging.ids(tx)
        for owner in filter(is_unwanted, owners):
            with database.write(deleting=True) as tx:
                staging.discard(tx, owner)
