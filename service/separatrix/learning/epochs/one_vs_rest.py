"""One-vs-rest hyperplanes do not affect each other, so on large data each core trains some of them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from separatrix.common.schema import Floats
from separatrix.learning.epochs.cached_scores import ScoreCache
from separatrix.learning.epochs.driver import EpochDriver
from separatrix.learning.epochs.loops import EpochState
from separatrix.learning.options import PrimalOptions
from separatrix.learning.parallel import CORES, WORTH_THREADS, in_parallel
from separatrix.learning.problem import Data, Problem
from separatrix.learning.run import Budget, Run


def train(
    run_epochs: Callable[[Data, Floats, EpochState], None], problem: Problem, options: PrimalOptions, budget: Budget
) -> Run:
    """Train with a rule's compiled loop. The result is the same for any number of cores."""
    initial = options.start(problem)

    def train_some(planes: slice, budget: Budget) -> Run:
        some = replace(problem, positive_classes=problem.positive_classes[planes])
        cache = ScoreCache(problem, initial[planes], options.epochs)
        driver = EpochDriver(some, options, options.learning_rate, budget, {"w": cache.W}, cycles_in=cache.W)
        for state in driver:
            data = cache.refresh(driver.growth, driver.capacity)
            run_epochs(data._replace(positive_classes=some.positive_classes), cache.extended, state)
        return driver.result(initial[planes], cache.W.copy())

    cores = min(problem.K, CORES)
    if cores == 1 or problem.X.size * problem.K < WORTH_THREADS:
        return train_some(slice(None), budget)
    shared = replace(budget)
    shares = [slice(problem.K * at // cores, problem.K * (at + 1) // cores) for at in range(cores)]
    runs = in_parallel(lambda planes: train_some(planes, shared), shares)
    last = max(runs, key=lambda run: max(run.epochs))
    ended_early = any("cycle" in run.stops and max(run.epochs) < max(last.epochs) for run in runs)
    if ended_early and budget.seconds_left > 0:
        return train_some(slice(None), budget)  # Redo it on one core: a cycling hyperplane must run as long as any.
    W = np.vstack([run.W for run in runs])
    traces = [trace for run in runs for trace in run.traces]
    stops = [stop for run in runs for stop in run.stops]
    return Run(initial, W, traces, stops, [count for run in runs for count in run.epochs], last.state | {"w": W})
