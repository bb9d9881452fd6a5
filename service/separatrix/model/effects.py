"""What a model does with each column and pair of columns, in the user's units and measured from the training mean."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from pydantic import Field

from separatrix.additive.axes import Period, TableKind, hats
from separatrix.additive.effects import EffectTable, EffectTables
from separatrix.common.errors import Conflict, Invalid, listed, quoted
from separatrix.common.memory import object_bytes, reserve
from separatrix.common.schema import Count, Floats, Label, Omissible, Schema
from separatrix.learning.fit import overflow_refused
from separatrix.learning.hyperplanes import Hyperplanes
from separatrix.learning.options import TermOptions
from separatrix.model.model import Model
from separatrix.model.statistics import TrainingStatistics, measured_tables

MOST_TERMS = 1_000
MOST_WORDS = 50
_QUANTILE = 1.959964  # A 95% interval reaches this many standard errors to each side.


class Point(Schema):
    value: float | str | list[float | str]
    """A number, a date, a category, a word, an hour, a weekday or a day of the year. A pair has one for each side.

    On a pair's side, `(other)` stands for the remaining categories and the empty cells. On a calendar side, `(empty)`
    stands for the empty cells.
    """
    effect: float
    """What the score gains here, against the mean of the training rows. For a word it is the word's weight."""
    lower: Omissible[float] = None
    """With `upper`, a 95% interval for the effect. Only the first version of a logistic model has one.

    It comes from the curvature of the fit, and allows for weights, repeated rows and groups. It is shrunk towards zero
    with the effect, and is approximate for words and for several classes. There is none beyond 1,000 columns, or for a
    fit that was not `solved`.
    """
    upper: Omissible[float] = None
    rows: Count
    """The training rows that have the value. A row between two knots is shared, and the nearer gets more of it."""
    position: Omissible[float] = None
    """The number that a date or a time is read as. For a weekday or a day of the year, the days since its start."""


class EmptyCells(Schema):
    effect: float
    rows: Omissible[Count] = None
    """It is left out if the model does not tell empty cells from their fill."""


class TermEffects(Schema):
    columns: list[str]
    """One column, or the two of a pair."""
    kind: TableKind
    period: Omissible[Period] = None
    """After this, a calendar term repeats."""
    sides: Omissible[list[str]] = None
    """A pair's sides, as `options.pairs` names them. Each is a column, or a calendar term such as `date (hour)`."""
    importance: float
    """The mean magnitude of its effect on the training rows.

    Without the rows themselves, as after an import, a text's importance stays as it was at the first fit.
    """
    points: list[Point]
    """Knots ascend, and the effect is straight between them. Categories and words have the most telling first."""
    empty: Omissible[EmptyCells] = None
    """The effect of an empty cell, and of an unknown category. A pair has none."""


class Effects(Schema):
    label: Label
    """The class that a positive effect favours."""
    baseline: float
    """The mean score of the training rows."""
    rows: Count
    terms: list[TermEffects] = Field(description="Most important first. A very wide model shows at most 1,000.")


@overflow_refused()
def effects_of(model: Model, k: int, column: str | None = None, detailed: int = MOST_TERMS) -> Effects:
    """Return the effects under hyperplane k: those of every term, or of the terms that read one column.

    Only the first `detailed` terms have their points.
    """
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
    W = model.boundary.W
    describer = _Describer(_shown_tables(model, statistics, model.feature_means, W), statistics, k)
    importances = dict(zip(measured_tables(feature_map), statistics.importances, strict=True))
    is_stale = needs_purifying(model)
    # The terms that `auto` dropped are shown only on request.
    hides_zeros = column is None and isinstance(options := model.snapshot.options, TermOptions) and options.variances
    terms = {
        at: describer.term(
            at, None if at not in importances or (is_stale and table.kind != "words") else importances[at][k]
        )
        for at, table in enumerate(describer.tables.tables)
        if (column is None or column in table.term.columns)
        and (table.kind != "line" or table.term.name in statistics.spreads)
        and not (hides_zeros and not table.values[k].any() and not np.any(table.if_empty))
    }
    if column is not None and not terms:
        message = f"A very wide model keeps the effects of its leading columns only, and {quoted(column)} is not one."
        raise Invalid("no_effects", message)
    order = sorted(terms, key=lambda at: -terms[at].importance)[:MOST_TERMS]
    terms |= {at: terms[at].replaced(points=describer.points(at)) for at in order[:detailed]}
    return Effects(
        label=model.snapshot.hyperplanes[k].label,
        baseline=float(W[k, :-1] @ model.feature_means + W[k, -1]),
        rows=statistics.rows,
        terms=[terms[at] for at in order],
    )


def needs_purifying(model: Model) -> bool:
    """Return whether the snapshot's importances were measured before pairs were purified."""
    statistics = model.snapshot.statistics
    return any(term.is_pair for term in model.preprocessor.feature_map.terms) and not (
        statistics and statistics.purified
    )


