"""Scored rows, as predictions and as explanations. They are plain dictionaries, because this is the hot path."""

from dataclasses import dataclass
from typing import Any, NotRequired

import numpy as np
from typing_extensions import TypedDict

from separatrix.common.memory import object_bytes, reserve
from separatrix.common.schema import Floats, Label, Matrix
from separatrix.features.encoded import Encoded
from separatrix.features.preprocessor import Preprocessor
from separatrix.learning.expansion import Boundary
from separatrix.learning.hyperplanes import Decisions, Hyperplanes, distance
from separatrix.learning.run import Algorithm
from separatrix.limits import Limits
from separatrix.validation.probabilities import class_probabilities


class WordEffect(TypedDict):
    word: str
    effect: float
    """What the word adds to this row's score."""


class Reason(TypedDict):
    column: str | None
    """Null stands for all the columns that a wide sparse row does not have, taken together."""
    value: float | str | None
    """Null for an empty cell."""
    effect: float
    """The column's part of the score, less the mean of that part over the training rows."""
    words: NotRequired[list[WordEffect]]
    """For a text column, up to five of the row's words, largest magnitude first."""


class Prediction(TypedDict):
    label: Label
    score: float
    distance: float | None
    probability: NotRequired[float]
    probabilities: NotRequired[dict[str, float]]
    inputs: NotRequired[dict[str, Any]]
    scores: NotRequired[dict[str, float]]
    contributions: NotRequired[dict[str, float] | None]
    bias: NotRequired[float]
    baseline: NotRequired[float | None]
    reasons: NotRequired[list[Reason] | None]


@dataclass(frozen=True)
class Scored:
    preprocessor: Preprocessor
    boundary: Boundary
    encoded: Encoded
    decisions: Decisions
    algorithm: Algorithm
    plane_scores: Floats | None  # Each row has a score for each hyperplane, unless that is too much to hold.

    def predictions(self, rows: slice = slice(None)) -> list[Prediction]:
        classes = self.preprocessor.classes
        norms = self.boundary.norms
        decisions = self.decisions
        predicted = decisions.classes[rows].tolist()
        found: list[Prediction] = [
            {"label": classes[c], "score": g, "distance": distance(g, norms[k])}
            for c, k, g in zip(predicted, decisions.planes[rows].tolist(), decisions.scores[rows].tolist(), strict=True)
        ]
        probabilities = self.probabilities(rows)
        if probabilities is None:
            return found
        names = self.preprocessor.class_names
        by_row = probabilities.tolist()
        if len(names) == 2:  # A literal is several times faster than `dict(zip(...))`.
            first, second = names
            by_name = [{first: p, second: q} for p, q in by_row]
        else:
            by_name = [dict(zip(names, each, strict=True)) for each in by_row]
        for row, c, named in zip(found, predicted, by_name, strict=True):
            row["probability"] = named[names[c]]
            row["probabilities"] = named
        return found

    def distances(self, rows: slice) -> Floats:
        """Return |g(x)| / ‖w‖ of each row. It is not finite where a prediction has None."""
        norms = np.array(self.boundary.norms)[self.decisions.planes[rows]]
        with np.errstate(all="ignore"):
            return np.asarray(np.abs(self.decisions.scores[rows]) / norms)

    def probabilities(self, rows: slice = slice(None)) -> Floats | None:
        """Return the probabilities, with a column per class, or None if the algorithm gives none."""
        if not self.algorithm.probabilities:
            return None
        return class_probabilities(self.algorithm, self._scores(rows), self.preprocessor.positive)

    def _scores(self, rows: slice) -> Floats:
        if self.plane_scores is not None:
            return self.plane_scores[rows]
        if len(self.preprocessor.classes) == 2:
            return self.decisions.scores[rows, None]
        return self.encoded.band(rows).scores(self.boundary)

    def class_scores(self) -> Floats:
        """Return the scores, with a column per class. Of two classes, the negative one has −g(x)."""
        scores = self._scores(slice(None))
        if len(self.preprocessor.classes) == 2:
            scores = scores * np.where(np.arange(2) == self.preprocessor.positive, 1, -1)
        return scores + 0.0  # This turns −0 into 0.

    def explanations(self, limits: Limits) -> list[Prediction]:
        """Return predictions with every class's score, and each feature's part of the winning one."""
        X = self.encoded.X
        labels = self.preprocessor.class_names
        count = X.size + X.shape[0] * len(self.preprocessor.positive_classes)
        longest = max(map(len, [*self.preprocessor.feature_map.features, *labels]))
        limits.check("max_explained_terms", count, "Terms to explain", "Send fewer rows at a time")
        limits.check("max_file_bytes", 4 * longest * count, "Bytes of names in the answer", "Send fewer rows at a time")
        reserve("Explaining the rows", object_bytes(count, longest) + object_bytes(count + 8 * X.shape[0]))
        rows = self.predictions()
        for i, (row, scores) in enumerate(zip(rows, self.class_scores(), strict=True)):
            row["scores"] = dict(zip(labels, scores.tolist(), strict=True))
            row["contributions"] = None
            if isinstance(self.boundary, Hyperplanes):
                w = self.boundary.W[self.decisions.planes[i]]
                row["contributions"] = self._contributions(X, i, w)
                row["bias"] = float(w[-1])
        return rows

    def _contributions(self, X: Matrix, i: int, w: Floats) -> dict[str, float]:
        """Return each feature's weight times its value in row i. A sparse row lists only the features that it has."""
        features = self.preprocessor.feature_map.features
        if isinstance(X, np.ndarray):
            columns, values = np.arange(len(features)), X[i]
        else:
            columns, values = (part[X.indptr[i] : X.indptr[i + 1]] for part in (X.indices, X.data))
        found: dict[str, float] = {}
        for j, product in zip(columns.tolist(), (w[columns] * values).tolist(), strict=True):
            found[features[j]] = found.get(features[j], 0.0) + product  # Two features may have the same name.
        return found
