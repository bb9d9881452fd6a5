"""Compile every kernel, or load it from the disk cache, before a request has to wait for it."""

from functools import cache
from itertools import islice

import numpy as np
from scipy import sparse

from separatrix.learning.algorithms import ALGORITHMS
from separatrix.learning.fit import fit
from separatrix.learning.gram import Linear, gram_matrix
from separatrix.learning.hinge import coordinates
from separatrix.learning.problem import Problem
from separatrix.learning.run import Budget

_VARIANTS: list[tuple[str, dict[str, object]]] = [
    *((name, {}) for name in ALGORITHMS),
    ("perceptron", {"multiclass": "joint"}),
    ("averaged_perceptron", {"multiclass": "joint"}),
    ("dual_perceptron", {"kernel": {"name": "rbf"}}),
]


@cache
def warm() -> None:
    """Run each algorithm on each layout of rows: tabulated, dense and CSR."""
    for n, layout in (6, np.asarray), (9, np.asarray), (6, sparse.csr_array):
        X, classes = layout(np.linspace(-1, 1, n)[:, None]), np.arange(n, dtype=np.int32) % 3
        problem = Problem(X, classes, np.arange(3, dtype=np.int32), list("abc"), np.ones(n), np.zeros(1, np.int8))
        for name, settings in _VARIANTS:
            algorithm = ALGORITHMS[name]
            brief = {"max_epochs": 8} if "max_epochs" in algorithm.options.model_fields else {}
            result = fit(name, algorithm.options.model_validate(settings | brief), problem, Budget())
            next(algorithm.replay(problem, result.options, 0, result.run.traces[0][0].open(), 0))
        gram_matrix(X, Linear())
        list(islice(coordinates.iterates(X, problem.signs[:, 0].copy(), problem.weights), 2))
