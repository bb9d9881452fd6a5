"""The Ho–Kashyap procedure: minimise ‖Y·a − b‖² over both the weights a and the margins b > 0.

Each row of Y is y·(x, 1), and a is w followed by the bias. Start with every margin at 1, and repeat:

    a = Y⁺·b        e = Y·a − b        b += η·(e + |e|)

If Y·a > 0, then a separates the rows. Least squares leaves Yᵀ·e = 0. So if no error is positive and some are negative,
the errors mix rows of the two sides into the same point, and nothing separates them. Positive errors may only approach
zero. Once they are negligible, the run ends if the rows with negative errors do mix into one point.

Duda, Hart and Stork, Pattern Classification, section 5.9.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated

import numpy as np
from pydantic import Field

from separatrix.common.interruption import poll
from separatrix.common.packing import Arrays
from separatrix.common.schema import Floats, Number, Whole
from separatrix.learning.hyperplanes import Hyperplanes
from separatrix.learning.options import Options
from separatrix.learning.parallel import reserve_per_thread
from separatrix.learning.problem import Problem
from separatrix.learning.run import Algorithm, Budget, BudgetExhausted, Run, Stop
from separatrix.learning.separability.proofs import witness
from separatrix.learning.solvers.pseudo_inverse import Deviations, PseudoInverse
from separatrix.learning.trace.chunks import Chunk, Step

NEGLIGIBLE = 1e-4  # This is a share of the most negative error.
RESIDUE = 1e-9  # The margins are 1 or more, so a score or an error below this is rounding.
LEAST_SPREAD = 1e-7  # A direction with less than this share of a column's spread has none.
MOST_PROOF_CELLS = 2_000_000
CHUNK_STEPS = 128
CHUNK_NUMBERS = 1 << 22


class HoKashyapOptions(Options):
    learning_rate: Annotated[Number, Field(gt=0, lt=1)] = 0.5
    """η. At 0.5, a margin with a positive error rises to its row's y·g(x)."""
    max_epochs: Annotated[Whole, Field(ge=0, le=10**9)] = 1000
    """The most steps. Each solves least squares once."""


def errors(problem: Problem, y: Floats, a: Floats, b: Floats) -> Floats:
    return np.asarray(y * Hyperplanes(a[None]).scores(problem.X)[:, 0] - b)


def raised(b: Floats, e: Floats, rate: float) -> Floats:
    return b + rate * (e + np.abs(e))


def steps(problem: Problem, y: Floats, inverse: PseudoInverse, rate: float) -> Iterator[tuple[Floats, Floats, Floats]]:
    """Yield a, b and e. Each a is the last one plus Y⁺·(b − Y·a), which is Y⁺·b with the last rounding corrected."""
    Z = inverse.Z
    a = np.zeros(problem.d + 1)
    b = np.ones(problem.n)
    missing = b
    while True:
        mean = np.average(y * missing, weights=problem.sample_weight)
        w = inverse.solve(Z.root * (y * missing - mean))
        a = a + np.append(w, mean - Z.means[0] @ w)
        e = errors(problem, y, a, b)
        yield a, b, e
        b = raised(b, e, rate)
        missing = raised(-e, e, rate)


def proves_inseparable(problem: Problem, y: Floats, e: Floats) -> bool:
    """Return whether the rows with negative errors hold a witness. Of very many such rows, a sample is tried."""
    rows = np.flatnonzero(e < -max(e.max(), RESIDUE))
    cells = len(rows) * min(problem.d, len(rows) * problem.row_cost)
    reserve_per_thread("Checking the errors", 24 * min(cells, MOST_PROOF_CELLS))
    return witness(problem.X, y, rows[:: 1 + cells // MOST_PROOF_CELLS]) is not None


def train(problem: Problem, options: HoKashyapOptions, budget: Budget) -> Run:
    W = np.zeros((problem.K, problem.d + 1))
    traces: list[list[Chunk]] = [[] for _ in W]
    epochs = [0] * problem.K
    stops: list[Stop] = []
    pending: list[Floats] = []  # These are the weights of the steps that are in no chunk yet.
    start: Arrays = {}  # This holds the margins of the first of them.

    def cut(k: int) -> None:
        if pending:
            log = start | {"iterates": np.array(pending)}
            traces[k].append(budget.keep(Chunk.of(epochs[k] - len(pending) + 1, np.ones(len(pending), np.int64), log)))
            pending.clear()

    def train_one(k: int) -> Stop:
        y = problem.signs_of(slice(None), k)
        negligible = NEGLIGIBLE
        for a, b, e in islice(steps(problem, y, inverse, options.learning_rate), options.max_epochs):
            if not pending:
                start["margins"] = b
            pending.append(a)
            W[k] = a
            epochs[k] += 1
            if (e + b).min() > max(problem.min_margin, RESIDUE):
                return "separated"
            if max(e.max(), 0.0) < negligible * -e.min():
                if proves_inseparable(problem, y, e):
                    return "not_separable"
                negligible /= 2
            if len(pending) >= min(CHUNK_STEPS, CHUNK_NUMBERS / len(a)):
                cut(k)
            if reason := budget.spent((k + epochs[k] / options.max_epochs) / problem.K):
                raise BudgetExhausted(reason)
        return "max_epochs"

    try:
        with budget.enforced():
            inverse = PseudoInverse(Deviations(problem, np.zeros(problem.n, np.int32), 1), LEAST_SPREAD)
            for k in range(problem.K):
                if reason := budget.spent(k / problem.K):
                    raise BudgetExhausted(reason)
                stops.append(train_one(k))
                cut(k)
    except BudgetExhausted as exhausted:  # The remaining hyperplanes stay at zero.
        cut(len(stops))
        stops += [exhausted.reason] * (problem.K - len(stops))
    return Run(np.zeros_like(W), W, traces, stops, epochs)


def replay(problem: Problem, options: HoKashyapOptions, k: int, log: Arrays, skip: int) -> Iterator[Step]:
    y = problem.signs_of(slice(None), k)
    b = log["margins"]
    for at, a in enumerate(log["iterates"]):
        poll()
        e = errors(problem, y, a, b)
        if at >= skip:
            yield Step(a, rate=options.learning_rate, margins=b, errors=e)
        b = raised(b, e, options.learning_rate)


def _in_words(options: HoKashyapOptions, K: int) -> str:
    return (
        "g(x) = w·x + bias. Each row has a margin b, which starts at 1. Fit y·g(x) to the margins by least squares, "
        "find each error e = y·g(x) - b, add rate·(e + |e|) to b, and repeat. Stop when every y·g(x) is above 0, or "
        "when the positive errors vanish while some are negative, which proves that nothing separates the rows."
    )


ALGORITHM = Algorithm(
    "Least squares with margins that grow, until it separates the rows or proves that nothing can.",
    HoKashyapOptions,
    train,
    replay,
    learning_curve="loss",
    rule=_in_words,
)
