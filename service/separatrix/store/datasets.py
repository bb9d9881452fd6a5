"""Datasets and their parts, and the rules for deleting them."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, delete, insert, select, union, union_all

from separatrix.common.errors import Conflict, NotFound, quoted
from separatrix.store import pieces
from separatrix.store.schema import datasets, models, parts, segments


@dataclass(frozen=True)
class DatasetRecord:
    id: str
    kept: bool
    summary: bytes


@dataclass(frozen=True)
class PartRecord:
    owner: str
    rows: int


_INSERT_DATASET = insert(datasets)


def add(tx: Connection, record: DatasetRecord) -> None:
    """Insert a dataset. Its pieces must be put, or claimed from staging, in this transaction."""
    tx.execute(_INSERT_DATASET, vars(record))


def put_pieces(tx: Connection, id: str, description: bytes, rows: Iterable[bytes]) -> None:
    pieces.put(tx, id, "description", pieces.split(description))
    pieces.put(tx, id, "rows", rows)


def add_parts(tx: Connection, id: str, records: list[PartRecord]) -> None:
    tx.execute(insert(parts), [{"dataset_id": id, "position": at, **vars(each)} for at, each in enumerate(records)])


def parts_of(tx: Connection, id: str) -> list[PartRecord]:
    """Return a dataset's parts in order. The list is empty unless the dataset was made by appending."""
    query = select(parts.c.owner, parts.c.rows).where(parts.c.dataset_id == id).order_by(parts.c.position)
    return [PartRecord(*row) for row in tx.execute(query)]


def get(tx: Connection, id: str, *, lock: bool = False) -> DatasetRecord:
    query = select(datasets).where(datasets.c.id == id)
    row = tx.execute(query.with_for_update() if lock else query).first() if id.isalnum() else None
    if row is None:
        raise missing(id)
    return DatasetRecord(*row)


def missing(id: str) -> NotFound:
    return NotFound("dataset_not_found", f"There is no dataset {quoted(id)}. GET /datasets lists them.")


def page(tx: Connection, after: str | None, limit: int) -> list[DatasetRecord]:
    """Return up to `limit` datasets that are older than the id `after`, newest first."""
    query = select(datasets).order_by(datasets.c.id.desc()).limit(limit)
    return [DatasetRecord(*row) for row in tx.execute(query.where(datasets.c.id < after) if after else query)]


def remove(tx: Connection, id: str) -> None:
    get(tx, id, lock=True)
    if user := _model_using(tx, id):
        raise Conflict("dataset_in_use", f"The model {user} needs this dataset for its trace. Delete the model first.")
    _erase(tx, id)


def release(tx: Connection, ids: Iterable[str]) -> list[str]:
    """Delete each of these datasets that came with a model and is now unused. Return the deleted ids."""
    unused = [id for id in sorted(ids) if not get(tx, id, lock=True).kept and not _model_using(tx, id)]
    for id in unused:
        _erase(tx, id)
    return unused


def _model_using(tx: Connection, id: str) -> str | None:
    users = union_all(
        select(models.c.id).where(models.c.dataset_id == id),
        select(segments.c.model_id).where(segments.c.dataset_id == id),
    )
    return tx.scalar(users.limit(1))


def _erase(tx: Connection, id: str) -> None:
    """Delete a dataset, and the rows of each of its parts that no other dataset shares."""
    owners = [part.owner for part in parts_of(tx, id)] or [id]
    # Related datasets share their first part. Locking it stops two deletions from each leaving the rows to the other.
    tx.execute(select(parts.c.dataset_id).where(parts.c.owner == owners[0]).order_by("dataset_id").with_for_update())
    tx.execute(delete(datasets).where(datasets.c.id == id))
    pieces.remove(tx, id, "description")
    used = union(
        select(parts.c.owner).where(parts.c.owner.in_(owners)), select(datasets.c.id).where(datasets.c.id.in_(owners))
    )
    for owner in set(owners) - set(tx.scalars(used)):
        pieces.remove(tx, owner, "rows")
