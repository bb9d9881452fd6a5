"""Compile the loops of every rule and solver, or load them from the disk cache."""

from dataclasses import replace
from functools import cache
from itertools import islice

import numpy as np
from scipy import sparse

from separatrix.learning.algorithms import ALGORITHMS, online_logistic
from separatrix.learning.algorithms.logistic import LogisticOptions, binary_loss, multinomial_loss
from separatrix.learning.fit import fit
from separatrix.learning.hyperplanes import Hyperplanes
from separatrix.learning.kernels import Linear, gram_matrix
from separatrix.learning.options import EpochOptions
from separatrix.learning.problem import Problem
from separatrix.learning.run import Budget
from separatrix.learning.screening import product_gains
from separatrix.learning.solvers.hinge import coordinates
from separatrix.learning.solvers.refit import Refitter

# Only the epoch-based rules are fitted. The solvers' loops are called directly, as scipy's optimiser is slow to import.
_RULES: list[tuple[str, dict[str, object]]] = [
    *((name, {}) for name, each in ALGORITHMS.items() if issubclass(each.options, EpochOptions)),
    ("perceptron", {"multiclass": "joint"}),
    ("averaged_perceptron", {"multiclass": "joint"}),
    ("dual_perceptron", {"kernel": {"name": "rbf"}}),
]


@cache
def warm_rules() -> None:
    """Run each compiled function on each layout of rows: with a Gram matrix, dense and CSR."""
    Hyperplanes(np.zeros((8, 2))).scores(np.zeros((64, 1)))
    for n, layout in (6, np.asarray), (9, np.asarray), (6, sparse.csr_array):
        X = layout(np.linspace(-1, 1, n)[:, None])
        problem = Problem.of(X, np.arange(n) % 3)
        for name, settings in _RULES:
            algorithm = ALGORITHMS[name]
            result = fit(name, algorithm.options.model_validate(settings | {"max_epochs": 8}), problem, Budget())
            next(algorithm.replay(problem, result.options, 0, result.run.traces[0][0].open(), 0))
        gram_matrix(X, Linear())
        Refitter.of(problem).fit(LogisticOptions())
        product_gains(X, np.ones((n, 1)), np.ones((n, 1)))
        binary_loss(problem, np.zeros((1, 2)))
        multinomial_loss(problem, np.zeros((3, 2)))
        resume = {"w": np.zeros((3, 2)), "precision": np.ones((3, 2)), "epochs": np.array(0)}
        run = online_logistic.train(replace(problem, resume=resume), LogisticOptions(), Budget())
        next(online_logistic.replay(problem, LogisticOptions(), 0, run.traces[0][0].open(), 0))
        list(islice(coordinates.iterates(X, problem.signs_of(slice(None), 0), problem.sample_weight), 2))
