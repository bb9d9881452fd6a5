"""The averaged perceptron: run the perceptron, and return the mean of (w, b) after every visit.

An update Δ that follows t visits is part of all but t of the T terms. So with u = Σ t·Δ,

    mean = w − u / T

and a visit without an update costs nothing extra.

Freund and Schapire (1999); Daumé, A Course in Machine Learning, chapter 4.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from separatrix.jit import compiled, inline
from separatrix.learning.compiled.rows import add, add_rows
from separatrix.learning.epochs.driver import (
    Walk,
    Walker,
    ends_epoch,
    next_stretch,
    record,
    row_at,
    settle,
    stretch,
    visit,
)
from separatrix.learning.joint import both, rival
from separatrix.learning.options import Multiclass, Order, Rate, Standardize, StartOptions, WalkOptions
from separatrix.learning.problem import Data, Problem, is_mistake, sign
from separatrix.learning.run import Algorithm, Budget, Run
from separatrix.learning.trace.chunks import Step
from separatrix.learning.trace.update_log import logged_rows, retrace
from separatrix.packing import Arrays, narrowed
from separatrix.schema import Floats, Integers


class AveragedOptions(StartOptions, WalkOptions):
    standardize: Standardize = True
    order: Order = "shuffled"
    learning_rate: Rate = 1.0
    multiclass: Multiclass = "one_vs_rest"


class Sums(NamedTuple):
    W: Floats
    U: Floats
    mean: Floats  # As of the last epoch's end.
    before: float  # Visits in earlier runs.
    rate: float


def train(problem: Problem, options: AveragedOptions, budget: Budget) -> Run:
    initial, resume = options.start(problem), problem.resume or {}
    W, U = initial.copy(), resume.get("u", np.zeros_like(initial)).copy()
    before, joint = float(resume.get("visits", 0)), options.multiclass == "joint" and problem.K > 1
    sums = Sums(W, U, W.copy(), before, options.learning_rate)
    sweep = _joint_sweep if joint else _sweep

    def notes(k: int, visits: Integers) -> Arrays:
        return {"first_visit": visits[:1] + before, "waits": narrowed(np.diff(visits, prepend=visits[0]))}

    def mean() -> Floats:
        return np.asarray(W - U / max(1.0, before + walker.visits))

    walker = Walker(problem, options, budget, {"w": W, "u": U}, notes=notes)
    for walk in walker:
        # Every mean in this turn lies between the present one and weights that the turn can reach.
        sweep(problem.data, problem.error_bound(np.vstack([W, mean()]), walker.growth(sums.rate)), sums, walk)
    run = walker.run(initial, mean(), joint=joint, steps_per_update=1 + joint)
    return replace(run, state=run.state | {"visits": np.array(int(before) + walker.visits)})


@compiled
def _sweep(data: Data, error_bound: float, sums: Sums, walk: Walk) -> None:
    while next_stretch(walk):
        for k in range(len(sums.W)):
            for position in stretch(walk, k):
                i = row_at(walk, data.X, position)
                if is_mistake(data, i, sign(data, i, k), sums.W[k], error_bound):
                    _update(data, i, k, sums, walk, position)
        if ends_epoch(walk):
            _average(sums, walk)
            if _separates(data, error_bound, sums.mean):
                settle(walk)


@compiled
def _joint_sweep(data: Data, error_bound: float, sums: Sums, walk: Walk) -> None:
    while next_stretch(walk):
        for position in stretch(walk, 0):
            i = row_at(walk, data.X, position)
            other = rival(data, i, sums.W, error_bound)
            if other >= 0:
                for k in both(data, i, other):
                    _update(data, i, k, sums, walk, position)
        if ends_epoch(walk):
            _average(sums, walk)
            for row in range(len(data.classes)):
                if rival(data, row, sums.mean, error_bound) >= 0:
                    break
            else:
                settle(walk)


@inline
def _update(data: Data, i: int, k: int, sums: Sums, walk: Walk, position: int) -> None:
    factor = sums.rate * sign(data, i, k) * data.sample_weight[i]
    add(data.X, i, factor, sums.W[k])
    add(data.X, i, factor * (sums.before + visit(walk, position)), sums.U[k])
    record(walk, k, position)


@inline
def _average(sums: Sums, walk: Walk) -> None:
    visits = sums.before + visit(walk, len(walk.order))
    for k in range(len(sums.W)):
        for j in range(sums.W.shape[1]):
            sums.mean[k, j] = sums.W[k, j] - sums.U[k, j] / visits


@inline
def _separates(data: Data, error_bound: float, W: Floats) -> bool:
    for i in range(len(data.classes)):
        for k in range(len(W)):
            if is_mistake(data, i, sign(data, i, k), W[k], error_bound):
                return False
    return True


def replay(problem: Problem, options: AveragedOptions, k: int, log: Arrays, skip: int) -> Iterator[Step]:
    rows, rate, u = logged_rows(log, problem.n), options.learning_rate, log["u"]
    visits = log["first_visit"] + np.cumsum(log["waits"], dtype=np.int64)
    factors = rate * problem.signs_of(rows, k) * problem.sample_weight[rows] * visits
    add_rows(problem.data.X, rows[:skip], factors[:skip], u)
    for at, w in enumerate(retrace(problem, rate, k, log, range(skip + 1, len(rows) + 1)), skip):
        add_rows(problem.data.X, rows[at : at + 1], factors[at : at + 1], u)
        yield Step(w, rows[at : at + 1], rate, kept=w - u / (visits[at] + 1))


ALGORITHM = Algorithm(
    "The mean of all the perceptron's weights, which is far steadier than the last.",
    AveragedOptions,
    train,
    replay,
    converges=False,
    online=True,
)
