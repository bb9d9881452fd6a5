"""The pseudo-inverse of rows that are measured from their group's mean, for rules that apply it many times.

The matrix is Z = √weight·(x − mean of its group). Its columns are brought to length 1 before its rank is judged, so
dependent columns get the shortest solution in that scale. Z is factorised if it is narrow. Otherwise LSMR applies
the inverse without forming Z, and sparse rows stay sparse.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from separatrix.common.interruption import poll
from separatrix.common.schema import Floats, Integers
from separatrix.learning.compiled.rows import dense
from separatrix.learning.parallel import reserve_per_thread
from separatrix.learning.problem import Problem
from separatrix.learning.scaling import moments
from separatrix.learning.solvers import numerics

WIDEST = 2_000


class Deviations:
    """The matrix Z. A group without rows has a total of 0, and a mean of zeros."""

    def __init__(self, problem: Problem, groups: Integers, count: int) -> None:
        reserve_per_thread("Taking the means", problem.nbytes + 8 * count * problem.d)
        self.problem = problem
        self.groups = groups
        self.root = np.sqrt(problem.sample_weight)
        self.totals = np.zeros(count)  # This is the weight of each group's rows.
        self.means = np.zeros((count, problem.d))
        self.squares = np.zeros(problem.d)  # This is the diagonal of Zᵀ·Z.
        ends = np.cumsum(np.bincount(groups, minlength=count))
        for group, rows in enumerate(np.split(np.argsort(groups, kind="stable"), ends[:-1])):
            poll()
            if len(rows):
                own = moments(problem.X[rows], problem.sample_weight[rows])
                self.totals[group] = own.weight
                self.means[group] = own.mean
                self.squares += own.squares

    def bands(self) -> Iterator[Floats]:
        height = max(4 * self.problem.d, (1 << 16) // self.problem.d)
        for start in range(0, self.problem.n, height):
            poll()
            rows = slice(start, start + height)
            yield self.root[rows, None] * (dense(self.problem.X[rows]) - self.means[self.groups[rows]])

    def times(self, w: Floats) -> Floats:
        """Return Z·w."""
        poll()
        return np.asarray(self.root * (self.problem.X @ w - (self.means @ w)[self.groups]))

    def transposed_times(self, u: Floats) -> Floats:
        """Return Zᵀ·u."""
        u = self.root * u
        return np.asarray(self.problem.transposed @ u - np.bincount(self.groups, u, len(self.means)) @ self.means)


class PseudoInverse:
    """Singular values up to `cutoff` count as zero. `rank` is None where Z is too wide to factorise."""

    def __init__(self, Z: Deviations, cutoff: float) -> None:
        n, d = Z.problem.X.shape
        self.Z = Z
        self.scale = np.divide(1, np.sqrt(Z.squares), out=np.zeros(d), where=Z.squares > 0)
        self.factor: Floats | None = None  # (rank, d) This is F, where (Zᵀ·Z)⁺ = Fᵀ·F.
        self.rank: int | None = None
        if (d if Z.problem.is_sparse else min(n, d)) <= WIDEST:
            reserve_per_thread("Factorising the features", 8 * d * (6 * min(n, d) + 3 * min(n, 4 * d)))
            R = np.empty((0, d))
            for band in Z.bands():
                R = numerics.qr(np.vstack([R, band * self.scale]))
            values, directions = numerics.svd(R)
            self.rank = int((values > cutoff).sum())
            self.factor = directions[: self.rank] / values[: self.rank, None] * self.scale

    def solve(self, targets: Floats) -> Floats:
        """Return Z⁺·targets, the w that brings Z·w closest to them."""
        if self.factor is None:
            return self.scale * _lsmr(self._operator(), targets)
        return self.solve_scatter(self.Z.transposed_times(targets))

    def solve_scatter(self, v: Floats) -> Floats:
        """Return (Zᵀ·Z)⁺·v."""
        if self.factor is None:
            return self.solve(_lsmr(self._operator().T, self.scale * v))
        poll()
        return np.asarray(self.factor @ v @ self.factor)

    def _operator(self) -> Any:
        from scipy.sparse.linalg import LinearOperator

        Z = self.Z
        return LinearOperator(
            Z.problem.X.shape,
            lambda v: Z.times(self.scale * v),
            lambda u: self.scale * Z.transposed_times(u),
            dtype=float,
        )


def _lsmr(operator: Any, targets: Floats) -> Floats:
    from scipy.sparse.linalg import lsmr

    return np.asarray(lsmr(operator, targets, atol=1e-11, btol=1e-11, maxiter=10_000)[0])
