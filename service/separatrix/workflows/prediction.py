"""Predictions. They are plain dictionaries, typed for OpenAPI, because this is the hot path."""

from dataclasses import dataclass
from typing import NotRequired

import numpy as np
from typing_extensions import TypedDict

from separatrix.features.feature_map import Encoded
from separatrix.learning.algorithms import ALGORITHMS
from separatrix.learning.compiled.rows import band
from separatrix.learning.expansion import Boundary
from separatrix.learning.hyperplanes import Decisions, Hyperplanes, decide, distance
from separatrix.limits import Limits
from separatrix.memory import check_cancelled, reserve
from separatrix.model.model import Model
from separatrix.monitoring import PREDICTIONS
from separatrix.schema import Floats, Label, Matrix, Notice
from separatrix.tables.parsing.cells import text_of

_BLOCK_SCORES = 1 << 21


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
    decisions: Decisions
    probabilities: Floats | None  # Of each row's label.


def score(model: Model, encoded: Encoded, boundary: Boundary | None = None) -> Scored:
    """Rows are scored in blocks, so that the scores of every row for every class are never held together."""
    boundary = boundary or model.boundary
    X = encoded.X
    n = X.shape[0]
    height = 1 + _BLOCK_SCORES // _scores_per_row(boundary)
    PREDICTIONS.inc(n)
    if n <= height:
        return Scored(model, boundary, encoded, *_score_block(model, boundary, X, 0))
    reserve("Scoring the rows", 48 * n + 32 * _BLOCK_SCORES)
    blocks = []
    for start in range(0, n, height):
        check_cancelled()
        blocks.append(_score_block(model, boundary, band(X, slice(start, min(n, start + height))), start))
    decisions = Decisions(*map(np.concatenate, zip(*(vars(each).values() for each, _ in blocks), strict=True)))
    chances = [each for _, each in blocks if each is not None]
    return Scored(model, boundary, encoded, decisions, np.concatenate(chances) if chances else None)


def check_work(model: Model, rows: int, limits: Limits) -> None:
    what = "Rows times the kernel's rows" if model.snapshot.kernel_sum else "Rows times classes"
    limits.check("max_scores", rows * _scores_per_row(model.boundary), what, "Send fewer rows at a time")


def _scores_per_row(boundary: Boundary) -> int:
    """A kernel scores a row against each of the rows that the model holds."""
    return len(boundary.W) if isinstance(boundary, Hyperplanes) else max(boundary.C.shape)


def _score_block(model: Model, boundary: Boundary, X: Matrix, first_row: int) -> tuple[Decisions, Floats | None]:
    scores = boundary.scores(X)
    decisions = decide(scores, model.preprocessor.positive_classes, first_row)
    probabilities = ALGORITHMS[model.snapshot.algorithm].probabilities
    return decisions, probabilities(scores).max(axis=1) if probabilities else None


def prediction_rows(scored: Scored, rows: slice = slice(None)) -> list[Prediction]:
    classes = scored.model.preprocessor.classes
    norms = scored.boundary.norms
    decisions = scored.decisions
    found: list[Prediction] = [
        {"label": classes[c], "score": g, "distance": distance(g, norms[k])}
        for c, k, g in zip(
            decisions.classes[rows].tolist(),
            decisions.planes[rows].tolist(),
            decisions.scores[rows].tolist(),
            strict=True,
        )
    ]
    if scored.probabilities is not None:
        for row, probability in zip(found, scored.probabilities[rows].tolist(), strict=True):
            row["probability"] = probability
    return found


def predictions(scored: Scored, rows: slice = slice(None)) -> Predictions:
    return {
        "predictions": prediction_rows(scored, rows),
        "model_id": scored.model.id,
        "version": scored.model.version,
        "warnings": scored.encoded.warnings,
    }


def explained(scored: Scored, limits: Limits) -> Predictions:
    """With every class's score, and the terms of the winning one. Sparse rows list only the features they have."""
    preprocessor, X, boundary = scored.model.preprocessor, scored.encoded.X, scored.boundary
    count = X.size + X.shape[0] * len(preprocessor.positive_classes)
    limits.check("max_explained_terms", count, "Terms to explain", "Send fewer rows at a time")
    longest = max(map(len, [*preprocessor.feature_map.features, *map(text_of, preprocessor.classes)]))
    limits.check("max_file_bytes", 4 * longest * count, "Bytes of names in the answer", "Send fewer rows at a time")
    reserve("Explaining the rows", (200 + 2 * longest) * count + 1_000 * X.shape[0])
    answer, labels, features = (
        predictions(scored),
        list(map(text_of, preprocessor.classes)),
        preprocessor.feature_map.features,
    )
    scores = boundary.scores(X)
    if len(labels) == 2:
        scores = scores * np.where(np.arange(2) == preprocessor.positive, 1, -1)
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
