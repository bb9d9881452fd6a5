"""The matrix products that a solver repeats. They sum in whatever order is fastest, unlike a prediction."""

import numpy as np

from separatrix.common.schema import Floats, Matrix
from separatrix.jit import compiled
from separatrix.learning.compiled.rows import Csr, Rows, add, as_rows, quick_score
from separatrix.learning.problem import Problem


def scores_of(X: Matrix, W: Floats) -> Floats:
    """Return X·Wᵀ plus the biases, of shape (n, K)."""
    if isinstance(X, np.ndarray) or len(W) > 1:
        return np.asarray(X @ W[:, :-1].T + W[:, -1])
    scores = np.empty(X.shape[0])
    _scores(as_rows(X), W[0], scores)
    return scores[:, None]


def weighted_sums(block: Problem, factors: Floats) -> Floats:
    """Return Σ factor·x followed by Σ factor, for each column of `factors`."""
    X = block.X
    sums = np.zeros((factors.shape[1], X.shape[1] + 1))
    if isinstance(X, np.ndarray) or len(sums) > 1:
        sums[:, :-1] = (block.transposed @ factors).T if block.is_sparse else factors.T @ X
        sums[:, -1] = np.ones(len(factors)) @ factors
    else:
        _sums(as_rows(X), factors.ravel(), sums[0])
    return sums


def gram_times(X: Matrix, weights: Floats, v: Floats) -> Floats:
    """Return Σ weight·(x·v)·x, where x ends with a 1. It reads each row once, where the two products read it twice."""
    sums = np.zeros(len(v))
    _gram_times(as_rows(X), weights, v, sums)
    return sums


@compiled
def _gram_times(X: Rows, weights: Floats, v: Floats, sums: Floats) -> None:
    for i, weight in enumerate(weights):
        add(X, i, weight * quick_score(X, i, v), sums)


@compiled
def _scores(X: Csr, w: Floats, scores: Floats) -> None:
    for i in range(len(scores)):
        scores[i] = quick_score(X, i, w)


@compiled
def _sums(X: Csr, factors: Floats, sums: Floats) -> None:
    for i, factor in enumerate(factors):
        add(X, i, factor, sums)
