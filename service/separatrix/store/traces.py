"""Traces: a segment for each version of a model, and each hyperplane's chunks in order of steps."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, insert, select

from separatrix.store.schema import chunks, segments


@dataclass(frozen=True)
class SegmentRecord:
    model_id: str
    version: int
    dataset_id: str
    settings: bytes
    initial: bytes | None
    key: str | None
    digest: str | None


@dataclass(frozen=True)
class ChunkRecord:
    last_step: int
    version: int
    steps: int
    first_epoch: int
    last_epoch: int
    counts: bytes
    log: bytes


_SEGMENT = select(*(segments.c[name] for name in SegmentRecord.__annotations__))
_INSERT_SEGMENT = insert(segments)
_INSERT_CHUNK = insert(chunks)
_TOTAL = (
    select(chunks.c.last_step)
    .where(chunks.c.model_id == bindparam("model"), chunks.c.plane == bindparam("plane"))
    .where(chunks.c.version <= bindparam("version"))
    .order_by(chunks.c.last_step.desc())
    .limit(1)
)


def append(tx: Connection, segment: SegmentRecord, traces: Iterable[Iterable[Mapping[str, Any]]]) -> None:
    """Store a segment and its chunks.

    `traces` holds each hyperplane's new chunks, as mappings of the ChunkRecord fields from `steps` on.
    """
    tx.execute(_INSERT_SEGMENT, vars(segment))
    rows = []
    for plane, trace in enumerate(traces):
        last_step = total(tx, segment.model_id, plane, segment.version)
        for chunk in trace:
            last_step += chunk["steps"]
            place = {"model_id": segment.model_id, "plane": plane, "last_step": last_step}
            rows.append({**place, "version": segment.version, **chunk})
    if rows:
        tx.execute(_INSERT_CHUNK, rows)


def segment(tx: Connection, model_id: str, version: int | None = None) -> SegmentRecord | None:
    """Return the segment of `version`, or by default the first segment."""
    query = _SEGMENT.where(segments.c.model_id == model_id)
    query = query.order_by(segments.c.version) if version is None else query.where(segments.c.version == version)
    row = tx.execute(query.limit(1)).first()
    return SegmentRecord(*row) if row else None


def has_learned(tx: Connection, model_id: str) -> bool:
    query = select(segments.c.version).where(segments.c.model_id == model_id, segments.c.version > 1)
    return tx.scalar(query.limit(1)) is not None


def learned_under(tx: Connection, model_id: str, key: str) -> SegmentRecord | None:
    """Return the segment that was learned under this key, if one was."""
    row = tx.execute(_SEGMENT.where(segments.c.model_id == model_id, segments.c.key == key)).first()
    return SegmentRecord(*row) if row else None


def total(tx: Connection, model_id: str, plane: int, version: int) -> int:
    """Return the number of steps in a hyperplane's trace, up to and including this version."""
    return tx.scalar(_TOTAL, {"model": model_id, "plane": plane, "version": version}) or 0


def chunk_with(tx: Connection, model_id: str, plane: int, step: int) -> ChunkRecord | None:
    query = select(*(chunks.c[name] for name in ChunkRecord.__annotations__))
    query = query.where(_of(model_id, plane), chunks.c.last_step >= step)
    row = tx.execute(query.order_by(chunks.c.last_step).limit(1)).first()
    return ChunkRecord(*row) if row else None


def counts(tx: Connection, model_id: str, plane: int, first: int, last: int) -> list[tuple[int, bytes]]:
    """Return the first epoch and the update counts of each chunk that overlaps the epochs `first` to `last`."""
    query = select(chunks.c.first_epoch, chunks.c.counts).where(
        _of(model_id, plane), chunks.c.last_epoch >= first, chunks.c.first_epoch <= last
    )
    return [(first_epoch, counts) for first_epoch, counts in tx.execute(query)]


def _of(model_id: str, plane: int) -> ColumnElement[bool]:
    return (chunks.c.model_id == model_id) & (chunks.c.plane == plane)
