"""95% intervals for an accuracy and for a paired difference, which allow for weights and groups.

The variance is the cluster-robust one, corrected for each cluster's leverage as in Bell and McCaffrey (2002). Its
degrees of freedom come from the effective number of clusters, so a few heavy ones widen the interval.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri, stdtrit

from separatrix.common.schema import Flags, Floats, Integers, Schema

_LEVEL = 0.975
_Z = float(ndtri(_LEVEL))


class Interval(Schema):
    """A 95% interval."""

    lower: float
    upper: float


class Estimate(Interval):
    estimate: float


@dataclass(frozen=True, eq=False)
class Sampling:
    """How rows were drawn, which decides how much they can tell."""

    weights: Floats
    groups: Integers | None = None  # Rows with one number were drawn together.
    are_counts: bool = False  # Whether a row of weight 3 stands for three independent rows, and not for one.

    def at(self, rows: Integers) -> Self:
        """Return the sampling of some rows. Within a single group, its rows are taken to be independent."""
        groups = None if self.groups is None else self.groups[rows]
        return type(self)(
            self.weights[rows], groups if groups is not None and np.ptp(groups) else None, self.are_counts
        )

    def moments(self, values: Floats) -> tuple[float, float, float]:
        """Return the mean of the values, its variance, and the effective number of independent observations."""
        shares = self.weights / self.weights.sum()
        mean = float(np.average(values, weights=self.weights))
        deviations = shares * (values - mean)
        if self.groups is not None:
            shares = np.bincount(self.groups, shares)
            deviations = np.bincount(self.groups, deviations)
        copies = self.weights if self.are_counts else 1.0
        leverages = shares / copies
        if leverages.max() > 1 - 1e-12:  # One observation shows no spread, so its own size stands in for that.
            return mean, mean**2, 1.0
        return mean, float((deviations**2 / copies / (1 - leverages)).sum()), float(1 / (shares * leverages).sum())


def accuracy_interval(is_right: Flags, sampling: Sampling) -> Interval:
    """Return Wilson's interval. With unequal weights or groups, it is that of as many rows as would tell as much."""
    mean, variance, size = sampling.moments(is_right.astype(float))
    if sampling.groups is not None or not (sampling.are_counts or not np.ptp(sampling.weights)):
        shrinkage = (_Z / _quantile(size)) ** 2
        if is_right.any() and not is_right.all() and variance:
            size = min(mean * (1 - mean) / variance, len(is_right))
        size = max(1.0, size * shrinkage)
    centre = (size * mean + _Z**2 / 2) / (size + _Z**2)
    reach = _Z * math.sqrt(size * mean * (1 - mean) + _Z**2 / 4) / (size + _Z**2)
    return Interval(lower=min(mean, max(0.0, centre - reach)), upper=max(mean, min(1.0, centre + reach)))


def mean_difference(differences: Floats, sampling: Sampling) -> Estimate:
    """Return the mean of each row's difference between two models, with Student's interval."""
    mean, variance, size = sampling.moments(differences)
    reach = _quantile(size) * math.sqrt(variance)
    return Estimate(estimate=mean, lower=mean - reach, upper=mean + reach)


def accuracy_difference(is_right: Flags, other_is_right: Flags, sampling: Sampling) -> Estimate:
    """Return the difference of two accuracies on the same rows.

    A few rows that all favour one model understate the spread, so half a row is added in favour of each.
    """
    differences = is_right.astype(float) - other_is_right
    mean, variance, size = sampling.moments(differences)
    rows = sampling.weights.sum() if sampling.are_counts else len(differences)
    reach = _quantile(size) * math.sqrt(variance + differences.any() / rows**2)
    return Estimate(estimate=mean, lower=max(-1.0, mean - reach), upper=min(1.0, mean + reach))


def _quantile(size: float) -> float:
    return float(stdtrit(max(1.0, size - 1), _LEVEL))
