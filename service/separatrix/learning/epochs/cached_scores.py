"""A cache of score estimates for `problem.g`, which otherwise estimates each row's score with a vectorised sum.

With few rows and many epochs it is cheaper to keep w·x of every row current through the Gram matrix. An update then
takes n more steps, and every visit takes d fewer.
"""

import numpy as np

from separatrix.common.packing import aligned
from separatrix.common.schema import Floats
from separatrix.learning.compiled.rows import WithGram
from separatrix.learning.problem import Data, Problem


class ScoreCache:
    """Each row of `extended` holds a hyperplane, and then either its cached w·x or padding to a cache line."""

    def __init__(self, problem: Problem, W: Floats, epochs: int) -> None:
        n, d = problem.X.shape
        self.problem = problem
        self.rows: WithGram | None = None
        if problem.is_exact:  # Exact scores need no estimates.
            self.W = self.extended = W.copy()
            return
        is_cached = not problem.is_sparse and n <= min(8 * d, 1024, epochs) and problem.peak < 1e100
        self.rows = WithGram(problem.X, problem.X @ problem.X.T) if is_cached else None
        self.extended = aligned((len(W), d + 1 + (n if is_cached else 0 if problem.is_sparse else -(d + 1) % 8)))
        self.W = self.extended[:, : d + 1]
        self.W[:] = W

    def refresh(self, growth: float, updates: int) -> Data:
        """Return the rows, with an error bound that holds during up to `updates` updates."""
        data = self.problem.data_for(self.W, growth)
        if not self.rows:
            return data
        with np.errstate(over="ignore", invalid="ignore"):  # The error bound is then infinite.
            self.extended[:, data.d + 1 :] = self.W[:, :-1] @ self.problem.X.T
        # A sum's error bound allows for d + 2 roundings. Each update adds one to the estimate and one to w.
        return data._replace(X=self.rows, error_bound=data.error_bound * (2 + updates / (data.d + 2)))
