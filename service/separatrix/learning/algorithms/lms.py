"""Least mean squares: stochastic gradient descent on (y − g(x))², with y = ±1. At every row of epoch t:

    w += ρₜ·(y − g(x))·x        b += ρₜ·(y − g(x))

Widrow and Hoff, Adaptive switching circuits (1960).
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field

from separatrix.common.packing import Arrays
from separatrix.common.schema import Floats, Integers
from separatrix.jit import compiled, inline
from separatrix.learning.compiled.rows import add, add_to_weights, quick_score, score, squared_lengths
from separatrix.learning.epochs import loops
from separatrix.learning.epochs.driver import EpochDriver
from separatrix.learning.epochs.schedules import DECAY, rate_at
from separatrix.learning.options import OrderOptions, Rate, Schedule, Standardize, StartOptions, Tolerance
from separatrix.learning.problem import Data, Problem, finite, sign
from separatrix.learning.run import DIVERGED_SQUARED_LOSS, Algorithm, Budget, Run, squared_loss
from separatrix.learning.trace.chunks import Step
from separatrix.learning.trace.update_log import logged_rows


class Descent(NamedTuple):
    W: Floats
    gradient: Floats  # (d + 1,) Scratch space for the gradient, which is computed at the end of each epoch.
    tolerance: float  # The tolerance option times the rows' total weight.


@inline
def learn(data: Data, i: int, y: float, rate: float, descent: Descent, k: int) -> bool:
    w = descent.W[k]
    step = rate * (y - finite(score(data.X, i, w))) * data.sample_weight[i]
    add_to_weights(data.X, i, step, w)  # w += ρ·(y − g(x))·x
    w[-1] += step  # b += ρ·(y − g(x))
    return True


@inline
def stop_if_gradient_is_small(data: Data, descent: Descent, state: loops.EpochState) -> None:
    for k, status in enumerate(state.status):
        if status.converged_in:
            continue
        descent.gradient[:] = 0.0
        for i in range(len(data.classes)):
            error = sign(data, i, k) - quick_score(data.X, i, descent.W[k])
            add(data.X, i, error * data.sample_weight[i], descent.gradient)
        steepest = 0.0
        for entry in descent.gradient:
            steepest = max(steepest, abs(finite(entry)))
        if steepest <= descent.tolerance:
            status.converged_in = state.clock[0].epoch


@compiled
def _run_epochs(data: Data, descent: Descent, state: loops.EpochState) -> None:
    loops.run_epochs(learn, stop_if_gradient_is_small, data, descent, state)


class LmsOptions(StartOptions, OrderOptions):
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

    @property
    def rate(self) -> float:
        assert self.learning_rate is not None, "options are resolved before training"
        return float(self.learning_rate)


def _steady_rate(problem: Problem) -> float:
    """Return the largest rate that overshoots no row. An update multiplies its row's error by 1 − ρ·(‖x‖² + 1)."""
    rate = 0.995 / (problem.sample_weight * squared_lengths(problem.X)).max()
    if not rate:
        raise FloatingPointError
    return min(1.0, float(f"{rate:.3g}"))  # Rounding hides differences due to the order of summation.


def train(problem: Problem, options: LmsOptions, budget: Budget) -> Run:
    initial = options.start(problem)
    descent = Descent(initial.copy(), np.empty(problem.d + 1), options.tolerance * float(problem.sample_weight.sum()))
    driver = EpochDriver(problem, options, options.rate, budget, {"w": descent.W}, schedule=options.schedule)
    for state in driver:
        _run_epochs(problem.data, descent, state)
    run = driver.result(initial, descent.W, "solved")
    automatic = problem.resume["automatic"] if problem.resume else options.learning_rate == _steady_rate(problem)
    return replace(run, state=run.state | {"automatic": np.array(automatic)})


@compiled
def _repeat(data: Data, k: int, rows: Integers, epochs: Integers, rate: float, decay: float, descent: Descent) -> None:
    for at, i in enumerate(rows):
        learn(data, i, sign(data, i, k), rate_at(rate, decay, epochs[at]), descent, 0)


def replay(problem: Problem, options: LmsOptions, k: int, log: Arrays, skip: int) -> Iterator[Step]:
    rows = logged_rows(log, problem.n)
    epochs = log["epochs"]
    decay = DECAY[options.schedule]
    descent = Descent(log["w"][None], np.empty(0), 0.0)
    _repeat(problem.data, k, rows[:skip], epochs, options.rate, decay, descent)
    for at in range(skip, len(rows)):
        _repeat(problem.data, k, rows[at : at + 1], epochs[at:], options.rate, decay, descent)
        yield Step(descent.W[0].copy(), rows[at : at + 1], rate_at(options.rate, decay, epochs[at]))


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
