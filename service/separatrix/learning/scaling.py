"""Standardises features, and converts weights back to the user's units."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from scipy import sparse

from separatrix.common.schema import Floats, Integers, Matrix
from separatrix.jit import compiled
from separatrix.learning.compiled.rows import Rows, as_rows, band, blocks, dense
from separatrix.learning.parallel import in_parallel


class Role(IntEnum):
    """A role says what standardising does to a feature."""

    LEAVE = 0  # This is for categories, words, curves and pairs.
    SCALE = 1  # This is for features that came in a sparse format, which centring would fill.
    CENTRE_AND_SCALE = 2


@dataclass(frozen=True)
class Scaling:
    mean: Floats  # (d,)
    scale: Floats  # (d,)

    def apply(self, X: Matrix) -> Matrix:
        if not self.mean.any() and (self.scale == 1).all():
            return X
        if isinstance(X, np.ndarray):
            centred = X - self.mean
            return np.divide(centred, self.scale, out=centred)
        values = np.empty(X.nnz)
        count = _standardised(X.data, X.indices, self.mean, self.scale, values)
        if count < X.shape[0] * np.count_nonzero(self.mean):  # Centring fills in the values that are not stored.
            X = X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(self.mean[None])
            X.sort_indices()
            values = X.data / self.scale[X.indices]
        elif not np.isfinite(values).all():
            raise FloatingPointError
        return sparse.csr_array((values, X.indices, X.indptr), shape=X.shape)

    def to_user(self, W: Floats) -> Floats:
        """Return the same hyperplanes, for rows that have not been standardised."""
        result = W.copy()
        result[..., :-1] /= self.scale
        result[..., -1] -= (result[..., :-1] * self.mean).sum(axis=-1)
        return result

    def to_training(self, W: Floats) -> Floats:
        result = W.copy()
        result[..., -1] += (W[..., :-1] * self.mean).sum(axis=-1)
        result[..., :-1] *= self.scale
        return result


@dataclass(frozen=True)
class Moments:
    """Each feature's weighted mean and spread over some rows. Adding two gives the moments of all their rows."""

    weight: float
    mean: Floats
    squares: Floats  # Σ weight·(x − mean)²

    def __add__(self, other: "Moments") -> "Moments":
        weight = self.weight + other.weight
        shift = other.mean - self.mean
        between = shift**2 * (self.weight * other.weight / weight)
        return Moments(weight, self.mean + shift * (other.weight / weight), self.squares + other.squares + between)

    @property
    def variance(self) -> Floats:
        return self.squares / self.weight

    def scaling(self, roles: Integers) -> Scaling:
        deviation = np.sqrt(self.variance)
        return Scaling(
            mean=np.where(roles == Role.CENTRE_AND_SCALE, self.mean, 0.0),
            scale=np.where((roles == Role.LEAVE) | (deviation == 0), 1.0, deviation),
        )


def moments(X: Matrix, weights: Floats) -> Moments:
    """
    >>> moments(np.array([[0.1, 1], [0.1, 4]]), np.array([2.0, 1.0])).variance.tolist()
    [0.0, 2.0]
    """
    first, *rest = in_parallel(lambda rows: _block_moments(band(X, rows), weights[rows]), blocks(X))
    return sum(rest, first)


def _block_moments(X: Matrix, weights: Floats) -> Moments:
    # Measuring from the first row makes a constant column's spread exactly zero, whatever its value.
    origin = dense(X[:1])[0]
    mean, squares, stored = np.zeros((3, X.shape[1]))
    if isinstance(X, np.ndarray):
        total = _dense_moments(X, weights, origin, mean, squares)
    else:
        total = _csr_moments(as_rows(X), weights, origin, mean, squares, stored)
    if not np.isfinite(squares).all():
        raise FloatingPointError
    return Moments(total, mean, squares)


@compiled
def _standardised(values: Floats, columns: Integers, mean: Floats, scale: Floats, out: Floats) -> int:
    """Standardise the stored values into `out`, and return how many of them were centred."""
    centred = 0
    for at in range(len(out)):
        j = columns[at]
        out[at] = (values[at] - mean[j]) / scale[j]
        centred += mean[j] != 0
    return centred


@compiled
def _dense_moments(X: Floats, weights: Floats, origin: Floats, mean: Floats, squares: Floats) -> float:
    n, d = X.shape
    total = 0.0
    for i in range(n):
        total += weights[i]
        for j in range(d):
            mean[j] += weights[i] * (X[i, j] - origin[j])
    for j in range(d):
        mean[j] = origin[j] + mean[j] / total
    for i in range(n):
        for j in range(d):
            squares[j] += weights[i] * (X[i, j] - mean[j]) ** 2
    return total


@compiled
def _csr_moments(X: Rows, weights: Floats, origin: Floats, mean: Floats, squares: Floats, stored: Floats) -> float:
    total = 0.0
    for i, weight in enumerate(weights):
        total += weight
        for at in range(X.starts[i], X.starts[i + 1]):
            mean[X.columns[at]] += weight * (X.values[at] - origin[X.columns[at]])
            stored[X.columns[at]] += weight
    for j in range(len(mean)):
        zeros = total - stored[j]
        mean[j] = origin[j] + (mean[j] - zeros * origin[j]) / total
        squares[j] = zeros * mean[j] ** 2
    for i, weight in enumerate(weights):
        for at in range(X.starts[i], X.starts[i + 1]):
            squares[X.columns[at]] += weight * (X.values[at] - mean[X.columns[at]]) ** 2
    return total
