"""The mean, spread and range of each feature. Every total adds up over the parts of a dataset."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np

from separatrix.additive.design import Design
from separatrix.common.schema import Floats
from separatrix.jit import compiled
from separatrix.learning.compiled.rows import Csr, as_rows
from separatrix.learning.problem import Problem, TrainingSet

_BLOCK_CELLS = 1 << 22


@dataclass(frozen=True)
class Totals:
    """Totals with an entry per feature. `means` and `deviations` are already divided by the dataset's weight."""

    means: Floats
    deviations: Floats
    nonzero: Floats
    lows: Floats
    highs: Floats

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.means + other.means,
            self.deviations + other.deviations,
            self.nonzero + other.nonzero,
            np.minimum(self.lows, other.lows),
            np.maximum(self.highs, other.highs),
        )


@dataclass(frozen=True, eq=False)
class FeatureMatrix:
    """A training set with its totals. They do not depend on the weights, so further fits need no pass for them."""

    problem: TrainingSet
    design: Design

    @cached_property
    def fills(self) -> Floats:
        """Return the fill of each feature's column."""
        return self.design.fills[self.design.feature_columns]

    @cached_property
    def totals(self) -> Totals:
        of_block = partial(totals_of, self.fills, float(self.problem.class_totals.sum()))
        return self.problem.total(of_block, cells=max(_BLOCK_CELLS, 16 * self.problem.d))


def totals_of(fills: Floats, weight: float, block: Problem) -> Totals:
    means, deviations, nonzero = np.zeros((3, block.d))
    lows = np.full(block.d, np.inf)
    highs = np.full(block.d, -np.inf)
    X = block.X
    if isinstance(X, np.ndarray):
        _add_dense(X, block.sample_weight, fills, 1 / weight, means, deviations, nonzero, lows, highs)
        return Totals(means, deviations, nonzero, lows, highs)
    _add_sparse(as_rows(X), block.sample_weight, fills, 1 / weight, means, deviations, nonzero, lows, highs)
    zeros = np.cumsum(block.sample_weight)[-1] - nonzero  # Summed in the same order, a full column leaves exactly 0.
    np.minimum(lows, 0, out=lows, where=zeros > 0)
    np.maximum(highs, 0, out=highs, where=zeros > 0)
    return Totals(means, deviations + zeros / weight * np.abs(fills), nonzero, lows, highs)


@compiled
def _add_dense(
    X: Floats,
    weights: Floats,
    fills: Floats,
    unit: float,
    means: Floats,
    deviations: Floats,
    nonzero: Floats,
    lows: Floats,
    highs: Floats,
) -> None:
    for i in range(len(X)):
        share = weights[i] * unit
        for j in range(len(fills)):
            means[j] += X[i, j] * share
            deviations[j] += abs(X[i, j] * share - fills[j] * share)
            nonzero[j] += weights[i] * (X[i, j] != 0)
        for j in range(len(fills)):
            lows[j] = min(lows[j], X[i, j])
            highs[j] = max(highs[j], X[i, j])


@compiled
def _add_sparse(
    X: Csr,
    weights: Floats,
    fills: Floats,
    unit: float,
    means: Floats,
    deviations: Floats,
    nonzero: Floats,
    lows: Floats,
    highs: Floats,
) -> None:
    for i, weight in enumerate(weights):
        share = weight * unit
        for at in range(X.starts[i], X.starts[i + 1]):
            j = X.columns[at]
            value = X.values[at]
            if value != 0:
                means[j] += value * share
                deviations[j] += abs(value * share - fills[j] * share)
                nonzero[j] += weight
                lows[j] = min(lows[j], value)
                highs[j] = max(highs[j], value)
