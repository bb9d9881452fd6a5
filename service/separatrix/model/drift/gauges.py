"""The histograms that a model watches, each with what it costs a row's score to go from one bin to another.

The shares are those of the first training rows, and the costs come from the present weights.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from separatrix.additive.axes import AnyAxis, Calendar
from separatrix.additive.cells import Cells
from separatrix.additive.design import Design
from separatrix.additive.effects import EffectTable, EffectTables
from separatrix.additive.positions import UNKNOWN
from separatrix.additive.terms import Term
from separatrix.common.schema import Floats, Integers
from separatrix.features.preprocessor import Preprocessor
from separatrix.model.drift.loops import BINS, EMPTY, RARE, RARE_GROUPS, UNSEEN
from separatrix.model.drift.summary import CategoryCounts, Histogram, Summary
from separatrix.model.statistics import TrainingStatistics

_MOST_WORDS = 32
_FEWEST_WORD_ROWS = 10


@dataclass(frozen=True)
class Gauge:
    column: int
    shares: Floats  # (BINS,)
    costs: Floats  # (BINS, BINS)
    variance: float  # This is its part of the variance of the score.
    edges: list[float] = field(default_factory=list)  # A number has these, and so has a text's count of known words.
    slopes: tuple[float, float] = (0.0, 0.0)  # These are the costs of a unit below the first edge, and above the last.
    bins: Integers | None = None  # These are the bins of an unknown category, and then of each known one.
    word: int | None = None  # The gauge of a word has a bin for the rows without it, and one for those with it.


@dataclass(frozen=True, eq=False)
class Gauges:
    preprocessor: Preprocessor
    statistics: TrainingStatistics
    summary: Summary
    W: Floats
    tables: EffectTables | None  # A model whose features are its columns needs none, and may have millions.

    def __iter__(self) -> Iterator[Gauge]:
        """Yield the gauge of each column. Those of a text's most telling words follow its own."""
        for j, name in enumerate(self.preprocessor.feature_map.columns):
            if name in self.summary.categories:
                yield self._of_categories(j, name, self.summary.categories[name])
            elif histogram := self.summary.numbers.get(name):
                is_text = histogram.words is not None
                yield from self._of_text(j, name, histogram) if is_text else [self._of_number(j, name, histogram)]

    def _of_number(self, j: int, name: str, histogram: Histogram) -> Gauge:
        low, high = histogram.edges[0], histogram.edges[-1]
        width = high - low or 1
        cells = np.array([low, *histogram.means, high, np.nan, low - width, high + width])
        effects = self._effects(j, name, cells)
        placed = np.zeros((BINS, effects.shape[1]))
        placed[: len(cells) - 3] = effects[:-3]
        placed[EMPTY] = effects[-3]
        below, above = np.nan_to_num(np.linalg.norm(effects[-2:] - effects[[0, -4]], axis=1) / width)
        shares = _shares_of(histogram)
        costs = _distances(placed)
        return Gauge(j, shares, costs, _variance(shares, costs), histogram.edges, (below, above))

    def _of_categories(self, j: int, name: str, counts: CategoryCounts) -> Gauge:
        assert self.tables
        table = self.tables.tables[j]
        size = len(table.shares)
        # A few categories that were learned later get bins too, so that their own effects count.
        common = [*counts.common, *range(counts.known, size)][:RARE]
        bins = np.append(UNSEEN, RARE + np.arange(size) % RARE_GROUPS)
        bins[1 + counts.known :] = UNSEEN
        bins[1:][common] = np.arange(len(common))
        effects = self._effects(j, name, np.array([*common, UNKNOWN], float))
        placed = np.tile(effects[-1], (BINS, 1))
        placed[: len(common)] = effects[:-1]
        # A group of rare categories is placed at their mean effect, and their scatter adds to any move to or from it.
        scatter = np.zeros(BINS)
        values = self._scaled(table.values)
        for b in range(RARE, UNSEEN):
            if (members := table.shares * (bins[1:] == b)).any():
                mean = values @ members / members.sum()
                placed[b, : len(mean)] += mean
                scatter[b] = ((values - mean[:, None]) ** 2).sum(axis=0) @ members / members.sum()
        costs = np.sqrt(_distances(placed) ** 2 + (scatter[:, None] + scatter) * (1 - np.eye(BINS)))
        shares = np.zeros(BINS)
        shares[: len(counts.counts)] = counts.counts
        shares[RARE:] = *counts.rare, counts.unknown, counts.empty
        shares /= counts.total
        return Gauge(j, shares, costs, _variance(shares, costs), bins=bins)

    def _of_text(self, j: int, name: str, histogram: Histogram) -> Iterator[Gauge]:
        """A text that loses or gains a share of its known words is taken to move by that share of a typical effect."""
        assert self.tables
        table = self.tables.tables[j]
        word_rows = self.statistics.word_rows[name]
        word_shares = (word_rows / (self.statistics.rows or 1)).clip(max=1)
        sizes = np.linalg.norm(self._scaled(table.values), axis=0) * table.shares / np.where(word_rows, word_shares, 1)
        variances = sizes**2 * word_shares * (1 - word_shares)
        lengths = np.zeros(BINS)
        lengths[1 : len(histogram.edges) + 1] = *histogram.means, histogram.edges[-1]
        changes = np.abs(lengths[:, None] - lengths) / np.maximum.outer(lengths, lengths).clip(1)
        typical = np.sqrt(sizes**2 @ word_shares)
        yield Gauge(j, _shares_of(histogram), changes * typical, variances.sum(), histogram.edges)
        is_common = (word_shares * self.summary.effective_rows >= _FEWEST_WORD_ROWS) & (word_rows >= _FEWEST_WORD_ROWS)
        common = np.flatnonzero(is_common[: histogram.words])
        for word in common[np.argsort(-(sizes * word_shares)[common])[:_MOST_WORDS]].tolist():
            shares = np.zeros(BINS)
            shares[:2] = 1 - word_shares[word], word_shares[word]
            yield Gauge(j, shares, sizes[word] * (1 - np.eye(BINS)), 0.0, word=word)

    def _effects(self, j: int, name: str, cells: Floats) -> Floats:
        """Return a point for each cell, such that the distance of two is the root mean square change in the score.

        A pair adds coordinates for each value of its other column. The calendar is left out, as time moves through it.
        """
        fill = self.preprocessor.feature_map.fills[j]
        if self.tables is None:
            return np.outer(np.where(np.isnan(cells), 0, cells - fill), self._scaled(self.W[:, j]))
        own = self.tables.tables[j]
        effects = self._features(own.term.axes[0], fill, cells) @ self._scaled(own.values).T
        if own.if_empty is not None:
            effects += np.outer(np.isnan(cells), self._scaled(own.if_empty))
        points = [effects]
        for pair, side in self._pairs[name]:
            shape = pair.term.shape(self.tables.source.columns)
            others = np.sqrt(pair.shares.reshape(shape).sum(axis=side))
            values = np.moveaxis(self._scaled(pair.values).reshape(-1, *shape), 1 + side, 0) * others
            points.append(self._features(pair.term.axes[side], fill, cells) @ values.reshape(shape[side], -1))
        return np.hstack(points)

    def _features(self, axis: AnyAxis, fill: float, cells: Floats) -> Floats:
        reader = self.preprocessor.feature_map.reader_of[axis.column]
        X = Design({axis.column: reader}, np.array([fill]), [Term.of(axis)]).expand(Cells(cells[:, None].copy()))
        return X if isinstance(X, np.ndarray) else np.asarray(X.toarray())

    def _scaled(self, values: Floats) -> Floats:
        """Take out what all the classes' hyperplanes share, since that changes no label."""
        return values - values.mean(axis=0) if len(self.W) > 1 else values

    @cached_property
    def _pairs(self) -> dict[str, list[tuple[EffectTable, int]]]:
        pairs = defaultdict(list)
        for table in self.tables.tables if self.tables else []:
            for side, axis in enumerate(table.term.axes):
                if table.term.is_pair and not isinstance(axis, Calendar):
                    pairs[axis.column].append((table, side))
        return pairs


def moves_with_time(preprocessor: Preprocessor, name: str) -> bool:
    feature_map = preprocessor.feature_map
    has_no_ceiling = name in feature_map.ranges and feature_map.ranges[name].ceiling == sys.float_info.max
    return name == preprocessor.time_column or name in feature_map.design.trends or has_no_ceiling


def _shares_of(histogram: Histogram) -> Floats:
    shares = np.zeros(BINS)
    shares[1 : len(histogram.edges)] = histogram.counts
    shares[EMPTY] = histogram.empty
    return shares / histogram.total


def _distances(points: Floats) -> Floats:
    products = points @ points.T
    squares = products.diagonal()
    return np.asarray(np.sqrt(np.nan_to_num(squares[:, None] + squares - 2 * products).clip(0)))


def _variance(shares: Floats, costs: Floats) -> float:
    return float(shares @ costs**2 @ shares / 2)
