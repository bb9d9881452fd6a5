"""Standardisation, and the way back to the user's units."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from scipy import sparse

from separatrix.learning.rows import blocks
from separatrix.schema import Floats, Integers, Matrix


class Role(IntEnum):
    """What standardising does to a feature."""

    LEAVE = 0  # One-hot and word features.
    SCALE = 1  # Features that came in a sparse format: centring would fill them.
    CENTRE_AND_SCALE = 2


@dataclass(frozen=True)
class Scaling:
    mean: Floats  # (d,)
    scale: Floats  # (d,)

    def apply(self, X: Matrix) -> Matrix:
        if isinstance(X, np.ndarray):
            centred = X - self.mean
            return np.divide(centred, self.scale, out=centred)
        if self.mean.any():
            X = X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(self.mean[None])
            X.sort_indices()
        values = self.scale[X.indices]
        np.divide(X.data, values, out=values)
        return sparse.csr_array((values, X.indices, X.indptr), shape=X.shape)

    def to_user(self, W: Floats) -> Floats:
        """The same hyperplanes, for rows that have not been standardised."""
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
    """Each feature's mean and spread. The moments of two sets of rows add up to those of both."""

    rows: int
    mean: Floats
    squares: Floats  # Σ (x − mean)²

    def __add__(self, other: "Moments") -> "Moments":
        rows, shift = self.rows + other.rows, other.mean - self.mean
        between = shift**2 * (self.rows * other.rows / rows)
        return Moments(rows, self.mean + shift * (other.rows / rows), self.squares + other.squares + between)

    @property
    def deviation(self) -> Floats:
        return np.sqrt(self.squares / self.rows)

    def scaling(self, roles: Integers) -> Scaling:
        deviation = self.deviation
        return Scaling(
            mean=np.where(roles == Role.CENTRE_AND_SCALE, self.mean, 0.0),
            scale=np.where((roles == Role.LEAVE) | (deviation == 0), 1.0, deviation),
        )


def moments(X: Matrix) -> Moments:
    """
    >>> moments(np.array([[0.1, 1], [0.1, 1], [0.1, 4]])).deviation.round(3).tolist()
    [0.0, 1.414]
    """
    first, *rest = (_block_moments(X[block]) for block in blocks(X))
    return sum(rest, first)


def _block_moments(X: Matrix) -> Moments:
    # Measuring from the first row makes a constant column's spread exactly zero, whatever its value.
    n, d = X.shape
    if isinstance(X, np.ndarray):
        shifted = X - X[0]
        offset = shifted.mean(axis=0)
        shifted -= offset
        return Moments(n, X[0] + offset, np.square(shifted, out=shifted).sum(axis=0))
    origin = X[:1].toarray()[0]
    zeros = n - np.bincount(X.indices, minlength=d)
    mean = origin + (np.bincount(X.indices, X.data - origin[X.indices], d) - zeros * origin) / n
    return Moments(n, mean, np.bincount(X.indices, (X.data - mean[X.indices]) ** 2, d) + zeros * mean**2)
