"""Models and their names."""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, bindparam, delete, insert, or_, select, tuple_, update
from sqlalchemy.exc import IntegrityError

from separatrix.common.errors import Conflict, NotFound, quoted
from separatrix.store import datasets, pieces, versions
from separatrix.store.database import advisory_lock
from separatrix.store.schema import chunks, jobs, models, segments

Status = Literal["queued", "training", "ready", "failed"]


@dataclass(frozen=True)
class ModelRecord:
    id: str
    name: str | None
    version: int
    dataset_id: str | None
    summary: bytes
    status: Status = "ready"
    progress: float = 1.0
    replaced_id: str | None = None


_RECORD = select(*(models.c[name] for name in ModelRecord.__annotations__))
# Building a statement takes longer than running it, so those that every call runs are built once.
_FIND = _RECORD.where(or_(models.c.id == bindparam("reference"), models.c.name == bindparam("reference")))
_FIND_AND_LOCK = _FIND.with_for_update()
_CHANGE = update(models).where(models.c.id == bindparam("changed"))


def add(tx: Connection, record: ModelRecord) -> None:
    """Insert a model. Its dataset, if it has one, must have been added or locked earlier in this transaction."""
    try:
        tx.execute(insert(models), vars(record))
    except IntegrityError as error:
        raise name_in_use(record.name) from error


def change(tx: Connection, id: str, **fields: object) -> None:
    tx.execute(_CHANGE, {"changed": id, **fields})


def rename(tx: Connection, id: str, name: str | None, replaced_id: str | None) -> None:
    try:
        change(tx, id, name=name, replaced_id=replaced_id)
    except IntegrityError as error:
        raise name_in_use(name) from error


def hold_names(tx: Connection) -> None:
    """Lock all names until this transaction ends. A locking look-up that waited on a rename would find nothing."""
    advisory_lock(tx, "names")


def name_in_use(name: str | None) -> Conflict:
    return Conflict(
        "name_in_use",
        f"Another model is named {quoted(name)}. Choose another name, or move this one with "
        'PATCH /models/{id} and "replace": true.',
    )


def find(tx: Connection, reference: str, *, lock: bool = False) -> ModelRecord | None:
    """Find a model by id or by name. No name looks like an id."""
    query = _FIND_AND_LOCK if lock else _FIND
    row = tx.execute(query, {"reference": reference}).first() if reference.isprintable() else None
    return ModelRecord(*row) if row else None


def get(tx: Connection, reference: str, *, lock: bool = False) -> ModelRecord:
    record = find(tx, reference, lock=lock)
    if record is None:
        raise missing(reference)
    return record


def find_by_key(tx: Connection, key: str, *, lock: bool = False) -> tuple[str, str] | None:
    """Return the model id and digest stored under an Idempotency-Key. With `lock`, lock the key until `tx` ends."""
    if lock:
        advisory_lock(tx, f"training key {key}")
    row = tx.execute(select(models.c.id, models.c.digest).where(models.c.key == key)).first()
    return (row.id, row.digest) if row else None


def missing(reference: str) -> NotFound:
    return NotFound("model_not_found", f"No model has the id or name {quoted(reference)}. GET /models lists them.")


def page(tx: Connection, after: str | None, limit: int) -> list[ModelRecord]:
    """Return up to `limit` models that are older than the id `after`, newest first."""
    query = _RECORD.order_by(models.c.id.desc()).limit(limit)
    return [ModelRecord(*row) for row in tx.execute(query.where(models.c.id < after) if after else query)]


def remove_some(tx: Connection, id: str, rows: int) -> list[str] | None:
    """Delete the model's job and a few rows of its trace or versions.

    Return the ids of any datasets deleted with them, or None if no rows were left.
    """
    record = get(tx, id, lock=True)
    tx.execute(delete(jobs).where(jobs.c.model_id == id))
    key = chunks.primary_key.columns
    some_chunks = select(*key).where(chunks.c.model_id == id).limit(rows)
    if tx.execute(delete(chunks).where(tuple_(*key).in_(some_chunks))).rowcount or versions.remove_some(tx, id, rows):
        return []
    # Deleting a segment may also delete a dataset, which touches several tables, so fewer are deleted at a time.
    query = select(segments.c.version, segments.c.dataset_id).where(segments.c.model_id == id)
    some = tx.execute(query.limit(max(rows // 4, 1))).all()
    if not some:
        return None
    tx.execute(delete(segments).where(segments.c.model_id == id, segments.c.version.in_(row.version for row in some)))
    return datasets.release(tx, {row.dataset_id for row in some} - {record.dataset_id})


def remove(tx: Connection, reference: str) -> list[str]:
    """Delete a model. Return its id, followed by the ids of the datasets that were deleted with it."""
    hold_names(tx)
    record = get(tx, reference, lock=True)
    used = {record.dataset_id, *tx.scalars(select(segments.c.dataset_id).where(segments.c.model_id == record.id))}
    tx.execute(delete(models).where(models.c.id == record.id))
    pieces.remove(tx, record.id, "snapshot")
    pieces.remove(tx, record.id, "held_out")
    return [record.id, *datasets.release(tx, filter(None, used))]
