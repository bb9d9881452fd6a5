"""Compile the loops of every rule and solver, or load them from the disk cache."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
from scipy import sparse

from separatrix.learning.algorithms import ALGORITHMS, online_logistic
from separatrix.learning.algorithms.logistic import LogisticOptions
from separatrix.learning.fit import fit
from separatrix.learning.hyperplanes import Hyperplanes
from separatrix.learning.kernels import Linear, gram_matrix
from separatrix.learning.options import EpochOptions
from separatrix.learning.problem import Problem
from separatrix.learning.run import Budget
from separatrix.learning.solvers.hinge import coordinates

_RULES: list[tuple[str, dict[str, object]]] = [
    *((name, {}) for name, each in ALGORITHMS.items() if issubclass(each.options, EpochOptions)),
    ("perceptron", {"multiclass": "joint"}),
    ("averaged_perceptron", {"multiclass": "joint"}),
    ("dual_perceptron", {"kernel": {"name": "rbf"}}),
]


def _problems() -> Iterator[Problem]:
    """Yield a small problem for each layout of rows: with a Gram matrix, dense and CSR."""
    for n, layout in (6, np.asarray), (9, np.asarray), (6, sparse.csr_array):
        yield Problem.of(layout(np.linspace(-1, 1, n)[:, None]), np.arange(n) % 3)


def _warm_rule(name: str, settings: dict[str, object]) -> None:
    algorithm = ALGORITHMS[name]
    for problem in _problems():
        result = fit(name, algorithm.options.model_validate(settings | {"max_epochs": 8}), problem, Budget())
        next(algorithm.replay(problem, result.options, 0, result.run.traces[0][0].open(), 0))


def _warm_solvers() -> None:
    Hyperplanes(np.zeros((8, 2))).scores(np.zeros((64, 1)))
    for problem in _problems():
        X = problem.X
        gram_matrix(X, Linear())
        for classes in problem.classes, problem.classes % 2:
            fit("logistic", LogisticOptions(), Problem.of(X, classes), Budget())
        list(islice(coordinates.iterates(X, problem.signs_of(slice(None), 0), problem.sample_weight), 2))


def _warm_online_logistic() -> None:
    for problem in _problems():
        resume = {"w": np.zeros((3, 2)), "precision": np.ones((3, 2)), "epochs": np.array(0)}
        run = online_logistic.train(replace(problem, resume=resume), LogisticOptions(), Budget())
        next(online_logistic.replay(problem, LogisticOptions(), 0, run.traces[0][0].open(), 0))


# No step depends on another, so separate processes can share them.
WARMING_STEPS: list[Callable[[], None]] = [
    _warm_solvers,
    *(partial(_warm_rule, name, settings) for name, settings in _RULES),
    _warm_online_logistic,
]
