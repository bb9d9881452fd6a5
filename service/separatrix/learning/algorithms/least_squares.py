"""Least squares: minimise Σ (y − g(x))² + ridge·‖w‖², with y = ±1 and the bias free.

The textbook's answer is R⁻¹·p. Inverting R squares the condition number and fails on dependent columns,
so the data is centred, brought to one scale, and solved by the cheapest method that is accurate for it:
Cholesky, else QR and SVD, or LSMR when there are too many columns to factorise.

Theodoridis and Koutroumbas, Pattern Recognition, chapter 3.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce
from operator import iadd
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy import linalg

from separatrix.common.interruption import poll
from separatrix.common.schema import Floats, Number
from separatrix.learning.compiled.rows import BLOCK_CELLS, dense
from separatrix.learning.options import Options
from separatrix.learning.parallel import available_cores, reserve_per_thread
from separatrix.learning.problem import MOST_RESULTS, Problem, TrainingSet
from separatrix.learning.run import DIVERGED_SQUARED_LOSS, Algorithm, Budget, BudgetExhausted, Run, Stop, squared_loss
from separatrix.learning.solvers import numerics
from separatrix.learning.trace.iterations import Iterations, replay_iterations

WIDEST_SPARSE = 2_000
WIDEST_DENSE = 5_000
# The normal equations lose one digit per power of ten in their condition number. This limit leaves ten digits.
WORST_CONDITION = 1e6


class LeastSquaresOptions(Options):
    ridge: Annotated[Number, Field(ge=0)] = 0.0
    """Adds ridge·‖w‖² to the sum of squares."""


@dataclass(frozen=True)
class Solution:
    W: Floats
    rank: int | None
    stop: Stop = "solved"


def train(problem: TrainingSet, options: LeastSquaresOptions, budget: Budget) -> Run:
    if problem.d > (WIDEST_SPARSE if problem.is_sparse else WIDEST_DENSE):
        solution = _lsmr(problem.persist(), options.ridge, budget)
    else:
        solution = _factorise(problem, options.ridge, budget)
    iterations = Iterations(problem, budget)
    iterations.add(solution.W)
    return iterations.run([solution.stop] * problem.K, rank=solution.rank)


def _factorise(problem: TrainingSet, ridge: float, budget: Budget) -> Solution:
    """Solve by Cholesky, or else by QR. Neither has a partial result, so the weights are zero if time runs out."""
    columns = 1 + problem.d + problem.K
    rows = min(problem.n, available_cores() * _band_height(problem))
    squares = columns * (columns if problem.d < problem.n else problem.n + problem.d * bool(ridge))
    reserve_per_thread("Factorising the features", 8 * (6 * squares + 3 * rows * columns))
    # Measuring from a typical row avoids cancellation, and makes constant columns exactly zero.
    origin = problem.on_partition(int(np.argmax(problem.sizes)), _typical_row)
    try:
        with budget.enforced():
            return _cholesky(problem, origin, ridge, budget) or _qr(problem, origin, ridge, budget)
    except BudgetExhausted as exhausted:
        return Solution(np.zeros((problem.K, problem.d + 1)), None, exhausted.reason)


def _typical_row(part: Problem) -> Floats:
    return np.asarray(np.median(dense(part.X[:: 1 + part.n // 64]), axis=0))


def _band_height(problem: TrainingSet) -> int:
    return max(4 * problem.d, min((1 << 16) // problem.d, MOST_RESULTS // problem.K))


def _system(origin: Floats, block: Problem) -> Iterator[Floats]:
    """Yield bands of the rows √weight·[1, x − origin, y]."""
    d = block.d
    weighted = (block.sample_weight != 1).any()
    height = _band_height(block)
    for start in range(0, block.n, height):
        if block.n * (d + block.K) > BLOCK_CELLS:  # A smaller block takes only milliseconds.
            poll()
        rows = slice(start, start + height)
        Z = np.empty((len(block.classes[rows]), 1 + d + block.K))
        Z[:, 0] = 1
        Z[:, d + 1 :] = np.where(block.classes[rows, None] == block.positive_classes, 1.0, -1.0)
        np.subtract(dense(block.X[rows]), origin, out=Z[:, 1 : d + 1])
        yield Z * np.sqrt(block.sample_weight[rows, None]) if weighted else Z


def _products(origin: Floats, block: Problem) -> Floats:
    return reduce(iadd, map(numerics.cross_products, _system(origin, block)))


@dataclass(frozen=True)
class Triangle:
    """The R factor of the QR decomposition of some rows. Adding two gives the R factor of all their rows."""

    R: Floats

    def __add__(self, other: "Triangle") -> "Triangle":
        return Triangle(numerics.qr(np.vstack([self.R, other.R])))


def _triangle(origin: Floats, block: Problem) -> Triangle:
    return sum(map(Triangle, _system(origin, block)), Triangle(np.empty((0, 1 + block.d + block.K))))


def _block_cells(problem: TrainingSet) -> int:
    """Return a block size large enough that a block's square result matrix is small compared with its rows."""
    return max(BLOCK_CELLS, 4 * (problem.d + problem.K) ** 2)


def _with_bias(weights: Floats, origin: Floats, means: Floats) -> Floats:
    """Append the biases that put the hyperplanes through the mean of [x − origin, y]. `weights` has shape (d, K)."""
    d = len(origin)
    return np.ascontiguousarray(np.vstack([weights, means[d:] - (origin + means[:d]) @ weights]).T)


