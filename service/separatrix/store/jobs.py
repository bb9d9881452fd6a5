"""The job queue. A process holds a job by renewing a lease. If the lease expires, any process may claim the job."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, delete, func, insert, select, update

from separatrix.store import models
from separatrix.store.schema import jobs, new_id
from separatrix.store.schema import models as model_rows


@dataclass(frozen=True)
class Job:
    model_id: str
    request: bytes
    attempts: int  # The count includes this attempt.
    holder: str  # This token is new for each attempt, so an attempt that lost its lease can change nothing.


def add(tx: Connection, model_id: str, request: bytes) -> None:
    tx.execute(insert(jobs), {"model_id": model_id, "request": request, "attempts": 0, "held_until": 0})


def count(tx: Connection) -> int:
    return tx.scalar(select(func.count()).select_from(jobs)) or 0


def any_free(tx: Connection, own: Collection[str]) -> bool:
    return tx.execute(_oldest_free(tx, own).with_only_columns(jobs.c.model_id)).first() is not None


def claim(tx: Connection, own: Collection[str], seconds: float) -> Job | None:
    """Lease the oldest free job, if any. Skip `own`, the jobs this process is running, even if their leases lapsed."""
    row = tx.execute(_oldest_free(tx, own).join(model_rows).with_for_update(skip_locked=True)).first()
    if row is None:
        return None
    job = Job(row.model_id, row.request, row.attempts + 1, new_id())
    lease = {"attempts": job.attempts, "holder": job.holder, "held_until": _now(tx) + seconds}
    tx.execute(update(jobs).where(jobs.c.model_id == job.model_id).values(lease))
    models.change(tx, job.model_id, status="training", progress=0.0)
    return job


def renew(tx: Connection, job: Job, seconds: float, progress: float) -> bool:
    """Extend the lease and record progress. Return False if the model was deleted or the job was taken over."""
    if held := bool(tx.execute(update(jobs).where(_is_leased(tx, job)).values(held_until=_now(tx) + seconds)).rowcount):
        models.change(tx, job.model_id, progress=progress)
    return held


def hand_back(tx: Connection, job: Job) -> None:
    """Return a job to the queue. It was stopped on purpose, so the attempt does not count."""
    release = update(jobs).where(_is_leased(tx, job)).values(attempts=job.attempts - 1, holder=None, held_until=0)
    if tx.execute(release).rowcount:
        models.change(tx, job.model_id, status="queued", progress=0.0)


def finish(tx: Connection, job: Job) -> bool:
    """Delete the job if this attempt still holds it, and return whether it did. If so, store the outcome in `tx`."""
    return bool(tx.execute(delete(jobs).where(_is_leased(tx, job))).rowcount)


def _oldest_free(tx: Connection, own: Collection[str]) -> Select[str, bytes, int]:
    free = (jobs.c.held_until < _now(tx)) & jobs.c.model_id.not_in(own)
    return select(jobs.c.model_id, jobs.c.request, jobs.c.attempts).where(free).order_by(jobs.c.model_id).limit(1)


def _now(tx: Connection) -> Any:
    """Return the time for leases. On PostgreSQL it is the database's time, since replicas' clocks may differ."""
    return time.time() if tx.dialect.name == "sqlite" else func.date_part("epoch", func.clock_timestamp())


def _is_leased(tx: Connection, job: Job) -> ColumnElement[bool]:
    models.find(tx, job.model_id, lock=True)  # A deletion locks the model first too, so they cannot deadlock.
    return (jobs.c.model_id == job.model_id) & (jobs.c.holder == job.holder)
