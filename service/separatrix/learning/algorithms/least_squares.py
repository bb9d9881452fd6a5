"""Least squares: minimise Σ (y − g(x))² + ridge·‖w‖², with y = ±1 and the bias free.

The textbook's answer is R⁻¹·p. Inverting R squares the condition number and fails on dependent columns,
so the data is centred, brought to one scale, and solved by the cheapest method that is accurate for it:
Cholesky, else QR and SVD, or LSMR when there are too many columns to factorise.

Theodoridis and Koutroumbas, Pattern Recognition, chapter 3.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy import linalg, sparse

from separatrix.learning.iterations import Iterations, replay_iterations
from separatrix.learning.options import Options
from separatrix.learning.problem import Problem
from separatrix.learning.rows import blocks, dense
from separatrix.learning.run import Algorithm, Budget, Run, Stop, squared_loss
from separatrix.schema import Floats, Number

WIDEST_SPARSE, WIDEST_DENSE = 2_000, 5_000
# Normal equations lose a digit for each digit of their condition number. This leaves ten.
WORST_CONDITION = 1e6


class LeastSquaresOptions(Options):
    ridge: Annotated[Number, Field(ge=0)] = 0.0
    """Adds ridge·‖w‖² to the sum of squares."""


@dataclass(frozen=True)
class Solution:
    W: Floats
    rank: int | None
    stop: Stop = "solved"


def train(problem: Problem, options: LeastSquaresOptions, budget: Budget) -> Run:
    if problem.d > (WIDEST_SPARSE if sparse.issparse(problem.X) else WIDEST_DENSE):
        solution = _lsmr(problem, options.ridge, budget)
    else:
        # A typical row. Measuring from it avoids cancellation, and makes constant columns exactly zero.
        origin = np.median(dense(problem.X[:: 1 + problem.n // 64]), axis=0)
        solution = _cholesky(problem, origin, options.ridge, budget) or _qr(problem, origin, options.ridge, budget)
    iterations = Iterations(problem, budget)
    iterations.add(solution.W)
    return iterations.run([solution.stop] * problem.K, rank=solution.rank)


def _system(problem: Problem, origin: Floats, budget: Budget) -> Iterator[Floats]:
    """Blocks of the rows √weight·[1, x − origin, y]."""
    signs, d = problem.signs, problem.d
    height, weighted = max(4 * d, (1 << 17) // d), (problem.weights != 1).any()
    for start in range(0, problem.n, height):
        budget.report(start / problem.n)
        rows = slice(start, start + height)
        Z = np.empty((len(signs[rows]), 1 + d + problem.K))
        Z[:, 0], Z[:, d + 1 :] = 1, signs[rows]
        np.subtract(dense(problem.X[rows]), origin, out=Z[:, 1 : d + 1])
        yield Z * np.sqrt(problem.weights[rows, None]) if weighted else Z


def _with_bias(weights: Floats, origin: Floats, means: Floats) -> Floats:
    """The hyperplanes pass through the mean of [x − origin, y]. `weights` has shape (d, K)."""
    d = len(origin)
    return np.ascontiguousarray(np.vstack([weights, means[d:] - (origin + means[:d]) @ weights]).T)


def _cholesky(problem: Problem, origin: Floats, ridge: float, budget: Budget) -> Solution | None:
    if problem.d >= problem.n:
        return None
    sums = np.asarray(sum(Z.T @ Z for Z in _system(problem, origin, budget)))
    means = sums[0, 1:] / sums[0, 0]
    centred = sums[1:, 1:] - np.outer(sums[0, 1:], means)
    used = np.flatnonzero(np.diag(centred)[: problem.d] > 0)
    weights = np.zeros((problem.d, problem.K))
    if len(used):
        scale = np.sqrt(centred[used, used])[:, None]
        G = centred[np.ix_(used, used)] / scale / scale.T
        factor, failed = linalg.lapack.dpotrf(G)
        if failed or linalg.lapack.dpocon(factor, linalg.norm(G, 1))[0] * WORST_CONDITION < 1:
            return None
        if ridge:
            factor = linalg.cholesky(G + np.diag(ridge / scale[:, 0] ** 2))
        weights[used] = linalg.cho_solve((factor, False), centred[used, problem.d :] / scale) / scale
    return Solution(_with_bias(weights, origin, means), len(used))


def _qr(problem: Problem, origin: Floats, ridge: float, budget: Budget) -> Solution:
    d = problem.d
    R = np.empty((0, 1 + d + problem.K))
    for Z in _system(problem, origin, budget):
        R = np.asarray(np.linalg.qr(np.vstack([R, Z]), mode="r"))
    # The column of ones came first, so what is left below its row is the centred data.
    A, Y = R[1:, 1 : d + 1], R[1:, d + 1 :]
    scale = np.linalg.norm(A, axis=0)
    scale[scale == 0] = 1
    tolerance = np.finfo(float).eps * max(problem.n, d)
    solution, _, rank, _ = np.linalg.lstsq(A / scale, Y, rcond=tolerance)
    if ridge:
        scale = np.hypot(scale, np.sqrt(ridge))
        A, Y = np.vstack([A, np.sqrt(ridge) * np.eye(d)]), np.vstack([Y, np.zeros((d, problem.K))])
        solution = np.linalg.lstsq(A / scale, Y, rcond=tolerance)[0]
    return Solution(_with_bias(solution / scale[:, None], origin, R[0, 1:] / R[0, 0]), int(rank))


class _Interrupted(Exception):
    pass


def _lsmr(problem: Problem, ridge: float, budget: Budget) -> Solution:
    from scipy.sparse.linalg import LinearOperator, lsmr

    X, n, d = problem.X, problem.n, problem.d
    root, share = np.sqrt(problem.weights), problem.weights / problem.weights.sum()
    mean, spread = X.T @ share, problem.moments.squares
    inverse_scale = np.divide(1, np.sqrt(spread + ridge), out=np.zeros(d), where=spread > 0)
    W, exhausted = np.zeros((problem.K, d + 1)), False

    # The centred and scaled matrix, stacked on the penalty, is applied but never formed.
    def forward(v: Floats) -> Floats:
        if reason := budget.spent(k / problem.K):
            raise _Interrupted(reason)
        w = v * inverse_scale
        return np.concatenate([root * (X @ w - mean @ w), np.sqrt(ridge) * w])

    def backward(u: Floats) -> Floats:
        top = root * u[:n]
        return np.asarray((X.T @ top - mean * top.sum() + np.sqrt(ridge) * u[n:]) * inverse_scale)

    operator = LinearOperator((n + d, d), forward, backward, dtype=float)
    for k, y in enumerate(problem.signs.T):
        target = np.concatenate([root * (y - y @ share), np.zeros(d)])
        try:
            v, status, *_ = lsmr(operator, target, atol=1e-10, btol=1e-10, conlim=0, maxiter=10_000)
        except _Interrupted as interruption:
            return Solution(W, None, interruption.args[0])
        W[k, :-1] = v * inverse_scale
        W[k, -1] = y @ share - mean @ W[k, :-1]
        exhausted |= status == 7
    return Solution(W, None, "max_epochs" if exhausted else "solved")


def correlations(problem: Problem) -> tuple[Floats, Floats]:
    """R = E[x·xᵀ] and p = E[x·y], with a 1 appended to each row. p has a row per hyperplane."""
    R, p = np.zeros((problem.d + 1, problem.d + 1)), np.zeros((problem.K, problem.d + 1))
    signs, share = problem.signs, problem.weights / problem.weights.sum()
    for rows in blocks(problem.X, 1 << 16):
        Z = np.column_stack([dense(problem.X[rows]), np.ones(len(share[rows]))])
        R += Z.T @ (Z * share[rows, None])
        p += signs[rows].T @ (Z * share[rows, None])
    return R, p


ALGORITHM = Algorithm(
    "Fits the labels ±1 as numbers, in one step.",
    LeastSquaresOptions,
    train,
    replay_iterations,
    squared_loss,
    separates=False,
)
