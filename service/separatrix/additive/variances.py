"""Learns the variance of each term while Newton's method fits the weights, and drops the terms that say nothing.

After each step, a term's variance v becomes v·‖u‖² / edf, where u holds its coordinates and edf is its effective
degrees of freedom. This climbs the marginal likelihood. Each variance is also pulled towards the pooled variance of its
kind, so that a term with few degrees of freedom borrows from the others.

Wood and Fasiolo, A generalized Fellner-Schall method for smoothing parameter optimization (2017).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from separatrix.additive.design import Component
from separatrix.common.schema import Flags, Floats, Integers
from separatrix.learning.solvers.covariance import Covariance
from separatrix.learning.solvers.loss import curvatures
from separatrix.learning.solvers.newton import Iterate

T = dict(acc=0.4, nu=2.0, gamma=0.3, mgamma=0.8, settle=0.01, drop=0.2, skipz=4, zl=2.5, zc=3.0, zp=4.0, collapsed=0.1)
_MOST_STEPS = 12
_MOST_VARIANCE = 1e6


class Learned(NamedTuple):
    fit: Iterate
    variances: Floats
    is_doubtful: Flags  # Chance alone could explain these components.


def learn_variances(current: Iterate, components: Sequence[Component], variances: Floats, steps: int) -> Learned:
    """Take `steps` steps that also update the variances, and then fit the weights under the last variances."""
    owners = np.repeat(np.arange(len(components)), [each.size for each in components])
    kinds = np.array([each.kind for each in components])
    for _ in range(steps):
        current = current.with_variances(variances[owners])
        covariance = Covariance.of(current.curvature())
        current = current.step(covariance, T["acc"])
        freedom = np.bincount(owners, covariance.degrees_of_freedom, len(kinds))
        squares = variances * np.bincount(owners, (current.U[:, :-1] ** 2).sum(axis=0), len(kinds))
        before, variances = variances, _updated(squares, freedom, kinds)
    is_doubtful = _doubtful(current, covariance, owners, kinds)
    variances = variances * _inflation(current) * (freedom > T["collapsed"])
    curvature = covariance.curvature.rescaled(np.sqrt(variances / np.where(before, before, 1))[owners])
    return Learned(settled(current.with_variances(variances[owners]), Covariance.of(curvature)), variances, is_doubtful)


def settled(current: Iterate, covariance: Covariance | None = None) -> Iterate:
    """Step on until a step gains little. That is near enough to the minimum for screening and validation."""
    for _ in range(_MOST_STEPS):
        covariance = covariance or Covariance.of(current.curvature())
        before = current.objective
        current = current.step(covariance, T["acc"])
        if current.gain(covariance) < T["settle"] * before and current.objective > (1 - T["drop"]) * before:
            break
        covariance = None
    return current


def _updated(squares: Floats, freedom: Floats, kinds: Floats) -> Floats:
    updated = np.zeros(len(kinds))
    for kind in np.unique(kinds):
        if (own := (kinds == kind) & (freedom > 1e-9)).any():
            pooled = squares[own].sum() / freedom[own].sum()
            updated[own] = (squares[own] + T["nu"] * pooled) / (freedom[own] + T["nu"])
    return np.minimum(updated, _MOST_VARIANCE)


def _inflation(current: Iterate) -> float:
    """Return a factor for all the variances, which grows as the classes come apart.

    The update ignores that larger weights lower the curvature. Where they do so by much, its variances are too small.
    """
    totals = current.problem.class_totals
    at_first = (totals * (1 - totals / totals.sum()))[current.problem.positive_classes].sum()
    now = current.total(lambda block, chances: curvatures(block, chances).sum())
    return float(max(1, at_first / (now + 1e-9)) ** (T["gamma"] if current.problem.K == 1 else T["mgamma"]))


def _doubtful(current: Iterate, covariance: Covariance, owners: Integers, kinds: Floats) -> Flags:
    """Mark the components whose Wald statistics chance could explain.

    They are judged together, weakest first, since each of several correlated terms seems needless beside the others.
    """
    from scipy.linalg import solve_triangular

    U = current.U[:, :-1]
    count = len(kinds)
    freedom = np.bincount(owners, covariance.degrees_of_freedom, count)
    statistics = U**2 / covariance.diagonal
    alone = np.bincount(owners, statistics.sum(axis=0), count)
    spread = np.sqrt(2 * covariance.free_share * np.bincount(owners, ((1 - covariance.diagonal) ** 2).sum(axis=0), count))
    bars = freedom + spread * np.select([kinds == "pair", kinds == "curve"], [T["zp"], T["zc"]], T["zl"])
    bars[kinds == "words"] = -1e300
    order = np.argsort(alone - bars, kind="stable")
    ranks = np.argsort(order)
    for k, leading in enumerate(covariance.curvature.leading):
        if len(leading):
            at = np.argsort(ranks[owners[leading]], kind="stable")
            root = np.linalg.cholesky(covariance.matrix[k][at][:, at])
            statistics[k, leading[at]] = solve_triangular(root, U[k, leading[at]], lower=True) ** 2
    together = np.bincount(owners, statistics.sum(axis=0), count) - bars
    is_doubtful: Flags = ranks < np.argmin(np.append(0, np.cumsum(together[order])))
    # Many terms that are each too weak to be sure of can still be beyond doubt as a whole.
    excess = (together + bars - freedom)[is_doubtful].sum() if is_doubtful.any() else 0
    return is_doubtful & (excess <= T["skipz"] * np.linalg.norm(spread[is_doubtful]))