def _shown_tables(model: Model, statistics: TrainingStatistics, means: Floats, W: Floats) -> EffectTables:
    """Return the model's tables. A very wide model of plain numbers gets only those whose spreads it kept."""
    feature_map = model.preprocessor.feature_map
    if not feature_map.is_identity or len(statistics.spreads) == feature_map.width:
        return model.effect_tables
    kept = [j for j, name in enumerate(feature_map.columns) if name in statistics.spreads]
    return EffectTables.of(feature_map.only(list(statistics.spreads)).design, W[:, [*kept, -1]], means[kept])


@dataclass(frozen=True)
class _Describer:
    tables: EffectTables
    statistics: TrainingStatistics
    k: int

    def term(self, at: int, importance: float | None) -> TermEffects:
        """Describe one table, but for its points. Unless its `importance` was measured, that follows from them."""
        table = self.tables.tables[at]
        heights = self.statistics.heights(table)[self.k]
        shares, empty = self._shares(table, self._cells(table)[0], heights)
        if importance is None and table.kind == "line":
            importance = abs(table.values[self.k, 0]) * self.statistics.spreads[table.term.name].deviation
        elif importance is None:
            importance = shares @ np.abs(heights) + (max(0, 1 - shares.sum()) * abs(empty.effect) if empty else 0)
        axes = table.term.axes
        details = {"sides": table.term.sides} if table.term.is_pair else axes[0].details
        return TermEffects(
            columns=table.term.columns, kind=table.kind, importance=importance, points=[], empty=empty, **details
        )

    def points(self, at: int) -> list[Point]:
        table = self.tables.tables[at]
        reserve("Describing the effects", object_bytes(8 * len(table.shares)))
        heights = self.statistics.heights(table)[self.k]
        cells = self._cells(table)
        shares, _ = self._shares(table, cells[0], heights)
        errors = self._errors(at, len(heights))
        readers = [self.tables.source.columns[name] for name in table.term.columns]
        places = list(product(*cells))
        points = []
        for j in self._order(table, heights, shares):
            sides = zip(table.term.axes, readers, places[j], strict=True)
            values = [axis.shown(reader, cell) for axis, reader, cell in sides]
            is_written = len(values) == 1 and readers[0].holds == "numbers" and isinstance(values[0], str)
            point = Point(
                value=values if table.term.is_pair else values[0],
                effect=heights[j],
                lower=None if errors is None else heights[j] - _QUANTILE * errors[j],
                upper=None if errors is None else heights[j] + _QUANTILE * errors[j],
                rows=self._rows(shares[j]),
                position=places[j][0] if is_written else None,
            )
            points.append(point)
        return points

    def _cells(self, table: EffectTable) -> list[list[float]]:
        """Return the cells that each axis is shown at."""
        if table.kind == "line":
            return [self.statistics.ends(table.term.name).tolist()]
        return [list(axis.points(self.tables.source.columns[axis.column])) for axis in table.term.axes]

    def _shares(self, table: EffectTable, knots: list[float], heights: Floats) -> tuple[Floats, EmptyCells | None]:
        """Return each point's share of the rows, and what an empty cell does."""
        offset = table.offset[self.k]
        if table.kind == "pair":
            return table.shares, None
        if table.kind == "words":
            return self.statistics.word_rows[table.term.name] / self.statistics.rows, EmptyCells(effect=offset)
        if table.kind not in ("line", "curve"):
            return table.shares, EmptyCells(effect=offset, rows=self._rows(1 - table.shares.sum()))
        design = self.tables.source
        fill = design.fills[self._places[table.term.name]]
        shares = hats(table.shares[0], knots) if table.kind == "line" else table.shares
        effect = np.interp(fill, knots, heights)
        if table.kind == "line" and knots[0] <= fill <= knots[-1]:
            effect = table.values[self.k, 0] * fill + offset  # This is exactly zero if the fill is the mean.
        if table.if_empty is None:
            return shares, EmptyCells(effect=effect)
        empty = EmptyCells(effect=effect + table.if_empty[self.k], rows=self._rows(table.empty_share))
        return shares - table.empty_share * hats(fill, knots), empty  # The features count an empty cell at its fill.

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.tables.source.columns)}

    def _order(self, table: EffectTable, heights: Floats, shares: Floats) -> list[int]:
        if table.kind == "categories":
            return list(np.argsort(-np.abs(heights) * shares, kind="stable"))
        if table.kind == "words":
            return list(np.lexsort((shares, np.abs(heights)))[::-1][:MOST_WORDS])
        if table.kind != "pair":
            return list(range(len(heights)))
        # A side's place for other categories is shown only if training had some.
        grid = shares.reshape(table.term.shape(self.tables.source.columns))
        first, second = (
            ~np.array(list(map(axis.is_other, cells))) | (grid.sum(axis=1 - side) > 0)
            for side, (axis, cells) in enumerate(zip(table.term.axes, self._cells(table), strict=True))
        )
        return list(np.flatnonzero(np.outer(first, second)))

    def _errors(self, at: int, count: int) -> Floats | None:
        errors = self.statistics.errors or []
        return errors[at][self.k] if at < len(errors) and len(errors[at][self.k]) == count else None

    def _rows(self, share: float) -> float:
        """Return a share of the training rows as a whole number, unless the weights are too small for that."""
        rows = min(1.0, max(0.0, share)) * self.statistics.rows
        return round(rows) if self.statistics.rows > 1 and self.statistics.rows % 1 == 0 else rows
