"""Working out a model's effects from its weights and the statistics of its training rows."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from separatrix.common.errors import Conflict, Invalid, listed, quoted
from separatrix.common.memory import reserve
from separatrix.common.schema import Floats
from separatrix.features.design_matrix import HATS, PRODUCT, VALUE, Axis
from separatrix.features.feature_map import Block, FeatureMap
from separatrix.features.readers import Category, Number, Reader, Text
from separatrix.learning.fit import overflow_refused
from separatrix.learning.hyperplanes import Hyperplanes
from separatrix.model.effects import Effects, EmptyCells, Point, TermEffects
from separatrix.model.model import Model
from separatrix.model.training_statistics import TrainingStatistics

MOST_TERMS = 1_000
MOST_WORDS = 50


@overflow_refused()
def effects_of(model: Model, k: int, column: str | None = None) -> Effects:
    """Return the effects under hyperplane k: those of every term, or of the terms that read one column."""
    if not isinstance(model.boundary, Hyperplanes):
        raise Invalid("no_weights", "A model with a nonlinear kernel has no effects by column. Plot its boundary.")
    statistics = model.snapshot.statistics
    if statistics is None or model.feature_means is None:
        raise Conflict(
            "train_again",
            "This model's snapshot holds no statistics of its training rows, and the rows are not here. "
            "Train it again to see its effects.",
        )
    feature_map = model.preprocessor.feature_map
    if column is not None and column not in feature_map.columns:
        message = f"The model has no column {quoted(column)}. It has {listed(feature_map.columns)}."
        raise Invalid("unknown_column", message)
    w = model.boundary.W[k]
    describer = _Describer(feature_map, statistics, model.feature_means, w)
    measured = zip(feature_map.compound_terms, statistics.importances, strict=True)
    importances = {blocks[0].features: by_plane[k] for blocks, by_plane in measured if blocks[0].features}
    terms = [
        describer.term(blocks, importances.get(blocks[0].features))
        for blocks in _shown_terms(feature_map, statistics)
        if column is None or any(axis.column == column for axis in blocks[0].axes)
    ]
    if column is not None and not terms:
        message = f"A very wide model keeps the effects of its leading columns only, and {quoted(column)} is not one."
        raise Invalid("no_effects", message)
    return Effects(
        label=model.snapshot.hyperplanes[k].label,
        baseline=float(w[:-1] @ model.feature_means + w[-1]),
        rows=statistics.rows,
        terms=sorted(terms, key=lambda term: -term.importance)[:MOST_TERMS],
    )


def _shown_terms(feature_map: FeatureMap, statistics: TrainingStatistics) -> list[list[Block]]:
    """Return the blocks of each term, except for numbers whose spread a very wide model did not keep."""
    if feature_map.is_identity:  # It may have too many columns to make a block for each.
        kept = [(j, name) for j, name in enumerate(feature_map.columns) if name in statistics.spreads]
        return [[Block(Number(column=name), [Axis(name, [])], range(j, j + 1))] for j, name in kept]
    return [
        blocks
        for blocks in feature_map.blocks_by_term
        if not feature_map.is_measure[blocks[0].features].any() or blocks[0].axes[0].column in statistics.spreads
    ]


@dataclass(frozen=True)
class _Describer:
    feature_map: FeatureMap
    statistics: TrainingStatistics
    means: Floats
    w: Floats

    def term(self, blocks: list[Block], importance: float | None) -> TermEffects:
        """Describe one term's effects. `importance` is given if it was measured on the training rows."""
        own = blocks[0]
        reserve("Describing the effects", 1_000 * len(own.features))
        centre = sum(float(self.w[block.features] @ self.means[block.features]) for block in blocks)
        if own.term.basis == PRODUCT:
            return self._pair(own, centre, importance or 0.0)
        reader = self._reader(own.axes[0].column)
        if isinstance(reader, Category):
            return self._categories(own, reader, centre)
        if isinstance(reader, Text):
            return self._words(own, reader, centre, importance or 0.0)
        return self._number(blocks, reader, centre, importance)

    def _reader(self, column: str) -> Reader:
        return Number(column=column) if self.feature_map.is_identity else self.feature_map.reader_of[column]

    def _rows(self, share: float) -> float:
        """Return a share of the training rows as a whole number, unless the weights are too small for that."""
        rows = min(1.0, max(0.0, share)) * self.statistics.rows
        return round(rows) if self.statistics.rows > 1 and self.statistics.rows % 1 == 0 else rows

    def _number(self, blocks: list[Block], reader: Reader, centre: float, importance: float | None) -> TermEffects:
        own = blocks[0]
        weights = self.w[own.features]
        if own.term.basis == HATS:
            knots = np.array(own.axes[0].knots)
            heights = weights
            shares = self.means[own.features]
        else:
            spread = self.statistics.spreads[reader.column]
            knots = np.unique([spread.low, spread.high])
            heights = weights * knots
            shares = _hats(self.means[own.features.start], knots)
            if importance is None:
                importance = float(abs(weights[0]) * spread.deviation)
        fill = self.feature_map.fills[self.feature_map.feature_columns[own.features.start]]
        at_fill = float(weights[0] * fill if own.term.basis == VALUE else np.interp(fill, knots, heights))
        empty = EmptyCells(effect=at_fill - centre)
        if len(blocks) > 1:
            mark = blocks[1].features.start
            empty = EmptyCells(effect=empty.effect + self.w[mark], rows=self._rows(self.means[mark]))
            shares = shares - self.means[mark] * _hats(fill, knots)  # The features count an empty cell at its fill.
        points = []
        for knot, height, share in zip(knots.tolist(), heights.tolist(), shares.tolist(), strict=True):
            value = reader.shown(knot)
            position = knot if isinstance(value, str) else None
            points.append(Point(value=value, effect=height - centre, rows=self._rows(share), position=position))
        return TermEffects(
            columns=[reader.column],
            kind="curve" if own.term.basis == HATS else "line",
            importance=importance or 0.0,
            points=points,
            empty=empty,
        )

    def _categories(self, own: Block, reader: Category, centre: float) -> TermEffects:
        effects = self.w[own.features] - centre
        shares = self.means[own.features]
        magnitudes = np.abs(effects) * shares
        empty_share = max(0.0, 1 - float(shares.sum()))
        return TermEffects(
            columns=[reader.column],
            kind="categories",
            importance=float(magnitudes.sum()) + empty_share * abs(centre),
            points=[
                Point(value=reader.values[at], effect=effects[at], rows=self._rows(shares[at]))
                for at in np.argsort(-magnitudes, kind="stable")
            ],
            empty=EmptyCells(effect=-centre, rows=self._rows(empty_share)),
        )

    def _words(self, own: Block, reader: Text, centre: float, importance: float) -> TermEffects:
        weights = self.w[own.features]
        rows = self.statistics.word_rows[reader.column]
        leading = np.lexsort((rows, np.abs(weights)))[::-1][:MOST_WORDS]
        return TermEffects(
            columns=[reader.column],
            kind="words",
            importance=importance,
            points=[Point(value=reader.values[at], effect=weights[at], rows=int(rows[at])) for at in leading],
            empty=EmptyCells(effect=-centre),
        )

    def _pair(self, own: Block, centre: float, importance: float) -> TermEffects:
        sides = [[self._reader(axis.column).shown(knot) for knot in axis.knots] for axis in own.axes]
        points = [
            Point(value=list(values), effect=self.w[j] - centre, rows=self._rows(self.means[j]))
            for j, values in zip(own.features, product(*sides), strict=True)
        ]
        columns = [axis.column for axis in own.axes]
        return TermEffects(columns=columns, kind="pair", importance=importance, points=points)


def _hats(value: float, knots: Floats) -> Floats:
    """Return each knot's weight in the linear interpolation at `value`."""
    return np.array([np.interp(value, knots, hat) for hat in np.eye(len(knots))])
