"""Logistic regression, one row at a time. Each weight has a precision λ, which says how settled it is.

    wⱼ += a·zⱼ / λⱼ        λⱼ += p·(1 − p)·zⱼ²

For a word or a category, zⱼ is xⱼ. For a number it is xⱼ less its running mean, and the bias makes up for the
difference. Otherwise a number that is far from zero would do the bias's work, and its own weight would hardly move.

The factor a is the error y − p that the row still has after the step, so no step overshoots, whatever the units.
Rare and new features move far, and settled ones hardly at all. A confident mistake also takes a little off the
precisions, so the model can follow a rule that changes. A row leaves the words that it lacks alone.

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


class Batch(NamedTuple):
    X: Rows
    others: Floats  # These are the values of X, with zeros in place of the numbers.
    numbers: Floats  # (rows, numbers)
    positions: Integers  # (numbers,) The numbers are these features.


def new_feature(options: PenaltyOptions) -> dict[str, float]:
    return {"w": 0.0, "precision": _floor(options), "centre": 0.0}


def first_state(problem: TrainingSet, options: PenaltyOptions, penalty: Penalty, sums: Floats) -> Arrays:
    """`sums` holds Σ h·x and Σ h·x² of each weight, with h = p·(1 − p). A word or category starts as a new one does."""
    is_word_or_category = (problem.roles == Role.LEAVE) & (penalty.diagonal > 0)
    prior = np.append(np.where(is_word_or_category, _floor(options), penalty.precisions()), BIAS_PRECISION)
    is_number = np.append(problem.roles == Role.CENTRE_AND_SCALE, False)
    centre = is_number * sums[0] / (BIAS_PRECISION + sums[0, :, -1:])
    precision = prior + np.maximum(0, sums[1] - centre * sums[0])
    return {"precision": precision, "centre": centre} if is_number.any() else {"precision": precision}


def _floor(options: PenaltyOptions) -> float:
    """New features start here, and forgetting stops here. It is at most 1, so a strong penalty freezes no stream."""
    return min(1 / options.c, 1.0)


@inline
def _step(
    batch: Batch, i: int, update: tuple[float, float, float], floor: float, w: Floats, precision: Floats, centre: Floats
) -> None:
    factor, curvature, retained = update
    w[-1] += factor / precision[-1]
    precision[-1] = _kept(precision[-1], retained, floor) + curvature
    for at in range(batch.X.starts[i], batch.X.starts[i + 1]):
        j = batch.X.columns[at]
        z = batch.others[at]
        if z != 0:
            w[j] += factor * z / precision[j]
            precision[j] = _kept(precision[j], retained, floor) + curvature * z * z
    share = curvature / precision[-1]  # The row has this share of the running means, as in Welford's method.
    for at, number in enumerate(batch.positions):
        z = batch.numbers[i, at] - centre[number]
        change = factor * z / precision[number]
        w[number] += change
        w[-1] -= change * centre[number]
        precision[number] = _kept(precision[number], retained, floor) + curvature * (1 - share) * z * z
        centre[number] += share * z


@inline
def _kept(precision: float, retained: float, floor: float) -> float:
    return max(retained * precision, min(precision, floor))


@inline
def _variance(batch: Batch, i: int, precision: Floats, centre: Floats) -> float:
    """Return Σ zⱼ² / λⱼ, which is how far a factor of 1 moves the row's own score."""
    total = 1 / precision[-1]
    for at in range(batch.X.starts[i], batch.X.starts[i + 1]):
        total += batch.others[at] ** 2 / precision[batch.X.columns[at]]
    for at, number in enumerate(batch.positions):
        total += (batch.numbers[i, at] - centre[number]) ** 2 / precision[number]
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
    batch: Batch,
    classes: Integers,
    weights: Floats,
    floor: float,
    W: Floats,
    precisions: Floats,
    centres: Floats,
    updates: Updates,
    room: Floats,
) -> None:
    """`room` is four zeros for each class. A single hyperplane is class 0, against a class 1 whose score stays zero."""
    scores, moves, errors, left = room[0], room[1], room[2], room[3]
    for i in range(len(classes)):
        for k in range(len(W)):
            scores[k] = finite(score(batch.X, i, W[k]))
        _find_errors(scores, moves, 0.0, classes[i], errors)
        for k in range(len(W)):
            moves[k] = errors[k] * _variance(batch, i, precisions[k], centres[k])
        length = _search(scores, moves, errors, classes[i], weights[i], left)
        for k in range(len(W)):
            factor = length * errors[k]
            curvature = weights[i] * abs(left[k]) * max(0.0, 1 - abs(left[k]))
            retained = 1 - FORGETTING * min(weights[i], 1.0) * errors[k] ** 4
            _step(batch, i, (factor, curvature, retained), floor, W[k], precisions[k], centres[k])
            updates.factors[k, i] = factor
            updates.curvatures[k, i] = curvature
            updates.retained[k, i] = retained


def _batch(problem: Problem, rows: slice) -> Batch:
    X = sparse.csr_array(band(problem.X, rows))
    is_number = problem.roles == Role.CENTRE_AND_SCALE
    positions = np.flatnonzero(is_number)
    numbers = X[:, positions].toarray() if len(positions) else np.empty((0, 0))
    return Batch(as_rows(X), np.where(is_number[X.indices], 0.0, X.data), numbers, positions)


def train(problem: Problem, options: PenaltyOptions, budget: Budget) -> Run:
    """Make one pass over the rows, in their order, from `problem.resume`."""
    assert problem.resume
    K = problem.K
    W = problem.resume["w"].copy()
    precisions = problem.resume["precision"].copy()
    centres = problem.resume.get("centre", np.zeros_like(W)).copy()
    state = {"w": W, "precision": precisions}
    if Role.CENTRE_AND_SCALE in problem.roles:
        state["centre"] = centres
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
        start = {name: array.copy() for name, array in state.items()}
        updates = Updates(*np.empty((3, K, count)))
        weights = problem.sample_weight[rows]
        _learn(_batch(problem, rows), classes[rows], weights, _floor(options), W, precisions, centres, updates, room)
        for k, trace in enumerate(traces):
            log = {name: array[k] for name, array in (start | updates._asdict()).items()}
            trace.append(budget.keep(Chunk.of(epoch, np.array([count]), log | {"first_row": np.array([first])})))
    if not np.isfinite(precisions).all():
        raise FloatingPointError
    state["epochs"] = np.array(epoch)
    return Run(problem.resume["w"], W, traces, [stop] * K, [1] * K, state, joint=K > 1)


@compiled
def _repeat(batch: Batch, start: int, stop: int, logged: Floats, floor: float, state: Floats) -> None:
    for i in range(start, stop):
        _step(batch, i, (logged[0, i], logged[1, i], logged[2, i]), floor, state[0], state[1], state[2])


def replay(problem: Problem, options: PenaltyOptions, k: int, log: Arrays, skip: int) -> Iterator[Step]:
    logged = np.array([log[name] for name in Updates._fields])
    first = int(log["first_row"][0])
    count = logged.shape[1]
    batch = _batch(problem, slice(first, first + count))
    state = np.array([log["w"], log["precision"], log.get("centre", np.zeros_like(log["w"]))])
    _repeat(batch, 0, skip, logged, _floor(options), state)
    for at in range(skip, count):
        _repeat(batch, at, at + 1, logged, _floor(options), state)
        yield Step(state[0].copy(), np.array([first + at]))
