"""Rosenblatt's perceptron, in its primal form.

Visit the rows in order. When y·(w·x + b) ≤ 0:

    w += η·y·x        b += η·y

Li Hang, Statistical Learning Methods, chapter 2.
"""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from separatrix.learning.options import StartOptions, WalkOptions
from separatrix.learning.problem import Data, Problem, is_mistake, sign
from separatrix.learning.rows import add, add_rows, kernel
from separatrix.learning.run import Algorithm, Budget, Run
from separatrix.learning.screen import Screen
from separatrix.learning.trace import Step
from separatrix.learning.walk import (
    Walk,
    Walker,
    ends_epoch,
    judge_epoch,
    logged_rows,
    next_stretch,
    record,
    row_at,
    stretch,
)
from separatrix.packing import Arrays
from separatrix.schema import Floats, Number


class PerceptronOptions(StartOptions, WalkOptions):
    learning_rate: Annotated[Number, Field(gt=0, le=1)] = 1.0


def train(problem: Problem, options: PerceptronOptions, budget: Budget) -> Run:
    initial = options.start(problem)
    screen, rate = Screen(problem, initial, options.epochs), options.learning_rate
    W = screen.W
    walker = Walker(problem, options, budget, {"w": W}, cycles_in=W)
    growth = walker.growth(rate)
    for walk in walker:
        _sweep(screen.data, rate, screen.refresh(growth, walker.capacity), screen.extended, walk)
    return walker.run(initial, W.copy())


@kernel
def _sweep(data: Data, rate: float, doubt: float, W: Floats, walk: Walk) -> None:
    while next_stretch(walk):
        for k in range(len(W)):
            w = W[k]
            for position in stretch(walk, k):
                i = row_at(walk, data.X, position)
                y = sign(data, i, k)
                if is_mistake(data, i, y, w, doubt):
                    add(data.X, i, rate * y * data.weights[i], w)
                    record(walk, k, position)
        if ends_epoch(walk):
            judge_epoch(walk, W)


def replay(problem: Problem, options: PerceptronOptions, k: int, log: Arrays, skip: int) -> Iterator[Step]:
    rows, w, rate = logged_rows(log, problem.n), log["w"], options.learning_rate
    factors = rate * problem.signs_of(rows, k) * problem.weights[rows]
    add_rows(problem.data.X, rows[:skip], factors[:skip], w)
    for at in range(skip, len(rows)):
        add_rows(problem.data.X, rows[at : at + 1], factors[at : at + 1], w)
        yield Step(w.copy(), rows[at : at + 1], rate)


ALGORITHM = Algorithm(PerceptronOptions, train, replay)
