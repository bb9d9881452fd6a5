"""Coordinates in which the logistic objective is well conditioned, so that L-BFGS needs few iterations.

Changing coordinates changes the path, not the minimum. Both preconditioners centre the features to decouple the bias.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np
from scipy.linalg.blas import dtrsm

from separatrix.common.schema import Floats, Integers
from separatrix.jit import compiled, inline
from separatrix.learning.compiled.rows import Csr, as_rows, quick_dot
from separatrix.learning.problem import Problem, TrainingSet
from separatrix.learning.scaling import Role
from separatrix.learning.solvers import numerics
from separatrix.learning.solvers.penalty import Penalty

_MOST_PLAIN_FEATURES = 200
_MOST_ROWS = 4_000  # The covariance is formed on about this many rows of each block.


class Preconditioner(Protocol):
    def to_weights(self, V: Floats) -> Floats:
        """Return the weights at these coordinates. Both have the shape (K, d + 1)."""

    def to_coordinates(self, gradient: Floats) -> Floats:
        """Convert a gradient with respect to the weights into these coordinates. The argument may be overwritten."""


class Diagonal(NamedTuple):
    """A preconditioner that centres the features and brings them to one scale."""

    mean: Floats
    scale: Floats  # (d + 1,)

    def to_weights(self, V: Floats) -> Floats:
        W = V / self.scale
        W[:, -1] -= W[:, :-1] @ self.mean
        return W

    def to_coordinates(self, gradient: Floats) -> Floats:
        gradient[:, :-1] -= gradient[:, -1:] * self.mean
        return gradient / self.scale


@dataclass(frozen=True)
class Covariance:
    """The covariance of the curves' features and the commonest plain ones. The others have only their variance."""

    mean: Floats
    variances: Floats
    features: Integers
    matrix: Floats

    @classmethod
    def of(cls, problem: TrainingSet) -> Self:
        moments = problem.moments
        variances = moments.variance
        is_chosen = np.zeros(problem.d, bool)
        for first, knots in problem.curves.items():
            is_chosen[first : first + len(knots)] = True
        plain = np.flatnonzero(~is_chosen & (problem.roles != Role.PAIR) & (variances > 0.002))
        is_chosen[plain[np.argsort(-variances[plain], kind="stable")[:_MOST_PLAIN_FEATURES]]] = True
        features = np.flatnonzero(is_chosen)
        sums = problem.total(_Products(features))
        means = sums[-1, :-1] / sums[-1, -1]
        matrix = sums[:-1, :-1] / sums[-1, -1] - np.outer(means, means)
        # A rare feature may be missing from the rows that were used.
        np.fill_diagonal(matrix, np.maximum(matrix.diagonal(), variances[features]))
        return cls(moments.mean, variances, features, matrix)


class Cholesky(NamedTuple):
    """A preconditioner that also removes the correlations in a `Covariance`, and those that the penalty adds."""

    diagonal: Diagonal
    features: Integers
    upper: Floats

    @classmethod
    def of(cls, covariance: Covariance, curvature: float, penalty: Penalty, total: float) -> Self:
        """Factorise curvature·covariance + P / total, which approximates the Hessian of the mean objective."""
        features = covariance.features
        scale = np.sqrt(np.append(curvature * covariance.variances + penalty.diagonal / total, curvature))
        scale[features] = 1
        upper = numerics.cholesky(_hessian(covariance, curvature, penalty, total))
        return cls(Diagonal(covariance.mean, scale), features, upper)

    def to_weights(self, V: Floats) -> Floats:
        return self.diagonal.to_weights(self._solve(V.copy(), transposed=False))

    def to_coordinates(self, gradient: Floats) -> Floats:
        return self._solve(self.diagonal.to_coordinates(gradient), transposed=True)

    def _solve(self, V: Floats, transposed: bool) -> Floats:
        if len(self.features):
            V[:, self.features] = dtrsm(1.0, self.upper.T, V[:, self.features].T, lower=1, trans_a=not transposed).T
        return V


def _hessian(covariance: Covariance, curvature: float, penalty: Penalty, total: float) -> Floats:
    features = covariance.features
    hessian = curvature * covariance.matrix
    for (start, stop), block in zip(penalty.spans.tolist(), penalty.blocks / total, strict=True):
        at = int(features.searchsorted(start))
        count = stop - start
        hessian[at : at + count, at : at + count] += block[:count, :count]
    diagonal = hessian.diagonal() + penalty.diagonal[features] / total
    np.fill_diagonal(hessian, diagonal * (1 + 1e-9) + 1e-12)  # Rounding must not make it indefinite.
    return hessian


def mean_curvature(chances: Floats) -> float:
    """Return the mean second derivative of the loss with respect to a score, kept away from zero."""
    classes = chances.shape[1]
    return 1e-3 + float((chances * (1 - chances)).mean()) * (1 if classes == 2 else classes / (classes - 1))


@inline
def newton_step(cholesky: Cholesky, gradient: Floats, room: Floats, step: Floats) -> None:
    """Fill `step` with `to_weights(to_coordinates(gradient))` for one hyperplane.

    `room` is scratch space, as long as `cholesky.features`.
    """
    mean, scale = cholesky.diagonal
    for j in range(len(mean)):
        step[j] = (gradient[j] - gradient[-1] * mean[j]) / scale[j] ** 2
    for a, j in enumerate(cholesky.features):
        room[a] = step[j]
    for a in range(len(room)):
        room[a] /= cholesky.upper[a, a]
        _subtract(room[a], cholesky.upper[a, a + 1 :], room[a + 1 :])
    for a in range(len(room) - 1, -1, -1):
        room[a] = (room[a] - quick_dot(cholesky.upper[a, a + 1 :], room[a + 1 :])) / cholesky.upper[a, a]
        step[cholesky.features[a]] = room[a]
    step[-1] = gradient[-1] / scale[-1] ** 2 - quick_dot(mean, step)


@inline
def _subtract(factor: float, x: Floats, y: Floats) -> None:
    for j in range(len(x)):
        y[j] -= factor * x[j]


@dataclass(frozen=True)
class _Products:
    """Computes Σ z·zᵀ over a sample of a block's rows, where z is a row's chosen features followed by a 1."""

    features: Integers

    def __call__(self, block: Problem) -> Floats:
        step = 1 + block.n // _MOST_ROWS
        if not block.is_sparse:
            rows = block.X[::step, self.features]
            return numerics.cross_products(np.column_stack([rows, np.ones(len(rows))]))
        places = np.full(block.d, -1)
        places[self.features] = np.arange(len(self.features))
        sums = np.zeros((len(self.features) + 1,) * 2)
        _add_products(as_rows(block.X), step, places, np.empty(len(sums), np.int64), np.empty(len(sums)), sums)
        return np.asarray(sums + np.tril(sums, -1).T)


@compiled
def _add_products(X: Csr, step: int, places: Integers, columns: Integers, z: Floats, sums: Floats) -> None:
    """Add z·zᵀ of every `step`th row to the lower triangle of `sums`. `columns` and `z` are scratch space."""
    for i in range(0, len(X.starts) - 1, step):
        count = 0
        for at in range(X.starts[i], X.starts[i + 1]):
            if places[X.columns[at]] >= 0:
                columns[count] = places[X.columns[at]]
                z[count] = X.values[at]
                count += 1
        columns[count] = len(sums) - 1
        z[count] = 1.0
        for a in range(count + 1):
            for b in range(a + 1):
                sums[columns[a], columns[b]] += z[a] * z[b]
