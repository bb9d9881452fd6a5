"""Training on a dask.distributed cluster. Placing tasks, spilling parts to disk and retrying are left to Dask.

A fit's time limit counts from when a worker starts on it. A dataset of one file travels through the scheduler for each
fit, whereas workers read parts from the store, and return only their sums.
"""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import dask
import numpy as np
from distributed import Client, Future, KilledWorker, get_worker
from distributed.client import FutureCancelledError

from separatrix.common import logs
from separatrix.common.errors import Cancelled, Refusal, TooLarge, Unavailable
from separatrix.datasets.executor import Loader, load_and_apply
from separatrix.learning.problem import Report, ignore_progress
from separatrix.learning.run import Budget
from separatrix.runtime.calls import TICK, Call
from separatrix.store.schema import new_id

T = TypeVar("T")

TOPIC = "separatrix-progress"
PATIENCE = 20  # Seconds to wait for the scheduler, or for a first worker.

# A dataset of one file is sent inside its task, so large tasks are expected.
dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"})


class Task:
    """Runs a function with the caller's numpy error settings, and hides its arguments from Dask's log."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.errors = np.geterr()

    def __call__(self, *part: Any) -> Any:
        """Call the function. Return a Refusal instead of raising it, since it may quote data and Dask logs errors."""
        if part and isinstance(part[0], Refusal):
            return part[0]
        try:
            with np.errstate(**self.errors):
                return self.function(*part)
        except Refusal as refusal:
            return refusal


class Cluster:
    def __init__(self, address: str) -> None:
        self._address = address
        self._lock = threading.Lock()
        self._connection: Call[Client] | None = None
        self._progress: dict[str, float] = {}  # It has an entry for each running task of this process.

    def run(self, tasks: Sequence[Callable[[Budget], T]], budget: Budget) -> list[T]:
        keys = [f"fit-{new_id()}" for _ in tasks]
        self._progress |= dict.fromkeys(keys, 0.0)

        def report(_: float) -> None:
            budget.report(sum(self._progress[key] for key in keys) / len(keys))

        try:
            futures = [
                self._submit(report, key, partial(_on_worker, task, key, budget.seconds_left, budget.trace_bytes))
                for task, key in zip(tasks, keys, strict=True)
            ]
            return list(self._results(futures, report))
        finally:
            for key in keys:
                del self._progress[key]

    def apply(self, work: Iterable[tuple[Callable[[Any], T], Any]], report: Report) -> Iterator[T]:
        futures = [
            self._submit(report, f"pass-{new_id()}", function, part)
            if isinstance(part, Future)
            else self._submit(report, f"pass-{new_id()}", partial(load_and_apply, function, part))
            for function, part in work
        ]
        return self._results(futures, report)

    def persist(self, loaders: Sequence[Loader], report: Report) -> Sequence[Future[Any]]:
        """Load the parts on the workers. They read from the store, so Dask can reload a part that is lost."""
        return [self._submit(report, f"part-{new_id()}", load) for load in loaders]

    def memory_limit(self, report: Report) -> float:
        """Return the smallest memory limit among the workers, since any of them may get the task."""
        return min((worker["memory_limit"] or math.inf for worker in self._workers(report)), default=math.inf)

    def close(self) -> None:
        if self._connection:
            outcome = self._connection.outcome
            Call(lambda: outcome.result().close()).ends(ignore_progress, 1)

    def _submit(self, report: Report, key: str, function: Callable[..., Any], *part: Future[Any]) -> Future[Any]:
        with _explained():
            return self._client(report).submit(Task(function), *part, key=key)

    def _results(self, futures: list[Future[Any]], report: Report) -> Iterator[Any]:
        """Yield the results in order, and cancel the remaining futures when the caller stops."""
        try:
            for future in futures:
                call = Call(future.result)
                while not call.ends(report, PATIENCE):
                    if not self._workers(report):
                        raise Unavailable("no_workers", "The Dask cluster has no workers. Start one, and train again.")
                with _explained():
                    result = call.outcome.result()
                if isinstance(result, Refusal):
                    raise _no_store() if isinstance(result, Unavailable) else result
                yield result
        finally:
            for future in futures:
                future.release()

    def _workers(self, report: Report) -> list[dict[str, Any]]:
        with _explained():
            call = Call(partial(self._client(report).scheduler_info, n_workers=-1))
            return list(call.result(report, PATIENCE)["workers"].values())

    def _client(self, report: Report) -> Client:
        """Return the Dask client. It connects on first use, so that predictions work while the cluster is down."""
        with self._lock:
            last = self._connection and self._connection.outcome
            if last and last.done() and (last.exception() or last.result().status != "running"):
                self.close()
                self._connection = None
            connection = self._connection = self._connection or Call(self._connect)
        return connection.result(report, PATIENCE)

    def _connect(self) -> Client:
        client = Client(self._address, timeout=PATIENCE, set_as_default=False)
        client.subscribe_topic(TOPIC, self._on_progress)
        return client

    def _on_progress(self, event: tuple[float, dict[str, Any]]) -> None:
        if (key := event[1]["key"]) in self._progress:
            self._progress[key] = event[1]["progress"]


def _on_worker(task: Callable[[Budget], T], key: str, seconds: float, trace_bytes: float) -> T:
    worker = get_worker()
    last_report = time.monotonic()

    def report(progress: float) -> None:
        nonlocal last_report
        if time.monotonic() - last_report > TICK:
            last_report = time.monotonic()
            # Dask cannot stop a thread. It only marks an abandoned task as cancelled, as when our server has died.
            if worker.state.tasks[key].state == "cancelled":
                raise Cancelled
            worker.log_event(TOPIC, {"key": key, "progress": progress})

    return task(Budget(seconds, trace_bytes, report))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except KilledWorker as error:
        remedy = "Give them more memory, or send the data in smaller parts."
        raise TooLarge("workers_died", f"Dask workers died at each attempt at this fit. {remedy}") from error
    except (OSError, CancelledError, FutureCancelledError) as error:
        logs.failure("cluster_failed", error)
        raise Unavailable("cluster_unavailable", "The Dask scheduler is not answering. Try again shortly.") from error


def _no_store() -> Unavailable:
    remedy = "Try again. If it recurs, check that workers can reach it at the server's address or path."
    return Unavailable("store_unavailable", f"A Dask worker could not read the database. {remedy}")
