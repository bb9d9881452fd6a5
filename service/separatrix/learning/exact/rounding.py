"""Finds out whether rounding changed the course of a small float64 run."""

from collections.abc import Iterator
from itertools import takewhile, zip_longest

import numpy as np

from separatrix.learning.algorithms import ALGORITHMS
from separatrix.learning.compiled.rows import dense
from separatrix.learning.exact.runs import exact_problem
from separatrix.learning.exact.work import digits_of, exact_work
from separatrix.learning.fit import Fit, as_the_rule_sees
from separatrix.learning.options import ArithmeticOptions, Options
from separatrix.learning.problem import TrainingSet
from separatrix.learning.run import Algorithm, Budget, Run

SMALL_WORK = 50_000  # A run is small if repeating it exactly would take no more work than this.
_SMALL_JOINT_WORK = 10_000
_NEAR_TIE = 1e-11  # Residue is taken to be less than this share of the largest score.


def first_rounded_epoch(fit: Fit, given: TrainingSet) -> int | None:
    """Return the first epoch in which a small run's mistakes differ from those of exact arithmetic, if they do."""
    options = fit.options
    if not isinstance(options, ArithmeticOptions) or options.is_exact or options.inexact_choice():
        return None
    epochs = max(fit.run.epochs)
    most = _SMALL_JOINT_WORK if fit.run.joint else SMALL_WORK
    if not epochs or exact_work(given, options, epochs) > most:
        return None
    given = given.collect()
    options = options.replaced(max_epochs=epochs)
    try:
        if exact_work(given, options, epochs, digits_of(given, options)) > most:
            return None
        return _first_difference(fit, given, options) if _may_have_tied(fit, given, options) else None
    except FloatingPointError:  # The other run overflowed, which is no reason to refuse this one.
        return None


def _may_have_tied(fit: Fit, given: TrainingSet, options: Options) -> bool:
    """Return whether the run changes if it counts near ties as mistakes. This is quick, since it is compiled."""
    if fit.run.joint or fit.min_margin:  # Two rivals may also have tied, which this test would miss.
        return True
    weights = np.abs(np.vstack([fit.run.W, fit.run.initial])).max()
    X = dense(given.collect().X)
    peak = np.abs(X).max(initial=1)
    with np.errstate(over="raise"):
        largest = np.abs(fit.model.scores(X)).max() + peak * (weights + peak * getattr(options, "learning_rate", 1))
    problem = as_the_rule_sees(given, options, None, float(_NEAR_TIE * largest))
    wary = ALGORITHMS[fit.algorithm].train(problem, options, Budget())
    return wary.traces != fit.run.traces or not np.array_equal(wary.W, fit.run.W)


def _first_difference(fit: Fit, given: TrainingSet, options: Options) -> int | None:
    algorithm = ALGORITHMS[fit.algorithm]
    exact_options = options.replaced(arithmetic="exact")
    problem = exact_problem(given, exact_options)
    exact = algorithm.train(problem, exact_options, Budget())
    rounded = as_the_rule_sees(given, options, None, fit.min_margin)
    last = max(exact.epochs)  # The exact run may have found a cycle sooner.
    epochs = []
    for k in range(given.K):
        ours = takewhile(lambda step: step[0] <= last, _mistakes(algorithm, rounded, options, fit.run, k))
        pairs = zip_longest(ours, _mistakes(algorithm, problem, exact_options, exact, k), fillvalue=(last, [-1]))
        if pair := next((pair for pair in pairs if pair[0] != pair[1]), None):
            epochs.append(min(pair)[0])
    return min(epochs, default=None)


def _mistakes(
    algorithm: Algorithm, problem: TrainingSet, options: Options, run: Run, k: int
) -> Iterator[tuple[int, list[int]]]:
    """Yield the epoch and the rows of each of hyperplane k's updates."""
    for chunk in run.traces[k]:
        log = chunk.open()
        for epoch, step in zip(log["epochs"].tolist(), algorithm.replay(problem, options, k, log, 0), strict=True):
            yield epoch, step.rows.tolist()
