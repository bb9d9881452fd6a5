"""Learns the variance of each term while Newton's method fits the weights, and drops the terms that say nothing.

After each step, a term's variance v becomes v·‖u‖² / edf, where u holds its coordinates and edf is its effective
degrees of freedom. This climbs the marginal likelihood. Each variance is also pulled towards the pooled variance of its
kind, so that a term with few degrees of freedom borrows from the others.

Wood and Fasiolo, A generalized Fellner-Schall method for smoothing parameter optimization (2017).
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from separatrix.additive.design import Component
from separatrix.common.schema import Flags, Floats, Integers
from separatrix.learning.solvers.covariance import Covariance
from separatrix.learning.solvers.loss import curvatures
from separatrix.learning.solvers.newton import Iterate

T = dict(acc=0.4, nu=2.0, gamma=0.3, mgamma=0.8, settle=0.01, drop=0.2, halvings=3, slack=1.0, zl=2.5, zc=3.0, zp=4.0, collapsed=0.1)
_MOST_STEPS = 12
_MOST_VARIANCE = 1e6


class Evidence(NamedTuple):
    statistics: Floats  # Each component has a Wald statistic.
    bars: Floats  # Chance seldom gives a statistic above its bar.


def owners_of(components: Sequence[Component]) -> Integers:
    """Return the component of each direction."""
    return np.repeat(np.arange(len(components)), [each.size for each in components])


def learn_variances(
    fit: Iterate, components: Sequence[Component], variances: Floats, steps: int
) -> tuple[Iterate, Floats, Evidence]:
    """Take `steps` steps that also update the variances, and then fit the weights under the last variances."""
    owners = owners_of(components)
    kinds = np.array([each.kind for each in components])
    summed = partial(np.bincount, owners, minlength=len(components))
    for _ in range(steps):
        fit = fit.with_variances(variances[owners])
        covariance = Covariance.of(fit.curvature())
        fit = fit.step(covariance, T["acc"])
        squares = fit.U[:, :-1] ** 2
        freedom = summed(covariance.degrees_of_freedom)
        before, variances = variances, _updated(variances * summed(squares.sum(axis=0)), freedom, kinds)
    spread = np.sqrt(2 * covariance.free_share * summed(((1 - covariance.diagonal) ** 2).sum(axis=0)))
    margins = np.select([kinds == "pair", kinds == "curve"], [T["zp"], T["zc"]], T["zl"])
    evidence = Evidence(summed((squares / covariance.diagonal).sum(axis=0)), 1e-300 + freedom + margins * spread)
    evidence.statistics[kinds == "words"] = np.inf  # A text column always stays, so that `/learn` can build on it.
    variances = variances * _inflation(fit) * (freedom > T["collapsed"])
    curvature = covariance.curvature.rescaled(np.sqrt(variances / np.where(before, before, 1))[owners])
    return settled(fit.with_variances(variances[owners]), Covariance.of(curvature)), variances, evidence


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


def doubtful(fit: Iterate, evidence: Evidence, owners: Integers) -> Flags:
    """Mark the components that chance could explain, both one by one and as a whole.

    Each of several correlated terms seems needless beside the others. So the weakest are removed together, and if that
    costs more than chance would, only half as many are.
    """
    ranks = np.argsort(np.argsort(evidence.statistics / evidence.bars, kind="stable"))
    count = np.count_nonzero(evidence.statistics < evidence.bars)
    for _ in range(T["halvings"]):
        is_doubtful: Flags = ranks < count
        without = fit.with_variances(fit.prior.variances * ~is_doubtful[owners])
        if 2 * (without.objective - fit.objective) <= evidence.bars[is_doubtful].sum() * T["slack"]:
            return is_doubtful
        count //= 2
    return np.zeros(len(ranks), bool)
