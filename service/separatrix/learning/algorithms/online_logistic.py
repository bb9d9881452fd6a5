"""Logistic regression, one row at a time. Each weight has a precision λ, the inverse of its estimated variance.

    wⱼ += a·zⱼ / λⱼ        λⱼ += p·(1 − p)·zⱼ²

For a word or a category, zⱼ is xⱼ. For a number it is xⱼ less its running mean, and the bias makes up for the
difference. Otherwise a number that is far from zero would do the bias's work, and its own weight would hardly move.
A row also updates each curve's overall slope in this way, since its two knots alone would learn a slope only slowly.

The factor a is the error y − p that the row still has after the step, so no step overshoots, whatever the units.
Rare and new features move far, and well-known ones hardly at all. A confident mistake also slightly lowers the
precisions, so the model can follow concept drift. A row does not affect the words that it lacks.

This is a Laplace approximation with a diagonal covariance, updated at each row. A long run of one label would drag
it far off, so a batch is visited in a mixed order, which the trace records.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from separatrix.common.packing import Arrays, narrowed
from separatrix.common.schema import Floats, Integers
from separatrix.jit import compiled, inline
from separatrix.learning.compiled.rows import WORK_PER_CALL, Csr, Rows, add_to_weights, as_rows, dense, score
from separatrix.learning.epochs.mixing import mixed_order
from separatrix.learning.options import PenaltyOptions
from separatrix.learning.problem import Problem, TrainingSet, finite
from separatrix.learning.run import Budget, Run, Stop
from separatrix.learning.scaling import Role
from separatrix.learning.solvers.bounds import enforced
from separatrix.learning.solvers.implicit_step import find_errors, step_length
from separatrix.learning.solvers.loss import curvatures
from separatrix.learning.solvers.prior import Prior, straight_line
from separatrix.learning.trace.chunks import Chunk, Step

# The bias has no penalty, so it starts with almost no precision, and the first rows of a stream determine it.
BIAS_PRECISION = 0.01
# A row with error e removes the fraction FORGETTING·e⁴ of each precision. The fourth power makes noise count little.
FORGETTING = 0.03

_LEAST_VARIANCE = 1e-3  # A stream can still bend a curve that training kept straight, as if it had this share of c.
_CHUNK_STEPS = 32_768
_WORK_PER_SEARCH = 200  # Finding a step takes about as long as this many multiply-adds, for each hyperplane.


class Updates(NamedTuple):
    """Each row's update to each hyperplane, in arrays of shape (K, rows), so that one hyperplane can replay alone."""

    factors: Floats
    curvatures: Floats
    retained: Floats  # This share of each precision was kept.


class Batch(NamedTuple):
    X: Rows
    others: Floats  # The stored values of X, with those of numeric features replaced by zero.
    lines: Csr  # (lines, d) One line per number and per curve: the weights that a slope of 1 adds.
    numbers: Floats  # (rows, lines) Each row's coordinate along each line.


# The compiled code holds a hyperplane's state in one array, with these rows. A line's entries are at its first feature.
_STATE = ("w", "precision", "centre", "slope_precision")
_W, _PRECISION, _CENTRE, _SLOPE_PRECISION = range(len(_STATE))


def new_feature(options: PenaltyOptions) -> dict[str, float]:
    return {"w": 0.0, "precision": _floor(options), "centre": 0.0, "slope_precision": 0.0}


def first_state(problem: TrainingSet, options: PenaltyOptions, prior: Prior, sums: Floats) -> Arrays:
    """Return the online state after a full fit. `sums` is the total of `curvature_sums` over the training rows.

    A word or category has the same prior precision as a feature that is added later.
    """
    plain = np.where(problem.roles == Role.LEAVE, _floor(options), 1 / options.c)
    is_tied = np.diff(prior.basis.starts) > 1  # The weights of a curve or a pair share their directions.
    tied = np.maximum(_floor(options), prior.precisions(_LEAST_VARIANCE * options.c)) if is_tied.any() else plain
    before = np.append(np.where(is_tied, tied, plain), BIAS_PRECISION)
    squares, line_sums, line_squares = sums
    centre = line_sums / (BIAS_PRECISION + squares[:, -1:])
    spread = np.maximum(0, line_squares - centre * line_sums)
    is_number = np.append(problem.roles == Role.CENTRE_AND_SCALE, False)
    precision = before + np.where(is_number, spread, squares)
    state = {"precision": precision, "centre": centre, "slope_precision": spread * ~is_number}
    return {name: state[name] for name in _names(problem)[1:]}


def curvature_sums(block: Problem, chances: Floats) -> Floats:
    """With h = p·(1 − p), return Σ h·x² for each weight, and Σ h·x and Σ h·x² for each line."""
    h = curvatures(block, chances).T
    lines = _lines(block)
    firsts = lines.columns[lines.starts[:-1]]
    numbers = _along(lines, block)
    sums = np.zeros((3, block.K, block.d + 1))
    sums[0] = np.column_stack([h @ block.X**2, h.sum(axis=1)])
    sums[1][:, firsts] = h @ numbers
    sums[2][:, firsts] = h @ numbers**2
    return sums


