"""Training on a dask.distributed cluster. Placing tasks, spilling parts to disk and retrying are left to Dask."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from distributed import Client, Future, KilledWorker, get_worker
from distributed.client import FutureCancelledError

from separatrix import logs
from separatrix.errors import Cancelled, ClusterFailed, Unavailable
from separatrix.learning.parts import Shelf
from separatrix.learning.problem import Report
from separatrix.learning.run import Budget
from separatrix.store.schema import new_id
from separatrix.workflows.executor import Loader, after

T = TypeVar("T")

TOPIC = "separatrix-progress"
TICK = 0.1  # Seconds between reports of progress, and between looks for a cancellation.
PATIENCE = 20  # Seconds to wait for the scheduler, or for a first worker.


class Task:
    """A function, under the caller's treatment of overflow. Dask would search its arguments, and log them."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.errors = function, np.geterr()

    def __call__(self, *arguments: Any) -> Any:
        with np.errstate(**self.errors):
            return self.function(*arguments)


class Cluster:
    def __init__(self, address: str) -> None:
        self._address, self._lock = address, threading.Lock()
        self._client: Client | None = None
        self._progress: dict[str, float] = {}  # Of this process's running tasks.

    def run(self, tasks: Sequence[Callable[[Budget], T]], budget: Budget) -> list[T]:
        keys, seconds = [f"fit-{new_id()}" for _ in tasks], budget.seconds - (time.monotonic() - budget.started)
        self._progress |= dict.fromkeys(keys, 0.0)
        try:
            futures = [
                self.submit(partial(_on_worker, task, key, seconds, budget.trace_bytes), key=key)
                for task, key in zip(tasks, keys, strict=True)
            ]
            return list(self.results(futures, lambda: budget.report(sum(self._progress[k] for k in keys) / len(keys))))
        finally:
            for key in keys:
                del self._progress[key]

    def shelf(self, loaders: Sequence[Loader], report: Report) -> Shelf:
        return ClusterShelf(self, loaders, report)

    def room(self) -> float:
        """Any worker may get the task, so that of the smallest."""
        return min((worker["memory_limit"] or math.inf for worker in self._workers()), default=math.inf)

    def close(self) -> None:
        if self._client:
            self._client.close()

    def submit(self, function: Callable[..., Any], *arguments: Future[Any], key: str) -> Future[Any]:
        with _explained():
            return self._connected().submit(Task(function), *arguments, key=key)

    def results(self, futures: list[Future[Any]], report: Callable[[], None]) -> Iterator[Any]:
        """In order. Whatever is left when the caller stops is cancelled."""
        try:
            for future in futures:
                self._wait(future, report)
                with _explained():
                    yield future.result()
        finally:
            for future in futures:
                future.release()

    def _wait(self, future: Future[Any], report: Callable[[], None]) -> None:
        attended = time.monotonic()
        while True:
            report()
            with _explained(), suppress(TimeoutError):
                future.exception(TICK)
                return
            if time.monotonic() - attended > PATIENCE:
                if not self._workers():
                    raise ClusterFailed("no_workers", "The Dask cluster has no workers. Start one, and train again.")
                attended = time.monotonic()

    def _workers(self) -> list[dict[str, Any]]:
        with _explained():
            return list(self._connected().scheduler_info(n_workers=-1)["workers"].values())

    def _connected(self) -> Client:
        """On first use, so that predictions are served whether or not the cluster is up."""
        with self._lock:
            if self._client is None or self._client.status != "running":
                self.close()
                self._client = Client(self._address, timeout=PATIENCE, set_as_default=False)
                self._client.subscribe_topic(TOPIC, self._hear)
            return self._client

    def _hear(self, event: tuple[float, dict[str, Any]]) -> None:
        if (key := event[1]["key"]) in self._progress:
            self._progress[key] = event[1]["progress"]


@dataclass(frozen=True)
class ClusterShelf:
    """Workers read their parts from the store, so Dask can make a lost one again."""

    cluster: Cluster
    loaders: Sequence[Loader]
    report: Report
    kept: list[Future[Any]] | None = None

    def then(self, change: Callable[[Any], Any]) -> Shelf:
        return replace(self, loaders=[partial(after, change, load) for load in self.loaders], kept=None)

    def held(self) -> Shelf:
        return replace(self, kept=[self.cluster.submit(load, key=f"part-{new_id()}") for load in self.loaders])

    def run(self, work: Mapping[int, Callable[[Any], T]]) -> Iterator[T]:
        futures = [
            self.cluster.submit(function, self.kept[at], key=f"pass-{new_id()}")
            if self.kept
            else self.cluster.submit(partial(after, function, self.loaders[at]), key=f"pass-{new_id()}")
            for at, function in work.items()
        ]
        return self.cluster.results(futures, lambda: self.report(0.0))


def _on_worker(task: Callable[[Budget], T], key: str, seconds: float, trace_bytes: float) -> T:
    worker, told = get_worker(), time.monotonic()

    def report(progress: float) -> None:
        nonlocal told
        if time.monotonic() - told > TICK:
            told = time.monotonic()
            # Dask cannot stop a thread. It marks a task that nobody wants, as when its server has died.
            if worker.state.tasks[key].state == "cancelled":
                raise Cancelled
            worker.log_event(TOPIC, {"key": key, "progress": progress})

    return task(Budget(seconds, trace_bytes, report))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except KilledWorker as error:
        detail = (
            "Dask workers died at each attempt at this fit. Give them more memory, or send the data in smaller parts."
        )
        raise ClusterFailed("workers_died", detail) from error
    except Unavailable as error:
        detail = "A Dask worker could not read the database. It needs the same address or file as the server."
        raise ClusterFailed("cluster_unavailable", detail) from error
    except (OSError, CancelledError, FutureCancelledError) as error:
        logs.failure("cluster_failed", error)
        raise ClusterFailed("cluster_unavailable", "The Dask scheduler is not answering. Try again shortly.") from error
