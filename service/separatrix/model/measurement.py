"""Measuring the training rows for a snapshot's statistics. Every sum adds up over the parts of a dataset."""

from dataclasses import dataclass
from functools import partial
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from separatrix.common.memory import reserve
from separatrix.common.schema import Floats, Matrix
from separatrix.features.feature_map import FeatureMap
from separatrix.jit import compiled
from separatrix.learning.compiled.rows import Csr, as_rows
from separatrix.learning.problem import Problem, TrainingSet
from separatrix.model.training_statistics import Spread, TrainingStatistics

MOST_SPREADS = 1_000
_BLOCK_CELLS = 1 << 22


@dataclass(frozen=True)
class _Totals:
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


# The totals do not depend on the weights, so further fits on a dataset in memory need no pass.
_totals_of: WeakKeyDictionary[TrainingSet, _Totals] = WeakKeyDictionary()


def measure(feature_map: FeatureMap, problem: TrainingSet, W: Floats) -> TrainingStatistics:
    """Return the statistics of the training rows. `W` holds the hyperplanes, in the user's units."""
    reserve("Measuring the training rows", 120 * problem.d + 16 * W.size)
    fills = feature_map.design.fills[feature_map.feature_columns]
    weight = float(problem.class_totals.sum())
    totals = _totals_of.get(problem)
    if totals is None:
        cells = max(_BLOCK_CELLS, 16 * problem.d)
        totals = _totals_of[problem] = problem.total(partial(_totals, fills, weight), cells=cells)
    # A number's fill is its mean. Using the fill itself gives an empty cell an effect of exactly zero.
    means = totals.means if feature_map.derived else np.where(feature_map.is_measure, fills, totals.means)
    word_rows = {
        term.column: totals.nonzero[feature_map.blocks[j].features].round().clip(max=2**53).astype(int).tolist()
        for j, term in feature_map.text_readers.items()
    }
    return TrainingStatistics(
        rows=weight,
        means=None if feature_map.means_are_fills else means.tolist(),
        spreads=_spreads(feature_map, totals, W),
        word_rows=word_rows,
        importances=_importances(feature_map, problem, means, W),
    )


def _spreads(feature_map: FeatureMap, totals: _Totals, W: Floats) -> dict[str, Spread]:
    kept = np.flatnonzero(feature_map.is_measure)
    if len(kept) > MOST_SPREADS:
        importances = np.abs(W[:, kept]).max(axis=0) * totals.deviations[kept]
        kept = np.sort(kept[np.argpartition(-importances, MOST_SPREADS)[:MOST_SPREADS]])
    figures = np.column_stack([totals.lows[kept], totals.highs[kept], totals.deviations[kept]]).tolist()
    return {
        feature_map.columns[j]: Spread(low=low, high=high, deviation=deviation)
        for j, (low, high, deviation) in zip(feature_map.feature_columns[kept].tolist(), figures, strict=True)
    }


def _importances(feature_map: FeatureMap, problem: TrainingSet, means: Floats, W: Floats) -> list[list[float]]:
    terms = feature_map.compound_terms
    if not terms:
        return []
    features = [np.concatenate([np.array(block.features, int) for block in term]) for term in terms]
    starts = np.cumsum([0, *map(len, features)])
    members = sparse.csc_array((np.ones(starts[-1]), np.concatenate(features), starts), (problem.d, len(terms)))
    magnitudes = problem.total(partial(_magnitudes, members.tocsr(), means, W), width=len(terms))
    return [row.tolist() for row in magnitudes.T / problem.class_totals.sum()]


def _magnitudes(members: Matrix, means: Floats, W: Floats, block: Problem) -> Floats:
    """Sum the magnitude of each term's effect, for each hyperplane. `members` says which features a term has."""
    sums = []
    for w in W[:, :-1]:
        weights = members.multiply(w[:, None]).tocsr()
        parts = block.X @ weights
        sums.append(block.sample_weight @ np.abs((parts.toarray() if block.is_sparse else parts) - means @ weights))
    return np.array(sums)


def _totals(fills: Floats, weight: float, block: Problem) -> _Totals:
    means, deviations, nonzero = np.zeros((3, block.d))
    lows = np.full(block.d, np.inf)
    highs = np.full(block.d, -np.inf)
    X = block.X
    if isinstance(X, np.ndarray):
        _add_dense(X, block.sample_weight, fills, 1 / weight, means, deviations, nonzero, lows, highs)
        return _Totals(means, deviations, nonzero, lows, highs)
    _add_sparse(as_rows(X), block.sample_weight, fills, 1 / weight, means, deviations, nonzero, lows, highs)
    zeros = np.cumsum(block.sample_weight)[-1] - nonzero  # Summed in the same order, a full column leaves exactly 0.
    np.minimum(lows, 0, out=lows, where=zeros > 0)
    np.maximum(highs, 0, out=highs, where=zeros > 0)
    return _Totals(means, deviations + zeros / weight * np.abs(fills), nonzero, lows, highs)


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
