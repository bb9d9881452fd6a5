"""Gradient descent on the perceptron loss −Σ y·g(x).

Each epoch finds the set M of all mistakes, and then makes one update:

    w += ρₜ·Σ y·x        b += ρₜ·Σ y        summed over M

Theodoridis and Koutroumbas, Pattern Recognition, chapter 3.
"""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from separatrix.jit import compiled
from separatrix.learning.compiled.rows import WORK_PER_CALL, add
from separatrix.learning.epochs.cycles import returned
from separatrix.learning.interruption import poll
from separatrix.learning.options import Schedule, StartOptions, rate_at
from separatrix.learning.problem import Data, Problem, TrainingSet, is_mistake, sign
from separatrix.learning.run import Algorithm, Budget, Run, Spent, Stop
from separatrix.learning.trace.chunks import Chunk, Step
from separatrix.packing import Arrays
from separatrix.schema import Flags, Floats, Integers, Number


class BatchOptions(StartOptions):
    learning_rate: Annotated[Number, Field(gt=0)] = 1.0
    schedule: Schedule = "constant"


class Descent(NamedTuple):
    W: Floats
    landmarks: Floats  # For cycles.returned; empty if the rate changes.
    updates: Integers  # (K,)
    cycled: Integers  # (K,)


def train(problem: TrainingSet, options: BatchOptions, budget: Budget) -> Run:
    problem, initial, K = problem.persist(), options.start(problem), problem.K
    landmarks = initial.copy() if options.schedule == "constant" else np.empty((0, 0))
    descent = Descent(initial.copy(), landmarks, np.zeros(K, np.int64), np.zeros(K, np.int64))
    W, updates = descent.W, descent.updates
    traces: list[list[Chunk]] = [[] for _ in range(K)]
    # Replay repeats the arithmetic from a checkpoint, so there is one for each call's worth of it.
    stride = 1 + WORK_PER_CALL // (4 * K * (problem.n * problem.row_cost + problem.d))
    stride = stride if len(problem.sizes) == 1 else 1  # An epoch over parts is long, however few the rows.
    epoch = 0
    interruption: Stop | None = None
    while epoch < options.epochs and not _finished(descent, epoch) and not interruption:
        start = W.copy()
        epochs = np.arange(epoch, min(epoch + stride, options.epochs))
        rates = rate_at(options.learning_rate, options.schedule, epochs)
        try:
            with budget.enforced():
                done, _ = _epochs(problem, problem.positive_classes, rates, epoch, descent)
        except Spent as spent:  # Only a lone epoch is interrupted, and it has changed nothing yet.
            interruption = spent.reason
            break
        for k in np.flatnonzero(updates > epoch).tolist():
            chunk = Chunk.of(epoch + 1, np.ones(updates[k] - epoch, np.int64), {"w": start[k]})
            traces[k].append(budget.keep(chunk))
        epoch += done
        interruption = budget.spent(epoch / options.epochs)
    unsettled: Stop = interruption if interruption and epoch < options.epochs else "max_epochs"
    stops: list[Stop] = [
        "separated" if count < epoch else "cycle" if cycled else unsettled
        for count, cycled in zip(updates, descent.cycled, strict=True)
    ]
    return Run(initial, W, traces, stops, np.minimum(updates + 1, epoch).tolist())


def _epochs(
    problem: TrainingSet, positive_classes: Integers, rates: Floats, before: int, descent: Descent, naming: bool = False
) -> tuple[int, Integers]:
    """Returns how many ran and, if `naming`, the mistakes in the last. `owners` are those of the hyperplanes."""
    W = descent.W
    if len(problem.sizes) == 1 and problem.n * problem.row_cost * len(W) <= 8 * WORK_PER_CALL:
        work = partial(_descend_part, positive_classes, rates, before, descent, naming)
        done, rows, after = problem.on_partition(0, work)
        for old, new in zip(descent, after, strict=True):
            old[:] = new
        return done, rows
    done, rows = 0, np.empty(0, np.int64)
    while done < len(rates) and not _finished(descent, before + done):
        # Each part adds to the sum of those before it. Adding up their own sums would round differently, and one
        # row that changed sides through that would change every later update.
        pulls, found, named = np.zeros_like(W), np.zeros((len(W), 1), np.bool_), []
        for at, start in enumerate(np.cumsum([0, *problem.sizes[:-1]])):
            gather = partial(_gather_part, positive_classes, W, pulls, naming)
            pulls, any_wrong, mistakes = problem.on_partition(at, gather)
            found |= any_wrong
            named.append(start + mistakes)
        _update(descent, before + done + 1, rates[done], pulls, found)
        done, rows = done + 1, np.concatenate(named)
    return done, rows


