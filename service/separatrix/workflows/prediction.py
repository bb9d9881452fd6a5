"""Predicting with a stored model."""

from typing_extensions import TypedDict

from separatrix.features.feature_map import Encoded
from separatrix.learning.expansion import Boundary
from separatrix.limits import Limits
from separatrix.model.prediction import Prediction, Scored
from separatrix.monitoring import PREDICTIONS
from separatrix.runtime.registry import StoredModel
from separatrix.schema import Notice


class Predictions(TypedDict):
    predictions: list[Prediction]
    model_id: str
    version: int
    warnings: list[Notice]


def score(model: StoredModel, encoded: Encoded, limits: Limits, boundary: Boundary | None = None) -> Scored:
    rows = encoded.X.shape[0]
    what = "Rows times the kernel's rows" if model.snapshot.kernel_sum else "Rows times classes"
    limits.check("max_scores", rows * model.scores_per_row, what, "Send fewer rows at a time")
    PREDICTIONS.inc(rows)
    return model.predict(encoded, boundary)


def predictions(model: StoredModel, scored: Scored, rows: list[Prediction]) -> Predictions:
    return {"predictions": rows, "model_id": model.id, "version": model.version, "warnings": scored.encoded.warnings}
