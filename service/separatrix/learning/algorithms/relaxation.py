"""The single-row relaxation rule: descent on ½·Σ (margin − y·g(x))² / (‖x‖² + 1), over the rows short of the margin.

Visit the rows in order. When y·g(x) < margin:

    s = η·(margin − y·g(x)) / (‖x‖² + 1)        w += s·y·x        b += s·y

With η = 1 the row lands exactly on the margin. The weights may then approach a solution for ever, so the run ends
after the first epoch that leaves every row within `NEAR_ENOUGH` of the margin. A row's weight multiplies η, as a share
of the largest weight, since the rule converges only for 0 < η < 2.

Duda, Hart and Stork, Pattern Classification, section 5.6.
"""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from separatrix.common.packing import Arrays
from separatrix.common.schema import Floats, Integers, Number
from separatrix.jit import compiled, inline
from separatrix.learning.compiled.rows import add, score
from separatrix.learning.epochs import loops
from separatrix.learning.epochs.cycles import has_returned
from separatrix.learning.epochs.driver import EpochDriver
from separatrix.learning.options import OrderOptions, StartOptions
from separatrix.learning.problem import Data, Problem, checked, finite, sign
from separatrix.learning.run import Algorithm, Budget, Run
from separatrix.learning.trace.chunks import Step
from separatrix.learning.trace.update_log import logged_rows

NEAR_ENOUGH = 1e-3  # This is a share of the margin.
RESIDUE = 1e-12  # A row that is short by only this share of the margin is on it, but for rounding.


class Relaxation(NamedTuple):
    W: Floats
    margin: float
    lengths: Floats  # (n,) Each row's ‖x‖² + 1.
    shares: Floats  # (n,) Each row's weight, as a share of the largest.


@inline
def shortfall(data: Data, i: int, y: float, rule: Relaxation, k: int) -> float:
    return rule.margin - y * checked(data, score(data.X, i, rule.W[k]))


@inline
def learn(data: Data, i: int, y: float, rate: float, rule: Relaxation, k: int) -> bool:
    short = shortfall(data, i, y, rule, k)
    if short > RESIDUE * rule.margin:
        s = rate * rule.shares[i] * short / rule.lengths[i]
        add(data.X, i, s * y, rule.W[k])  # w += s·y·x and b += s·y
        return True
    return False


@inline
def stop_if_near_enough(data: Data, rule: Relaxation, state: loops.EpochState) -> None:
    epoch = state.clock[0].epoch
    for k, status in enumerate(state.status):
        if status.converged_in:
            continue
        i = 0
        while i < len(data.classes) and shortfall(data, i, sign(data, i, k), rule, k) <= NEAR_ENOUGH * rule.margin:
            i += 1
        if i == len(data.classes):
            status.converged_in = epoch
        elif len(state.landmarks) and has_returned(rule.W[k], state.landmarks[k], epoch):
            status.cycled = 1


@compiled
def _run_epochs(data: Data, rule: Relaxation, state: loops.EpochState) -> None:
    loops.run_epochs(learn, stop_if_near_enough, data, rule, state)


class RelaxationOptions(StartOptions, OrderOptions):
    learning_rate: Annotated[Number, Field(gt=0, lt=2)] = 1.0
    """η. At 1 an update puts its row on the margin. Above 1 it goes further, which often ends sooner."""
    margin: Annotated[Number, Field(gt=0)] = 1.0
    """The y·g(x) that every row should reach."""


@compiled
def _measure(data: Data, row: Floats, lengths: Floats) -> None:
    """Fill in each ‖x‖² + 1 as the row's score against itself, which has the same bits for dense and sparse rows."""
    for i in range(len(lengths)):
        add(data.X, i, 1.0, row)
        lengths[i] = finite(score(data.X, i, row))
        add(data.X, i, -1.0, row)


def _rule(problem: Problem, options: RelaxationOptions, W: Floats) -> Relaxation:
    lengths = np.empty(problem.n)
    _measure(problem.data, np.zeros(problem.d + 1), lengths)
    return Relaxation(W, float(options.margin), lengths, problem.sample_weight / problem.sample_weight.max())


def train(problem: Problem, options: RelaxationOptions, budget: Budget) -> Run:
    initial = options.start(problem)
    rule = _rule(problem, options, initial.copy())
    driver = EpochDriver(problem, options, options.learning_rate, budget, {"w": rule.W}, cycles_in=rule.W)
    for state in driver:
        _run_epochs(problem.data, rule, state)
    return driver.result(initial, rule.W)


@compiled
def _repeat(data: Data, k: int, rows: Integers, rate: float, rule: Relaxation) -> None:
    for i in rows:
        learn(data, i, sign(data, i, k), rate, rule, 0)


def replay(problem: Problem, options: RelaxationOptions, k: int, log: Arrays, skip: int) -> Iterator[Step]:
    rows = logged_rows(log, problem.n)
    rate = float(options.learning_rate)
    rule = _rule(problem, options, log["w"][None])
    _repeat(problem.data, k, rows[:skip], rate, rule)
    for at in range(skip, len(rows)):
        _repeat(problem.data, k, rows[at : at + 1], rate, rule)
        yield Step(rule.W[0].copy(), rows[at : at + 1], rate)


def _in_words(options: RelaxationOptions, K: int) -> str:
    return (
        "g(x) = w·x + b. Visit the rows in turn. When y·g(x) < margin, let s = rate·(margin - y·g(x)) / (x·x + 1), and "
        "add s·y·x to w and s·y to b. Stop after an epoch that leaves "
        f"every y·g(x) at {1 - NEAR_ENOUGH}·margin or more."
    )


ALGORITHM = Algorithm(
    "Moves each row that is short of a margin onto it.", RelaxationOptions, train, replay, rule=_in_words
)
