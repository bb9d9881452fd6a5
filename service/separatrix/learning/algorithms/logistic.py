"""Logistic regression: minimise ½‖w‖² + c·Σ −log P(y | x), with the bias free.

With two classes P(+1 | x) = 1 / (1 + exp(−g(x))). With more, P(k | x) is proportional to exp(gₖ(x)). Curves and pairs
have penalties of their own in place of ½‖w‖², which solvers/penalty.py describes.

scipy's L-BFGS minimises it, in the coordinates of solvers/preconditioner.py. online_logistic.py learns later batches.

Hastie, Tibshirani and Friedman, The Elements of Statistical Learning, sections 4.4 and 9.1.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from separatrix.common.packing import Arrays
from separatrix.common.schema import Floats
from separatrix.jit import compiled
from separatrix.learning.algorithms import online_logistic
from separatrix.learning.compiled.rows import add, prefetch, quick_score
from separatrix.learning.hyperplanes import Hyperplanes
from separatrix.learning.options import PenaltyOptions, Standardize, TermOptions, Tolerance
from separatrix.learning.parallel import reserve_per_thread
from separatrix.learning.problem import Data, Problem, TrainingSet, finite, sign
from separatrix.learning.run import Algorithm, Budget, BudgetExhausted, Run, Stop
from separatrix.learning.solvers import numerics
from separatrix.learning.solvers.penalty import Penalty, Prior, multiply
from separatrix.learning.solvers.preconditioner import Cholesky, Covariance, Diagonal, Preconditioner, mean_curvature
from separatrix.learning.trace.chunks import Step
from separatrix.learning.trace.iterations import Iterations, replay_iterations

_SQUARED_CELLS = 1 << 16  # Squaring a block of rows copies it, so the blocks are small.


class LogisticOptions(TermOptions, PenaltyOptions):
    standardize: Standardize = True  # Without this, the default of False would be inherited from TermOptions.
    tolerance: Tolerance = 1e-6
    """Solved when no entry of the mean gradient is larger, relative to the share of the rarest class."""

    def penalty(self, prior: Prior) -> Penalty:
        return prior.penalty(self.c, self.curve_variance or 1, self.pair_variance or 1)


@dataclass(frozen=True)
class LossAndGradient:
    loss: float
    gradient: Floats  # (K, d + 1)

    def __add__(self, other: "LossAndGradient") -> "LossAndGradient":
        return LossAndGradient(self.loss + other.loss, self.gradient + other.gradient)


def train(problem: TrainingSet, options: LogisticOptions, budget: Budget) -> Run:
    if problem.resume:
        return online_logistic.train(problem.collect(), options, budget)
    problem = problem.persist()
    penalty = options.penalty(Prior.of(problem))
    run = _solve(problem, options, penalty, budget)
    sums = np.zeros((3, *run.W.shape))
    if any(run.epochs):
        sums = problem.total(partial(_curvature_sums, W=run.W), cells=_SQUARED_CELLS, width=problem.K)
    state = online_logistic.first_state(problem, options, penalty, sums)
    return replace(run, state=state | {"w": run.W, "epochs": np.array(max(run.epochs))})


def replay(problem: TrainingSet, options: LogisticOptions, k: int, log: Arrays, skip: int) -> Iterator[Step]:
    if "iterates" in log:
        return replay_iterations(problem, options, k, log, skip)
    return online_logistic.replay(problem.collect(), options, k, log, skip)


def _curvature_sums(block: Problem, W: Floats) -> Floats:
    return online_logistic.curvature_sums(block, own_probabilities(block, W))


def own_probabilities(problem: Problem, W: Floats) -> Floats:
    """Return each row's probability of each hyperplane's own class."""
    return probabilities(Hyperplanes(W).scores(problem.X))[:, -len(W) :]


def _solve(problem: TrainingSet, options: LogisticOptions, penalty: Penalty, budget: Budget) -> Run:
    total = float(problem.class_totals.sum())
    loss_at = binary_loss if problem.K == 1 else multinomial_loss
    iterations = Iterations(problem, budget)
    if not options.max_epochs:
        return iterations.run(["max_epochs"] * problem.K)
    reached = math.log(max(2, problem.K))  # This is the mean objective at the last iterate.
    latest = (iterations.W, reached)

    def objective(v: Floats) -> tuple[float, Floats]:
        nonlocal latest
        W = preconditioner.to_weights(v.reshape(iterations.W.shape))
        summed = problem.total(partial(loss_at, W=W), width=problem.K)
        multiply(penalty, W, shrinkage := np.empty_like(W))
        value = (summed.loss + float(np.vdot(shrinkage[:, :-1], W[:, :-1])) / 2) / total
        latest = (W, value)
        return value, preconditioner.to_coordinates((summed.gradient + shrinkage) / total).ravel()

    def record(v: Floats) -> None:
        """Record the iterate, which is the point that L-BFGS evaluated last, and check the budget."""
        nonlocal reached
        W, reached = latest
        iterations.add(W)
        if reason := budget.spent(iterations.counts[0] / options.max_epochs):
            raise BudgetExhausted(reason)

    tolerance = options.tolerance * rarity(problem.class_totals)
    limits = {"maxiter": options.max_epochs, "maxfun": 2**31 - 1, "maxls": 50, "gtol": tolerance, "ftol": 0}
    stop: Stop
    try:
        with budget.enforced():
            preconditioner = _preconditioner(problem, options, penalty)
            reserve_per_thread("The solver's history", 320 * iterations.W.size)  # It holds ten pairs of vectors.
            status = numerics.lbfgs(objective, np.zeros(iterations.W.size), record, limits)[1]
        # Besides the tolerance and the budgets, only the precision of float64 ends the search.
        stop = "max_epochs" if status == 1 else "solved"
    except BudgetExhausted as exhausted:
        stop = exhausted.reason
    return iterations.run([stop] * problem.K, objective=reached * options.c * total, joint=problem.K > 1)


def rarity(class_totals: Floats) -> float:
    """Return the rarest class's weight over the mean class's. What that class adds to the mean loss is this small."""
    present = class_totals[class_totals > 0]
    return float(present.min() / present.mean())


def _preconditioner(problem: TrainingSet, options: LogisticOptions, penalty: Penalty) -> Preconditioner:
    total = float(problem.class_totals.sum())
    if options.terms == "linear" and not options.clip:
        moments = problem.moments
        variances = moments.variance + 16 * len(problem.labels) / (options.c * total)
        return Diagonal(moments.mean, np.append(np.sqrt(variances), 1.0))
    # Estimate the curvature as half that of a model that predicts only the class frequencies, as is typical.
    return Cholesky.of(Covariance.of(problem), mean_curvature(problem.class_totals[None] / total) / 2, penalty, total)


def binary_loss(block: Problem, W: Floats) -> LossAndGradient:
    gradient = np.zeros_like(W)
    return LossAndGradient(_accumulate(block.data, W[0], gradient[0]), gradient)


@compiled
def _accumulate(data: Data, w: Floats, gradient: Floats) -> float:
    loss = 0.0
    n = len(data.classes)
    for i in range(n):
        prefetch(data.X, min(i + 16, n - 1))
        y = sign(data, i, 0)
        margin = y * quick_score(data.X, i, w)
        odds = math.exp(-abs(margin))  # These are the less likely class's odds, so they cannot overflow.
        loss += data.sample_weight[i] * (math.log1p(odds) - min(margin, 0.0))
        add(data.X, i, -y * data.sample_weight[i] * (odds if margin > 0 else 1.0) / (1 + odds), gradient)
    return finite(loss)


@compiled
def _accumulate_classes(data: Data, W: Floats, gradient: Floats, odds: Floats) -> float:
    """Add the multinomial loss's gradient to `gradient`, and return the loss. `odds` is scratch space of length K."""
    loss = 0.0
    for i in range(len(data.classes)):
        highest = -math.inf
        for k in range(len(W)):
            odds[k] = quick_score(data.X, i, W[k])
            highest = max(highest, odds[k])
        own = odds[data.classes[i]] - highest
        total = 0.0
        for k in range(len(W)):
            odds[k] = math.exp(odds[k] - highest)
            total += odds[k]
        loss += data.sample_weight[i] * (math.log(total) - own)
        for k in range(len(W)):
            add(data.X, i, data.sample_weight[i] * (odds[k] / total - (k == data.classes[i])), gradient[k])
    return finite(loss)


