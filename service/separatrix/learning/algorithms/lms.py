"""Least mean squares: stochastic gradient descent on (y − g(x))², with y = ±1. At every row of epoch t:

    w += ρₜ·(y − g(x))·x        b += ρₜ·(y − g(x))

Widrow and Hoff, Adaptive switching circuits (1960).
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field

from separatrix.jit import compiled, inline
from separatrix.learning.compiled.rows import add, quick_score, score, squared_lengths
from separatrix.learning.epochs.driver import Walk, Walker, ends_epoch, next_stretch, record, row_at, stretch
from separatrix.learning.options import Rate, Schedule, Standardize, StartOptions, Tolerance, WalkOptions, rate_at
from separatrix.learning.problem import Data, Problem, finite, sign
from separatrix.learning.run import DIVERGED_SQUARED_LOSS, Algorithm, Budget, Run, squared_loss
from separatrix.learning.trace.chunks import Step
from separatrix.learning.trace.update_log import logged_rows
from separatrix.packing import Arrays
from separatrix.schema import Floats, Integers


class LmsOptions(StartOptions, WalkOptions):
    standardize: Standardize = True
    learning_rate: Annotated[Rate | None, Field(description="ρ. By default the largest that overshoots no row.")] = None
    schedule: Schedule = "inverse_sqrt"
    tolerance: Tolerance = 1e-4
    """Solved when no entry of the mean of (y − g(x))·x is larger."""

    def resolve(self, problem: Problem) -> Self:
        rate = self.learning_rate or 1.0
        if self.learning_rate is None or (problem.resume and problem.resume["automatic"]):
            rate = min(rate, _steady_rate(problem))
        return super().resolve(problem).model_copy(update={"learning_rate": rate})

    def rates(self, t: Integers) -> Floats:
        assert self.learning_rate is not None, "options are resolved before training"
        return rate_at(self.learning_rate, self.schedule, t)


def _steady_rate(problem: Problem) -> float:
    """An update shrinks its row's error by the factor 1 − ρ·(‖x‖² + 1), which this keeps between 0 and 1."""
    rate = 0.995 / (problem.sample_weight * squared_lengths(problem.X)).max()
    if not rate:
        raise FloatingPointError
    return min(1.0, float(f"{rate:.3g}"))  # Rounded, so that the order of summing does not show.


class Descent(NamedTuple):
    W: Floats
    gradient: Floats  # (d + 1,) room to work in
    enough: float  # The tolerance, times the rows' total weight.


def train(problem: Problem, options: LmsOptions, budget: Budget) -> Run:
    initial = options.start(problem)
    descent = Descent(initial.copy(), np.empty(problem.d + 1), options.tolerance * float(problem.sample_weight.sum()))
    walker = Walker(problem, options, budget, {"w": descent.W})
    for walk in walker:
        # Every visit is logged, so the log's capacity bounds the epochs of a turn.
        first = walker.visits // problem.n
        rates = options.rates(walker.epochs_before + first + np.arange(walker.capacity // problem.n + 2))
        _sweep(problem.data, rates, first + 1, descent, walk)
    run = walker.run(initial, descent.W, "solved")
    automatic = problem.resume["automatic"] if problem.resume else options.learning_rate == _steady_rate(problem)
    return replace(run, state=run.state | {"automatic": np.array(automatic)})


@compiled
def _sweep(data: Data, rates: Floats, first_epoch: int, descent: Descent, walk: Walk) -> None:
    while next_stretch(walk):
        epoch = walk.clock[0].epoch
        for k in range(len(descent.W)):
            w, plane = descent.W[k], walk.planes[k]
            for position in stretch(walk, k):
                _update(data, row_at(walk, data.X, position), k, rates[epoch - first_epoch], w)
                record(walk, k, position)
            if ends_epoch(walk) and not plane.settled_in and _is_solved(data, k, descent):
                plane.settled_in = epoch


@inline
def _update(data: Data, i: int, k: int, rate: float, w: Floats) -> None:
    add(data.X, i, rate * (sign(data, i, k) - finite(score(data.X, i, w))) * data.sample_weight[i], w)


@inline
def _is_solved(data: Data, k: int, descent: Descent) -> bool:
    w, gradient, steepest = descent.W[k], descent.gradient, 0.0
    gradient[:] = 0.0
    for i in range(len(data.classes)):
        add(data.X, i, (sign(data, i, k) - quick_score(data.X, i, w)) * data.sample_weight[i], gradient)
    for entry in gradient:
        steepest = max(steepest, abs(finite(entry)))
    return steepest <= descent.enough


@compiled
def _repeat(data: Data, rows: Integers, k: int, rates: Floats, w: Floats) -> None:
    for at in range(len(rows)):
        _update(data, rows[at], k, rates[at], w)


def replay(problem: Problem, options: LmsOptions, k: int, log: Arrays, skip: int) -> Iterator[Step]:
    rows, rates, w = logged_rows(log, problem.n), options.rates(log["epochs"] - 1), log["w"]
    _repeat(problem.data, rows[:skip], k, rates[:skip], w)
    for at in range(skip, len(rows)):
        _repeat(problem.data, rows[at : at + 1], k, rates[at : at + 1], w)
        yield Step(w.copy(), rows[at : at + 1], float(rates[at]))


ALGORITHM = Algorithm(
    "Least squares, one row at a time.",
    LmsOptions,
    train,
    replay,
    squared_loss,
    separates=False,
    learning_curve="loss",
    diverged_above=DIVERGED_SQUARED_LOSS,
    converges=False,
    online=True,
)