def _names(problem: TrainingSet) -> tuple[str, ...]:
    """Return the names of the state arrays that this problem's features need."""
    return _STATE if problem.curves else _STATE[:3] if Role.CENTRE_AND_SCALE in problem.roles else _STATE[:2]


def _lines(problem: Problem) -> Csr:
    numbers = np.flatnonzero(problem.roles == Role.CENTRE_AND_SCALE)
    curves = {first: knots for first, knots in problem.curves.items() if len(knots) > 1}
    heights = [straight_line(knots, np.full(len(knots), 1 / len(knots))) for knots in curves.values()]
    features = np.concatenate([numbers, *(first + np.arange(len(knots)) for first, knots in curves.items())])
    starts = np.append(np.arange(len(numbers)), np.cumsum([len(numbers), *map(len, heights)]))
    values = np.concatenate([np.ones(len(numbers)), *heights])
    return Csr(values, features.astype(np.uint32), starts.astype(np.uint64))


def _along(lines: Csr, problem: Problem) -> Floats:
    """Return how far along each line each row lies."""
    if problem.curves:
        return dense(sparse.csr_array(problem.X) @ sparse.csr_array(lines, (len(lines.starts) - 1, problem.d)).T)
    if not len(lines.columns):
        return np.empty((problem.n, 0))
    return dense(problem.X if len(lines.columns) == problem.d else problem.X[:, lines.columns])


def _floor(options: PenaltyOptions) -> float:
    """Return the precision that new features start at, and below which forgetting stops.

    It is at most 1, so that a strong penalty does not stop a stream from learning.
    """
    return min(1 / options.c, 1.0)


@inline
def _step(batch: Batch, i: int, update: tuple[float, float, float], floor: float, state: Floats) -> None:
    factor, curvature, retained = update
    w, precision, centre = state[_W], state[_PRECISION], state[_CENTRE]
    w[-1] += factor / precision[-1]
    precision[-1] = _kept(precision[-1], retained, floor) + curvature
    for at in range(batch.X.starts[i], batch.X.starts[i + 1]):
        j = batch.X.columns[at]
        z = batch.others[at]
        if z != 0:
            w[j] += factor * z / precision[j]
            precision[j] = _kept(precision[j], retained, floor) + curvature * z * z
    share = curvature / precision[-1]  # The row's weight in the running means, as in Welford's method.
    for line in range(batch.numbers.shape[1]):
        j, row, settled = _line_precision(batch.lines, line, floor, state)
        z = batch.numbers[i, line] - centre[j]
        slope = factor * z / settled
        add_to_weights(batch.lines, line, slope, w)
        w[-1] -= slope * centre[j]
        state[row, j] = _kept(settled, retained, floor) + curvature * (1 - share) * z * z
        centre[j] += share * z


@inline
def _line_precision(lines: Csr, line: int, floor: float, state: Floats) -> tuple[int, int, float]:
    """Return a line's first feature, the row of the state that holds its precision, and that precision."""
    j = lines.columns[lines.starts[line]]
    if lines.starts[line + 1] - lines.starts[line] == 1:
        return j, _PRECISION, state[_PRECISION, j]
    return j, _SLOPE_PRECISION, max(floor, state[_SLOPE_PRECISION, j])


@inline
def _kept(precision: float, retained: float, floor: float) -> float:
    return max(retained * precision, min(precision, floor))


@inline
def _variance(batch: Batch, i: int, floor: float, state: Floats) -> float:
    """Return Σ zⱼ² / λⱼ, which is how far a factor of 1 moves the row's own score."""
    total = 1 / state[_PRECISION, -1]
    for at in range(batch.X.starts[i], batch.X.starts[i + 1]):
        total += batch.others[at] ** 2 / state[_PRECISION, batch.X.columns[at]]
    for line in range(batch.numbers.shape[1]):
        j, _, settled = _line_precision(batch.lines, line, floor, state)
        total += (batch.numbers[i, line] - state[_CENTRE, j]) ** 2 / settled
    return finite(total)


