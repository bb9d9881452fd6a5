"""The pocket algorithm: run the perceptron, and keep the weights that have made the fewest training mistakes.

Gallant, Perceptron-based learning algorithms (1990).
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple, Self

import numpy as np

from separatrix.jit import compiled
from separatrix.learning.compiled.rows import add
from separatrix.learning.epochs.driver import (
    Walk,
    Walker,
    ends_epoch,
    judge_epoch,
    log_capacity,
    next_stretch,
    record,
    row_at,
    stretch,
)
from separatrix.learning.options import Rate, Standardize, StartOptions, WalkOptions
from separatrix.learning.problem import Data, Problem, is_mistake, sign
from separatrix.learning.run import Algorithm, Budget, Run
from separatrix.learning.trace.chunks import Step
from separatrix.learning.trace.update_log import logged_rows, retrace
from separatrix.packing import Arrays
from separatrix.schema import Flags, Floats, Integers

# Multiply-adds if every visit were an update and every check read all rows. In practice, about a second.
CHEAP = 2e10


class PocketOptions(StartOptions, WalkOptions):
    standardize: Standardize = True
    learning_rate: Rate = 1.0
    check: Literal["update", "epoch"] | None = None
    """When mistakes are counted. By default after every update if that is cheap, else after every epoch."""

    def resolve(self, problem: Problem) -> Self:
        options = super().resolve(problem)
        work = problem.n**2 * problem.row_cost * problem.K * options.epochs
        return options.model_copy(update={"check": self.check or ("update" if work <= CHEAP else "epoch")})


class Pocket(NamedTuple):
    W: Floats
    mistakes: Floats  # (K,) by weight
    taken: Flags  # (K, capacity + 1) whether it took the weights after so many of the log's updates
    every_update: bool


def train(problem: Problem, options: PocketOptions, budget: Budget) -> Run:
    initial, rate = options.start(problem), options.learning_rate
    W, kept = initial.copy(), initial.copy()
    checkpoint = {"w": W, "kept": kept}
    taken = np.zeros((problem.K, log_capacity(checkpoint) + 1), np.bool_)
    pocket = Pocket(kept, np.full(problem.K, np.inf), taken, options.check == "update")

    def notes(k: int, visits: Integers) -> Arrays:
        marks = np.flatnonzero(taken[k])
        taken[k] = False
        return {"taken": marks}

    cost = problem.n * problem.row_cost * pocket.every_update
    walker = Walker(problem, options, budget, checkpoint, cycles_in=W, update_cost=cost, notes=notes)
    error_bound = problem.error_bound(W, 0)
    for k in range(problem.K):
        if k and (reason := budget.spent(0.0)):
            walker.interruption = reason
            break
        _offer(problem.data, error_bound, W, k, pocket, 0)
    for walk in walker:
        _sweep(problem.data, rate, problem.error_bound(W, walker.growth(rate)), W, pocket, walk)
    return walker.run(initial, kept)


@compiled
def _sweep(data: Data, rate: float, error_bound: float, W: Floats, pocket: Pocket, walk: Walk) -> None:
    while next_stretch(walk):
        for k in range(len(W)):
            plane = walk.planes[k]
            for position in stretch(walk, k):
                i = row_at(walk, data.X, position)
                y = sign(data, i, k)
                if is_mistake(data, i, y, W[k], error_bound):
                    add(data.X, i, rate * y * data.sample_weight[i], W[k])
                    record(walk, k, position)
                    if pocket.every_update:
                        _offer(data, error_bound, W, k, pocket, plane.logged)
            if ends_epoch(walk) and not (pocket.every_update or plane.settled_in):
                _offer(data, error_bound, W, k, pocket, plane.logged)
        if ends_epoch(walk):
            judge_epoch(walk, W)


@compiled
def _offer(data: Data, error_bound: float, W: Floats, k: int, pocket: Pocket, logged: int) -> None:
    """Pocket W[k] if it makes fewer mistakes."""
    w, mistakes = W[k], 0.0
    for i in range(len(data.classes)):
        mistakes += data.sample_weight[i] * is_mistake(data, i, sign(data, i, k), w, error_bound)
        if mistakes >= pocket.mistakes[k]:
            return
    pocket.mistakes[k], pocket.taken[k, logged] = mistakes, True
    for j in range(len(w)):
        pocket.W[k, j] = w[j]


def replay(problem: Problem, options: PocketOptions, k: int, log: Arrays, skip: int) -> Iterator[Step]:
    rows, rate, taken = logged_rows(log, problem.n), options.learning_rate, set(log["taken"].tolist())
    earlier = sorted(count for count in taken if count <= skip)
    kept = next(retrace(problem, rate, k, log, earlier[-1:]), log["kept"])
    for at, w in enumerate(retrace(problem, rate, k, log, range(skip + 1, len(rows) + 1)), skip):
        kept = w if at + 1 in taken else kept
        yield Step(w, rows[at : at + 1], rate, kept=kept)


ALGORITHM = Algorithm(
    "The perceptron, keeping the best weights that it has met.", PocketOptions, train, replay, converges=False
)
