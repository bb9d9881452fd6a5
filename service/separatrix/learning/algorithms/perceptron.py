"""Rosenblatt's perceptron, in its primal form.

Visit the rows in order. When y·(w·x + b) ≤ 0:

    w += η·y·x        b += η·y

With `multiclass: "joint"`, when the best other class scores at least as high as the true one, the row is
added to the true class and subtracted from that rival.

Li Hang, Statistical Learning Methods, chapter 2; Crammer and Singer (2003) for the joint rule.
"""

from collections.abc import Iterator
from functools import partial

from separatrix.jit import compiled
from separatrix.learning.compiled.rows import add
from separatrix.learning.epochs.cached_scores import Screen
from separatrix.learning.epochs.driver import (
    Walk,
    Walker,
    ends_epoch,
    judge_epoch,
    judge_together,
    next_stretch,
    record,
    row_at,
    stretch,
)
from separatrix.learning.epochs.one_vs_rest import in_teams
from separatrix.learning.joint import both, rival
from separatrix.learning.options import Multiclass, Rate, StartOptions, WalkOptions
from separatrix.learning.problem import Data, Problem, is_mistake, sign
from separatrix.learning.run import Algorithm, Budget, Run
from separatrix.learning.trace.chunks import Step
from separatrix.learning.trace.update_log import logged_rows, retrace
from separatrix.packing import Arrays
from separatrix.schema import Floats


class PerceptronOptions(StartOptions, WalkOptions):
    learning_rate: Rate = 1.0
    multiclass: Multiclass = "one_vs_rest"


def train(problem: Problem, options: PerceptronOptions, budget: Budget) -> Run:
    if options.multiclass == "joint" and problem.K > 1:
        return _train_jointly(problem, options, budget)
    return in_teams(problem, budget, partial(_train_against_rest, problem, options, options.start(problem)))


def _train_against_rest(
    problem: Problem, options: PerceptronOptions, initial: Floats, team: slice, budget: Budget
) -> Run:
    screen, rate = Screen(problem, initial[team], options.epochs), options.learning_rate
    data, W = screen.data._replace(positive_classes=problem.positive_classes[team]), screen.W
    walker = Walker(problem, options, budget, {"w": W}, cycles_in=W)
    growth = walker.growth(rate)
    for walk in walker:
        _sweep(data, rate, screen.refresh(growth, walker.capacity), screen.extended, walk)
    return walker.run(initial[team], W.copy())


@compiled
def _sweep(data: Data, rate: float, error_bound: float, W: Floats, walk: Walk) -> None:
    while next_stretch(walk):
        for k in range(len(W)):
            w = W[k]
            for position in stretch(walk, k):
                i = row_at(walk, data.X, position)
                y = sign(data, i, k)
                if is_mistake(data, i, y, w, error_bound):
                    add(data.X, i, rate * y * data.sample_weight[i], w)
                    record(walk, k, position)
        if ends_epoch(walk):
            judge_epoch(walk, W)


def _train_jointly(problem: Problem, options: PerceptronOptions, budget: Budget) -> Run:
    initial, rate = options.start(problem), options.learning_rate
    W = initial.copy()
    walker = Walker(problem, options, budget, {"w": W}, cycles_in=W.reshape(1, -1))
    for walk in walker:
        _joint_sweep(problem.data, rate, problem.error_bound(W, walker.growth(rate)), W, W.reshape(1, -1), walk)
    return walker.run(initial, W, joint=True, steps_per_update=2)


@compiled
def _joint_sweep(data: Data, rate: float, error_bound: float, W: Floats, state: Floats, walk: Walk) -> None:
    while next_stretch(walk):
        for position in stretch(walk, 0):
            i = row_at(walk, data.X, position)
            other = rival(data, i, W, error_bound)
            if other >= 0:
                for k in both(data, i, other):
                    add(data.X, i, rate * sign(data, i, k) * data.sample_weight[i], W[k])
                    record(walk, k, position)
        if ends_epoch(walk):
            judge_together(walk, state)


def replay(problem: Problem, options: PerceptronOptions, k: int, log: Arrays, skip: int) -> Iterator[Step]:
    rows, rate = logged_rows(log, problem.n), options.learning_rate
    for at, w in enumerate(retrace(problem, rate, k, log, range(skip + 1, len(rows) + 1)), skip):
        yield Step(w, rows[at : at + 1], rate)


ALGORITHM = Algorithm(
    "The textbook's rule: correct the weights at each mistake.", PerceptronOptions, train, replay, online=True
)
