"""The pocket algorithm: run the perceptron, and keep the weights that have made the fewest training mistakes.

Gallant, Perceptron-based learning algorithms (1990).
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple, Self

import numpy as np

from separatrix.common.packing import Arrays
from separatrix.common.schema import Flags, Floats, Integers
from separatrix.jit import compiled, inline
from separatrix.learning.algorithms import perceptron
from separatrix.learning.epochs import loops
from separatrix.learning.epochs.driver import EpochDriver
from separatrix.learning.options import PrimalOptions, Standardize
from separatrix.learning.problem import Data, Problem, g, sign
from separatrix.learning.run import Algorithm, Budget, Run
from separatrix.learning.trace import update_log
from separatrix.learning.trace.chunks import Step

# By default, check after every update if the worst case is at most this many multiply-adds: about a second in practice.
CHEAP = 2e10


class Pocket(NamedTuple):
    W: Floats  # These are the perceptron's own weights.
    kept: Floats
    mistakes: Floats  # (K,) The rows that the kept weights get wrong have this total weight.
    updates: Integers  # (K,) The number of updates in the current chunk of the trace.
    taken: Flags  # (K, capacity + 1) taken[k, u] is set if the weights were kept after u updates in the chunk.
    every_update: bool


@inline
def learn(data: Data, i: int, y: float, rate: float, pocket: Pocket, k: int) -> bool:
    changed = perceptron.learn(data, i, y, rate, pocket.W, k)
    if changed:
        pocket.updates[k] += 1
        if pocket.every_update:
            keep_if_better(data, pocket, k)
    return changed


@compiled
def keep_if_better(data: Data, pocket: Pocket, k: int) -> None:
    w = pocket.W[k]
    mistakes = 0.0
    for i in range(len(data.classes)):
        mistakes += data.sample_weight[i] * (sign(data, i, k) * g(data, i, w) <= 0)
        if mistakes >= pocket.mistakes[k]:
            return
    pocket.mistakes[k] = mistakes
    pocket.taken[k, pocket.updates[k]] = True
    for j in range(len(w)):
        pocket.kept[k, j] = w[j]


@inline
def _end_epoch(data: Data, pocket: Pocket, state: loops.EpochState) -> None:
    for k, status in enumerate(state.status):
        if not (pocket.every_update or status.converged_in):
            keep_if_better(data, pocket, k)
    loops.stop_if_clean(data, pocket.W, state)


@compiled
def _run_epochs(data: Data, pocket: Pocket, state: loops.EpochState) -> None:
    loops.run_epochs(learn, _end_epoch, data, pocket, state)


class PocketOptions(PrimalOptions):
    standardize: Standardize = True
    check: Literal["update", "epoch"] | None = None
    """When mistakes are counted. By default after every update if that is cheap, else after every epoch."""

    def resolve(self, problem: Problem) -> Self:
        options = super().resolve(problem)
        work = problem.n**2 * problem.row_cost * problem.K * options.epochs
        return options.model_copy(update={"check": self.check or ("update" if work <= CHEAP else "epoch")})


def train(problem: Problem, options: PocketOptions, budget: Budget) -> Run:
    def notes(k: int, visits: Integers) -> Arrays:
        marks = np.flatnonzero(taken[k])
        taken[k] = False
        pocket.updates[k] = 0
        return {"taken": marks}

    initial = options.start(problem)
    W, kept = initial.copy(), initial.copy()
    every_update = options.check == "update"
    cost = problem.n * problem.row_cost * every_update
    arrays = {"w": W, "kept": kept}
    driver = EpochDriver(
        problem, options, options.learning_rate, budget, arrays, cycles_in=W, update_cost=cost, notes=notes
    )
    taken = np.zeros((problem.K, driver.capacity + 1), np.bool_)
    pocket = Pocket(W, kept, np.full(problem.K, np.inf), np.zeros(problem.K, np.int64), taken, every_update)
    data = problem.data_for(W, 0)
    for k in range(problem.K):
        if k and (reason := budget.spent(0.0)):
            driver.interruption = reason
            break
        keep_if_better(data, pocket, k)
    for state in driver:
        _run_epochs(driver.data(W), pocket, state)
    return driver.result(initial, kept)


def replay(problem: Problem, options: PocketOptions, k: int, log: Arrays, skip: int) -> Iterator[Step]:
    taken = set(log["taken"].tolist())
    last_taken = max((count for count in taken if count <= skip), default=None)
    if last_taken is None:
        kept = log["kept"]
    else:
        kept = next(update_log.replay(problem, options, k, log, last_taken - 1)).w if last_taken else log["w"]
    for count, step in enumerate(update_log.replay(problem, options, k, log, skip), skip + 1):
        kept = step.w if count in taken else kept
        yield replace(step, kept=kept)


ALGORITHM = Algorithm(
    "The perceptron, keeping the best weights that it has met.", PocketOptions, train, replay, converges=False
)
