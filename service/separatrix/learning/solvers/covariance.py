"""The inverse of the penalised Hessian, H⁻¹, as far as a `Curvature` knows it.

It preconditions Newton's steps, and it gives each direction's degrees of freedom. It is also the posterior covariance
of the weights, from which the intervals of effects come.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from separatrix.common.schema import Flags, Floats
from separatrix.learning.solvers.curvature import Curvature

_ROUNDING = 1e-5  # The diagonal is raised by this share, so that rounding cannot make the matrix indefinite.
_RANDOM_ROWS = 64


@dataclass(frozen=True)
class Covariance:
    curvature: Curvature
    matrix: Floats  # (K, m, m) This is H⁻¹ among the leading directions.
    diagonal: Floats  # (K, p)

    @classmethod
    def of(cls, curvature: Curvature) -> Self:
        from scipy.linalg import lapack  # numpy's inverse ignores the symmetry, and takes three times as long.

        along = np.arange(curvature.leading.shape[1])
        H = curvature.matrix.copy()
        H[:, along, along] = H[:, along, along] * (1 + _ROUNDING) + 1
        for own in H if len(along) else []:
            if lapack.dpotrf(own.T, overwrite_a=True)[1] or lapack.dpotri(own.T, overwrite_c=True)[1]:
                raise FloatingPointError
        matrix = H + H.mT
        matrix[:, along, along] /= 2
        diagonal = 1 / (1 + curvature.diagonal)
        np.put_along_axis(diagonal, curvature.leading, matrix[:, along, along], axis=1)
        return cls(curvature, matrix, diagonal)

    @property
    def free_share(self) -> float:
        """Return the share of the scores that are free to vary. Those of several classes sum to zero."""
        K = len(self.diagonal)
        return (K - 1) / K if K > 1 else 1.0

    @property
    def degrees_of_freedom(self) -> Floats:
        """Return how far the rows, and not the prior, decide each direction. It is at most 1 for each free score."""
        return np.asarray(self.free_share * (1 - self.diagonal).sum(axis=0))

    def times(self, G: Floats) -> Floats:
        """Return H⁻¹·G, where G has a row for each hyperplane. With one hyperplane, it may hold several vectors."""
        means = self.curvature.means
        leading = (np.arange(len(G))[:, None], self.curvature.leading)
        centred = G[:, :-1] - G[:, -1:] * means
        U = np.empty_like(G)
        U[:, :-1] = centred * self.diagonal
        U[leading] = (self.matrix @ centred[leading][..., None])[..., 0]
        U[:, -1] = G[:, -1] / self.curvature.totals - np.vecdot(U[:, :-1], means)
        return U - U.mean(axis=0) if len(self.diagonal) > 1 else U

    def root(self, k: int, is_wanted: Flags) -> Floats:
        """Return a matrix R for which Rᵀ·R is hyperplane k's covariance among the wanted directions.

        So the standard error of any linear function of their weights is the norm of its values on R's rows. The
        directions that are not leading share a few rows, in which their signs are random.
        """
        places = np.flatnonzero(is_wanted[self.curvature.leading[k]])
        leading = self.curvature.leading[k, places]
        others = np.setdiff1d(np.flatnonzero(is_wanted), leading, assume_unique=True)
        R = np.zeros((len(leading) + (_RANDOM_ROWS if len(others) else 1), len(is_wanted) + 1))
        signs = 2 * np.random.default_rng(0).integers(2, size=(len(R) - len(leading), len(others)), dtype=np.int8) - 1
        R[len(leading) :, others] = signs * np.sqrt(self.diagonal[k, others] / _RANDOM_ROWS)
        R[: len(leading), leading] = np.linalg.cholesky(self.matrix[k][np.ix_(places, places)]).T
        return np.asarray(R * self._shrinkage)

    @property
    def deviations(self) -> Floats:
        """Return the standard error of each direction alone."""
        return np.asarray(np.sqrt(self.diagonal) * self._shrinkage)

    @property
    def _shrinkage(self) -> float:
        """Return a factor for errors.

        Variances shrink by `free_share` if all classes are confused alike, and hardly at all if each has one rival.
        This takes the middle.
        """
        return float(self.free_share**0.25)
