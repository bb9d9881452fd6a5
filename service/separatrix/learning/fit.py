"""Training as a pure function of data and options: standardise, run the rule, and check what it returns."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import get_args

import numpy as np

from separatrix.common.errors import Invalid
from separatrix.common.memory import fit_bytes
from separatrix.common.schema import Integers
from separatrix.learning.algorithms import ALGORITHMS
from separatrix.learning.assessment import assess, seconds_to_assess
from separatrix.learning.epochs.driver import CHUNK_STEPS, LOGGED_STEPS
from separatrix.learning.exact.runs import ExactBoundary, exact_problem, rounded_run
from separatrix.learning.expansion import Boundary
from separatrix.learning.hyperplanes import Hyperplanes
from separatrix.learning.options import Options
from separatrix.learning.parallel import available_cores, reserve_per_thread
from separatrix.learning.problem import MOST_RESULTS, Problem, TrainingSet
from separatrix.learning.run import Budget, Run, Stop
from separatrix.learning.scaling import Scaling


@dataclass(frozen=True)
class Fit:
    algorithm: str
    options: Options  # The data-dependent defaults are filled in.
    scaling: Scaling | None
    model: Boundary  # The model is in the user's units, not standardised ones.
    run: Run
    stops: list[Stop]  # Why each hyperplane stopped.
    min_margin: float
    accuracy: float
    loss: float
    predicted: Integers  # The classes that are predicted for at least one training row.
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
            "A score or weight grew too large for float64. Scale down the largest values or, if the algorithm has "
            "one, lower its learning rate or its kernel's degree.",
        ) from None


def as_the_rule_sees(
    given: TrainingSet, options: Options, scaling: Scaling | None, min_margin: float = 0.0
) -> TrainingSet:
    """Apply the class weights and the scaling to rows that are in the user's units."""
    return given.map(partial(_weigh_and_scale, options.balanced(given), scaling, min_margin), scaling)


def _weigh_and_scale(options: Options, scaling: Scaling | None, min_margin: float, part: Problem) -> Problem:
    part = options.weigh(part)
    if scaling:
        copies = 4 if part.is_sparse and scaling.mean.any() else 1  # Centring may have to fill in sparse rows.
        reserve_per_thread("Standardising the rows", copies * part.nbytes)
        part = replace(part, X=scaling.apply(part.X), scaling=scaling)
    min_margin += options.mistake_margin
    return replace(part, min_margin=min_margin) if min_margin else part


@overflow_refused()
def fit(name: str, options: Options, given: TrainingSet, budget: Budget, scaling: Scaling | None = None) -> Fit:
    """Train on `given`, which is in the user's units. `scaling` is that of a run that is being resumed."""
    budget = replace(budget)
    if options.is_exact or not ALGORITHMS[name].summable:
        given = given.collect()
    reserve_per_thread("Training", _working_bytes(name, options, given))
    with budget.cancellable():
        return _fit(name, options, given, budget, scaling)


def _working_bytes(name: str, options: Options, given: TrainingSet) -> float:
    """Scores are made in blocks, and the updates of a few rows may be logged for many epochs."""
    epochs = getattr(options, "max_epochs", 1) or CHUNK_STEPS
    visits = max(given.n, min(given.n * epochs, CHUNK_STEPS))
    scores = min(visits * given.K, max(LOGGED_STEPS, MOST_RESULTS // 2 * available_cores()))
    coefficients = given.n if ALGORITHMS[name].uses_kernel else 0
    return fit_bytes(max(given.sizes), given.K * (given.d + 1 + coefficients), scores)


def _fit(name: str, options: Options, given: TrainingSet, budget: Budget, scaling: Scaling | None) -> Fit:
    algorithm = ALGORITHMS[name]
    started = time.perf_counter()
    min_margin = 0.0
    if options.standardize and not scaling:
        scaling = given.moments.scaling(given.roles)
    options = options.balanced(given)
    # The model is assessed even if time runs out, so set time aside for that, up to 75% of what remains.
    budget.seconds -= min(seconds_to_assess(given, algorithm, options), 0.75 * max(0, budget.seconds_left))
    while True:
        problem = (
            exact_problem(given, options) if options.is_exact else as_the_rule_sees(given, options, scaling, min_margin)
        )
        options = options.resolve(problem)
        attempt = replace(budget)
        with attempt.cancellable():
            run = algorithm.train(problem, options, attempt)
        budget.progress = attempt.progress
        exact = ExactBoundary(run.W, run.expansion) if options.is_exact else None
        run = rounded_run(run) if exact else run
        model = run.expansion or Hyperplanes(scaling.to_user(run.W) if scaling else run.W)
        if not (np.isfinite(run.W).all() and np.isfinite(model.norms).all()):
            raise FloatingPointError
        assessment = assess(given, exact or model, algorithm, options, run.joint)
        clean = np.broadcast_to(assessment.mistakes == 0, given.K)
        if all(ok for ok, stop in zip(clean, run.stops, strict=True) if stop == "separated"):
            break
        # The rule saw a clean pass, but a row was so near the boundary that it changed sides on the way to
        # the user's units, or from α to w. Train again, and count margins of that size as mistakes.
        min_margin = max(1e3 * min_margin, 1e-13 * assessment.largest_score, 1e-300)
    stops: list[Stop] = [
        "separated" if ok and algorithm.separates else stop for ok, stop in zip(clean, run.stops, strict=True)
    ]
    return Fit(
        name,
        options,
        scaling,
        model,
        run,
        stops=stops,
        min_margin=min_margin,
        accuracy=assessment.right / assessment.total,
        loss=assessment.loss,
        predicted=np.flatnonzero(assessment.predicted),
        seconds=time.perf_counter() - started,
    )