def _descend_part(
    positive_classes: Integers, rates: Floats, before: int, descent: Descent, naming: bool, part: Problem
) -> tuple[int, Integers, Descent]:
    descent = Descent(*map(np.copy, descent))  # type: ignore[arg-type]
    pulls, wrong = np.empty_like(descent.W), np.empty((len(descent.W), part.n), np.bool_)
    error_bound = part.error_bound(descent.W, float(rates.sum() * part.sample_weight.sum()))
    data = part.data._replace(positive_classes=positive_classes)
    done = _descend(data, rates, before, error_bound, descent, pulls, wrong)
    return done, np.flatnonzero(wrong if naming else []), descent


def _gather_part(
    positive_classes: Integers, W: Floats, pulls: Floats, naming: bool, part: Problem
) -> tuple[Floats, Flags, Integers]:
    pulls, found, named = pulls.copy(), np.zeros((len(W), 1), np.bool_), []
    height = 1 + 2 * WORK_PER_CALL // (len(W) * part.row_cost)
    for start in range(0, part.n, height):
        poll()
        block = part.band(slice(start, min(start + height, part.n)))
        wrong = np.empty((len(W), block.n), np.bool_)
        _gather(block.data._replace(positive_classes=positive_classes), block.error_bound(W, 0), W, pulls, wrong)
        found |= wrong.any(axis=1, keepdims=True)
        named.append(start + np.flatnonzero(wrong if naming else []))
    return pulls, found, np.concatenate(named)


@compiled
def _descend(
    data: Data, rates: Floats, before: int, error_bound: float, descent: Descent, pulls: Floats, wrong: Flags
) -> int:
    """An epoch for each rate, unless it finishes sooner. Returns how many it ran."""
    for t, rate in enumerate(rates):
        pulls[:] = 0.0
        _gather(data, error_bound, descent.W, pulls, wrong)
        _update(descent, before + t + 1, rate, pulls, wrong)
        if _finished(descent, before + t + 1):
            return t + 1
    return len(rates)


@compiled
def _gather(data: Data, error_bound: float, W: Floats, pulls: Floats, wrong: Flags) -> None:
    """Mark each hyperplane's mistakes in `wrong`, and add their y·x and y to `pulls`."""
    for i in range(len(data.classes)):
        for k in range(len(W)):
            y = sign(data, i, k)
            wrong[k, i] = is_mistake(data, i, y, W[k], error_bound)
            if wrong[k, i]:
                add(data.X, i, y * data.sample_weight[i], pulls[k])


@compiled
def _update(descent: Descent, epoch: int, rate: float, pulls: Floats, wrong: Flags) -> None:
    for k in range(len(pulls)):
        if wrong[k].any():
            w = descent.W[k]
            for j in range(len(w)):
                w[j] += rate * pulls[k, j]
            descent.updates[k] += 1
            if len(descent.landmarks) and returned(w, descent.landmarks[k], epoch):
                descent.cycled[k] = 1


@compiled
def _finished(descent: Descent, epoch: int) -> bool:
    """A hyperplane with fewer updates than epochs has had a clean one."""
    going = 0
    for k in range(len(descent.W)):
        going += descent.updates[k] == epoch and not descent.cycled[k]
    return going == 0


def replay(problem: TrainingSet, options: BatchOptions, k: int, log: Arrays, skip: int) -> Iterator[Step]:
    rates = rate_at(options.learning_rate, options.schedule, log["epochs"] - 1)
    problem, positive_classes, W = problem.persist(), problem.positive_classes[k : k + 1], log["w"][None]
    descent = Descent(W, np.empty((0, 0)), np.zeros(1, np.int64), np.zeros(1, np.int64))
    _epochs(problem, positive_classes, rates[:skip], 0, descent)
    for at in range(skip, len(rates)):
        _, rows = _epochs(problem, positive_classes, rates[at : at + 1], at, descent, naming=True)
        yield Step(W[0].copy(), rows, float(rates[at]))


ALGORITHM = Algorithm(
    "Gradient descent: one update from all the mistakes of an epoch.",
    BatchOptions,
    train,
    replay,
    summable=True,
    learning_curve="loss",
)
