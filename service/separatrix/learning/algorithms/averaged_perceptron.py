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

from separatrix.common.packing import Arrays, narrowed
from separatrix.common.schema import Floats, Integers
from separatrix.jit import compiled, inline
from separatrix.learning.algorithms import joint_perceptron, perceptron
from separatrix.learning.compiled.rows import add, add_rows
from separatrix.learning.epochs import loops
from separatrix.learning.epochs.driver import EpochDriver
from separatrix.learning.options import Multiclass, Order, PrimalOptions, Standardize
from separatrix.learning.problem import Data, Problem, g, sign
from separatrix.learning.run import Algorithm, Budget, Run
from separatrix.learning.trace import update_log
from separatrix.learning.trace.chunks import Step


class Sums(NamedTuple):
    W: Floats
    U: Floats
    t: Floats  # (K,) The number of row visits per hyperplane. The joint rule uses only the first entry.
    mean: Floats  # The averaged weights, recomputed at the end of each epoch.
    joint: bool


@inline
def learn(data: Data, i: int, y: float, rate: float, sums: Sums, k: int) -> bool:
    changed = perceptron.learn(data, i, y, rate, sums.W, k)
    if changed:
        add(data.X, i, rate * y * data.sample_weight[i] * sums.t[k], sums.U[k])  # u += t·Δ
    sums.t[k] += 1
    return changed


@inline
def learn_jointly(data: Data, i: int, rate: float, sums: Sums) -> int:
    rival = joint_perceptron.learn(data, i, rate, sums.W)
    if rival >= 0:
        factor = rate * data.sample_weight[i] * sums.t[0]
        add(data.X, i, factor, sums.U[data.classes[i]])
        add(data.X, i, -factor, sums.U[rival])
    sums.t[0] += 1
    return rival


@compiled
def stop_if_mean_separates(data: Data, sums: Sums, state: loops.EpochState) -> None:
    for k in range(len(sums.W)):
        for j in range(data.d + 1):
            sums.mean[k, j] = sums.W[k, j] - sums.U[k, j] / sums.t[0]
    for i in range(len(data.classes)):
        if sums.joint and joint_perceptron.find_rival(data, i, sums.mean) >= 0:
            return
        for k in range(0 if sums.joint else len(sums.W)):
            if sign(data, i, k) * g(data, i, sums.mean[k]) <= 0:
                return
    loops.stop_all(state)


@compiled
def _run_epochs(data: Data, sums: Sums, state: loops.EpochState) -> None:
    if sums.joint:
        loops.run_joint_epochs(learn_jointly, stop_if_mean_separates, data, sums, state)
    else:
        loops.run_epochs(learn, stop_if_mean_separates, data, sums, state)


class AveragedOptions(PrimalOptions):
    standardize: Standardize = True
    order: Order = "shuffled"
    multiclass: Multiclass = "one_vs_rest"


def train(problem: Problem, options: AveragedOptions, budget: Budget) -> Run:
    initial = options.start(problem)
    resume = problem.resume or {}
    W = initial.copy()
    U = resume.get("u", np.zeros_like(W)).copy()
    before = float(resume.get("visits", 0))
    sums = Sums(W, U, np.full(problem.K, before), W.copy(), options.multiclass == "joint" and problem.K > 1)

    def notes(k: int, visits: Integers) -> Arrays:
        return {"first_visit": visits[:1] + before, "waits": narrowed(np.diff(visits, prepend=visits[0]))}

    def mean() -> Floats:
        return np.asarray(W - U / max(1.0, sums.t[0]))

    driver = EpochDriver(problem, options, options.learning_rate, budget, {"w": W, "u": U}, notes=notes)
    for state in driver:
        # The error bound must cover the means too. They lie between the current mean and weights that W can reach.
        _run_epochs(driver.data(np.vstack([W, mean()])), sums, state)
    run = driver.result(initial, mean(), joint=sums.joint, steps_per_update=1 + sums.joint)
    return replace(run, state=run.state | {"visits": np.array(int(sums.t[0]))})


def replay(problem: Problem, options: AveragedOptions, k: int, log: Arrays, skip: int) -> Iterator[Step]:
    rows = update_log.logged_rows(log, problem.n)
    visits = log["first_visit"] + np.cumsum(log["waits"], dtype=np.int64)
    factors = options.learning_rate * problem.signs_of(rows, k) * problem.sample_weight[rows] * visits
    u = log["u"]
    add_rows(problem.data.X, rows[:skip], factors[:skip], u)
    for at, step in enumerate(update_log.replay(problem, options, k, log, skip), skip):
        add_rows(problem.data.X, step.rows, factors[at : at + 1], u)
        yield replace(step, kept=step.w - u / (visits[at] + 1))


ALGORITHM = Algorithm(
    "The mean of all the perceptron's weights, which is far steadier than the last.",
    AveragedOptions,
    train,
    replay,
    converges=False,
    online=True,
)
