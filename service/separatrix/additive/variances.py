"""Learns the variance of each term while Newton's method fits the weights, and drops the terms that say nothing.

After each step, a term's variance v becomes v·‖u‖² / edf, where u holds its coordinates and edf is its effective
degrees of freedom. This climbs the marginal likelihood. Each variance is also pulled towards the pooled variance of its
kind, so that a term with few degrees of freedom borrows from the others.

Wood and Fasiolo, A generalized Fellner-Schall method for smoothing parameter optimization (2017).
"""

from collections.abc import Sequence

import numpy as np

from separatrix.additive.design import Component
from separatrix.common.schema import Flags, Floats, Integers
from separatrix.learning.solvers.covariance import Covariance
from separatrix.learning.solvers.loss import curvatures
from separatrix.learning.solvers.newton import Iterate

T = dict(
    acc=0.3, nu=1.0, gamma=0.5, settle=0.03, moresteps=0, a=0.5, b=0.0, bl=0.0, small=0.0, sure=6, geo=0, inner=0, v=0
)
_MOST_STEPS = 12
_MOST_VARIANCE = 1e6


def learn_variances(
    current: Iterate, components: Sequence[Component], variances: Floats, steps: int
) -> tuple[Iterate, Floats]:
    """Take `steps` steps that also update the variances. Return the fit under the last variances, and those."""
    owners = np.repeat(np.arange(len(components)), [each.size for each in components])
    kinds = np.array([each.kind for each in components])
    for step in range(1, _MOST_STEPS + 1):
        covariance = Covariance.of(current.curvature())
        before = current.objective
        current = current.step(covariance, T["acc"])
        updated = _updated(variances, current, covariance, owners, kinds)
        is_last = step == _MOST_STEPS or (
            step >= steps and (not T["moresteps"] or current.objective > (1 - T["moresteps"]) * before)
        )
        if is_last:
            updated[_silent(current, covariance, owners, kinds)] = 0
            updated *= _inflation(current)
        factors = np.sqrt(updated / np.where(variances, variances, 1))[owners]
        variances = updated
        current = current.with_variances(variances[owners])
        if T["v"]:
            print(
                step,
                round(current.objective, 1),
                round(current.loss.value, 1),
                covariance.matrix.shape,
                {
                    str(k): (round(float(np.median(variances[kinds == k])), 3), int((variances[kinds == k] > 0).sum()))
                    for k in sorted(set(kinds))
                },
            )
        if is_last:
            break
    return settled(current, Covariance.of(covariance.curvature.rescaled(factors))), variances


def settled(current: Iterate, covariance: Covariance | None = None) -> Iterate:
    """Step on until a step gains little. That is near enough to the minimum for screening and validation."""
    for _ in range(_MOST_STEPS):
        before = current.objective
        current = current.step(covariance or Covariance.of(current.curvature()), T["acc"])
        if current.objective > (1 - T["settle"]) * before:
            break
        covariance = None
    return current


def _updated(variances: Floats, current: Iterate, covariance: Covariance, owners: Integers, kinds: Floats) -> Floats:
    squares = variances * np.bincount(owners, (current.U[:, :-1] ** 2).sum(axis=0), len(kinds))
    freedom = np.bincount(owners, covariance.degrees_of_freedom, len(kinds))
    updated = np.zeros(len(kinds))
    for kind in np.unique(kinds):
        if (own := (kinds == kind) & (freedom > 1e-9)).any():
            pooled = squares[own].sum() / freedom[own].sum()
            if T["geo"]:
                pooled = pooled ** (1 - T["geo"]) * np.exp(
                    T["geo"] * np.log(1e-12 + (squares[own] + 0.1 * pooled) / (freedom[own] + 0.1)).mean()
                )
            updated[own] = (squares[own] + T["nu"] * pooled) / (freedom[own] + T["nu"])
    return np.minimum(updated, _MOST_VARIANCE)


def _inflation(current: Iterate) -> float:
    """Return a factor for all the variances, which grows as the classes come apart.

    The update ignores that larger weights lower the curvature. Where they do so by much, its variances are too small.
    """
    totals = current.problem.class_totals
    at_first = (totals * (1 - totals / totals.sum()))[current.problem.positive_classes].sum()
    now = current.total(lambda block, chances: curvatures(block, chances).sum())
    return float(max(1, at_first / (now + 1e-9)) ** T["gamma"])


def _silent(current: Iterate, covariance: Covariance, owners: Integers, kinds: Floats) -> Flags:
    """Mark the terms that the model does as well without.

    They are judged together, weakest first, since each of several correlated terms seems needless beside the others.
    """
    from scipy.linalg import solve_triangular

    U = current.U[:, :-1]
    count = len(kinds)
    freedom = np.bincount(owners, covariance.degrees_of_freedom, count)
    statistics = U**2 / covariance.diagonal
    alone = np.bincount(owners, statistics.sum(axis=0), count)
    sizes = np.sqrt(
        np.bincount(owners, (U**2 * covariance.curvature.diagonal).sum(axis=0), count)
        / covariance.curvature.totals.sum()
    )
    bars = T["a"] * freedom + np.where(np.isin(kinds, ["curve", "pair"]), T["b"], T["bl"])
    bars = np.where(sizes < T["small"], freedom + T["sure"], bars)
    bars[kinds == "words"] = -np.inf
    order = np.argsort(alone - bars, kind="stable")
    ranks = np.argsort(order)
    for k, leading in enumerate(covariance.curvature.leading):
        if len(leading):
            at = np.argsort(ranks[owners[leading]], kind="stable")
            root = np.linalg.cholesky(covariance.matrix[k][at][:, at])
            statistics[k, leading[at]] = solve_triangular(root, U[k, leading[at]], lower=True) ** 2
    together = np.bincount(owners, statistics.sum(axis=0), count) - bars
    return np.asarray(ranks < np.argmin(np.append(0, np.cumsum(together[order]))))
