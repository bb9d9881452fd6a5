"""Predicting with a stored model."""

from dataclasses import replace

from typing_extensions import TypedDict

from separatrix.common.schema import Notice
from separatrix.features.encoded import Encoded
from separatrix.learning.expansion import Boundary
from separatrix.learning.hyperplanes import Hyperplanes
from separatrix.limits import Limits
from separatrix.model.drift.monitor import FEWEST_ROWS
from separatrix.model.prediction import Prediction, Scored
from separatrix.model.reasons import reasons
from separatrix.runtime.monitoring import PREDICTIONS
from separatrix.runtime.registry import StoredModel
from separatrix.workflows.prediction_metrics import count

_NO_REASONS = Notice(
    code="no_reasons",
    message="This model was stored without the training means that reasons are measured from. Train it again.",
)


class Predictions(TypedDict):
    predictions: list[Prediction]
    model_id: str
    version: int
    warnings: list[Notice]


def score(
    model: StoredModel,
    name: str,
    encoded: Encoded,
    limits: Limits,
    boundary: Boundary | None = None,
    threshold: float | None = None,
) -> Scored:
    """Score encoded rows, and count them in the metrics under the model name `name`."""
    rows = encoded.height
    what = "Rows times the kernel's rows" if model.snapshot.kernel_sum else "Rows times classes"
    limits.check("max_scores", rows * model.scores_per_row, what, "Send fewer rows at a time")
    PREDICTIONS.inc(rows)
    monitor = model.monitor if rows >= FEWEST_ROWS else None
    if monitor and (drift := monitor.warnings(monitor.sampled(encoded.cells, encoded.weights))):
        encoded = replace(encoded, warnings=encoded.warnings + drift)
    scored = model.predict(encoded, boundary, threshold)
    count(name, scored)
    return scored


def explanations(model: StoredModel, scored: Scored, limits: Limits) -> list[Prediction]:
    """Return each prediction with its explanation. `baseline` and `reasons` are None if the model has none."""
    rows = scored.explanations(limits)
    found = reasons(model, scored, slice(None))
    if found is None:
        return [row | {"baseline": None, "reasons": None} for row in rows]
    for row, baseline, own in zip(rows, *found, strict=True):
        row["baseline"] = baseline
        row["reasons"] = own
    return rows


def warnings_of(model: StoredModel, scored: Scored, *, explained: bool) -> list[Notice]:
    lacks_means = explained and isinstance(model.boundary, Hyperplanes) and model.feature_means is None
    return [*scored.encoded.warnings, _NO_REASONS] if lacks_means else scored.encoded.warnings


def predictions(model: StoredModel, rows: list[Prediction], warnings: list[Notice]) -> Predictions:
    return {"predictions": rows, "model_id": model.id, "version": model.version, "warnings": warnings}
