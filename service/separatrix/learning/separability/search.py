"""Search for a Separator or a Witness with a linear program, on a working set that grows by the misclassified rows.

With each row written as a = y·(z, 1), for z standardised, and scaled to length 1:

    maximise t        such that a·v ≥ t for every row, and −1 ≤ v ≤ 1

If t > 0, v separates these rows. If not, a convex combination of them is zero. A solver's tolerance blurs the two
cases, so when the nearest combination is short but not zero, space is stretched along it and the program is solved
again (Dunagan and Vempala, 2008).
"""

import time
from contextlib import suppress

import numpy as np
from scipy import sparse

from separatrix.common.interruption import poll
from separatrix.common.memory import reserve
from separatrix.common.schema import Floats, Integers, Matrix
from separatrix.learning.compiled.rows import dense
from separatrix.learning.problem import Report, ignore_progress
from separatrix.learning.run import Budget, BudgetExhausted
from separatrix.learning.scaling import Role, moments
from separatrix.learning.separability.proofs import Separator, Witness, compact, nonnegative_fit, separator, witness
from separatrix.learning.separability.widening import WIDEST, by_svm, widened
from separatrix.learning.solvers import numerics

CLEARLY_POSITIVE = 1e-6
STRETCH = 1e3
MOST_STRETCHES = 40
MOST_DENSE_CELLS = 10_000_000
BYTES_PER_VALUE = 250  # This covers all the copies of the constraints that are made here, by scipy and by HiGHS.
BYTES_PER_VARIABLE = 600


def prove(X: Matrix, y: Floats, seconds: float, report: Report = ignore_progress) -> Separator | Witness | None:
    """Return a proof either way, or None if none is found in time. `report` gets no progress, but may cancel."""
    reserve("Searching for a proof", 64 * sum(X.shape) + (12 * X.size if sparse.issparse(X) else 0))
    with suppress(BudgetExhausted), Budget(seconds, report=report).enforced():
        return _search(X, y, seconds)
    return None


def _search(X: Matrix, y: Floats, seconds: float) -> Separator | Witness | None:
    d = X.shape[1]
    deadline = time.monotonic() + seconds
    if (y == y[0]).all():
        return Separator(np.append(np.zeros(d), y[0]), 1.0)
    if d > WIDEST and (found := by_svm(X, y, deadline - seconds * 2 / 3)):
        return found
    roles = np.full(d, Role.SCALE if sparse.issparse(X) else Role.CENTRE_AND_SCALE)
    scaling = moments(X, np.ones(X.shape[0])).scaling(roles)
    batch = 2 * d + 50
    stretches = list[Floats]()
    working = np.concatenate([side[:: 1 + len(side) // batch] for side in map(np.flatnonzero, (y > 0, y < 0))])
    while len(stretches) <= MOST_STRETCHES:
        poll()
        values = len(working) * (d + 1 if stretches else 2 + X.size / len(y))
        reserve(
            "Solving the proof's linear program", BYTES_PER_VALUE * values + BYTES_PER_VARIABLE * (d + len(working))
        )
        A = _constraints(scaling.apply(X[working]), y[working], stretches)
        v, t, binding = _solve(A, deadline)
        if t > CLEARLY_POSITIVE:
            for u in reversed(stretches):
                v = v + STRETCH * u * (u @ v)
            w = scaling.to_user(v)
            if found := separator(X, y, w[:-1]):
                return widened(X, y, found)
            margins = y * (X @ w[:-1] + w[-1])
            worse = np.flatnonzero(margins < margins[working].min())
            if len(worse):
                working = np.append(working, worse[np.argsort(margins[worse])[:batch]])
                continue
        fits = len(working) * d <= MOST_DENSE_CELLS
        rows = np.arange(len(working)) if fits and d <= WIDEST else binding
        if not 0 < len(rows) * min(d, A[rows].size) <= MOST_DENSE_CELLS:
            break
        mix = nonnegative_fit(np.vstack([compact(A[rows])[0].T, np.ones(len(rows))]), 1)
        if refuted := witness(X, y, np.sort(working[rows[mix > 0]])):
            return refuted
        if not fits or not (nearest := mix @ A[rows]).any():
            break
        stretches.append(nearest / np.linalg.norm(nearest))
    return None


def _constraints(Z: Matrix, y: Floats, stretches: list[Floats]) -> Matrix:
    A = sparse.hstack([sparse.csr_array(Z), np.ones((len(y), 1))], format="csr")
    if stretches:
        A = dense(A)
        for u in stretches:
            A += STRETCH * np.outer(A @ u, u)
    return sparse.csr_array(sparse.diags_array(y / np.sqrt((A**2).sum(axis=1))) @ A)


def _solve(A: Matrix, deadline: float) -> tuple[Floats, float, Integers]:
    """Return v, t, and the rows whose constraints are binding. If the solver fails, t is 0 and there are no rows."""
    m, width = A.shape
    result = numerics.linprog(
        np.append(np.zeros(width), -1),
        sparse.hstack([-A, np.ones((m, 1))]),
        np.zeros(m),
        bounds=np.vstack([np.tile([-1.0, 1.0], (width, 1)), [-np.inf, np.inf]]),
        seconds=max(0.0, deadline - time.monotonic()),
    )
    if not result.success:
        return np.zeros(width), 0.0, np.empty(0, np.int64)
    return result.x[:-1], result.x[-1], np.flatnonzero(result.ineqlin.marginals)
