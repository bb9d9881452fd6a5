"""Logistic regression: minimise ½‖w‖² + c·Σ −log P(y | x), with the bias free.

Curves and pairs have priors of their own in place of ½‖w‖² / c, which their terms supply. solvers/loss.py has the
loss, and solvers/newton.py minimises it. online_logistic.py learns later batches.

Hastie, Tibshirani and Friedman, The Elements of Statistical Learning, sections 4.4 and 9.1.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from separatrix.common.packing import Arrays
from separatrix.common.schema import Floats
from separatrix.learning.algorithms import online_logistic
from separatrix.learning.options import PriorOptions, Standardize, Tolerance
from separatrix.learning.problem import TrainingSet
from separatrix.learning.run import Algorithm, Budget, BudgetExhausted, Run, Stop
from separatrix.learning.solvers.bounds import enforced
from separatrix.learning.solvers.covariance import Covariance
from separatrix.learning.solvers.loss import row_losses
from separatrix.learning.solvers.newton import Iterate
from separatrix.learning.solvers.prior import Prior
from separatrix.learning.trace.chunks import Step
from separatrix.learning.trace.iterations import Iterations, replay_iterations

_NEW_CURVATURE = 0.25  # Once the objective has fallen by this share, the curvature is measured again.


class LogisticOptions(PriorOptions):
    standardize: Standardize = True  # Without this, the default of False would be inherited from TermOptions.
    tolerance: Tolerance = 1e-6
    """Solved when one more step would move the scores by less than about this, where the classes are in doubt."""


def train(problem: TrainingSet, options: LogisticOptions, budget: Budget) -> Run:
    if problem.resume:
        return online_logistic.train(problem.collect(), options, budget)
    problem = problem.persist()
    prior = problem.prior_of(problem, options) if problem.prior_of else Prior.ridge(problem.d, options.c)
    iterations = Iterations(problem, budget)
    stop, last = _solve(problem, prior, options, iterations) if options.max_epochs else ("max_epochs", None)
    loss_at_zero = float(problem.class_totals.sum() * np.log(max(2, problem.K)))
    objective = options.c * (last.objective if last else loss_at_zero)
    run = iterations.run([stop] * problem.K, objective=objective, joint=problem.K > 1)
    sums = last.total(online_logistic.curvature_sums) if last else np.zeros((3, *run.W.shape))
    state = online_logistic.first_state(problem, options, prior, sums)
    state |= {"w": run.W, "epochs": np.array(max(run.epochs))}
    return replace(run, state=state, solution=last if stop == "solved" else None)


def _solve(
    problem: TrainingSet, prior: Prior, options: LogisticOptions, iterations: Iterations
) -> tuple[Stop, Iterate | None]:
    """Take Newton's steps, and return why they ended and the last iterate that was recorded."""
    budget = iterations.budget
    totals = problem.class_totals
    rarest = totals[totals > 0].min()  # The objective and its curvature are on the scale of the rarest class.
    last = None
    try:
        with budget.enforced():
            current = Iterate.first(problem, prior)
            covariance = Covariance.of(current.curvature())
            measured_at = current.objective
            gain = current.gain(covariance)
            for step in range(1, options.max_epochs + 1):
                last = current.step(covariance, accuracy=float(np.clip((gain / rarest) ** 0.25, 0.01, 0.3)))
                iterations.add(enforced(problem.bounds, last.W[0])[None] if problem.bounds else last.W)
                last_gain, gain = gain, last.gain(covariance)
                # Besides the tolerance, only the precision of float64 ends the search.
                if gain <= rarest * options.tolerance**2 or (last.objective >= current.objective and gain >= last_gain):
                    return "solved", last
                if reason := budget.spent(step / (step + 5)):
                    return reason, last
                if last.objective < (1 - _NEW_CURVATURE) * measured_at:
                    measured_at = last.objective
                    covariance = Covariance.of(last.curvature())
                    gain = last.gain(covariance)
                current = last
    except BudgetExhausted as exhausted:
        return exhausted.reason, last
    return "max_epochs", last


def replay(problem: TrainingSet, options: LogisticOptions, k: int, log: Arrays, skip: int) -> Iterator[Step]:
    if "iterates" in log:
        return replay_iterations(problem, options, k, log, skip)
    return online_logistic.replay(problem.collect(), options, k, log, skip)


def log_loss(margins: Floats, weights: Floats) -> float:
    """Return the mean loss. With several classes, `margins` say how far the true class is ahead of each.

    The true class itself has an infinite margin. The losses depend only on the differences between the scores.
    """
    is_own = np.isinf(margins)
    scores = np.where(is_own, 0.0, -margins)
    losses, _ = row_losses(scores, is_own.argmax(axis=1).astype(np.int32), np.ones(1, np.int32))
    return float(np.average(losses, weights=weights))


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
