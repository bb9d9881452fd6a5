"""Logistic regression, one row at a time. Each weight has a precision λ, which says how settled it is.

    wⱼ += a·xⱼ / λⱼ        λⱼ += p·(1 − p)·xⱼ²

The factor a is the error y − p that the row still has after the step, so no step overshoots, whatever the units.
Rare and new features move far, and settled ones hardly at all. A confident mistake also takes a little off the
precisions, so the model can follow a rule that changes. A row touches only its own features and the bias.

This is a Laplace approximation with a diagonal covariance, updated at each row.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from separatrix.jit import compiled, inline
from separatrix.learning.compiled.rows import WORK_PER_CALL, Rows, as_rows, band, score
from separatrix.learning.options import PenaltyOptions
from separatrix.learning.problem import Problem, TrainingSet, finite
from separatrix.learning.run import Budget, Run, Stop
from separatrix.learning.scaling import Role
from separatrix.learning.solvers.penalty import Penalty
from separatrix.learning.trace.chunks import Chunk, Step
from separatrix.packing import Arrays
from separatrix.schema import Floats, Integers

# The bias has no penalty, so it starts all but free, and the first rows of a stream settle it.
BIAS_PRECISION = 0.01
# A row with the error e takes FORGETTING·e⁴ of each precision away. The power spares the errors of mere noise.
FORGETTING = 0.03

_CHUNK_STEPS = 32_768
_WORK_PER_SEARCH = 200  # Finding a step takes about as long as this many multiply-adds, for each hyperplane.
_MOST_SEARCH_STEPS = 1200  # Halving alone could cross the whole range of float64 in this many.


class Updates(NamedTuple):
    """What each row did to each hyperplane, in arrays of shape (K, rows). With it, each replays without the others."""

    factors: Floats
    curvatures: Floats
    retained: Floats  # This share of each precision was kept.


def new_feature(options: PenaltyOptions) -> dict[str, float]:
    return {"w": 0.0, "precision": _floor(options)}


def prior(problem: TrainingSet, options: PenaltyOptions, penalty: Penalty) -> Floats:
    """Return the precisions before any row. A word or category starts as a new one does."""
    is_word_or_category = (problem.roles == Role.LEAVE) & (penalty.diagonal > 0)
    return np.append(np.where(is_word_or_category, _floor(options), penalty.precisions()), BIAS_PRECISION)


def _floor(options: PenaltyOptions) -> float:
    """New features start here, and forgetting stops here. It is at most 1, so a strong penalty freezes no stream."""
    return min(1 / options.c, 1.0)


@inline
def _step(
    X: Rows, i: int, factor: float, curvature: float, retained: float, floor: float, w: Floats, precision: Floats
) -> None:
    for at in range(X.starts[i], X.starts[i + 1]):
        j = X.columns[at]
        x = X.values[at]
        if x != 0:
            w[j] += factor * x / precision[j]
            precision[j] = max(retained * precision[j], min(precision[j], floor)) + curvature * x * x
    w[-1] += factor / precision[-1]
    precision[-1] = max(retained * precision[-1], min(precision[-1], floor)) + curvature


@inline
def _variance(X: Rows, i: int, precision: Floats) -> float:
    """Return Σ xⱼ² / λⱼ, which is how far a factor of 1 moves the row's own score."""
    total = 1 / precision[-1]
    for at in range(X.starts[i], X.starts[i + 1]):
        total += X.values[at] ** 2 / precision[X.columns[at]]
    return finite(total)


@compiled
def _find_errors(scores: Floats, moves: Floats, length: float, own: int, errors: Floats) -> None:
    """Find y − p for each class, at scores + length·moves."""
    highest = -math.inf
    for k in range(len(scores)):
        errors[k] = scores[k] + length * moves[k]
        highest = max(highest, errors[k])
    total = 0.0
    for k in range(len(scores)):
        errors[k] = math.exp(errors[k] - highest)
        total += errors[k]
    others = 0.0  # Their sum keeps the digits that 1 − p would lose.
    for k in range(len(scores)):
        errors[k] /= -total
        others -= errors[k] * (k != own)
    errors[own] = others


