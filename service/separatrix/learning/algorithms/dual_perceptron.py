"""The perceptron in its dual form: one coefficient per row, and rows meet only in inner products.

    g(x) = Σ αⱼ·yⱼ·K(xⱼ, x) + b

Visit the rows in order. When yᵢ·g(xᵢ) ≤ 0:

    αᵢ += η        b += η·yᵢ

Li Hang, Statistical Learning Methods, chapter 2.
"""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field

from separatrix.learning.gram import Gram, Kernel, Linear, gram_cache, gram_slot
from separatrix.learning.options import WalkOptions
from separatrix.learning.problem import Data, Problem, finite, sign
from separatrix.learning.rows import add_rows, kernel
from separatrix.learning.run import Algorithm, Budget, Run
from separatrix.learning.trace import Step
from separatrix.learning.walk import (
    Walk,
    Walker,
    ends_epoch,
    judge_epoch,
    logged_rows,
    next_stretch,
    record,
    stretch,
)
from separatrix.packing import Arrays
from separatrix.schema import Floats, Number


class DualOptions(WalkOptions):
    learning_rate: Annotated[Number, Field(gt=0, le=1)] = 1.0
    kernel: Kernel = Linear()


def train(problem: Problem, options: DualOptions, budget: Budget) -> Run:
    # G[k, i] is Σ αⱼ·yⱼ·K(xⱼ, xᵢ), kept current so that a visit is one look-up. Both end with the bias.
    A, G = np.zeros((2, problem.K, problem.n + 1))
    gram = gram_cache(problem.X)
    walker = Walker(problem, options, budget, {"a": A}, cycles_in=G, update_cost=problem.n * problem.row_cost)
    for walk in walker:
        _sweep(problem.data, options.learning_rate, gram, A, G, walk)
    W = np.array([_hyperplane(problem, k, a) for k, a in enumerate(A)])
    return walker.run(np.zeros_like(W), W, alpha=A[:, :-1])


@kernel
def _sweep(data: Data, rate: float, gram: Gram, A: Floats, G: Floats, walk: Walk) -> None:
    while next_stretch(walk):
        for k in range(len(A)):
            for position in stretch(walk, k):
                i = walk.order[position]
                y = sign(data, i, k)
                if y * finite(G[k, i] + G[k, -1]) <= data.slack:
                    step = rate * data.weights[i]
                    A[k, i] += step
                    A[k, -1] = G[k, -1] = G[k, -1] + step * y
                    products, g = gram.cached[gram_slot(gram, data.X, i)], G[k]
                    for j in range(len(products)):
                        g[j] += step * y * products[j]
                    record(walk, k, position)
        if ends_epoch(walk):
            judge_epoch(walk, G)


def _hyperplane(problem: Problem, k: int, a: Floats) -> Floats:
    """w = Σ αⱼ·yⱼ·xⱼ, and the bias."""
    support, w = np.flatnonzero(a[:-1]), np.zeros(problem.d + 1)
    add_rows(problem.data.X, support, a[support] * problem.signs_of(support, k), w)
    w[-1] = a[-1]
    return w


def replay(problem: Problem, options: DualOptions, k: int, log: Arrays, skip: int) -> Iterator[Step]:
    rows, a = logged_rows(log, problem.n), log["a"]
    steps = options.learning_rate * problem.weights[rows]
    biases = np.cumsum(np.append(a[-1], steps * problem.signs_of(rows, k)))[1:]
    np.add.at(a, rows[:skip], steps[:skip])
    for at in range(skip, len(rows)):
        a[rows[at]] += steps[at]
        a[-1] = biases[at]
        yield Step(_hyperplane(problem, k, a), rows[at : at + 1], options.learning_rate, alpha=a[:-1].copy())


ALGORITHM = Algorithm(DualOptions, train, replay)