def multinomial_loss(block: Problem, W: Floats) -> LossAndGradient:
    """Return a block's loss and gradient. Dense rows use BLAS, and sparse rows a compiled loop that outruns scipy."""
    if block.is_sparse:
        gradient = np.zeros_like(W)
        return LossAndGradient(_accumulate_classes(block.data, W, gradient, np.empty(len(W))), gradient)
    scores = W[:, :-1] @ block.X.T + W[:, -1:]
    own = (block.classes, np.arange(block.n))
    scores -= scores.max(axis=0)
    errors = np.exp(scores)
    sums = errors.sum(axis=0)
    errors *= block.sample_weight / sums
    errors[own] -= block.sample_weight
    loss = (np.log(sums) - scores[own]) @ block.sample_weight
    return LossAndGradient(float(loss), np.column_stack([errors @ block.X, errors.sum(axis=1)]))


def log_loss(margins: Floats, weights: Floats) -> float:
    """Return the mean of −log P(y | x). With several classes, `margins` say how far the true class is ahead of each."""
    return float(np.average(np.logaddexp.reduce(-margins, axis=1, initial=0.0), weights=weights))


def probabilities(scores: Floats) -> Floats:
    """Return P(class | x) for every class. With one hyperplane, the negative class comes first.

    >>> probabilities(np.log([[3.0]])).round(2).tolist(), probabilities(np.zeros((1, 4))).tolist()
    ([[0.25, 0.75]], [[0.25, 0.25, 0.25, 0.25]])
    """
    with np.errstate(over="ignore"):
        if scores.shape[1] == 1:
            return np.asarray(1 / (1 + np.exp(np.hstack([scores, -scores]))))
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


ALGORITHM = Algorithm(
    "Logistic regression: accurate on noisy data, and the one that gives probabilities.",
    LogisticOptions,
    train,
    replay,
    log_loss,
    separates=False,
    online=True,
    new_feature=online_logistic.new_feature,
    summable=True,
    probabilities=probabilities,
    learning_curve="loss",
)
