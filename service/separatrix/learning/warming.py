"""Compile every kernel, or load it from the disk cache, before a request has to wait for it."""

from functools import cache

import numpy as np
from scipy import sparse

from separatrix.learning.algorithms import ALGORITHMS
from separatrix.learning.fit import fit
from separatrix.learning.gram import gram_matrix
from separatrix.learning.problem import Problem
from separatrix.learning.run import Budget


@cache
def warm() -> None:
    """Run each algorithm on each layout of rows: tabulated, dense and CSR."""
    for n, layout in (8, np.asarray), (10, np.asarray), (8, sparse.csr_array):
        X = layout(np.linspace(-1, 1, n)[:, None])
        classes = (np.arange(n) >= n // 2).astype(np.int32)
        problem = Problem(X, classes, np.ones(1, np.int32), np.ones(n), np.zeros(1, np.int8))
        for name, algorithm in ALGORITHMS.items():
            result = fit(name, algorithm.options(), problem, Budget())
            next(algorithm.replay(problem, result.options, 0, result.run.traces[0][0].open(), 0))
        gram_matrix(X)
