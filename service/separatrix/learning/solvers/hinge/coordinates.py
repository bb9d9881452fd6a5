"""Dual coordinate ascent, for many features: set one row's α at a time to its best value.

The bias acts as the weight of a feature that is 1 in every row. After each pass it is moved by the imbalance
Σ α·y, as a Lagrange multiplier, so that in the end it is not penalised.

Hsieh and others, A dual coordinate descent method for large-scale linear SVM (2008).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from separatrix.common.interruption import poll
from separatrix.common.schema import Floats, Integers, Matrix
from separatrix.jit import compiled
from separatrix.learning.compiled.rows import Rows, add, as_rows, prefetch, quick_score, squared_lengths
from separatrix.learning.solvers.hinge import Iterate, assess

_ROUND = 6  # A round visits as many rows as this many full passes.


class Dual(NamedTuple):
    y: Floats
    c: Floats
    curvatures: Floats
    alpha: Floats


def iterates(X: Matrix, y: Floats, c: Floats) -> Iterator[Iterate]:
    """Yield the initial iterate, and then the iterate after each round."""
    n = len(y)
    rows = as_rows(X)
    random = np.random.default_rng(0)
    dual = Dual(y, c, squared_lengths(X), np.zeros(n))
    w = np.zeros(X.shape[1] + 1)
    while True:
        slack = 1 - y * (X @ w[:-1] + w[-1])
        alpha = dual.alpha.copy()
        yield assess(X, y, c, w.copy(), slack, alpha)
        # Shrinking: skip the rows whose gradient holds α at a bound by more than any row violates optimality.
        pressed = np.where(alpha == 0, -slack, np.where(alpha == c, slack, -np.abs(slack)))
        active = np.flatnonzero(pressed <= max(0, -pressed.min()))
        for _ in range(min(100, _ROUND * n // max(1, len(active)))):
            poll()
            random.shuffle(active)
            _ascend(rows, active, dual, w)
            w[-1] += dual.alpha @ y


@compiled
def _ascend(X: Rows, order: Integers, dual: Dual, w: Floats) -> None:
    for at in range(len(order)):
        prefetch(X, order[min(at + 8, len(order) - 1)])
        i = order[at]
        y = dual.y[i]
        before = dual.alpha[i]
        dual.alpha[i] = min(max(before + (1 - y * quick_score(X, i, w)) / dual.curvatures[i], 0.0), dual.c[i])
        if dual.alpha[i] != before:
            add(X, i, y * (dual.alpha[i] - before), w)
