"""Predictions. They are plain dictionaries, typed for OpenAPI, because this is the hot path."""

from dataclasses import dataclass
from typing import NotRequired

from typing_extensions import TypedDict

from separatrix.learning.hyperplanes import Decisions, Hyperplanes, decide, distance
from separatrix.schema import Floats, Label, Notice
from separatrix.tables.encoding import Encoded
from separatrix.workflows.model import Model


class Prediction(TypedDict):
    label: Label
    score: float
    distance: float | None
    probability: NotRequired[float]


class Predictions(TypedDict):
    predictions: list[Prediction]
    model_id: str
    version: int
    warnings: list[Notice]


@dataclass(frozen=True)
class Scored:
    model: Model
    boundary: Hyperplanes
    encoded: Encoded
    scores: Floats  # (n, K)
    decisions: Decisions


def score(model: Model, encoded: Encoded, boundary: Hyperplanes | None = None) -> Scored:
    boundary = boundary or model.boundary
    scores = boundary.scores(encoded.X)
    return Scored(model, boundary, encoded, scores, decide(scores, model.recipe.owners))


def predictions(scored: Scored) -> Predictions:
    model, decisions = scored.model, scored.decisions
    classes, norms = model.recipe.classes, scored.boundary.norms
    rows: list[Prediction] = [
        {"label": classes[c], "score": g, "distance": distance(g, norms[k])}
        for c, k, g in zip(
            decisions.classes.tolist(), decisions.planes.tolist(), decisions.scores.tolist(), strict=True
        )
    ]
    return {
        "predictions": rows,
        "model_id": model.id,
        "version": model.version,
        "warnings": scored.encoded.warnings,
    }
