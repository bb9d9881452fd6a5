"""Estimates which columns, and which pairs of columns, would most improve a logistic model.

For a feature x, let G = Σ x·r, V = Σ (x·r)² and H = Σ x²·h, where r is each row's residual and h its curvature. A
Newton step on that feature alone gains G² / H, of which noise explains V / H. The gain of a column or a pair is the
sum of (G² − V) / (H + 5) over its features. The 5 keeps a feature that few rows have from seeming important.

Lou, Caruana, Gehrke and Hooker, Accurate intelligible models with pairwise interactions (2013), rank pairs in this way.
"""

import numpy as np
from scipy import sparse

from separatrix.common.interruption import poll
from separatrix.common.schema import Floats, Matrix
from separatrix.jit import compiled
from separatrix.learning.compiled.rows import Csr, as_rows
from separatrix.learning.problem import Problem

_DAMPING = 5


def residuals(problem: Problem, probabilities: Floats) -> tuple[Floats, Floats]:
    """Return the residuals r and curvatures h. Like `probabilities`, each has a column per hyperplane."""
    weights = (problem.sample_weight / problem.sample_weight.mean())[:, None]
    is_own = problem.classes[:, None] == problem.positive_classes
    return weights * (is_own - probabilities), weights * probabilities * (1 - probabilities)


def feature_gains(X: Matrix, r: Floats, h: Floats) -> Floats:
    squares = X * X
    return np.asarray((((X.T @ r) ** 2 - squares.T @ r**2) / (squares.T @ h + _DAMPING)).sum(axis=1))


def product_gains(X: Matrix, r: Floats, h: Floats) -> Floats:
    """Return the gain of the product of every two features, in the lower triangle of a square matrix."""
    rows = as_rows(sparse.csr_array(X))
    gains = np.zeros((X.shape[1],) * 2)
    for k in range(r.shape[1]):
        poll()
        sums = np.zeros((*gains.shape, 3))
        _sum_products(rows, r[:, k].copy(), h[:, k].copy(), sums)
        gains += (sums[..., 0] ** 2 - sums[..., 1]) / (sums[..., 2] + _DAMPING)
    return gains


@compiled
def _sum_products(X: Csr, r: Floats, h: Floats, sums: Floats) -> None:
    for i in range(len(r)):
        for a in range(X.starts[i], X.starts[i + 1]):
            for b in range(X.starts[i], a):
                x = X.values[a] * X.values[b]
                cell = sums[X.columns[a], X.columns[b]]
                cell[0] += x * r[i]
                cell[1] += (x * r[i]) ** 2
                cell[2] += x * x * h[i]
