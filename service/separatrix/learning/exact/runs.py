"""The way into an exact run, and back out to floats."""

from dataclasses import dataclass, replace

import numpy as np

from separatrix.common.interruption import poll
from separatrix.common.schema import Floats, Matrix
from separatrix.learning.compiled.rows import dense
from separatrix.learning.exact.numbers import as_typed, nearest
from separatrix.learning.expansion import Expansion
from separatrix.learning.kernels import formula_of
from separatrix.learning.options import Options
from separatrix.learning.problem import Problem, TrainingSet
from separatrix.learning.run import Run
from separatrix.learning.trace.chunks import Step


def exact_rows(given: TrainingSet) -> Problem:
    rows = given.collect()
    return replace(rows, X=as_typed(dense(rows.X)), sample_weight=as_typed(rows.sample_weight))


def exact_problem(given: TrainingSet, options: Options) -> Problem:
    """Return the rows as an exact rule sees them, with their class weights and the margin."""
    return replace(options.weigh(exact_rows(given)), min_margin=options.mistake_margin)


@dataclass(frozen=True)
class ExactBoundary:
    """The hyperplanes of an exact run, before they are rounded."""

    W: Floats
    expansion: Expansion | None = None

    def scores(self, X: Matrix) -> Floats:
        """Return the exact g(x) of every row under every hyperplane, of shape (n, K)."""
        poll()
        features, W = as_typed(dense(X)), self.W
        if self.expansion:
            formula = formula_of(self.expansion.kernel)
            base = features @ self.expansion.support.T + formula.offset
            features, W = np.prod([base] * formula.degree, axis=0), self.expansion.C
        return np.asarray(features @ W[:, :-1].T + W[:, -1])


def rounded_run(run: Run) -> Run:
    return replace(
        run,
        initial=nearest(run.initial),
        W=nearest(run.W),
        state={name: nearest(array) if array.ndim else array for name, array in run.state.items()},
        alpha=None if run.alpha is None else nearest(np.asarray(run.alpha)),
        expansion=_rounded_expansion(run.expansion),
    )


def rounded_step(step: Step) -> Step:
    return replace(
        step,
        w=nearest(step.w),
        rate=None if step.rate is None else float(step.rate),
        alpha=None if step.alpha is None else nearest(step.alpha),
        expansion=_rounded_expansion(step.expansion),
        exact=step,
    )


def _rounded_expansion(expansion: Expansion | None) -> Expansion | None:
    return expansion and replace(expansion, support=nearest(expansion.support), C=nearest(expansion.C))
