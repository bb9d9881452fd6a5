"""Predictions. They are plain dictionaries, typed for OpenAPI, because this is the hot path."""

from dataclasses import dataclass
from typing import NotRequired

import numpy as np
from typing_extensions import TypedDict

from separatrix.learning.algorithms.logistic import probabilities
from separatrix.learning.expansion import Boundary
from separatrix.learning.hyperplanes import Decisions, Hyperplanes, decide, distance
from separatrix.limits import Limits
from separatrix.monitoring import PREDICTIONS
from separatrix.schema import Floats, Label, Notice
from separatrix.tables.cells import text_of
from separatrix.tables.encoding import Encoded
from separatrix.workflows.model import Model


class Prediction(TypedDict):
    label: Label
    score: float
    distance: float | None
    probability: NotRequired[float]
    scores: NotRequired[dict[str, float]]
    contributions: NotRequired[dict[str, float] | None]
    bias: NotRequired[float]


class Predictions(TypedDict):
    predictions: list[Prediction]
    model_id: str
    version: int
    warnings: list[Notice]


@dataclass(frozen=True)
class Scored:
    model: Model
    boundary: Boundary
    encoded: Encoded
    scores: Floats  # (n, K)
    decisions: Decisions


def score(model: Model, encoded: Encoded, boundary: Boundary | None = None) -> Scored:
    boundary = boundary or model.boundary
    scores = boundary.scores(encoded.X)
    PREDICTIONS.inc(len(scores))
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
    if model.snapshot.algorithm == "logistic":
        for row, probability in zip(rows, probabilities(scored.scores).tolist(), strict=True):
            row["probability"] = probability
    return {
        "predictions": rows,
        "model_id": model.id,
        "version": model.version,
        "warnings": scored.encoded.warnings,
    }


def explained(scored: Scored, limits: Limits) -> Predictions:
    """With every class's score, and the terms of the winning one. Sparse rows list only the features they have."""
    recipe, X, boundary = scored.model.recipe, scored.encoded.X, scored.boundary
    limits.check("max_explained_terms", X.size + scored.scores.size, "Terms to explain", "Send fewer rows at a time")
    answer, labels, features = predictions(scored), list(map(text_of, recipe.classes)), recipe.encoding.features
    scores = scored.scores * np.where(np.arange(2) == recipe.positive, 1, -1) if len(labels) == 2 else scored.scores
    for i, (row, k) in enumerate(zip(answer["predictions"], scored.decisions.planes.tolist(), strict=True)):
        row["scores"], row["contributions"] = dict(zip(labels, (scores[i] + 0.0).tolist(), strict=True)), None
        if isinstance(boundary, Hyperplanes):
            if isinstance(X, np.ndarray):
                columns, values = np.arange(len(features)), X[i]
            else:
                columns, values = (part[X.indptr[i] : X.indptr[i + 1]] for part in (X.indices, X.data))
            terms: dict[str, float] = {}
            for j, term in zip(columns.tolist(), (boundary.W[k, columns] * values).tolist(), strict=True):
                terms[features[j]] = terms.get(features[j], 0.0) + term  # Two features may spell the same name.
            row["contributions"], row["bias"] = terms, float(boundary.W[k, -1])
    return answer
