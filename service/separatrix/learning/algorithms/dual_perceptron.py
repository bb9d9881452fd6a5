"""The perceptron in its dual form: one coefficient per row, with rows used only through inner products.

    g(x) = Σ αⱼ·yⱼ·K(xⱼ, x) + b

Visit the rows in order. When yᵢ·g(xᵢ) ≤ 0:

    αᵢ += η        b += η·yᵢ

Li Hang, Statistical Learning Methods, chapter 2.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np

from separatrix.common.packing import Arrays
from separatrix.common.schema import Floats
from separatrix.jit import compiled, inline
from separatrix.jit.interpreting import suited_to
from separatrix.learning.compiled.rows import add_rows
from separatrix.learning.epochs import loops
from separatrix.learning.epochs.driver import EpochDriver
from separatrix.learning.expansion import Expansion, seconds_per_product
from separatrix.learning.kernels import Gram, Kernel, Linear, Rbf, add_gram_row, gram_cache
from separatrix.learning.options import ArithmeticOptions, OrderOptions, Rate
from separatrix.learning.problem import Data, Problem, checked
from separatrix.learning.run import Algorithm, Budget, Run
from separatrix.learning.trace.chunks import Step
from separatrix.learning.trace.update_log import logged_rows


class Dual(NamedTuple):
    A: Floats  # (K, n + 1) Each row holds α and then b.
    sums: Floats  # (K, n + 1) Each row holds Σ αⱼ·yⱼ·K(xⱼ, xᵢ) for every i, then b. Cycle detection compares these.
    gram: Gram


@inline
def learn(data: Data, i: int, y: float, rate: float, dual: Dual, k: int) -> bool:
    alpha, b = dual.A[k, :-1], dual.A[k, -1:]
    eta = rate * data.sample_weight[i]
    g = checked(data, dual.sums[k, i] + b[0])
    if y * g <= 0:
        alpha[i] += eta
        b[0] += eta * y
        add_gram_row(dual.gram, i, eta * y, dual.sums[k])  # Keeping the sums current makes a visit one look-up.
        dual.sums[k, -1] = b[0]
        return True
    return False


@inline
def _end_epoch(data: Data, dual: Dual, state: loops.EpochState) -> None:
    loops.stop_if_clean(data, dual.sums, state)


@compiled
def _run_epochs(data: Data, dual: Dual, state: loops.EpochState) -> None:
    loops.run_epochs(learn, _end_epoch, data, dual, state)


class DualOptions(ArithmeticOptions, OrderOptions):
    learning_rate: Rate = 1.0
    kernel: Kernel = Linear()

    def inexact_choice(self) -> str | None:
        if isinstance(self.kernel, Rbf):
            return "the rbf kernel, whose values are not fractions. Choose a polynomial kernel"
        return super().inexact_choice()

    def resolve(self, problem: Problem) -> Self:
        options = super().resolve(problem)
        if isinstance(self.kernel, Rbf) and self.kernel.gamma is None:
            variance = float(problem.moments.squares.sum() / problem.moments.weight)
            return options.model_copy(update={"kernel": Rbf(name="rbf", gamma=1 / max(variance, 1e-300))})
        return options


def train(problem: Problem, options: DualOptions, budget: Budget) -> Run:
    A, sums = np.zeros((2, problem.K, problem.n + 1), problem.X.dtype)
    dual = Dual(A, sums, gram_cache(problem.X, options.kernel))
    data = problem.data._replace(X=np.empty((problem.n, 0)))  # A visit reads no features, so none are prefetched.
    cycles_in = sums if isinstance(options.kernel, Linear) else None
    cost = problem.n * problem.row_cost
    driver = EpochDriver(
        problem, options, options.learning_rate, budget, {"a": A}, cycles_in=cycles_in, update_cost=cost
    )
    seconds = budget.seconds
    pace = 0.0 if problem.is_exact else seconds_per_product(problem, options.kernel)
    for state in driver:
        suited_to(A, _run_epochs)(data, dual, state)
        if pace:  # Leave time for assessment, which evaluates the kernel of each support row with all rows and support.
            support = np.count_nonzero(A.any(axis=0))
            budget.seconds = seconds - pace * support * (problem.n + support)
    W, expansion = _model(problem, options.kernel, A, range(problem.K))
    return driver.result(np.zeros_like(W), W, alpha=A[:, :-1], expansion=expansion)


def _model(problem: Problem, K: Kernel, A: Floats, planes: Iterable[int]) -> tuple[Floats, Expansion | None]:
    """Return the weights w = Σ αⱼ·yⱼ·xⱼ for the linear kernel, or only the biases and an Expansion for any other."""
    support = np.flatnonzero(A[:, :-1].any(axis=0))
    W = np.zeros((len(A), problem.d + 1), A.dtype)
    C = A.take(np.append(support, -1), axis=1)
    C[:, :-1] *= [problem.signs_of(support, k) for k in planes]
    if isinstance(K, Linear):
        for w, c in zip(W, C, strict=True):
            suited_to(A, add_rows)(problem.data.X, support, c, w)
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


def _in_words(options: DualOptions, K: int) -> str:
    kernel = {"linear": "x·z", "polynomial": "(x·z + offset)^degree", "rbf": "exp(-gamma·|x - z|^2)"}
    return (
        f"g(x) = Σ α·y·K(z, x) + b, summed over the rows z, where K(z, x) = {kernel[options.kernel.name]}. "
        "Every α and b start at 0. Visit the rows in turn. When y·g(x) ≤ 0, add rate to the row's α and rate·y to b. "
        "Stop after an epoch with no mistake."
    )


ALGORITHM = Algorithm(
    "The perceptron through inner products of rows. With a kernel its boundary curves.",
    DualOptions,
    train,
    replay,
    rule=_in_words,
    matrix="gram",
    uses_kernel=True,
)