def _cholesky(problem: TrainingSet, origin: Floats, ridge: float, budget: Budget) -> Solution | None:
    if problem.d >= problem.n:
        return None
    sums = problem.total(partial(_products, origin), budget.report, _block_cells(problem))
    means = sums[0, 1:] / sums[0, 0]
    centred = sums[1:, 1:] - np.outer(sums[0, 1:], means)
    used = np.flatnonzero(np.diag(centred)[: problem.d] > 0)
    weights = np.zeros((problem.d, problem.K))
    if len(used):
        scale = np.sqrt(centred[used, used])[:, None]
        G = centred[np.ix_(used, used)] / scale / scale.T
        try:
            factor = numerics.cholesky(G)
        except np.linalg.LinAlgError:
            return None
        if linalg.lapack.dpocon(factor, linalg.norm(G, 1))[0] * WORST_CONDITION < 1:
            return None
        if ridge:
            factor = numerics.cholesky(G + np.diag(ridge / scale[:, 0] ** 2))
        weights[used] = numerics.cho_solve(factor, centred[used, problem.d :] / scale) / scale
    return Solution(_with_bias(weights, origin, means), len(used))


def _qr(problem: TrainingSet, origin: Floats, ridge: float, budget: Budget) -> Solution:
    d = problem.d
    R = problem.total(partial(_triangle, origin), budget.report, _block_cells(problem)).R
    # The column of ones came first, so what is left below its row is the centred data.
    A, Y = R[1:, 1 : d + 1], R[1:, d + 1 :]
    scale = np.linalg.norm(A, axis=0)
    scale[scale == 0] = 1
    tolerance = np.finfo(float).eps * max(problem.n, d)
    solution, rank = numerics.lstsq(A / scale, Y, rcond=tolerance)
    if ridge:
        scale = np.hypot(scale, np.sqrt(ridge))
        A, Y = np.vstack([A, np.sqrt(ridge) * np.eye(d)]), np.vstack([Y, np.zeros((d, problem.K))])
        solution = numerics.lstsq(A / scale, Y, rcond=tolerance)[0]
    return Solution(_with_bias(solution / scale[:, None], origin, R[0, 1:] / R[0, 0]), rank)


def _lsmr(problem: TrainingSet, ridge: float, budget: Budget) -> Solution:
    from scipy.sparse.linalg import LinearOperator, lsmr

    n = problem.n
    d = problem.d
    weights = np.concatenate(problem.total(lambda block: [block.sample_weight]))
    root = np.sqrt(weights)
    share = weights / weights.sum()
    mean = problem.total(_combination, along=share)
    spread = problem.moments.squares
    inverse_scale = np.divide(1, np.sqrt(spread + ridge), out=np.zeros(d), where=spread > 0)
    W = np.zeros((problem.K, d + 1))
    ran_out = False

    # The centred and scaled matrix, stacked on the penalty, is applied but never formed.
    def forward(v: Floats) -> Floats:
        if reason := budget.spent(k / problem.K):
            raise BudgetExhausted(reason)
        w = v * inverse_scale
        scores = np.concatenate(problem.total(lambda block: [block.X @ w]))
        return np.concatenate([root * (scores - mean @ w), np.sqrt(ridge) * w])

    def backward(u: Floats) -> Floats:
        top = root * u[:n]
        centred = problem.total(_combination, along=top) - mean * top.sum()
        return np.asarray((centred + np.sqrt(ridge) * u[n:]) * inverse_scale)

    operator = LinearOperator((n + d, d), forward, backward, dtype=float)
    classes = np.concatenate(problem.total(lambda block: [block.classes]))
    for k, positive_class in enumerate(problem.positive_classes):
        y = np.where(classes == positive_class, 1.0, -1.0)
        target = np.concatenate([root * (y - y @ share), np.zeros(d)])
        try:
            v, status, *_ = lsmr(operator, target, atol=1e-13, btol=1e-13, conlim=0, maxiter=10_000)
        except BudgetExhausted as exhausted:
            return Solution(W, None, exhausted.reason)
        W[k, :-1] = v * inverse_scale
        W[k, -1] = y @ share - mean @ W[k, :-1]
        ran_out |= status == 7
    return Solution(W, None, "max_epochs" if ran_out else "solved")


def _combination(block: Problem, factors: Floats) -> Floats:
    return np.asarray(factors @ block.X)


def correlations(problem: TrainingSet) -> tuple[Floats, Floats]:
    """Return R = E[x·xᵀ] and p = E[x·y], with a 1 appended to each row. p has a row per hyperplane."""
    d = problem.d
    sums = problem.total(partial(_products, np.zeros(d)), cells=_block_cells(problem))
    bias_last = [*range(1, d + 1), 0]
    means = sums[:, bias_last] / sums[0, 0]
    return means[bias_last], means[d + 1 :]


ALGORITHM = Algorithm(
    "Fits the labels ±1 as numbers, in one step.",
    LeastSquaresOptions,
    train,
    replay_iterations,
    squared_loss,
    separates=False,
    learning_curve="loss",
    diverged_above=DIVERGED_SQUARED_LOSS,
    summable=True,
    matrix="correlation",
)
