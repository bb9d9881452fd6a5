"""Dual coordinate ascent, for many features: set one row's α at a time to its best value.

The bias acts as the weight of a feature that is 1 in every row. After each pass it is moved by the imbalance
Σ α·y, as a Lagrange multiplier, so that in the end it is not penalised.

Hsieh and others, A dual coordinate descent method for large-scale linear SVM (2008).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from separatrix.interruption import poll
from separatrix.jit import compiled
from separatrix.learning.compiled.rows import Rows, add, as_rows, prefetch, quick_score, squared_lengths
from separatrix.learning.solvers.hinge import Iterate, assess
from separatrix.schema import Floats, Integers, Matrix

_ROUND = 6  # A round visits as many rows as this many full passes.


class Dual(NamedTuple):
    y: Floats
    c: Floats
    curvatures: Floats
    alpha: Floats


def iterates(X: Matrix, y: Floats, c: Floats) -> Iterator[Iterate]:
    """Yield the start, and then each round."""
    n, rows, random = len(y), as_rows(X), np.random.default_rng(0)
    dual, w = Dual(y, c, squared_lengths(X), np.zeros(n)), np.zeros(X.shape[1] + 1)
    while True:
        slack, alpha = 1 - y * (X @ w[:-1] + w[-1]), dual.alpha.copy()
        yield assess(X, y, c, w.copy(), slack, alpha)
        # Rows that are pressed against a bound, harder than any row is out of place, sit this round out.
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
        y, before = dual.y[i], dual.alpha[i]
        dual.alpha[i] = min(max(before + (1 - y * quick_score(X, i, w)) / dual.curvatures[i], 0.0), dual.c[i])
        if dual.alpha[i] != before:
            add(X, i, y * (dual.alpha[i] - before), w)
