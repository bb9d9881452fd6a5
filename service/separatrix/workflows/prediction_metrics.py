"""Counts a model's predictions under its name, also when a request gives its id.

So a series continues when the name moves to a new model. No column name or cell appears in a label.
"""

import time
from contextlib import suppress

import numpy as np

from separatrix.common.errors import Unavailable
from separatrix.model.prediction import Scored
from separatrix.runtime.monitoring import BY_CLASS, OTHER, OUT_OF_RANGE
from separatrix.store import models
from separatrix.store.database import Database

_FRESH_SECONDS = 5  # A rename by another process shows in this process's metrics within this time.
_MOST_NAMES = 10_000
_MOST_CLASSES = 100
_LONGEST_CLASS = 100

_names: dict[str, tuple[str, float]] = {}


def known_name(id: str) -> str | None:
    """Return the model's cached name, or None if it is missing or stale. This is safe to call on the event loop."""
    name, until = _names.get(id, (OTHER, 0.0))
    return name if time.monotonic() < until else None


def look_up_name(database: Database, id: str) -> str:
    record = None
    with suppress(Unavailable), database.read() as tx:  # A prediction does not fail for the sake of a metric.
        record = models.find(tx, id)
    name = record.name if record and record.name else OTHER
    if len(_names) >= _MOST_NAMES:
        forget_names()
    _names[id] = (name, time.monotonic() + _FRESH_SECONDS)
    return name


def forget_names() -> None:
    _names.clear()


def count(name: str, scored: Scored) -> None:
    labels = scored.preprocessor.class_names
    classes = scored.decisions.classes
    if name == OTHER or len(labels) > _MOST_CLASSES:
        BY_CLASS.series(name, OTHER).inc(len(classes))
    elif len(classes) == 1:
        BY_CLASS.series(name, labels[classes.item()][:_LONGEST_CLASS]).inc()
    else:
        for label, rows in zip(labels, np.bincount(classes).tolist(), strict=False):
            if rows:
                BY_CLASS.series(name, label[:_LONGEST_CLASS]).inc(rows)
    outside = OUT_OF_RANGE.series(name)  # The series starts at 0, so that Prometheus sees its first increase.
    if scored.encoded.rows_out_of_range:
        outside.inc(scored.encoded.rows_out_of_range)
