"""Learns the variance of each term while Newton's method fits the weights, and finds the terms that say nothing.

After each step, a term's variance v becomes v·‖u‖² / edf, where u holds its coordinates and edf is its effective
degrees of freedom. This climbs the marginal likelihood. Each variance is also pulled towards the median of its kind,
with up to one degree of freedom, so that a term about which the rows say little borrows from the others.

Wood and Fasiolo, A generalized Fellner-Schall method for smoothing parameter optimization (2017).
"""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from separatrix.additive.design import Component, owners_of
from separatrix.common.schema import Flags, Floats, Integers
from separatrix.learning.solvers.covariance import Covariance
from separatrix.learning.solvers.loss import curvatures
from separatrix.learning.solvers.newton import Iterate

_ACCURACY = 0.4  # Conjugate gradients need only shrink the residual this far.
_MOST_STEPS = 12
_MOST_VARIANCE = 1e6
_LEAST_FREEDOM = 0.1  # A variance has collapsed if its term has fewer degrees of freedom.
# A term must exceed what chance gives by this many standard deviations. A pair was picked as the best of many, so
# chance gives it more.
_SIGNIFICANT = 3.0
_PICKED = 2.5
# Where a model's objective is below this share of a constant model's, its weak terms are likely to be real too. Then
# dropping terms may raise the objective by a small share at most.
_SIGNAL = 0.9
_MOST_COST = 0.03
_SLACK = 1.3  # The fit's own noise lowers its curvature, and so raises every statistic by up to this factor.
# Real columns seldom have no effect at all, so a term is dropped only if its typical effect is also below this. A line
# is easy to read, and text always stays, so that `/learn` can build on it.
_SMALL = {"line": 0.1, "curve": 0.25, "category": 0.25, "pair": 0.25, "words": 0.0}


class Evidence(NamedTuple):
    """Each component's Wald statistic, and the mean and the standard deviation that chance would give it."""

    statistics: Floats  # It is infinite for a component that is too large to drop.
    means: Floats
    deviations: Floats


def learn_variances(
    fit: Iterate, components: Sequence[Component], variances: Floats, steps: int
) -> tuple[Iterate, Floats, Evidence]:
    """Take `steps` steps that also update the variances, and then fit the weights under the last variances."""
    owners = owners_of(components)
    kinds = np.array([each.kind for each in components])

    def summed(by_direction: Floats) -> Floats:
        return np.bincount(owners, by_direction, len(components)).astype(float)

    most = np.array([each.size for each in components]) * max(1, fit.problem.K - 1)
    for _ in range(steps):
        fit = fit.with_variances(variances[owners])
        covariance = Covariance.of(fit.curvature())
        fit = fit.step(covariance, _ACCURACY)
        freedom = summed(covariance.degrees_of_freedom)
        before = variances
        variances = _pooled(before * summed((fit.U[:, :-1] ** 2).sum(axis=0)), freedom, kinds, most)
    variances = variances * _inflation(fit) * ((freedom > _LEAST_FREEDOM) | (kinds == "words"))
    covariance = Covariance.of(covariance.curvature.rescaled(np.sqrt(variances / np.where(before, before, 1))[owners]))
    fit = settled(fit.with_variances(variances[owners]), covariance)
    squares = fit.U[:, :-1] ** 2
    effects = summed((squares * covariance.curvature.diagonal).sum(axis=0))
    statistics = effects + summed(squares.sum(axis=0))
    is_small = np.sqrt(effects / covariance.curvature.totals.sum()) < [_SMALL[kind] for kind in kinds]
    deviations = 1e-150 + np.sqrt(2 * covariance.free_share * summed(((1 - covariance.diagonal) ** 2).sum(axis=0)))
    means = _SLACK * summed(covariance.degrees_of_freedom) + _PICKED * deviations * (kinds == "pair")
    return fit, variances, Evidence(np.where(is_small, statistics, np.inf), means, deviations)


def settled(fit: Iterate, covariance: Covariance | None = None) -> Iterate:
    """Step on until the objective is within about 1% of its minimum, which is enough for screening and validation."""
    for _ in range(_MOST_STEPS):
        covariance = covariance or Covariance.of(fit.curvature())
        before = fit.objective
        fit = fit.step(covariance, _ACCURACY)
        # After a long step the covariance is out of date, and so is its estimate of what is left to gain.
        if fit.gain(covariance) < 0.01 * before and fit.objective > 0.8 * before:
            break
        covariance = None
    return fit


def doubtful(fit: Iterate, evidence: Evidence, owners: Integers) -> Flags:
    """Mark the components that chance could explain, both one by one and as a whole.

    Correlated terms can share an effect, and then each is weak. So only as many of the weakest are marked as can be
    removed together at the cost that chance would give.
    """
    statistics, means, deviations = evidence
    strengths = statistics / (means + _SIGNIFICANT * deviations)
    ranks = np.argsort(np.argsort(strengths, kind="stable"))
    totals = fit.problem.class_totals
    has_signal = fit.objective < _SIGNAL * totals.sum() * entr(totals / totals.sum()).sum()
    most_cost = 2 * _MOST_COST * fit.objective if has_signal else np.inf

    def matter(count: int) -> bool:
        is_removed = ranks < count
        cost = 2 * (fit.with_variances(fit.prior.variances * ~is_removed[owners]).objective - fit.objective)
        by_chance = means[is_removed].sum() + _SIGNIFICANT * np.linalg.norm(deviations[is_removed])
        return bool(cost > min(by_chance, most_cost))

    count = int((strengths < 1).sum())
    if count and matter(count):
        count = bisect_left(range(1, count), True, key=matter)
    return np.asarray(ranks < count)


def _pooled(squares: Floats, freedom: Floats, kinds: Floats, most: Integers) -> Floats:
    """Return each squares / freedom, pulled towards its kind's median unless it has its `most` freedom."""
    variances = np.zeros(len(kinds))
    for kind in np.unique(kinds):
        if (own := (kinds == kind) & (freedom > 1e-9)).any():
            pull = (1 - freedom[own] / most[own]) ** 2
            variances[own] = (squares[own] + pull * np.median(squares[own] / freedom[own])) / (freedom[own] + pull)
    return np.minimum(variances, _MOST_VARIANCE)


def _inflation(fit: Iterate) -> float:
    """Return a factor for all the variances, which grows as the classes come apart.

    The update ignores that larger weights lower the curvature, so its variances are too small where they do so by
    much. With several classes it also counts the boundary between two of them twice. The powers are empirical.
    """
    totals = fit.problem.class_totals
    at_first = (totals * (1 - totals / totals.sum()))[fit.problem.positive_classes].sum()
    now = fit.total(lambda block, chances: curvatures(block, chances).sum())
    return float(max(1, at_first / (now + 1e-9)) ** (0.3 if fit.problem.K == 1 else 0.8))
