"""The Gaussian prior of a logistic model's weights, which is its penalty.

The weights are w = B·(√v ∘ u), where u is standard normal. Each column of B is a direction in which the weights of one
term can move, and v is its variance. So the penalty is ½‖u‖², and a variance of zero removes a direction. For plain
logistic regression, B is the identity and every variance is c.

Wood, Generalized Additive Models (2017), section 5.8.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from separatrix.common.schema import Floats, Integers, Matrix
from separatrix.jit import compiled
from separatrix.learning.compiled.rows import Csr, as_csr, quick_dot


class Basis(NamedTuple):
    """The matrix B. A feature's row holds values only for a run of directions, those of its term."""

    values: Floats
    starts: Integers  # (d + 1,) Each feature's values start here.
    firsts: Integers  # (d,) Each feature's run begins with this direction.

    @classmethod
    def of(cls, blocks: Sequence[Floats]) -> Self:
        """Join the blocks along the diagonal. A vector stands for a diagonal block."""
        widths = [block.shape[-1] for block in blocks]
        heights = list(map(len, blocks))
        lengths = np.repeat([block[0].size if len(block) else 0 for block in blocks], heights)
        firsts = np.repeat(np.cumsum([0, *widths[:-1]]), heights)
        places = np.arange(len(firsts)) - np.repeat(np.cumsum([0, *heights[:-1]]), heights)
        firsts += places * np.repeat([block.ndim == 1 for block in blocks], heights)
        return cls(np.concatenate([block.ravel() for block in blocks]), np.append(0, np.cumsum(lengths)), firsts)

    def project(self, X: Matrix, rows: Integers, directions: Integers, factors: Floats) -> NDArray[np.float32]:
        """Return some rows of X·B, with only the ascending `directions`, each multiplied by its factor."""
        firsts = directions.searchsorted(self.firsts)
        lengths = directions.searchsorted(self.firsts + np.diff(self.starts)) - firsts
        starts = np.append(0, np.cumsum(lengths))
        kept = np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], lengths)
        values = self.values[directions[kept] + np.repeat(self.starts[:-1] - self.firsts, lengths)] * factors[kept]
        if isinstance(X, np.ndarray):  # Only the wanted rows are given the indices of a sparse matrix.
            X, rows = X[rows], np.arange(len(rows))
        Z = np.zeros((len(rows), len(directions)), np.float32)
        _project(as_csr(X), rows, Basis(values, starts, firsts), Z)
        return Z


@dataclass(frozen=True, eq=False)
class Prior:
    basis: Basis
    variances: Floats  # (p,) Each direction has one.

    @classmethod
    def ridge(cls, d: int, c: float) -> Self:
        return cls(Basis(np.ones(d), np.arange(d + 1), np.arange(d)), np.full(d, float(c)))

    @cached_property
    def scales(self) -> Floats:
        return np.sqrt(self.variances)

    @cached_property
    def places(self) -> Integers:
        """Return how many features before each one share its directions."""
        firsts = self.basis.firsts
        return (np.arange(len(firsts)) - firsts.searchsorted(firsts)).astype(np.uint64)

    def weights(self, U: Floats) -> Floats:
        """Return the weights at the coordinates U. Both have a row for each hyperplane, with the bias last."""
        W = np.empty((len(U), len(self.basis.starts)))
        _times(self.basis, U[:, :-1] * self.scales, W)
        W[:, -1] = U[:, -1]
        return W

    def coordinates(self, gradient: Floats) -> Floats:
        """Turn a gradient with respect to the weights into one with respect to the coordinates."""
        G = np.zeros((len(gradient), len(self.variances) + 1))
        _transposed_times(self.basis, gradient, G)
        G[:, :-1] *= self.scales
        G[:, -1] = gradient[:, -1]
        return G

    def precisions(self, least_variance: float) -> Floats:
        """Return how firmly the prior holds each weight while the others stay fixed.

        This is the diagonal of the penalty's matrix, exactly so where a term's directions are orthogonal.
        """
        squared = self.basis._replace(values=self.basis.values**2)
        d = len(squared.firsts)
        lengths = np.zeros((1, len(self.variances)))
        _transposed_times(squared, np.ones((1, d)), lengths)
        stiffness = lengths**2 * np.maximum(self.variances, least_variance)
        diagonal = np.empty((1, d))
        _times(squared, np.divide(1, stiffness, out=np.zeros_like(stiffness), where=stiffness > 0), diagonal)
        return np.asarray(diagonal[0])


@compiled
def _times(basis: Basis, U: Floats, W: Floats) -> None:
    for k in range(len(U)):
        for j, first in enumerate(basis.firsts):
            W[k, j] = quick_dot(basis.values[basis.starts[j] : basis.starts[j + 1]], U[k, first:])


@compiled
def _transposed_times(basis: Basis, W: Floats, U: Floats) -> None:
    for k in range(len(U)):
        for j, first in enumerate(basis.firsts):
            row = basis.values[basis.starts[j] : basis.starts[j + 1]]
            own = U[k, first:]
            for at in range(len(row)):
                own[at] += W[k, j] * row[at]


@compiled
def _project(X: Csr, rows: Integers, basis: Basis, Z: NDArray[np.float32]) -> None:
    for place, i in enumerate(rows):
        for a in range(X.starts[i], X.starts[i + 1]):
            j = X.columns[a]
            start = np.uint64(basis.starts[j])
            first = np.uint64(basis.firsts[j])
            value = X.values[a]
            for at in range(np.uint64(basis.starts[j + 1]) - start):
                Z[place, first + at] += np.float32(value * basis.values[start + at])


def straight_line(knots: Floats, shares: Floats) -> Floats:
    """Return the heights of a line of mean 0 and variance 1, if the knots have these shares of the rows."""
    centred = without_outliers(knots)
    centred = centred - shares @ centred
    centred /= np.abs(centred).max() or 1
    return np.asarray(centred / (np.sqrt(shares @ centred**2) or 1))


def without_outliers(knots: Floats) -> Floats:
    """Clip the end knots to within one span of the inner ones. An end may be an outlier, or a code such as −999."""
    if len(knots) <= 4:
        return knots
    width = knots[-2] - knots[1]
    return knots.clip(knots[1] - width, knots[-2] + width)
