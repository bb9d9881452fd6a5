"""Approximate fits of logistic regression, of which cross-validation needs dozens. Each can start from an earlier fit.

The method is preconditioned conjugate gradients. Scores are linear in the weights, so one pass over the rows finds how
a direction moves them, and the line search then reads no rows. It runs without the GIL, so folds share the cores.

Minka, A comparison of numerical optimizers for logistic regression (2003), section 4.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from separatrix.common.interruption import poll
from separatrix.common.schema import Floats
from separatrix.jit import compiled, inline
from separatrix.learning.algorithms.logistic import LogisticOptions, probabilities, rarity
from separatrix.learning.compiled.rows import WORK_PER_CALL, add, quick_dot, quick_score
from separatrix.learning.compiled.softmax import softmax
from separatrix.learning.hyperplanes import Hyperplanes
from separatrix.learning.parallel import reserve_per_thread
from separatrix.learning.problem import Data, Problem, finite
from separatrix.learning.scaling import Role
from separatrix.learning.solvers.penalty import Penalty, Prior, multiply
from separatrix.learning.solvers.preconditioner import Cholesky, Covariance, mean_curvature, newton_step

# A fit stops once its mean objective is estimated to be this near its minimum. Held-out losses settle long before.
_GAP = 2e-4
_MOST_STEPS = 60
_MOST_TRIES = 20  # A line search tries this many lengths at most.


class State(NamedTuple):
    W: Floats  # (K, d + 1) The next four have this shape too.
    gradient: Floats  # The gradient of the whole objective, including the penalty.
    scaled: Floats  # This is the gradient, times the inverse of the preconditioner.
    direction: Floats
    shrinkage: Floats  # This is P times the weights, or times the direction.
    scores: Floats  # (n, K) The next two have this shape too.
    moves: Floats  # A step of length 1 moves the scores this far.
    errors: Floats  # This is p − y, times the row's weight.
    room: Floats
    last: Floats  # (2,) These are gradient·scaled and the length of the last step.


@dataclass(frozen=True, eq=False)
class Refitter:
    """Fits logistic regression repeatedly to the same rows, and holds what those fits share."""

    problem: Problem
    prior: Prior
    covariance: Covariance

    @classmethod
    def of(cls, problem: Problem) -> Self:
        return cls(problem, Prior.of(problem), Covariance.of(problem))

    def with_pairs(self, problem: Problem) -> Self:
        """Return the refitter of the same rows with pairs added, whose features are not in the factorised matrix."""
        prior = replace(self.prior, is_pair=problem.roles == Role.PAIR)
        moments = problem.moments
        covariance = replace(self.covariance, mean=moments.mean, variances=moments.variance)
        return type(self)(problem, prior, covariance)

    def fit(self, options: LogisticOptions, start: Floats | None = None) -> Floats:
        """Return roughly the weights that `logistic` would. If `start` is short, the last features start at zero."""
        problem = self.problem
        reserve_per_thread("Refitting", 8 * problem.K * (5 * problem.d + 3 * problem.n))
        W, *vectors = np.zeros((5, problem.K, problem.d + 1))
        scores, moves, errors = np.zeros((3, problem.n, problem.K))
        if start is not None:
            W[:, : start.shape[1] - 1] = start[:, :-1]
            W[:, -1] = start[:, -1]
            scores = Hyperplanes(W).scores(problem.X)
        total = float(problem.sample_weight.sum())
        penalty = options.penalty(self.prior)
        curvature = mean_curvature(probabilities(scores[:: 1 + problem.n // 500]))
        cholesky = Cholesky.of(self.covariance, curvature, penalty, total)
        gradient, scaled, direction, shrinkage = vectors
        room = np.empty(len(cholesky.features))
        last = np.array([math.inf, 1 / total])
        state = State(W, gradient, scaled, direction, shrinkage, scores, moves, errors, room, last)
        gap = _GAP * rarity(problem.class_totals)
        steps = min(_MOST_STEPS, 1 + WORK_PER_CALL // (problem.K * (problem.n * problem.row_cost + problem.d)))
        for _ in range(0, _MOST_STEPS, steps):
            poll()
            if _descend(problem.data, penalty, cholesky, state, steps, 2 * gap * total**2):
                break
        return W


@compiled
def _descend(data: Data, penalty: Penalty, cholesky: Cholesky, state: State, steps: int, tolerance: float) -> bool:
    """Take up to `steps` steps, and return whether the fit has converged."""
    if state.last[0] == math.inf:
        _derivatives(data, state, 0.0)
    for _ in range(steps):
        steepness = _turn(data, penalty, cholesky, state)
        if steepness < tolerance:
            return True
        for i in range(len(state.scores)):
            for k in range(len(state.W)):
                state.moves[i, k] = quick_score(data.X, i, state.direction[k])
        length = state.last[1] = _line_search(data, penalty, state)
        _move(state.W, length, state.direction)
        _move(state.scores, length, state.moves)
    return False


@inline
def _turn(data: Data, penalty: Penalty, cholesky: Cholesky, state: State) -> float:
    """Choose the next direction by the rule of Polak and Ribière, and return gradient·scaled."""
    multiply(penalty, state.W, state.gradient)
    for i in range(len(state.scores)):
        for k in range(len(state.W)):
            add(data.X, i, state.errors[i, k], state.gradient[k])
    overlap = _inner(state.gradient, state.scaled)
    for k in range(len(state.W)):
        newton_step(cholesky, state.gradient[k], state.room, state.scaled[k])
    steepness = finite(_inner(state.gradient, state.scaled))
    momentum = max(0.0, (steepness - overlap) / state.last[0])
    if momentum * _inner(state.gradient, state.direction) >= steepness:  # The direction would lead uphill.
        momentum = 0.0
    for k in range(len(state.W)):
        for j in range(data.d + 1):
            state.direction[k, j] = momentum * state.direction[k, j] - state.scaled[k, j]
    state.last[0] = steepness
    return steepness


@inline
def _line_search(data: Data, penalty: Penalty, state: State) -> float:
    """Return a step length, found by Newton's method safeguarded by bisection. `state.errors` is updated to match."""
    multiply(penalty, state.direction, state.shrinkage)
    first_slope = _inner(state.gradient, state.direction)
    penalty_slope = _inner(state.W, state.shrinkage)
    penalty_curvature = _inner(state.direction, state.shrinkage)
    low = 0.0
    high = math.inf
    length = float(state.last[1])
    for _ in range(_MOST_TRIES):
        slope, curvature = _derivatives(data, state, length)
        slope += penalty_slope + length * penalty_curvature
        if abs(slope) <= -first_slope / 8:
            return length
        if slope < 0:
            low = length
        else:
            high = length
        newton = min(8 * length, length - slope / (curvature + penalty_curvature))
        length = newton if low < newton < high else (low + high) / 2
    _derivatives(data, state, low)
    return low


