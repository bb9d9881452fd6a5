"""The soft-margin support vector machine: minimise ½‖w‖² + c·Σ max(0, 1 − y·g(x)), with the bias free.

Newton's method solves it while a matrix of features by features is cheap, and coordinate ascent beyond that.
Either way it is `solved` only once the dual proves the objective to be within `tolerance` of its minimum.
Each support vector has a dual coefficient 0 < α ≤ c, with w = Σ α·y·x and Σ α·y = 0.

Cortes and Vapnik, Support-vector networks (1995).
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from separatrix.common.schema import Floats, Matrix
from separatrix.learning.options import PenaltyOptions, Tolerance
from separatrix.learning.parallel import reserve_per_thread
from separatrix.learning.problem import Problem
from separatrix.learning.run import Algorithm, Budget, BudgetExhausted, Run, Stop
from separatrix.learning.solvers.hinge import Iterate, coordinates, newton
from separatrix.learning.trace.iterations import Iterations, replay_iterations

WIDEST_SPARSE = 200
WIDEST_DENSE = 1_000


class SvmOptions(PenaltyOptions):
    tolerance: Tolerance = 1e-6
    """Solved when the objective is provably within this share of its minimum."""


def train(problem: Problem, options: SvmOptions, budget: Budget) -> Run:
    iterations = Iterations(problem, budget)
    support = []
    alpha = []
    objective = 0.0
    c = options.c * problem.sample_weight
    stops: list[Stop] = []
    for k in range(problem.K):
        if stops and stops[-1] in ("time_limit", "trace_limit"):  # The remaining hyperplanes stay at zero.
            stops.append(stops[-1])
            support.append(np.empty(0, np.int64))
            alpha.append(np.empty(0))
            objective += float(c.sum())
            continue
        bound = 0.0
        interruption: Stop | None = None
        try:
            with budget.enforced():
                for count, iterate in enumerate(iterates(problem.X, problem.signs_of(slice(None), k), c)):
                    if count:
                        iterations.add(iterate.w[None], k)
                    bound = max(bound, iterate.bound)
                    if iterate.objective - bound <= options.tolerance * iterate.objective:
                        break
                    if interruption := "max_epochs" if count == options.max_epochs else budget.spent(k / problem.K):
                        break
        except BudgetExhausted as exhausted:
            interruption = exhausted.reason
        stops.append(interruption or "solved")
        support.append(np.flatnonzero(iterate.alpha))
        alpha.append(iterate.alpha[support[-1]])
        reserve_per_thread("Listing the support vectors", 2 * sum(rows.nbytes for rows in support))
        objective += iterate.objective
    return iterations.run(stops, support=support, alpha=alpha, objective=objective)


def iterates(X: Matrix, y: Floats, c: Floats) -> Iterator[Iterate]:
    is_narrow = X.shape[1] <= (WIDEST_SPARSE if sparse.issparse(X) else WIDEST_DENSE)
    return (newton if is_narrow else coordinates).iterates(X, y, c)  # type: ignore[no-any-return]


def hinge_loss(margins: Floats, weights: Floats) -> float:
    """Return the mean of max(0, 1 − y·g(x))."""
    return float(np.average((1 - margins).clip(min=0).mean(axis=1), weights=weights))


ALGORITHM = Algorithm(
    "The support vector machine: the widest margin, at a price for each row inside it.",
    SvmOptions,
    train,
    replay_iterations,
    hinge_loss,
    separates=False,
    learning_curve="loss",
)
