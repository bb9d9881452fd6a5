"""Prometheus metrics. Label values come from a fixed set, such as route templates, or are capped in number."""

import json
import os
import threading
from pathlib import Path

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Gauge, Histogram, generate_latest, multiprocess

OTHER = "(other)"  # No model can have this name.
_SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"


class BoundedCounter:
    """A counter with user-chosen labels. The first `most` label sets get a series each, and the rest share one."""

    def __init__(self, name: str, documentation: str, labels: list[str], most: int) -> None:
        self._name = name
        self._counter = Counter(name, documentation, labels)
        self._most = most
        self._overflow = self._counter.labels(*[OTHER] * len(labels))
        self._series = {(OTHER,) * len(labels): self._overflow}
        self._admitted: list[tuple[str, ...]] = []
        self._lock = threading.Lock()

    def series(self, *labels: str) -> Counter:
        found = self._series.get(labels)
        if found is None and len(self._admitted) < self._most:
            with self._lock:
                self._admitted = list(dict.fromkeys(self._applicants(labels)))[: self._most]
                self._series |= {
                    each: self._counter.labels(*each) for each in self._admitted if each not in self._series
                }
        return found or self._series.get(labels, self._overflow)

    def _applicants(self, labels: tuple[str, ...]) -> list[tuple[str, ...]]:
        """Record a label set, and return the sets that have asked for a series, earliest first.

        Workers append to one shared file, so they agree on the order and the cap holds across all of them.
        """
        if _SHARED_FOLDER not in os.environ:
            return [*self._admitted, labels]
        path = Path(os.environ[_SHARED_FOLDER], f"{self._name}.jsonl")
        try:
            with path.open("a", encoding="utf-8") as file:
                file.write(f"{json.dumps(labels)}\n")
            return [tuple(json.loads(line)) for line in path.read_text("utf-8").split("\n")[:-1]]
        except (OSError, ValueError):  # A full disk must not fail a prediction.
            return self._admitted


REQUESTS = Histogram(
    "separatrix_request_seconds",
    "Time to answer a request.",
    ["method", "route", "status"],
    buckets=[0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60],
)
FITS = Histogram(
    "separatrix_fit_seconds",
    "Time in the training rule, for fits that ended with a model.",
    ["algorithm", "stop_reason"],
    buckets=[0.01, 0.1, 1, 10, 60, 600],
)
RESERVED = Histogram(
    "separatrix_reserved_bytes",
    "The most memory that a request or a background fit reserved.",
    buckets=[1e6, 1e7, 1e8, 3e8, 1e9, 3e9, 1e10],
)
PREDICTIONS = Counter("separatrix_predicted_rows", "Rows predicted.")
BY_CLASS = BoundedCounter("separatrix_predictions", "Rows predicted, by their label.", ["model", "class"], most=500)
OUT_OF_RANGE = BoundedCounter("separatrix_out_of_range_rows", "Predicted rows far out of range.", ["model"], most=250)
FAILED_JOBS = Counter("separatrix_failed_jobs", "Background fits that ended without a model.")
JOBS = Gauge("separatrix_jobs", "Background fits that are queued or running.", multiprocess_mode="mostrecent")


def exposition() -> bytes:
    """Return the metrics of all workers. If there are several, `separatrix serve` gives them a shared folder."""
    registry = REGISTRY
    if _SHARED_FOLDER in os.environ:
        multiprocess.MultiProcessCollector(registry := CollectorRegistry())
    return generate_latest(registry)
