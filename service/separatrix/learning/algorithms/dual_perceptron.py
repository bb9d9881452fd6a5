"""The perceptron in its dual form: one coefficient per row, and rows meet only in inner products.

    g(x) = Σ αⱼ·yⱼ·K(xⱼ, x) + b

Visit the rows in order. When yᵢ·g(xᵢ) ≤ 0:

    αᵢ += η        b += η·yᵢ

Li Hang, Statistical Learning Methods, chapter 2.
"""

import time
from collections.abc import Iterable, Iterator
from typing import Self

import numpy as np

from separatrix.jit import compiled
from separatrix.learning.compiled.rows import WORK_PER_CALL, add_rows
from separatrix.learning.epochs.driver import Walk, Walker, ends_epoch, judge_epoch, next_stretch, record, stretch
from separatrix.learning.expansion import Expansion
from separatrix.learning.kernels import Gram, Kernel, Linear, Rbf, gram_cache, gram_slot
from separatrix.learning.options import Rate, WalkOptions
from separatrix.learning.parallel import reserve_per_thread
from separatrix.learning.problem import Data, Problem, finite, sign
from separatrix.learning.run import Algorithm, Budget, Run
from separatrix.learning.trace.chunks import Step
from separatrix.learning.trace.update_log import logged_rows
from separatrix.packing import Arrays
from separatrix.schema import Floats


class DualOptions(WalkOptions):
    learning_rate: Rate = 1.0
    kernel: Kernel = Linear()

    def resolve(self, problem: Problem) -> Self:
        options = super().resolve(problem)
        if isinstance(self.kernel, Rbf) and self.kernel.gamma is None:
            variance = float(problem.moments.squares.sum() / problem.n)
            return options.model_copy(update={"kernel": Rbf(name="rbf", gamma=1 / max(variance, 1e-300))})
        return options


def train(problem: Problem, options: DualOptions, budget: Budget) -> Run:
    # G[k, i] is Σ αⱼ·yⱼ·K(xⱼ, xᵢ), kept current so that a visit is one look-up. Both end with the bias.
    reserve_per_thread("Keeping a coefficient for each row and class", 56 * problem.K * problem.n)
    A, G = np.zeros((2, problem.K, problem.n + 1))
    gram, cycles_in = gram_cache(problem.X, options.kernel), G if isinstance(options.kernel, Linear) else None
    walker = Walker(problem, options, budget, {"a": A}, cycles_in=cycles_in, update_cost=problem.n * problem.row_cost)
    seconds, pace = budget.seconds, _seconds_per_product(problem, options.kernel)
    for walk in walker:
        _sweep(problem.data, options.learning_rate, gram, A, G, walk)
        if pace:  # Assessing the model takes the kernel of each support row with every row, and with the support.
            support = np.count_nonzero(A.any(axis=0))
            budget.seconds = seconds - pace * support * (problem.n + support)
    W, expansion = _model(problem, options.kernel, A, range(problem.K))
    return walker.run(np.zeros_like(W), W, alpha=A[:, :-1], expansion=expansion)


def _seconds_per_product(problem: Problem, K: Kernel) -> float:
    """The time to score one row against one support row. It is zero where the total is too short to matter."""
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
def _sweep(data: Data, rate: float, gram: Gram, A: Floats, G: Floats, walk: Walk) -> None:
    while next_stretch(walk):
        for k in range(len(A)):
            for position in stretch(walk, k):
                i = walk.order[position]
                y = sign(data, i, k)
                if y * finite(G[k, i] + G[k, -1]) <= data.min_margin:
                    step = rate * data.sample_weight[i]
                    A[k, i] += step
                    A[k, -1] = G[k, -1] = G[k, -1] + step * y
                    products, g = gram.cached[gram_slot(gram, data.X, i)], G[k]
                    for j in range(len(products)):
                        g[j] += step * y * products[j]
                    record(walk, k, position)
        if ends_epoch(walk):
            judge_epoch(walk, G)


def _model(problem: Problem, K: Kernel, A: Floats, planes: Iterable[int]) -> tuple[Floats, Expansion | None]:
    """w = Σ αⱼ·yⱼ·xⱼ with the linear kernel. With another, the sum has to stay a sum."""
    support, W = np.flatnonzero(A[:, :-1].any(axis=0)), np.zeros((len(A), problem.d + 1))
    C = A.take(np.append(support, -1), axis=1)
    C[:, :-1] *= [problem.signs_of(support, k) for k in planes]
    if isinstance(K, Linear):
        for w, c in zip(W, C, strict=True):
            add_rows(problem.data.X, support, c, w)
    W[:, -1] = A[:, -1]
    return W, None if isinstance(K, Linear) else Expansion(K, problem.X[support], C, problem.scaling)


def replay(problem: Problem, options: DualOptions, k: int, log: Arrays, skip: int) -> Iterator[Step]:
    rows, a = logged_rows(log, problem.n), log["a"]
    steps = options.learning_rate * problem.sample_weight[rows]
    biases = np.cumsum(np.append(a[-1], steps * problem.signs_of(rows, k)))[1:]
    np.add.at(a, rows[:skip], steps[:skip])
    for at in range(skip, len(rows)):
        a[rows[at]] += steps[at]
        a[-1] = biases[at]
        W, expansion = _model(problem, options.kernel, a[None], [k])
        yield Step(W[0], rows[at : at + 1], options.learning_rate, alpha=a[:-1].copy(), expansion=expansion)


ALGORITHM = Algorithm(
    "The perceptron through inner products of rows. With a kernel its boundary curves.",
    DualOptions,
    train,
    replay,
    matrix="gram",
    uses_kernel=True,
)
