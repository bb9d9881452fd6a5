"""An approximation of the loss's Hessian, in the coordinates of a `Prior`.

Most directions are ruled by their prior, and hardly interact. So the Hessian is held in full only for the leading
directions, those about which the rows say most, and as a diagonal for the rest. Each direction is centred, which frees
it from the bias. Each class has a matrix of its own.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from separatrix.common.schema import Floats, Integers
from separatrix.jit import compiled
from separatrix.learning.compiled.products import weighted_sums
from separatrix.learning.compiled.rows import Csr, as_csr
from separatrix.learning.parallel import reserve_per_thread
from separatrix.learning.problem import Problem
from separatrix.learning.solvers.loss import curvatures
from separatrix.learning.solvers.prior import Basis, Prior

_ROWS_PER_DIRECTION = 5
_ENOUGH_ROWS = 2_000
_ENOUGH_PER_DIRECTION = 20
_LEAST_LEADING = 0.5  # A direction can lead if its curvature is this share of its prior's.
_MOST_ENTRIES = 4_000_000  # The matrices of all the classes together have at most this many.
_NEGLIGIBLE = 0.01  # A row is passed over if its curvature is under this share of the mean.

# Sums a function of a block and its rows' probabilities over all the rows.
Total = Callable[[Callable[[Problem, Floats], Floats]], Floats]


@dataclass(frozen=True)
class Curvature:
    totals: Floats  # (K,) This is the curvature of each bias.
    means: Floats  # (K, p) Each direction has a mean over the rows, weighted by their curvatures.
    diagonal: Floats  # (K, p)
    leading: Integers  # (K, m)
    matrix: Floats  # (K, m, m) This is the Hessian among the leading directions.

    @classmethod
    def of(cls, total: Total, prior: Prior, work: float, effort: float) -> Self:
        """Measure the curvature. The `work`, in multiply-adds for each class, buys leading directions and rows.

        A few directions need only so many rows, in proportion to the `effort`.
        """
        sums, squares = total(partial(_sums, prior))
        K = len(sums)
        totals = sums[:, -1] + 1e-300
        means = sums[:, :-1] / totals[:, None]
        diagonal = np.maximum(0, squares[:, :-1] - sums[:, :-1] * means)
        most = min((work / _ROWS_PER_DIRECTION) ** (1 / 3), math.sqrt(_MOST_ENTRIES / K))
        m = int(min(most, (diagonal > _LEAST_LEADING).sum(axis=1).max()))
        leading = np.zeros((K, 0), np.int64)
        matrix = np.empty((K, 0, 0))
        if m:
            reserve_per_thread("Newton's method", 40 * K * m**2 + 64 * means.size)
            leading = np.sort(np.argpartition(-diagonal, m - 1, axis=1)[:, :m])
            own = np.take_along_axis(diagonal, leading, axis=1)
            spreads = np.sqrt((1 + own) / totals[:, None])
            spacings = totals / min(work / m**2, effort * (_ENOUGH_ROWS + _ENOUGH_PER_DIRECTION * m))
            matrix = total(partial(_cross_products, prior, leading, means, spreads, spacings))
            sampled = matrix.diagonal(axis1=1, axis2=2)
            matrix[:, range(m), range(m)] = np.maximum(sampled, own - sampled / 2)  # A sample may miss a rare feature.
        # The classes' weights sum to zero, so when one class moves, the others move against it.
        factor = K / (K - 1) if K > 1 else 1.0
        return cls(factor * totals, means, factor * diagonal, leading, factor * matrix)

    def rescaled(self, factors: Floats) -> Self:
        """Return the curvature after each direction's scale has been multiplied by its factor."""
        own = factors[self.leading]
        matrix = self.matrix * own[:, None] * own[:, :, None]
        return replace(self, means=self.means * factors, diagonal=self.diagonal * factors**2, matrix=matrix)


def _sums(prior: Prior, block: Problem, chances: Floats) -> Floats:
    """With h a row's curvature and z its coordinates, return Σ h·z followed by Σ h, and Σ h·z²."""
    h = curvatures(block, chances)
    sums = np.zeros((2, block.K, len(prior.variances) + 1))
    sums[0] = prior.coordinates(weighted_sums(block, h))
    places = prior.places
    starts = np.cumsum(places + np.uint64(1)) - np.uint64(1)
    for products, squares in zip(_products(block, h, places, starts), sums[1], strict=True):
        _add_diagonal(prior.basis, places, starts, products, squares)
    if not np.isfinite(sums).all():
        raise FloatingPointError
    sums[1, :, :-1] *= prior.variances
    return sums


def _products(block: Problem, h: Floats, places: Integers, starts: Integers) -> Floats:
    """Return each class's sums as `_add_products` has them. Dense rows of untied features need one matrix product."""
    if not block.is_sparse and not places.any():
        return np.asarray(h.T @ block.X**2)
    products = np.zeros((block.K, int(starts[-1]) + 1))
    for own, sums in zip(h.T.copy(), products, strict=True):
        _add_products(as_csr(block.X), own, _NEGLIGIBLE * own.mean(), places, starts, sums)
    return products


@compiled
def _add_products(X: Csr, h: Floats, least: float, places: Integers, starts: Integers, products: Floats) -> None:
    """Sum each term's own block of Xᵀ·diag(h)·X, over the rows whose h is above `least`.

    The entry of the features j and j − gap stands at starts[j] − gap, and holds both of their symmetric products.
    """
    one = np.uint64(1)  # Unsigned indices need no test of their sign.
    for i in range(len(h)):
        if h[i] > least:
            for a in range(X.starts[i], X.starts[i + 1]):
                j = X.columns[a]
                factor = h[i] * X.values[a]
                products[starts[j]] += factor * X.values[a]
                for back in range(one, a - X.starts[i] + one):
                    gap = np.uint64(j - X.columns[a - back])
                    if gap > places[j]:
                        break
                    products[starts[j] - gap] += 2 * factor * X.values[a - back]


@compiled
def _add_diagonal(basis: Basis, places: Integers, starts: Integers, products: Floats, squares: Floats) -> None:
    """Add the diagonal of Bᵀ·P·B to `squares`, where P has the blocks that `_add_products` summed."""
    for j in range(len(places)):
        own = squares[basis.firsts[j] :]
        row = basis.values[basis.starts[j] : basis.starts[j + 1]]
        for gap in range(np.int64(places[j]) + 1):
            product = products[np.int64(starts[j]) - gap]
            if product:
                other = basis.values[basis.starts[j - gap] :]
                for at in range(len(row)):
                    own[at] += product * row[at] * other[at]


def _cross_products(
    prior: Prior, leading: Integers, means: Floats, spreads: Floats, spacings: Floats, block: Problem, chances: Floats
) -> Floats:
    """Return Σ h·z·zᵀ over the leading directions. It samples one row for each `spacing` of curvature.

    The products are formed in float32, which is twice as fast. Dividing by the `spreads` keeps them in its range.
    """
    H = np.empty((*leading.shape, leading.shape[1]))
    for k, h in enumerate(curvatures(block, chances).T):
        counts = np.cumsum(np.minimum(1, h / spacings[k])).round()
        rows = np.flatnonzero(counts != np.append(0, counts[:-1]))
        Z = prior.basis.project(block.X, rows, leading[k], prior.scales[leading[k]] / spreads[k])
        Z -= (means[k, leading[k]] / spreads[k]).astype(np.float32)
        Z *= np.sqrt(np.maximum(1, h[rows] / spacings[k])).astype(np.float32)[:, None]
        H[k] = (Z.T @ Z) * np.outer(spacings[k] * spreads[k], spreads[k])
    return H
