"""An order of visits that follows from the rows' content, so that it does not matter how they were sorted."""

import numpy as np

from separatrix.common.schema import Integers
from separatrix.learning.hyperplanes import Hyperplanes
from separatrix.learning.problem import Problem

_GOLDEN_FRACTION = np.uint64(0x9E3779B97F4A7C15)  # This is 2⁶⁴ / φ. Its multiples modulo 2⁶⁴ are evenly spread.


def mixed_order(problem: Problem) -> Integers:
    """Return the rows in an order that spreads each class, and each set of equal rows, evenly over the pass.

    The rows are sorted by class and then along a fixed random direction, which undoes the order that they came in. The
    i-th of them is visited at the time i / φ modulo 1. Sorting by a hash alone would leave equal rows in a run.

    >>> problem = Problem.of(np.ones((8, 1)), [0, 0, 0, 0, 1, 1, 1, 1])
    >>> problem.classes[mixed_order(problem)].tolist()
    [0, 1, 0, 1, 1, 0, 1, 0]
    """
    if problem.n == 1:
        return np.zeros(1, np.int64)
    direction = np.random.default_rng(0).random((1, problem.d + 1))
    places = Hyperplanes(direction).scores(problem.X)[:, 0]  # Unlike BLAS, it rounds a row alike wherever that stands.
    by_content = np.lexsort((problem.sample_weight, places, problem.classes))
    times = np.arange(problem.n, dtype=np.uint64) * _GOLDEN_FRACTION
    return by_content[np.argsort(times)]
