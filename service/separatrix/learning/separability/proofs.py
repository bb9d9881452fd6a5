"""Proofs of separability and of inseparability. A solver's suggestion is accepted only if arithmetic confirms it."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from separatrix.common.memory import reserve
from separatrix.common.schema import Floats, Integers, Matrix
from separatrix.learning.compiled.rows import band, blocks, dense
from separatrix.learning.hyperplanes import Hyperplanes
from separatrix.learning.solvers import numerics

EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True)
class Separator:
    """A proof of separability: a hyperplane with y·g(x) > 0 on every row, by more than any rounding error."""

    w: Floats  # (d + 1,)
    least: float  # This is the smallest y·g(x).

    @property
    def margin(self) -> float:
        norm = float(linalg.norm(self.w[:-1]))
        return self.least / norm if norm else np.inf

    @property
    def augmented_margin(self) -> float:
        return self.least / float(linalg.norm(self.w))


@dataclass(frozen=True)
class Witness:
    """A proof of inseparability: convex combinations of each side's rows that are equal, up to rounding."""

    rows: Integers
    coefficients: Floats
    residual: float


def separator(X: Matrix, y: Floats, normal: Floats) -> Separator | None:
    """Return the hyperplane with this normal that lies midway between the sides, if it separates them."""
    heights = X @ normal
    low, high = heights[y > 0].min(), heights[y < 0].max()
    if low <= high:
        return None
    w = np.append(2 * normal, -(low + high)) / (low - high)
    margins = y * Hyperplanes(w[None]).scores(X)[:, 0]
    for rows in blocks(X):
        part = band(X, rows)
        terms = np.diff(part.indptr) if sparse.issparse(part) else X.shape[1]
        if (margins[rows] <= (terms + 2) * EPSILON * (abs(part) @ np.abs(w[:-1]) + abs(w[-1]))).any():
            return None
    return Separator(w, float(margins.min()))


def witness(X: Matrix, y: Floats, rows: Integers) -> Witness | None:
    """Return a Witness among these rows, if there is one that holds to the precision of each feature's values."""
    points, signs = compact(X[rows])[0], y[rows]
    if not len(rows) or (signs == signs[0]).all():
        return None
    shifted = points - points[0]
    spans = np.abs(shifted).max(axis=0)
    system = np.vstack([(shifted[:, spans > 0] / spans[spans > 0]).T * signs, signs > 0, signs < 0])
    mix = nonnegative_fit(system, 2)
    mix[mix < 4 * EPSILON] = 0
    used = np.flatnonzero(mix)
    mix, signs, points = mix[used], signs[used], points[used]
    totals = np.where(signs > 0, mix[signs > 0].sum(), mix[signs < 0].sum())
    mix = mix / totals
    gap = (mix * signs) @ points
    peaks = np.abs(points).max(axis=0, initial=0)
    if (
        len(set(signs)) < 2
        or len(used) > X.shape[1] + 2
        or (np.abs(gap) > 16 * (len(used) + 2) * EPSILON * peaks).any()
    ):
        return None
    return Witness(rows[used], mix, float(linalg.norm(gap)))


def compact(X: Matrix) -> tuple[Floats, Integers]:
    """Return the columns in which these rows have values, as a dense array, and the indices of those columns."""
    columns = np.unique(X.indices) if sparse.issparse(X) else np.arange(X.shape[1])
    return dense(X[:, columns]), columns


def nonnegative_fit(A: Floats, ones: int) -> Floats:
    """Return the λ ≥ 0 that brings A·λ closest to a vector of zeros that ends in `ones` ones.

    The columns with λ > 0 are linearly independent.
    """
    reserve("Mixing rows for the proof", 6 * A.nbytes)
    try:
        return numerics.nnls(A, (np.arange(len(A)) >= len(A) - ones).astype(float), maxiter=10 * A.shape[1])
    except RuntimeError:  # The solver ran out of iterations, so there is no solution to suggest.
        return np.zeros(A.shape[1])
