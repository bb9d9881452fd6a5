"""Training as a pure function of data and options: standardise, run the rule, and check what it returns."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from separatrix.errors import Invalid
from separatrix.learning.algorithms import ALGORITHMS
from separatrix.learning.expansion import Boundary
from separatrix.learning.hyperplanes import Hyperplanes, decide
from separatrix.learning.joint import leads
from separatrix.learning.options import Options
from separatrix.learning.problem import Problem
from separatrix.learning.run import Budget, Run, Stop
from separatrix.learning.scaling import Scaling
from separatrix.schema import Integers


@dataclass(frozen=True)
class Fit:
    algorithm: str
    options: Options  # Resolved.
    scaling: Scaling | None
    model: Boundary  # In the user's units.
    run: Run
    stops: list[Stop]  # By hyperplane.
    slack: float
    accuracy: float
    loss: float
    predicted: Integers  # The classes that some training row is predicted to be.
    seconds: float

    @property
    def stop(self) -> Stop:
        return max(self.stops, key=get_args(Stop).index)


@contextmanager
def overflow_refused() -> Iterator[None]:
    try:
        with np.errstate(over="raise", invalid="raise"):
            yield
    except FloatingPointError:
        raise Invalid(
            "numeric_overflow",
            "A score or weight grew too large for float64. Use smaller units for the largest values, "
            "set options.standardize, or lower the learning rate.",
        ) from None


def as_the_rule_sees(given: Problem, options: Options, scaling: Scaling | None) -> Problem:
    problem = options.weigh(given)
    return replace(problem, X=scaling.apply(problem.X), scaling=scaling) if scaling else problem


@overflow_refused()
def fit(name: str, options: Options, given: Problem, budget: Budget, scaling: Scaling | None = None) -> Fit:
    """Train on `given`, which is in the user's units. `scaling` is that of a run that is being resumed."""
    algorithm, started = ALGORITHMS[name], time.perf_counter()
    if options.standardize and not scaling:
        scaling = given.moments.scaling(given.roles)
    problem = as_the_rule_sees(given, options, scaling)
    options = options.balanced(given).resolve(problem)
    while True:
        run = algorithm.train(problem, options, replace(budget))
        model = run.expansion or Hyperplanes(scaling.to_user(run.W) if scaling else run.W)
        scores = model.scores(given.X)
        if not (np.isfinite(scores).all() and np.isfinite(run.W).all() and np.isfinite(model.norms).all()):
            raise FloatingPointError
        margins = leads(scores, given.classes) if run.joint else scores * given.signs
        if run.joint and algorithm.separates:
            margins = margins.min(axis=1, keepdims=True)
        clean = np.broadcast_to(margins.min(axis=0) > 0, given.K)
        if all(ok for ok, stop in zip(clean, run.stops, strict=True) if stop == "separated"):
            break
        # The rule saw a clean pass, but a row was so near the boundary that it changed sides on the way to
        # the user's units, or from α to w. Train again, and take margins of that size for mistakes.
        problem = replace(problem, slack=max(1e3 * problem.slack, 1e-13 * np.abs(scores).max(), 1e-300))
    stops: list[Stop] = [
        "separated" if ok and algorithm.separates else stop for ok, stop in zip(clean, run.stops, strict=True)
    ]
    predictions = decide(scores, given.owners).classes
    return Fit(
        name,
        options,
        scaling,
        model,
        run,
        stops=stops,
        slack=problem.slack,
        accuracy=float(np.mean(predictions == given.classes)),
        loss=algorithm.loss(margins, problem.weights),
        predicted=np.flatnonzero(np.bincount(predictions)),
        seconds=time.perf_counter() - started,
    )
