"""One-against-rest hyperplanes do not affect each other, so on large data each core trains some of them."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain

import numpy as np

from separatrix.learning.parallel import CORES, WORTH_THREADS, in_parallel
from separatrix.learning.problem import Problem
from separatrix.learning.run import Budget, Run


def in_teams(problem: Problem, budget: Budget, train: Callable[[slice, Budget], Run]) -> Run:
    """`train` walks the rows for some of the hyperplanes. The result is the same for any number of cores."""
    K, count = problem.K, min(problem.K, CORES)
    if count == 1 or problem.X.size * K < WORTH_THREADS:
        return train(slice(None), budget)
    shared, teams = replace(budget), [slice(K * at // count, K * (at + 1) // count) for at in range(count)]
    runs = in_parallel(lambda team: train(team, shared), teams)
    last = max(runs, key=lambda run: max(run.epochs))
    ended_early = any("cycle" in run.stops and max(run.epochs) < max(last.epochs) for run in runs)
    if ended_early and budget.seconds_left > 0:
        return train(slice(None), budget)  # A hyperplane that cycles goes on for as long as any other does.
    W = np.vstack([run.W for run in runs])
    return Run(
        np.vstack([run.initial for run in runs]),
        W,
        list(chain.from_iterable(run.traces for run in runs)),
        list(chain.from_iterable(run.stops for run in runs)),
        list(chain.from_iterable(run.epochs for run in runs)),
        last.state | {"w": W},
    )
