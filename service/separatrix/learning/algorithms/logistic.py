"""Logistic regression: minimise ½‖w‖² + c·Σ −log P(y | x), with the bias free.

With two classes P(+1 | x) = 1 / (1 + exp(−g(x))). With more, P(k | x) is proportional to exp(gₖ(x)).

scipy's L-BFGS minimises it, in coordinates where the features are centred and the curvature is near 1.
That changes the path and not the minimum, and spares most of the iterations on unevenly scaled data.

Hastie, Tibshirani and Friedman, The Elements of Statistical Learning, section 4.4.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from separatrix.jit import compiled
from separatrix.learning.compiled.rows import add, prefetch, quick_score
from separatrix.learning.options import PenaltyOptions, Tolerance
from separatrix.learning.parallel import reserve_per_thread
from separatrix.learning.problem import Data, Problem, TrainingSet, finite, sign
from separatrix.learning.run import Algorithm, Budget, BudgetExhausted, Run, Stop
from separatrix.learning.solvers import numerics
from separatrix.learning.trace.iterations import Iterations, replay_iterations
from separatrix.schema import Floats


class LogisticOptions(PenaltyOptions):
    tolerance: Tolerance = 1e-6
    """Solved when no entry of the mean gradient is larger."""


@dataclass(frozen=True)
class LossAndGradient:
    loss: float
    gradient: Floats  # (K, d + 1)

    def __add__(self, other: "LossAndGradient") -> "LossAndGradient":
        return LossAndGradient(self.loss + other.loss, self.gradient + other.gradient)


def train(problem: TrainingSet, options: LogisticOptions, budget: Budget) -> Run:
    problem, loss_at = problem.persist(), binary_loss if problem.K == 1 else _multinomial_loss
    total, spread = float(problem.class_totals.sum()), problem.moments
    penalty = 1 / (options.c * total)
    scale = np.append(np.sqrt(spread.squares / spread.rows + 16 * len(problem.labels) * penalty), 1.0)
    iterations = Iterations(problem, budget)
    reached = latest = math.log(max(2, problem.K))  # These are the objectives at the last iterate and trial point.

    def weights_at(v: Floats) -> Floats:
        W: Floats = v.reshape(problem.K, -1) / scale
        W[:, -1] -= W[:, :-1] @ spread.mean
        return W

    def objective(v: Floats) -> tuple[float, Floats]:
        nonlocal latest
        W = weights_at(v)
        summed = problem.total(partial(loss_at, W=W), width=problem.K)
        w, gradient = W[:, :-1], summed.gradient / total
        gradient[:, :-1] += penalty * w - gradient[:, -1:] * spread.mean
        latest = summed.loss / total + penalty * float(np.vdot(w, w)) / 2
        return latest, (gradient / scale).ravel()

    def note(v: Floats) -> None:
        nonlocal reached
        iterations.add(weights_at(v))
        reached = latest  # An iteration ends at the point that it evaluated last.
        if reason := budget.spent(iterations.counts[0] / options.max_epochs):
            raise BudgetExhausted(reason)

    if not options.max_epochs:
        return iterations.run(["max_epochs"] * problem.K)
    reserve_per_thread("The solver's history", 320 * iterations.W.size)  # It holds ten pairs of vectors.
    limits = {"maxiter": options.max_epochs, "maxfun": 2**31 - 1, "maxls": 50, "gtol": options.tolerance, "ftol": 0}
    stop: Stop
    try:
        with budget.enforced():
            reached, status = numerics.lbfgs(objective, iterations.W.ravel(), note, limits)
        # Besides the tolerance and the budgets, only the precision of float64 ends the search.
        stop = "max_epochs" if status == 1 else "solved"
    except BudgetExhausted as exhausted:
        stop = exhausted.reason
    return iterations.run([stop] * problem.K, objective=reached / penalty, joint=problem.K > 1)


def binary_loss(block: Problem, W: Floats) -> LossAndGradient:
    gradient = np.zeros_like(W)
    return LossAndGradient(_accumulate(block.data, W[0], gradient[0]), gradient)


@compiled
def _accumulate(data: Data, w: Floats, gradient: Floats) -> float:
    loss, n = 0.0, len(data.classes)
    for i in range(n):
        prefetch(data.X, min(i + 16, n - 1))
        y = sign(data, i, 0)
        margin = y * quick_score(data.X, i, w)
        odds = math.exp(-abs(margin))  # These are the less likely class's odds, so they cannot overflow.
        loss += data.sample_weight[i] * (math.log1p(odds) - min(margin, 0.0))
        add(data.X, i, -y * data.sample_weight[i] * (odds if margin > 0 else 1.0) / (1 + odds), gradient)
    return finite(loss)


def _multinomial_loss(block: Problem, W: Floats) -> LossAndGradient:
    scores, own = W[:, :-1] @ block.X.T + W[:, -1:], (block.classes, np.arange(block.n))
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
    """P(class | x) for every class. With one hyperplane, the negative class comes first.

    >>> probabilities(np.log([[3.0]])).round(2).tolist(), probabilities(np.zeros((1, 4))).tolist()
    ([[0.25, 0.75]], [[0.25, 0.25, 0.25, 0.25]])
    """
    if scores.shape[1] == 1:
        scores = np.hstack([np.zeros_like(scores), scores])
    with np.errstate(over="ignore"):
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


ALGORITHM = Algorithm(
    "Logistic regression: accurate on noisy data, and the one that gives probabilities.",
    LogisticOptions,
    train,
    replay_iterations,
    log_loss,
    separates=False,
    summable=True,
    probabilities=probabilities,
    learning_curve="loss",
)
