"""A model's later versions. One that was learned has its difference from the one before, and may be stored whole too.

One that only changed the threshold has just a whole snapshot. The snapshot that they start from is among the
model's pieces. No row here changes once it is written.
"""

from dataclasses import dataclass
from itertools import groupby

from sqlalchemy import ColumnElement, Connection, delete, insert, select, tuple_

from separatrix.store import pieces
from separatrix.store.schema import versions


@dataclass(frozen=True)
class VersionRecord:
    version: int
    difference: bytes
    snapshot: bytes = b""


_INSERT_VERSION = insert(versions)


def add(tx: Connection, model_id: str, record: VersionRecord) -> None:
    for is_whole, data in (False, record.difference), (True, record.snapshot):
        place = {"model_id": model_id, "is_whole": is_whole, "version": record.version}
        for position, piece in enumerate(pieces.split(data)):
            tx.execute(_INSERT_VERSION, {**place, "position": position, "data": piece})


def latest_whole(tx: Connection, model_id: str, version: int) -> int | None:
    """Return the last version up to this one that has a whole snapshot here."""
    query = select(versions.c.version).where(_of(model_id, is_whole=True), versions.c.version <= version)
    found: int | None = tx.scalar(query.order_by(versions.c.version.desc()).limit(1))
    return found


def snapshot(tx: Connection, model_id: str, version: int) -> bytes:
    return b"".join(_values(tx, _of(model_id, is_whole=True), version, version))


def differences(tx: Connection, model_id: str, first: int, last: int) -> list[bytes]:
    return _values(tx, _of(model_id, is_whole=False), first, last)


def remove_some(tx: Connection, model_id: str, rows: int) -> int:
    """Delete up to `rows` rows of the model's versions, and return how many were deleted."""
    key = versions.primary_key.columns
    some = select(*key).where(versions.c.model_id == model_id).limit(rows)
    return tx.execute(delete(versions).where(tuple_(*key).in_(some))).rowcount


def _values(tx: Connection, kind: ColumnElement[bool], first: int, last: int) -> list[bytes]:
    query = select(versions.c.version, versions.c.data).where(kind, versions.c.version.between(first, last))
    rows = tx.execute(query.order_by(versions.c.version, versions.c.position))
    return [b"".join(row.data for row in group) for _, group in groupby(rows, lambda row: row.version)]


def _of(model_id: str, *, is_whole: bool) -> ColumnElement[bool]:
    return (versions.c.model_id == model_id) & (versions.c.is_whole == is_whole)