@compiled
def _derivatives(data: Data, state: State, length: float) -> tuple[float, float]:
    """Set `state.errors` for a step of this length. Return the loss's first two derivatives along the step."""
    slope = 0.0
    curvature = 0.0
    for i in range(len(state.scores)):
        scores, moves, errors = state.scores[i], state.moves[i], state.errors[i]
        if len(scores) == 1:
            errors[0] = 1 / (1 + math.exp(-scores[0] - length * moves[0]))
        else:
            softmax(scores, length, moves, errors)
        mean = 0.0
        mean_square = 0.0
        for k in range(len(scores)):
            mean += errors[k] * moves[k]
            mean_square += errors[k] * moves[k] ** 2
            errors[k] = data.sample_weight[i] * (errors[k] - (data.classes[i] == data.positive_classes[k]))
            slope += errors[k] * moves[k]
        curvature += data.sample_weight[i] * (mean_square - mean**2)
    return slope, max(0.0, curvature)


@inline
def _inner(A: Floats, B: Floats) -> float:
    total = 0.0
    for k in range(len(A)):
        total += quick_dot(A[k], B[k])
    return total


@inline
def _move(A: Floats, length: float, B: Floats) -> None:
    for i in range(len(A)):
        for j in range(A.shape[1]):
            A[i, j] += length * B[i, j]
