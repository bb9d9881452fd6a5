"""Measuring the training rows for a snapshot's statistics. Every sum adds up over the parts of a dataset."""

from functools import partial, reduce
from operator import add

import numpy as np

from separatrix.additive.axes import Words
from separatrix.additive.effects import EffectTables
from separatrix.common.interruption import poll
from separatrix.common.memory import reserve
from separatrix.common.schema import Floats, Integers
from separatrix.datasets.dataset import EncodedDataset
from separatrix.datasets.totals import Totals
from separatrix.features.feature_map import FeatureMap
from separatrix.features.preprocessor import Examples
from separatrix.learning.fit import Fit
from separatrix.learning.options import TermOptions
from separatrix.learning.parallel import in_parallel
from separatrix.learning.solvers.covariance import Covariance
from separatrix.model.drift.summarising import summarise
from separatrix.model.statistics import Spread, TrainingStatistics, measured_tables

MOST_SPREADS = 1_000
_BLOCK_EFFECTS = 1 << 18
_LOOSENING = 1.5  # Learned variances are uncertain too, so intervals come from a prior that is this much looser.
_WEIGHTS_AT_ONCE = 8_000
_EFFORT = 4  # Intervals deserve a better covariance than a step of Newton's method does.


def measure(data: EncodedDataset, W: Floats) -> TrainingStatistics:
    """Return the statistics of the training rows. `W` holds the hyperplanes, in the user's units."""
    feature_map = data.preprocessor.feature_map
    problem = data.problem
    totals = data.matrix.totals
    # A number's fill is its mean. Using the fill itself gives an empty cell an effect of exactly zero.
    means = totals.means if feature_map.terms else np.where(feature_map.is_measure, data.matrix.fills, totals.means)
    word_rows = {
        reader.column: totals.nonzero[feature_map.design.spans[j]].round().clip(max=2**53).astype(int).tolist()
        for j, reader in feature_map.text_readers.items()
    }
    return TrainingStatistics(
        rows=float(problem.class_totals.sum()),
        means=None if feature_map.means_are_fills else means.tolist(),
        spreads=_spreads(feature_map, totals, W),
        word_rows=word_rows,
        importances=_importances(data, means, W),
        purified=any(term.is_pair for term in feature_map.terms),
        summary=summarise(data, W),
    )


def _spreads(feature_map: FeatureMap, totals: Totals, W: Floats) -> dict[str, Spread]:
    kept = np.flatnonzero(feature_map.is_measure)
    if len(kept) > MOST_SPREADS:
        importances = np.abs(W[:, kept]).max(axis=0) * totals.deviations[kept]
        kept = np.sort(kept[np.argpartition(-importances, MOST_SPREADS)[:MOST_SPREADS]])
    figures = np.column_stack([totals.lows[kept], totals.highs[kept], totals.deviations[kept]]).tolist()
    return {
        feature_map.columns[j]: Spread(low=low, high=high, deviation=deviation)
        for j, (low, high, deviation) in zip(feature_map.design.feature_columns[kept].tolist(), figures, strict=True)
    }


def _importances(data: EncodedDataset, means: Floats, W: Floats) -> list[list[float]]:
    feature_map = data.preprocessor.feature_map
    measured = measured_tables(feature_map)
    if not measured:
        return []
    tables = EffectTables.of(feature_map.design, W, means)
    magnitudes = reduce(add, data.parts.each(partial(_magnitudes, tables)))
    return list((magnitudes.T[measured] / data.problem.class_totals.sum()).tolist())


def _magnitudes(tables: EffectTables, examples: Examples) -> Floats:
    """Sum the magnitude of each table's effect, for each hyperplane."""

    def of_block(rows: Integers) -> Floats:
        poll()
        features = tables.features(examples.cells.at(rows))
        effects = (tables.effects(features, np.full(len(rows), k)) for k in range(len(tables.baseline)))
        return np.array([examples.weights[rows] @ np.abs(each, out=each) for each in effects])

    n = len(examples.rows)
    blocks = np.array_split(np.arange(n), min(n, 1 + n * len(tables.tables) // _BLOCK_EFFECTS))
    return reduce(add, in_parallel(of_block, blocks))


def gets_errors(feature_map: FeatureMap) -> bool:
    """Return whether a logistic model of these columns gets standard errors. A very wide one would take too long."""
    return len(feature_map.columns) <= MOST_SPREADS


def with_errors(
    statistics: TrainingStatistics, feature_map: FeatureMap, fit: Fit, dispersion: float
) -> TrainingStatistics:
    """Add the standard error of each point of the effects, if the fit has a covariance.

    An effect is a linear function of the weights, so the effect tables of the covariance's root give its error.
    """
    solution = fit.run.solution
    if solution is None or not gets_errors(feature_map):
        return statistics
    reserve("Finding the intervals", 16_000 * max(feature_map.width, min(solution.W.size, _WEIGHTS_AT_ONCE)))
    if isinstance(fit.options, TermOptions) and fit.options.variances:
        solution = solution.with_variances(_LOOSENING * solution.prior.variances)
    covariance = Covariance.of(solution.curvature(_EFFORT))
    means = np.array(feature_map.fills) if statistics.means is None else statistics.means
    K = len(solution.U)
    # A word shows its own weight, which has a direction to itself. There may be very many, so they get no roots.
    design = feature_map.design
    directions = solution.prior.basis.firsts
    is_wanted = np.ones(len(solution.prior.variances), bool)
    is_wanted[directions[design.features_of(Words)]] = False
    by_group = []
    for planes in np.array_split(np.arange(K), min(K, 1 + K * feature_map.width // _WEIGHTS_AT_ONCE)):
        poll()
        own = [covariance.root(k, is_wanted) for k in planes]
        firsts = np.cumsum([0, *map(len, own[:-1])])
        roots = solution.prior.weights(np.vstack(own))
        tables = EffectTables.of(design, fit.scaling.to_user(roots) if fit.scaling else roots, means)
        by_group.append([np.sqrt(np.add.reduceat(statistics.heights(each) ** 2, firsts)) for each in tables.tables])
    errors = [np.vstack(each) for each in zip(*by_group, strict=True)]
    for j in feature_map.text_readers:
        errors[j] = (covariance.deviations * solution.prior.scales)[:, directions[design.spans[j]]]
    return statistics.replaced(errors=[list(np.sqrt(dispersion) * each) for each in errors])
