"""Improves a separating hyperplane towards the maximum margin, as far as float64 allows."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from separatrix.common.interruption import poll
from separatrix.common.schema import Floats, Matrix
from separatrix.learning.compiled.rows import dense, squared_lengths
from separatrix.learning.run import BudgetExhausted
from separatrix.learning.separability.proofs import Separator, nonnegative_fit, separator
from separatrix.learning.solvers import numerics
from separatrix.learning.solvers.hinge import coordinates

WIDEST = 1_000  # Dense factorisations are quick up to this many features.
_MOST_ROUNDS = 60


def widened(X: Matrix, y: Floats, best: Separator) -> Separator:
    """Return the widest separator that is found before the time is up."""
    with suppress(BudgetExhausted):
        for wider in _wider(X, y, best):
            best = wider
    return best


def _wider(X: Matrix, y: Floats, best: Separator) -> Iterator[Separator]:
    """Yield ever wider separators, by non-negative least squares (Lawson and Hanson, chapter 23).

    The widest is the shortest w with y·g(x) ≥ 1 on every row.
    """
    if X.shape[1] > WIDEST:
        return
    batch = 2 * X.shape[1] + 50
    w = best.w
    working = np.argsort(y * (X @ w[:-1] + w[-1]))[:batch]
    centre = dense(X[working[:1]])[0]
    for _ in range(_MOST_ROUNDS):
        poll()
        points, signs = dense(X[working]), y[working]
        # This form penalises the bias, which does no harm once the centre lies on the hyperplane.
        shifted = (points - centre) / best.margin
        A = np.column_stack([shifted, np.full(len(signs), np.abs(shifted).max())]) * signs[:, None]
        mix = nonnegative_fit(np.vstack([A.T, np.ones(len(signs))]), 1)
        if not mix.any():
            break
        # The rows with mix > 0 lie on the margin. Solving for w from that is far more accurate than summing them.
        edge = points[mix > 0]
        sides = signs[mix > 0]
        before = w
        normal = numerics.lstsq(edge - edge[0], sides - sides[0])[0]
        w = np.append(normal, sides[0] - edge[0] @ normal)
        centre = mix @ points / mix.sum()
        if (found := separator(X, y, normal)) and found.margin > best.margin:
            best = found
            yield best
        margins = y * (X @ normal + w[-1])
        inside = np.setdiff1d(np.flatnonzero(margins < 1 - 1e-9), working)
        if not len(inside) and np.allclose(w, before, rtol=1e-9, atol=0):
            break
        working = np.append(working, inside[np.argsort(margins[inside])[:batch]])


def by_svm(X: Matrix, y: Floats, deadline: float) -> Separator | None:
    """Look for a separator with a hard-margin SVM, which is quicker than a linear program for very many features."""
    c = np.full(len(y), 1e9 / squared_lengths(X).mean())
    for iterate in islice(coordinates.iterates(X, y, c), 300):
        if iterate.objective <= 1.001 * iterate.bound or time.monotonic() > deadline:
            break
    return separator(X, y, iterate.w[:-1])
