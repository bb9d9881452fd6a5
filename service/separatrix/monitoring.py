"""Prometheus metrics. Every label comes from a fixed set: routes are templates, and no model is named."""

import os

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Gauge, Histogram, generate_latest, multiprocess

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
PREDICTIONS = Counter("separatrix_predicted_rows", "Rows predicted.")
FAILED_JOBS = Counter("separatrix_failed_jobs", "Background fits that ended without a model.")
JOBS = Gauge("separatrix_jobs", "Background fits that are queued or running.", multiprocess_mode="mostrecent")


def exposition() -> bytes:
    """Return the metrics of all workers. If there are several, `separatrix serve` gives them a shared folder."""
    registry = REGISTRY
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        multiprocess.MultiProcessCollector(registry := CollectorRegistry())
    return generate_latest(registry)
