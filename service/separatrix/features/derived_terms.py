"""Fits the terms that go beyond a straight line for each column: curves, empty cells, pairs and weighted text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from separatrix.common.schema import Flags, Floats, Matrix
from separatrix.features.design_matrix import UNKNOWN, VALUE
from separatrix.features.encoded import Cells
from separatrix.features.feature_map import FeatureMap
from separatrix.features.readers import AnyDerivedTerm, Category, Clipped, Curve, Empty, Pair, WeightedText
from separatrix.features.readers.curve import place_knots
from separatrix.features.readers.pair import Side

PAIR_KNOTS = 6
PAIR_CATEGORIES = 8


@dataclass(frozen=True, eq=False)
class TermFitter:
    """Fits derived terms on the training rows of `cells` only, so nothing leaks from a fold's held-out rows."""

    feature_map: FeatureMap
    cells: Cells
    is_training: Flags
    weights: Floats
    _curves: dict[tuple[str, int], Curve] = field(default_factory=dict)

    def curves(self, knots: int) -> Iterator[AnyDerivedTerm]:
        for column, (values, weights) in self._sorted_measures.items():
            if (column, knots) not in self._curves:
                self._curves[column, knots] = Curve(column=column, knots=place_knots(values, weights, knots))
            yield self._curves[column, knots]
            if 0 < len(values) < self.is_training.sum():
                yield Empty(column=column)

    def clipped_lines(self) -> Iterator[AnyDerivedTerm]:
        for column, (values, _) in self._sorted_measures.items():
            if len(values):
                yield Clipped(column=column, low=values[0], high=values[-1])

    def weighted_texts(self) -> Iterator[AnyDerivedTerm]:
        for term, bags in zip(self.feature_map.text_readers.values(), self.cells.bags, strict=True):
            weights = self.weights * self.is_training
            rows_with_word = np.bincount(bags.words, np.repeat(weights, np.diff(bags.ends)), len(term.values))
            yield WeightedText.fit(term.column, float(weights.sum()), rows_with_word.astype(float))

    def pairs(self, columns: Sequence[Sequence[str]]) -> Iterator[AnyDerivedTerm]:
        return (Pair(sides=[self.sides[a], self.sides[b]]) for a, b in columns)

    @cached_property
    def sides(self) -> dict[str, Side]:
        """The `Side` that each column would have in a `Pair`. Text columns have none."""
        sides = {}
        for j, term in enumerate(self.feature_map.readers):
            if term.basis == VALUE:
                knots = place_knots(*self._sorted_measures[term.column], PAIR_KNOTS)
                sides[term.column] = Side(column=term.column, knots=knots)
            elif isinstance(term, Category) and term.values:
                codes = self.cells.values[:, j]
                is_known = self.is_training & (codes > UNKNOWN)
                counts = np.bincount(codes[is_known].astype(int), self.weights[is_known], len(term.values))
                commonest = np.sort(np.argsort(-counts, kind="stable")[:PAIR_CATEGORIES])
                sides[term.column] = Side(column=term.column, categories=[term.values[at] for at in commonest])
        return sides

    def side_features(self) -> tuple[Matrix, list[int]]:
        """Return the features of every side on the training rows, and how many each side has."""
        curves = [Curve(column=side.column, knots=side.knots) for side in self.sides.values() if side.knots]
        feature_map = self.feature_map.with_derived(curves)
        by_side = []
        for block in feature_map.blocks:
            if side := self.sides.get(block.axes[0].column):
                own = range(len(side.knots)) if side.knots else side.axis(feature_map.reader_of[side.column]).knots
                by_side.append([block.features.start + int(at) for at in own])
        X = feature_map.expand(self.cells, warn=False).X[np.flatnonzero(self.is_training)]
        return sparse.csr_array(X)[:, [j for features in by_side for j in features]], list(map(len, by_side))

    def means(self) -> list[float]:
        """Return the value that fills each column's empty cells: its mean over the training rows, if it has one."""
        fills = dict(zip(self.feature_map.columns, self.feature_map.fills, strict=True))
        means = {
            name: float(values @ (weights / weights.sum()))
            for name, (values, weights) in self._sorted_measures.items()
            if len(values)
        }
        return list((fills | means).values())

    @cached_property
    def _sorted_measures(self) -> dict[str, tuple[Floats, Floats]]:
        """The sorted training values of each number or date column, without the empty cells, and their weights."""
        measures = {}
        for j, term in enumerate(self.feature_map.readers):
            if term.basis == VALUE:
                values = self.cells.values[:, j]
                rows = np.flatnonzero(self.is_training & ~np.isnan(values))
                rows = rows[np.argsort(values[rows])]
                measures[term.column] = (values[rows], self.weights[rows])
        return measures