@compiled
def _learn(
    batch: Batch, classes: Integers, weights: Floats, floor: float, states: Floats, updates: Updates, room: Floats
) -> None:
    """Update `states` with each row in turn, and record the steps in `updates`.

    `room` is zeroed scratch space of shape (4, classes). A single hyperplane is treated as class 0, against a class 1
    whose score stays zero.
    """
    scores, moves, errors, left = room[0], room[1], room[2], room[3]
    for i in range(len(classes)):
        for k in range(len(states)):
            scores[k] = finite(score(batch.X, i, states[k, _W]))
        find_errors(scores, moves, 0.0, classes[i], errors)
        for k in range(len(states)):
            moves[k] = errors[k] * _variance(batch, i, floor, states[k])
        length = step_length(scores, moves, errors, classes[i], weights[i], left)
        for k in range(len(states)):
            factor = length * errors[k]
            curvature = weights[i] * abs(left[k]) * max(0.0, 1 - abs(left[k]))
            retained = 1 - FORGETTING * min(weights[i], 1.0) * errors[k] ** 4
            _step(batch, i, (factor, curvature, retained), floor, states[k])
            updates.factors[k, i] = factor
            updates.curvatures[k, i] = curvature
            updates.retained[k, i] = retained


def _batch(problem: Problem, rows: Integers) -> Batch:
    some = problem
    if problem.n > 1:  # Indexing a sparse matrix takes longer than learning from one row.
        some = replace(
            problem, X=problem.X[rows], classes=problem.classes[rows], sample_weight=problem.sample_weight[rows]
        )
    X = some.X if some.is_sparse else sparse.csr_array(some.X)
    others = np.where(problem.roles[X.indices] == Role.CENTRE_AND_SCALE, 0.0, X.data)
    lines = _lines(problem)
    return Batch(as_rows(X), others, lines, np.ascontiguousarray(_along(lines, some)))


def _stacked(arrays: Arrays) -> Floats:
    """Stack the state arrays into the one array that the compiled code uses. Missing arrays become zeros."""
    return np.stack([arrays.get(name, np.zeros_like(arrays["w"])) for name in _STATE], axis=-2)


def _bound(problem: Problem, state: Floats) -> None:
    """Bring a hyperplane back within its bounds. This is part of the last step of a pass."""
    state[_W] = enforced(problem.bounds, state[_W], state[_PRECISION], state[_CENTRE])


def train(problem: Problem, options: PenaltyOptions, budget: Budget) -> Run:
    """Make one pass over the rows, in a mixed order, from `problem.resume`."""
    assert problem.resume
    K = problem.K
    states = _stacked(problem.resume)
    state = {name: states[:, at] for at, name in enumerate(_names(problem))}
    epoch = int(problem.resume["epochs"]) + 1
    classes = problem.classes if K > 1 else (problem.classes != problem.positive_classes[0]).astype(np.int32)
    height = min(_CHUNK_STEPS, 1 + 4 * WORK_PER_CALL // (K * (problem.row_cost + _WORK_PER_SEARCH)))
    room = np.zeros((4, max(2, K)))
    traces: list[list[Chunk]] = [[] for _ in states]
    stop: Stop = "max_epochs"
    order = mixed_order(problem)
    for first in range(0, problem.n, height):
        if reason := budget.spent(first / problem.n):
            stop = reason
            break
        rows = order[first : first + height]
        count = len(rows)
        start = {name: array.copy() for name, array in state.items()} if first or problem.first_checkpoint else {}
        updates = Updates(*np.empty((3, K, count)))
        weights = problem.sample_weight[rows]
        _learn(_batch(problem, rows), classes[rows], weights, _floor(options), states, updates, room)
        is_bounded = {"is_bounded": np.ones(K, bool)} if problem.bounds and first + height >= problem.n else {}
        if is_bounded:
            _bound(problem, states[0])
        for k, trace in enumerate(traces):
            log = {name: np.asarray(array[k]) for name, array in (start | updates._asdict() | is_bounded).items()}
            trace.append(budget.keep(Chunk.of(epoch, np.array([count]), log | {"rows": narrowed(rows)})))
    if not np.isfinite(states).all():
        raise FloatingPointError
    state = {name: array.copy() for name, array in state.items()} | {"epochs": np.array(epoch)}
    return Run(problem.resume["w"], state["w"], traces, [stop] * K, [1] * K, state, joint=K > 1)


@compiled
def _repeat(batch: Batch, start: int, stop: int, logged: Floats, floor: float, state: Floats) -> None:
    for i in range(start, stop):
        _step(batch, i, (logged[0, i], logged[1, i], logged[2, i]), floor, state)


def replay(problem: Problem, options: PenaltyOptions, k: int, log: Arrays, skip: int) -> Iterator[Step]:
    logged = np.array([log[name] for name in Updates._fields])
    count = logged.shape[1]
    # Earlier releases visited the rows as they came, and logged only the first.
    rows = log["rows"].astype(np.int64) if "rows" in log else log["first_row"] + np.arange(count)
    batch = _batch(problem, rows)
    state = _stacked(log)
    _repeat(batch, 0, skip, logged, _floor(options), state)
    for at in range(skip, count):
        _repeat(batch, at, at + 1, logged, _floor(options), state)
        if "is_bounded" in log and at == count - 1:
            _bound(problem, state)
        yield Step(state[_W].copy(), rows[at : at + 1])
