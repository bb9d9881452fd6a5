"""Places the axes on some training rows: knots at their quantiles, their commonest categories, and their idf."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from separatrix.additive.axes import AnyAxis, Calendar, CommonCategories, Curve, Empty, Line, Period, Trend, Words
from separatrix.additive.cells import Cells
from separatrix.additive.design import Design
from separatrix.additive.positions import UNKNOWN
from separatrix.additive.terms import Term
from separatrix.common.errors import Invalid, listed
from separatrix.common.schema import Floats
from separatrix.learning.options import Direction, PriorOptions
from separatrix.learning.solvers.prior import without_outliers

SIDE_KNOTS = 10
SIDE_CATEGORIES = 8
_MONOTONE_KNOTS = 24  # The work of keeping a curve within its bounds grows with the cube of its knots.
_LEAST_DAYS: dict[Period, float] = {"day": 2.5, "week": 20, "year": 720}


@dataclass(frozen=True, eq=False)
class Placement:
    """It sees only the rows that it is given, so nothing leaks from those that a fold holds out."""

    plain: Design
    cells: Cells
    weights: Floats
    knots: int | None  # A curve has this many at most. Without it, there are no curves.
    extents: Mapping[str, float]  # Each number has this range in the whole dataset, so all folds get the same terms.
    trends: Mapping[str, float]  # These columns move with time, and each has a reach.
    monotone: Mapping[str, Direction]

    def design(self, options: PriorOptions) -> Design:
        """Return the terms that the options ask for."""
        axes: list[AnyAxis] = []
        if options.tf_idf:
            texts = (each for each in self.plain.words if self.plain.columns[each.column].type == "text")
            axes += map(self._weighted_words, texts)
        if self.knots or options.clip or self.trends or self.monotone:
            axes += (
                self._of_number(name, options).replaced(monotone=self.monotone.get(name)) for name in self._numbers
            )
        if self.knots:
            counts = {name: len(values) for name, (values, _) in self._numbers.items()}
            axes += (Empty(column=name) for name, count in counts.items() if 0 < count < len(self.weights))
            axes += (each for each in self._calendars if _may_bend(each.name, options, by_default=True))
        return replace(self.plain, given=[*map(Term.of, axes), *map(self.pair, options.pairs or [])])

    def pair(self, columns: list[str]) -> Term:
        if unknown := sorted(set(columns).difference(self.sides)):
            raise Invalid("invalid_options", f"options.pairs names {listed(unknown)}. It can use {listed(self.sides)}.")
        return Term.of(*(self.sides[name] for name in columns))

    @cached_property
    def sides(self) -> dict[str, AnyAxis]:
        """Return the axes that pairs can have, by name. Text and trends have none."""
        sides: dict[str, AnyAxis] = {}
        for cells, (name, column) in zip(self.cells.values.T, self.plain.columns.items(), strict=True):
            if column.holds == "numbers" and name not in self.trends:
                # A side takes some of its curve's knots, so that the pair's marginal effect fits into that curve.
                own = np.array(self._knots[name])
                knots = np.unique(own[own.searchsorted(place_knots(*self._numbers[name], SIDE_KNOTS))])
                sides[name] = Curve(column=name, knots=knots.tolist())
            elif column.holds == "categories" and column.levels:
                is_known = cells > UNKNOWN
                counts = np.bincount(cells[is_known].astype(int), self.weights[is_known], len(column.levels))
                commonest = np.sort(np.argsort(-counts, kind="stable")[:SIDE_CATEGORIES]).tolist()
                sides[name] = CommonCategories(column=name, categories=[column.levels[at] for at in commonest])
        return sides | {each.name: each for each in self._calendars}

    @cached_property
    def _calendars(self) -> list[Calendar]:
        """Return the cycles that the dates go through several times. The day needs times of day too."""
        calendars = [
            Calendar(column=name, period=period)
            for name, (days, _) in self._numbers.items()
            if self.knots and self.plain.columns[name].type == "date" and name not in self.monotone
            for period, least in _LEAST_DAYS.items()
            if self.extents.get(name, 0) >= least and (period != "day" or len(np.unique((days % 1).round(3))) > 2)
        ]
        return [each for each in calendars if each.name not in self.plain.columns]

    def _of_number(self, name: str, options: PriorOptions) -> AnyAxis:
        """Return a trend, a curve or a line, which is clipped unless the options say otherwise."""
        values = self._numbers[name][0]
        if name in self.trends and len(values):
            ends = without_outliers(np.quantile(values, np.linspace(0, 1, SIDE_KNOTS), method="nearest"))
            return Trend(column=name, low=ends[0], high=ends[-1], reach=self.trends[name])
        if self.knots:
            knots = self._knots[name]
            if _may_bend(name, options, by_default=len(knots) > 2):
                return Curve(column=name, knots=knots)
            values = without_outliers(np.array(knots))
        is_clipped = len(values) and (self.knots or options.clip)
        return Line(column=name, low=values[0], high=values[-1]) if is_clipped else Line(column=name)

    @cached_property
    def _knots(self) -> dict[str, list[float]]:
        counts = dict.fromkeys(self.monotone, min(self.knots or 2, _MONOTONE_KNOTS))
        return {name: place_knots(*each, counts.get(name, self.knots or 2)) for name, each in self._numbers.items()}

    def _weighted_words(self, plain: Words) -> Words:
        bags = self.cells.bags[[each.column for each in self.plain.words].index(plain.column)]
        size = plain.size(self.plain.columns[plain.column])
        with_word = np.bincount(bags.words, np.repeat(self.weights, np.diff(bags.ends)), size)
        return plain.replaced(idf=1 + np.log((1 + self.weights.sum()) / (1 + with_word)))

    @cached_property
    def _numbers(self) -> dict[str, tuple[Floats, Floats]]:
        """Return the sorted values of each column of numbers, without its empty cells, and their weights."""
        numbers = {}
        are_equal = not np.ptp(self.weights)
        for cells, (name, column) in zip(self.cells.values.T, self.plain.columns.items(), strict=True):
            if column.holds == "numbers":
                count = len(cells) - np.count_nonzero(np.isnan(cells))  # NaN sorts last.
                weights = self.weights if are_equal else self.weights[np.argsort(cells)]
                numbers[name] = (np.sort(cells)[:count], weights[:count])
        return numbers


def _may_bend(name: str, options: PriorOptions, by_default: bool) -> bool:
    """Return whether a curve has a variance, or is in a pair, whose marginal effect it has to hold."""
    if options.variances is None or any(name in pair for pair in options.pairs or []):
        return True
    return bool(options.variances.get("curve", {}).get(name, by_default))


def place_knots(values: Floats, weights: Floats, count: int) -> list[float]:
    """Place knots at weighted quantiles of the sorted `values`. Knots lost to ties are placed among the other values.

    >>> place_knots(np.arange(11.0), np.array([90.0] + [1.0] * 10), 4)
    [0.0, 3.0, 6.0, 10.0]
    """
    distinct = values[np.append(True, values[1:] > values[:-1])] if len(values) else np.zeros(1)
    if len(distinct) <= count:
        return list(distinct.tolist())
    knots = np.unique(_quantiles(values, weights, count))
    if spare := count - len(knots):
        is_other = knots[knots.searchsorted(values)] != values
        knots = np.union1d(knots, _quantiles(values[is_other], weights[is_other], spare + 2)[1:-1])
    return list(knots.tolist())


def _quantiles(values: Floats, weights: Floats, count: int) -> Floats:
    """Return evenly spaced quantiles without interpolating, so that a knot's name is as short as a data value."""
    totals = np.cumsum(weights)
    return np.append(values[totals.searchsorted(np.arange(count - 1) / (count - 1) * totals[-1])], values[-1])
