"""Problems to learn, and the textbook's rules as plain loops to check against."""

from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

from separatrix.learning.algorithms import ALGORITHMS
from separatrix.learning.fit import as_the_rule_sees, fit
from separatrix.learning.problem import Problem
from separatrix.learning.run import Budget

seeds = st.integers(0, 2**32 - 1)


def problem_of(X, y, weights=None):
    problem = Problem.of(X, y)
    return problem if weights is None else replace(problem, sample_weight=weights)


def trained(algorithm, X, y, weights=None, budget=None, **options):
    return fit(algorithm, ALGORITHMS[algorithm].options(**options), problem_of(X, y, weights), budget or Budget())


def steps_of(result, X, y, k=0, weights=None):
    problem = as_the_rule_sees(problem_of(X, y, weights), result.options, result.scaling)
    replay = ALGORITHMS[result.algorithm].replay
    return [step for chunk in result.run.traces[k] for step in replay(problem, result.options, k, chunk.open(), 0)]


def noisy(seed, n=60, d=5, classes=2, noise=0.1):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    y = (X @ rng.normal(size=(d, classes))).argmax(axis=1)
    y = np.where(rng.random(n) < noise, rng.integers(classes, size=n), y)
    y[:classes] = range(classes)
    return X, y


def tie_heavy(seed, classes=2):
    """One-decimal values: many true scores are zero, so the order of summing decides mistakes."""
    rng = np.random.default_rng(seed)
    n, d = rng.integers(classes + 2, 60), rng.integers(1, 45)
    X = rng.integers(-3, 4, (n, d)) / 10 * (rng.random((n, d)) < 0.7)
    return X, rng.permutation(np.arange(n) % classes)


def g(w, x):
    total = 0.0
    for weight, value in zip(w, x, strict=False):
        total += weight * value
    return total + w[-1]


def plain_perceptron(X, y, epochs, rate=1.0, weights=None):
    """Yields (epoch, row, w) after every visit, with row None if the visit changed nothing."""
    w = [0.0] * (X.shape[1] + 1)
    for epoch in range(1, epochs + 1):
        for i, (x, sign) in enumerate(zip(X.tolist(), y.tolist(), strict=True)):
            wrong = sign * g(w, x) <= 0
            if wrong:
                step = rate * sign * (1.0 if weights is None else weights[i])
                w = [weight + step * value for weight, value in zip(w, [*x, 1.0], strict=True)]
            yield epoch, i if wrong else None, w
