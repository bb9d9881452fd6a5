"""Fits that run in the background. They wait in the store, so they outlive the process that accepted them."""

import threading
import time
from dataclasses import dataclass
from typing import Any

from separatrix.common import logs
from separatrix.common.errors import Busy, Cancelled, Refusal, Unavailable
from separatrix.model.training import reads_dates_as_written
from separatrix.runtime.admission import Reservation
from separatrix.runtime.lanes import lower_priority, queue_full
from separatrix.runtime.monitoring import FAILED_JOBS
from separatrix.runtime.service import Service
from separatrix.store import jobs, models
from separatrix.store.database import Database
from separatrix.store.jobs import Job
from separatrix.store.models import ModelRecord
from separatrix.store.schema import new_id
from separatrix.workflows import training
from separatrix.workflows.dataset_reference import stored_dataset
from separatrix.workflows.idempotency import TrainingKey
from separatrix.workflows.models import Failure, ModelSummary, Summary, mark_failed, show, store_model, summary
from separatrix.workflows.segments import NewSegment
from separatrix.workflows.staging import discard_abandoned
from separatrix.workflows.training import TrainRequest
from separatrix.workflows.uploads import Upload

TICK = 0.4  # Seconds between lease renewals. A renewal is also when a fit finds that its model was deleted.
_SWEEP_SECONDS = 600  # This often, the rows that a dead process had staged are looked for.


class QueuedRequest(TrainRequest):
    """A request as the queue stores it: with a stored dataset, and with every default filled in."""

    fields_sent: dict[str, Any] | None = None
    """The fields that the model keeps. A job that an earlier release queued has none."""


def pending(database: Database) -> int:
    with database.read() as tx:
        return jobs.count(tx)


def enqueue(service: Service, request: TrainRequest, upload: Upload | None, key: TrainingKey) -> ModelSummary:
    if earlier := training.earlier_model(service, request, key):
        return show(service, earlier)
    dataset = training.admit(service, request, upload)
    target = dataset.check(request, reads_dates_as_written(request.options))
    brief = Summary(algorithm=request.algorithm, target=target)
    record = ModelRecord(new_id(), request.name, 1, dataset.id, brief.stored(), "queued", 0.0)
    stored = QueuedRequest(
        **dict(request) | {"dataset": None, "dataset_id": dataset.id}, fields_sent=request.kept(upload)
    )
    with service.database.write(small=dataset.is_small) as tx:
        earlier = key.earlier(tx, lock=True)
        if not earlier:
            if jobs.count(tx) >= service.settings.max_queued_jobs:
                raise queue_full()
            dataset.store(tx)
            models.add(tx, record)
            key.store(tx, record.id)
            jobs.add(tx, record.id, stored.model_dump_json().encode())
    service.job_news.set()
    return show(service, earlier) if earlier else summary(record)


@dataclass
class Attempt:
    job: Job
    reservation: Reservation
    progress: float = 0.0
    ended: bool = False

    def report(self, progress: float) -> None:
        self.reservation.report()
        self.progress = max(self.progress, min(progress, 0.99))


class Runner:
    """Claims jobs for this process, gives each a thread, and renews their leases."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._stopping = False
        self._running: dict[threading.Thread, Attempt] = {}
        self._swept_at = time.monotonic()
        self._keeper = threading.Thread(target=self._keep, name="jobs")

    def start(self) -> None:
        discard_abandoned(self._service.database, 0)
        self._keeper.start()

    def stop(self) -> None:
        """Stop claiming jobs, and return the running ones to the queue for the next process."""
        self._stopping = True
        self._service.job_news.set()
        self._keeper.join()
        for attempt in self._running.values():
            attempt.reservation.is_cancelled = True
        for thread in self._running:
            thread.join()

    def _keep(self) -> None:
        while not self._stopping:
            self._running = {thread: attempt for thread, attempt in self._running.items() if not attempt.ended}
            try:
                self._renew()
                self._claim()
                self._sweep()
            except Exception as error:  # The store may be back by the next tick.
                logs.failure("queue_failed", error)
            self._service.job_news.wait(TICK)
            self._service.job_news.clear()

    def _sweep(self) -> None:
        if time.monotonic() - self._swept_at >= _SWEEP_SECONDS:
            self._swept_at = time.monotonic()
            discard_abandoned(self._service.database, self._service.settings.max_fit_seconds + _SWEEP_SECONDS)

    def _renew(self) -> None:
        for attempt in self._running.values():
            with self._service.database.write(small=True) as tx:
                if not jobs.renew(tx, attempt.job, self._service.settings.job_lease_seconds, attempt.progress):
                    attempt.reservation.is_cancelled = True

    def _claim(self) -> None:
        database = self._service.database
        settings = self._service.settings
        while len(self._running) < settings.job_threads:
            own = [attempt.job.model_id for attempt in self._running.values()]
            with database.read() as tx:
                if not jobs.any_free(tx, own):
                    return
            with database.write(small=True) as tx:
                job = jobs.claim(tx, own, settings.job_lease_seconds)
            if job is None:
                return
            attempt = Attempt(job, Reservation(self._service.memory))
            thread = threading.Thread(target=self._run, args=[attempt], name="job")
            thread.start()
            self._running[thread] = attempt

    def _run(self, attempt: Attempt) -> None:
        lower_priority()
        logs.event("job_started", model=attempt.job.model_id, attempt=attempt.job.attempts)
        try:
            _settle(self._service, attempt)
        except Exception as error:  # The job's lease will run out, and it will be tried again.
            logs.failure("job_unsettled", error, model=attempt.job.model_id)
        self._service.memory.release(attempt.reservation)
        attempt.ended = True
        self._service.job_news.set()


def _settle(service: Service, attempt: Attempt) -> None:
    job = attempt.job
    try:
        attempt.reservation.run(lambda: _train(service, attempt))
    except (Cancelled, Busy):  # A fit that finds no memory free goes back to the queue.
        with service.database.write(small=True) as tx:
            jobs.hand_back(tx, job)
    except Refusal as refusal:
        if isinstance(refusal, Unavailable) and job.attempts < service.settings.job_attempts:
            raise
        _fail(service, job, Failure(code=refusal.code, detail=refusal.detail))
    except Exception as error:
        logs.failure("job_crashed", error, model=job.model_id)
        _fail(service, job, Failure(code="internal_error", detail="Training failed, and the server's log says why."))


def _train(service: Service, attempt: Attempt) -> None:
    job = attempt.job
    if job.attempts > service.settings.job_attempts:
        raise Refusal(
            "interrupted",
            f"The server went down during each of {job.attempts - 1} attempts at this fit. It may need more memory.",
        )
    request = QueuedRequest.model_validate_json(job.request)
    dataset = stored_dataset(service, request.dataset_id or "")
    trained = training.fitted(request, request.fields_sent, dataset, attempt.report)
    with service.database.write() as tx:
        if jobs.finish(tx, job):
            store_model(tx, trained.snapshot, NewSegment(trained, dataset.id), previous=models.get(tx, job.model_id))


def _fail(service: Service, job: Job, failure: Failure) -> None:
    with service.database.write(small=True) as tx:
        if jobs.finish(tx, job):
            mark_failed(tx, models.get(tx, job.model_id), failure)
            logs.event("job_failed", "warning", model=job.model_id, code=failure.code)
            FAILED_JOBS.inc()
