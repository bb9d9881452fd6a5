"""The cheapest estimate of a score that is good enough to tell most rows from mistakes."""

import numpy as np

from separatrix.learning.compiled.rows import Tabulated
from separatrix.learning.problem import Problem
from separatrix.packing import aligned
from separatrix.schema import Floats


class Screen:
    """Rows and weights for a kernel that judges rows with `is_mistake`.

    Usually the estimate is a vectorised sum. With few rows and many epochs it is cheaper to keep every
    row's score current through the Gram matrix: n more steps for an update, and d fewer for every visit.
    """

    def __init__(self, problem: Problem, W: Floats, epochs: int) -> None:
        X, n, d = problem.X, problem.n, problem.d
        self.problem, self.data = problem, problem.data
        self.tabulated = isinstance(X, np.ndarray) and n <= min(8 * d, 1024, epochs) and problem.peak < 1e100
        if self.tabulated:
            self.data = problem.data._replace(X=Tabulated(X, X @ X.T + 1))
        spare = n if self.tabulated else 0 if problem.is_sparse else -(d + 1) % 8  # To the end of a cache line.
        self.extended = aligned((len(W), d + 1 + spare))
        self.W = self.extended[:, : d + 1]
        self.W[:] = W

    def refresh(self, growth: float, updates: int) -> float:
        """Get ready for up to `updates` updates, and return how far an estimate can be out during them."""
        problem, error_bound = self.problem, self.problem.error_bound(self.W, growth)
        if not self.tabulated:
            return error_bound
        with np.errstate(over="ignore", invalid="ignore"):  # The doubt is then infinite.
            self.extended[:, problem.d + 1 :] = self.W[:, :-1] @ problem.X.T + self.W[:, -1:]
        # A sum's doubt allows for d + 2 roundings. Each update adds one to the estimate and one to w.
        return error_bound * (2 + updates / (problem.d + 2))
