"""Scores, labels and distances of a trained model."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from separatrix.common.errors import Invalid
from separatrix.common.schema import Floats, Integers, Matrix
from separatrix.jit import compiled
from separatrix.learning.compiled.rows import Rows, as_rows, band, blocks, four_scores, score
from separatrix.learning.parallel import WORTH_THREADS, in_parallel


@dataclass(frozen=True)
class Hyperplanes:
    W: Floats

    def scores(self, X: Matrix) -> Floats:
        """Return g(x) of every row under every hyperplane, of shape (n, K)."""
        scores = np.empty((X.shape[0], len(self.W)))
        if X.size * len(self.W) < WORTH_THREADS:
            self._fill(X, scores)
        else:
            in_parallel(lambda rows: self._fill(band(X, rows), scores[rows]), blocks(X))
        return scores

    def _fill(self, X: Matrix, scores: Floats) -> None:
        if len(self.W) > 5 and len(scores) > 32 and isinstance(X, np.ndarray):
            _score_many(X, self.W, scores, np.empty((4, 128)), np.empty((len(self.W), 128)))
        else:
            _score_all(as_rows(X), self.W, scores)

    @cached_property
    def norms(self) -> list[float]:
        """Return ‖w‖ of each hyperplane, without overflow in the squares."""
        return [float(linalg.norm(w[:-1], check_finite=False)) for w in self.W]


@dataclass(frozen=True)
class Decisions:
    classes: Integers  # (n,) Each row's predicted class.
    planes: Integers  # (n,) The hyperplane that decided each row: the only one, or the one with the highest score.
    scores: Floats  # (n,) Each row's g(x) under that hyperplane.


def decide(scores: Floats, positive_classes: Integers, rows: Integers | None = None) -> Decisions:
    """Choose each row's class from its scores. A score of zero is positive, and the first of tied classes wins.

    `positive_classes` holds the class of each hyperplane. `rows` numbers the rows for error messages.

    >>> decide(np.array([[0.0], [-1.0]]), np.array([1])).classes.tolist()
    [1, 0]
    """
    n = len(scores)
    decisions = Decisions(np.empty(n, np.int32), np.empty(n, np.int32), np.empty(n))
    row = _decide(scores, int(positive_classes[0]), decisions.classes, decisions.planes, decisions.scores)
    if row >= 0:
        raise Invalid(
            "numeric_overflow",
            f"The score of row {row if rows is None else rows[row]} is too large for float64. "
            "Check that its values are in the units of the training rows.",
        )
    return decisions


def distance(score: float, norm: float) -> float | None:
    """Return |g(x)| / ‖w‖, or None if that is undefined or infinite.

    >>> distance(-3.0, 2.0), distance(1.0, 0.0)
    (1.5, None)
    """
    return length if norm and math.isfinite(length := abs(score) / norm) else None


@compiled
def _score_all(X: Rows, W: Floats, scores: Floats) -> None:
    fours = len(scores) // 4 * 4
    for i in range(0, fours, 4):
        for k in range(len(W)):
            scores[i, k], scores[i + 1, k], scores[i + 2, k], scores[i + 3, k] = four_scores(X, i, W[k])
    for i in range(fours, len(scores)):
        for k in range(len(W)):
            scores[i, k] = score(X, i, W[k])


@compiled
def _score_many(X: Floats, W: Floats, scores: Floats, columns: Floats, sums: Floats) -> None:
    """Compute the same sums as `_score_all`, with one row per SIMD lane. This is faster with many hyperplanes."""
    d = X.shape[1]
    fours = X.shape[1] // 4 * 4
    for start in range(0, len(X), sums.shape[1]):
        rows = X[start : start + sums.shape[1]]
        sums[:] = 0.0
        for j in range(0, fours, 4):
            for i in range(len(rows)):
                for c in range(4):
                    columns[c, i] = rows[i, j + c]
            for k in range(len(W)):
                p, q, r, s = W[k, j], W[k, j + 1], W[k, j + 2], W[k, j + 3]
                for i in range(len(rows)):
                    sums[k, i] = (
                        sums[k, i] + columns[0, i] * p + columns[1, i] * q + columns[2, i] * r + columns[3, i] * s
                    )
        for i in range(len(rows)):
            for k in range(len(W)):
                for j in range(fours, d):
                    sums[k, i] += rows[i, j] * W[k, j]
                scores[start + i, k] = sums[k, i] + W[k, d]


@compiled
def _decide(scores: Floats, positive: int, classes: Integers, planes: Integers, best: Floats) -> int:
    """Fill `classes`, `planes` and `best`. Return the first row with a score that is not finite, or -1."""
    n, K = scores.shape
    for i in range(n):
        winner = 0
        for k in range(K):
            if not np.isfinite(scores[i, k]):
                return i
            if scores[i, k] > scores[i, winner]:
                winner = k
        planes[i], best[i] = winner, scores[i, winner]
        classes[i] = winner if K > 1 else positive if best[i] >= 0 else 1 - positive
    return -1
