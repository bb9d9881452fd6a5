"""The model of a nonlinear kernel: g(x) = Σ cⱼ·K(xⱼ, x) + b, over the rows with cⱼ = αⱼ·yⱼ ≠ 0."""

import time
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from separatrix.common.interruption import poll
from separatrix.common.schema import Floats, Matrix
from separatrix.jit import compiled
from separatrix.learning.compiled.rows import WORK_PER_CALL, Rows, as_rows
from separatrix.learning.hyperplanes import Hyperplanes
from separatrix.learning.kernels import Formula, Kernel, Linear, formula_of, products
from separatrix.learning.problem import Problem
from separatrix.learning.scaling import Scaling


@dataclass(frozen=True)
class Expansion:
    kernel: Kernel
    support: Matrix  # (m, d) These rows are in the units that the rule ran in.
    C: Floats  # (K, m + 1) The bias is last.
    scaling: Scaling | None
    known_norms: list[float] | None = None

    def scores(self, X: Matrix) -> Floats:
        """Return g(x) of every row under every hyperplane, of shape (n, K)."""
        with np.errstate(over="ignore"):  # The caller detects overflow from the scores.
            rows = as_rows(sparse.csr_array(self.scaling.apply(X) if self.scaling else X))
        scores = np.empty((X.shape[0], len(self.C)))
        z = np.zeros(X.shape[1] + 1)
        values = np.empty(len(self.C.T) - 1)
        formula = formula_of(self.kernel)
        support = as_rows(self.support)
        height = 1 + WORK_PER_CALL // (1 + self.support.size + 16 * self.C.size)
        for start in range(0, len(scores), height):
            poll()
            band = rows._replace(starts=rows.starts[start : start + height + 1])
            _expand(formula, band, support, self.C, z, values, scores[start : start + height])
        return scores

    @cached_property
    def norms(self) -> list[float]:
        """Return ‖w‖ in the kernel's space: ‖w‖² = Σ cᵢ·(g(xᵢ) − b)."""
        if self.known_norms is not None:
            return self.known_norms
        squares = (self.C[:, :-1].T * (replace(self, scaling=None).scores(self.support) - self.C[:, -1])).sum(axis=0)
        return list(map(float, np.sqrt(squares.clip(min=0))))


Boundary = Hyperplanes | Expansion


def seconds_per_product(problem: Problem, K: Kernel) -> float:
    """Estimate the time to score one row against one support row. It is zero where the total is too short to matter."""
    if isinstance(K, Linear) or problem.n**2 * (problem.row_cost + problem.K) < 5 * WORK_PER_CALL:
        return 0.0
    support = problem.X[:256]
    sample = Expansion(K, support, np.zeros((problem.K, support.shape[0] + 1)), None)
    sample.scores(support[:1])  # The first call loads compiled code.
    rows = problem.X[: 1 + WORK_PER_CALL // (4 * 256 * (problem.row_cost + problem.K))]
    started = time.perf_counter()
    sample.scores(rows)
    return float((time.perf_counter() - started) / (rows.shape[0] * support.shape[0]))


@compiled
def _expand(formula: Formula, X: Rows, support: Rows, C: Floats, z: Floats, values: Floats, scores: Floats) -> None:
    for i in range(len(scores)):
        products(formula, X, i, support, z, values)
        for k in range(len(C)):
            total = 0.0
            for j in range(len(values)):
                total += C[k, j] * values[j]
            scores[i, k] = total + C[k, -1]