@compiled
def _search(scores: Floats, moves: Floats, errors: Floats, own: int, weight: float, left: Floats) -> float:
    """Return the t for which factors of t·errors minimise the row's loss plus ½·Σ λⱼ·Δwⱼ².

    `moves` is how far each score goes for t = 1, and `left` gets the errors that remain. This is Newton's method,
    which halves its bracket instead if it would leave it.
    """
    stiffness = 0.0
    for k in range(len(scores)):
        stiffness += moves[k] * errors[k]
    low = 0.0
    high = weight
    length = 0.0
    for _ in range(_MOST_SEARCH_STEPS):
        _find_errors(scores, moves, length, own, left)
        pull = 0.0
        for k in range(len(scores)):
            pull += moves[k] * left[k]
        spread = 0.0  # This is the variance of the moves under p, whose mean is moves[own] − pull.
        for k in range(len(scores)):
            spread += ((k == own) - left[k]) * (moves[k] - moves[own] + pull) ** 2
        slope = length * stiffness - weight * pull
        if abs(slope) <= 1e-10 * length * stiffness or high - low <= 1e-14 * high:
            break
        if slope < 0:
            low = length
        else:
            high = length
        newton = length - slope / (stiffness + weight * spread + 1e-300)
        length = newton if low < newton < high else (low + high) / 2
    return length


@compiled
def _learn(
    X: Rows,
    classes: Integers,
    weights: Floats,
    floor: float,
    W: Floats,
    precisions: Floats,
    updates: Updates,
    room: Floats,
) -> None:
    """`room` is four zeros for each class. A single hyperplane is class 0, against a class 1 whose score stays zero."""
    scores, moves, errors, left = room[0], room[1], room[2], room[3]
    for i in range(len(classes)):
        for k in range(len(W)):
            scores[k] = finite(score(X, i, W[k]))
        _find_errors(scores, moves, 0.0, classes[i], errors)
        for k in range(len(W)):
            moves[k] = errors[k] * _variance(X, i, precisions[k])
        length = _search(scores, moves, errors, classes[i], weights[i], left)
        for k in range(len(W)):
            factor = length * errors[k]
            curvature = weights[i] * abs(left[k]) * max(0.0, 1 - abs(left[k]))
            retained = 1 - FORGETTING * min(weights[i], 1.0) * errors[k] ** 4
            _step(X, i, factor, curvature, retained, floor, W[k], precisions[k])
            updates.factors[k, i] = factor
            updates.curvatures[k, i] = curvature
            updates.retained[k, i] = retained


def _rows(problem: Problem, rows: slice) -> Rows:
    X = band(problem.X, rows)
    return as_rows(X if problem.is_sparse else sparse.csr_array(X))


def train(problem: Problem, options: PenaltyOptions, budget: Budget) -> Run:
    """Make one pass over the rows, in their order, from `problem.resume`."""
    assert problem.resume
    K = problem.K
    W = problem.resume["w"].copy()
    precisions = problem.resume["precision"].copy()
    epoch = int(problem.resume["epochs"]) + 1
    classes = problem.classes if K > 1 else (problem.classes != problem.positive_classes[0]).astype(np.int32)
    height = min(_CHUNK_STEPS, 1 + 4 * WORK_PER_CALL // (K * (problem.row_cost + _WORK_PER_SEARCH)))
    room = np.zeros((4, max(2, K)))
    traces: list[list[Chunk]] = [[] for _ in W]
    stop: Stop = "max_epochs"
    for first in range(0, problem.n, height):
        if reason := budget.spent(first / problem.n):
            stop = reason
            break
        rows = slice(first, min(problem.n, first + height))
        count = rows.stop - first
        start = {"w": W.copy(), "precision": precisions.copy()}
        updates = Updates(*np.empty((3, K, count)))
        X = _rows(problem, rows)
        _learn(X, classes[rows], problem.sample_weight[rows], _floor(options), W, precisions, updates, room)
        for k, trace in enumerate(traces):
            log = {name: array[k] for name, array in (start | updates._asdict()).items()}
            trace.append(budget.keep(Chunk.of(epoch, np.array([count]), log | {"first_row": np.array([first])})))
    if not np.isfinite(precisions).all():
        raise FloatingPointError
    state = {"w": W, "precision": precisions, "epochs": np.array(epoch)}
    return Run(problem.resume["w"], W, traces, [stop] * K, [1] * K, state, joint=K > 1)


@compiled
def _repeat(X: Rows, start: int, stop: int, logged: Floats, floor: float, w: Floats, precision: Floats) -> None:
    for i in range(start, stop):
        _step(X, i, logged[0, i], logged[1, i], logged[2, i], floor, w, precision)


def replay(problem: Problem, options: PenaltyOptions, k: int, log: Arrays, skip: int) -> Iterator[Step]:
    logged = np.array([log[name] for name in Updates._fields])
    first = int(log["first_row"][0])
    count = logged.shape[1]
    X = _rows(problem, slice(first, first + count))
    w = log["w"].copy()
    precision = log["precision"].copy()
    _repeat(X, 0, skip, logged, _floor(options), w, precision)
    for at in range(skip, count):
        _repeat(X, at, at + 1, logged, _floor(options), w, precision)
        yield Step(w.copy(), np.array([first + at]))
