"""Scores, labels and distances of a trained model."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from separatrix.errors import Invalid
from separatrix.learning.parallel import WORTH_THREADS, in_parallel
from separatrix.learning.rows import Rows, as_rows, blocks, four_scores, kernel, score
from separatrix.schema import Floats, Integers, Matrix


@dataclass(frozen=True)
class Hyperplanes:
    W: Floats

    def scores(self, X: Matrix) -> Floats:
        """g(x) of every row under every hyperplane, of shape (n, K)."""
        rows, scores = as_rows(X), np.empty((X.shape[0], len(self.W)))
        if X.size * len(self.W) < WORTH_THREADS:
            _score_all(rows, self.W, scores, 0, len(scores))
        else:
            in_parallel(lambda block: _score_all(rows, self.W, scores, block.start, block.stop), blocks(X))
        return scores

    @cached_property
    def norms(self) -> list[float]:
        """‖w‖ of each hyperplane, without overflow in the squares."""
        return [float(linalg.norm(w[:-1], check_finite=False)) for w in self.W]


@dataclass(frozen=True)
class Decisions:
    classes: Integers  # (n,) the predicted class
    planes: Integers  # (n,) the only hyperplane, or the winning one
    scores: Floats  # (n,) g(x) of that hyperplane


def decide(scores: Floats, owners: Integers) -> Decisions:
    """Apply the tie rules: zero is positive, and the first of equal classes wins.

    `owners` holds the class of each hyperplane.

    >>> decide(np.array([[0.0], [-1.0]]), np.array([1])).classes.tolist()
    [1, 0]
    """
    n = len(scores)
    decisions = Decisions(np.empty(n, np.int32), np.empty(n, np.int32), np.empty(n))
    row = _decide(scores, int(owners[0]), decisions.classes, decisions.planes, decisions.scores)
    if row >= 0:
        raise Invalid(
            "numeric_overflow",
            f"The score of row {row} is too large for float64. Check its values, or use smaller units.",
        )
    return decisions


def distance(score: float, norm: float) -> float | None:
    """|g(x)| / ‖w‖, or None where that is no number.

    >>> distance(-3.0, 2.0), distance(1.0, 0.0)
    (1.5, None)
    """
    return length if norm and math.isfinite(length := abs(score) / norm) else None


@kernel
def _score_all(X: Rows, W: Floats, scores: Floats, start: int, stop: int) -> None:
    fours = start + (stop - start) // 4 * 4
    for i in range(start, fours, 4):
        for k in range(len(W)):
            scores[i, k], scores[i + 1, k], scores[i + 2, k], scores[i + 3, k] = four_scores(X, i, W[k])
    for i in range(fours, stop):
        for k in range(len(W)):
            scores[i, k] = score(X, i, W[k])


@kernel
def _decide(scores: Floats, positive: int, classes: Integers, planes: Integers, best: Floats) -> int:
    """Returns the first row with a score that is not finite, or -1."""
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
