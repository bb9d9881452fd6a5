"""An axis places a column's cells among some features: between two knots, at a category, or in a bag of words.

It also names those features, and says which shapes their weights are expected to take.
"""

import math
from collections.abc import Sequence
from datetime import date, timedelta
from functools import cache
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import AfterValidator, Field

from separatrix.additive import positions
from separatrix.additive.cells import Bags, Column, Content
from separatrix.common.schema import Floats, Integers, ListOf, Omissible, Schema
from separatrix.jit import compiled
from separatrix.learning.options import Direction, Kind
from separatrix.learning.solvers.prior import straight_line

OTHERS = "(other)"
_SIDE_RIDGE = 0.1  # A pair's side is a little rougher than a random walk.

TableKind = Literal["line", "curve", "categories", "words", "pair", "calendar"]
Period = Literal["day", "week", "year"]


class Axis(Schema):
    rule: ClassVar[positions.Rule]
    reads: ClassVar[Content] = "numbers"
    shown_as: ClassVar[TableKind]
    most_values: ClassVar[int] = 1  # A cell sets this many features at most, unless it is text.
    is_extra: ClassVar[bool] = False  # Whether its term stands beside the column's own, and not in place of it.

    column: str

    @property
    def name(self) -> str:
        """Return what its variance is called, and what a pair calls it."""
        return self.column

    @property
    def details(self) -> dict[str, Any]:
        """Return the fields that its term adds to those that all terms show."""
        return {}

    def fits(self, column: Column) -> bool:
        """Return whether the axis can read the column. A snapshot may come from anywhere."""
        return column.holds == self.reads

    def fits_pair(self, own: "Axis | None") -> bool:
        """Return whether it can be the side of a pair, if `own` is the axis of that name which stands alone."""
        return False

    def with_others(self) -> Self:
        """Return it with one more feature for the cells that set none, if there can be such cells."""
        return self

    def size(self, column: Column) -> int:
        """Return the number of its features."""
        return 1

    def names(self, column: Column) -> list[str]:
        return [self.column]

    def knots_in(self, column: Column) -> Sequence[float]:
        """Return the numbers that its rule needs."""
        return []

    def points(self, column: Column) -> Sequence[float]:
        """Return a cell for each feature, at which that feature alone is 1."""
        return range(self.size(column))

    def shown(self, column: Column, point: float) -> float | str:
        """Return one of its `points` as a person would write it."""
        if self.reads == "numbers":
            return column.shown(point)
        return OTHERS if point == positions.UNKNOWN else column.levels[int(point)]

    def is_other(self, point: float) -> bool:
        """Return whether the point is the one that `with_others` adds."""
        return False

    def shapes(self, means: Floats, deviations: Floats) -> dict[Kind, Floats]:
        """Return the directions of its weights' prior, for each of its variances. The arguments describe its features.

        A direction is a column of a matrix. A vector stands for a diagonal matrix.
        """
        return {"category": np.ones(len(means))}

    def contrasts(self, means: Floats) -> Floats:
        """Return its directions as the side of a pair. Each has a mean of zero over the rows."""
        return np.asarray(np.eye(len(means)) - means / (means.sum() or 1))


class Line(Axis):
    """One feature: the number itself. Between `low` and `high`, if it has them, so that no outlier swamps the score."""

    rule = positions.VALUE
    shown_as = "line"

    type: Literal["line"] = "line"
    low: Omissible[float] = None
    high: Omissible[float] = None
    monotone: Omissible[Direction] = None

    def knots_in(self, column: Column) -> Sequence[float]:
        return [-math.inf if self.low is None else self.low, math.inf if self.high is None else self.high]

    def shapes(self, means: Floats, deviations: Floats) -> dict[Kind, Floats]:
        return {"line": 1 / np.where(deviations, deviations, 1)}


def hats(values: ArrayLike, knots: Sequence[float]) -> Floats:
    """Return each knot's weight in the linear interpolation at the values. The last axis has the knots.

    >>> hats([0.5, 9], [0, 2]).tolist()
    [[0.75, 0.25], [0.0, 1.0]]
    """
    return np.array([np.interp(np.asarray(values), knots, hat) for hat in np.eye(len(knots))]).T


def _ascending(knots: list[float]) -> list[float]:
    if any(not 0 < b - a < np.inf for a, b in pairwise(knots)):
        raise ValueError("knots must ascend")
    return knots


class Curve(Axis):
    """One feature for each knot, such as `age@37`, whose weight is the curve's height there. It is flat beyond them."""

    rule = positions.HATS
    shown_as = "curve"
    most_values = 2

    type: Literal["curve"] = "curve"
    knots: Annotated[list[float], Field(min_length=1), AfterValidator(_ascending)]
    monotone: Omissible[Direction] = None

    def fits_pair(self, own: Axis | None) -> bool:
        return isinstance(own, Curve)

    def size(self, column: Column) -> int:
        return len(self.knots)

    def names(self, column: Column) -> list[str]:
        return [f"{self.column}@{column.describe(knot)}" for knot in self.knots]

    def knots_in(self, column: Column) -> Sequence[float]:
        return self.knots

    def points(self, column: Column) -> Sequence[float]:
        return self.knots

    def shapes(self, means: Floats, deviations: Floats) -> dict[Kind, Floats]:
        """A curve is a straight line, plus what a random walk from knot to knot adds to a line."""
        line, bends = self._line_and_bends(means, _random_walk(len(means), 0))
        return {"line": line, "curve": bends} if len(means) > 2 else {"line": line}

    def contrasts(self, means: Floats) -> Floats:
        """A side's line takes the place of the walk's slowest wave, so that a product of two numbers is simple."""
        means = means / (means.sum() or 1)
        waves = _random_walk(len(means), _SIDE_RIDGE)
        waves = waves - means @ waves
        line, bends = self._line_and_bends(means, waves)
        contrasts = np.column_stack([line * np.sqrt(means @ waves[:, :1] ** 2), bends[:, 1:]])
        return np.asarray(contrasts / (math.sqrt(means @ (contrasts**2).sum(axis=1)) or 1))

    def _line_and_bends(self, means: Floats, waves: Floats) -> tuple[Floats, Floats]:
        line = straight_line(np.array(self.knots), means)
        return line[:, None], waves - np.outer(line, means * line @ waves)


@cache
def _random_walk(count: int, ridge: float) -> Floats:
    """Return the principal components of a walk of `count` points, whose variance from end to end is 1."""
    angles = np.pi * np.arange(1, count) / count
    waves = math.sqrt(2 / count) * np.cos(np.outer(np.arange(count) + 0.5, angles))
    return np.asarray(waves / np.sqrt((count - 1) * (2 - 2 * np.cos(angles) + ridge)))


class Trend(Line):
    """A line in time. It goes on for `reach` beyond `high`, the latest time in training, and is flat from there."""

    type: Literal["trend"] = "trend"  # type: ignore[assignment]
    low: float
    high: float
    reach: float = Field(ge=0)

    def knots_in(self, column: Column) -> Sequence[float]:
        return [self.low, self.high + self.reach]


class _Cycle(NamedTuple):
    name: str
    start: float  # A cycle begins this many days after 1 January 1970.
    days: float
    steps: int


CYCLES: dict[Period, _Cycle] = {
    "day": _Cycle("hour", 0, 1, 24),
    "week": _Cycle("weekday", 4, 7, 7),
    "year": _Cycle("time of year", 0, 365.2425, 24),
}
_WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
_MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]


class Calendar(Axis):
    """A date's place in the day, the week or the year. An empty cell sets no feature.

    A weekday has one feature. The other cycles are curves, whose last knot is the first of the next cycle.
    """

    shown_as = "calendar"
    most_values = 2
    is_extra = True

    type: Literal["calendar"] = "calendar"
    period: Period
    others: bool = Field(False, exclude_if=lambda others: not others)
    """Whether one more feature stands for an empty cell, as it does in the effect table of a pair."""

    @property
    def rule(self) -> positions.Rule:  # type: ignore[override]
        return positions.CYCLE_STEPS if self.period == "week" else positions.CYCLE_HATS

    @property
    def name(self) -> str:
        return f"{self.column} ({CYCLES[self.period].name})"

    @property
    def details(self) -> dict[str, Any]:
        return {"period": self.period}

    def fits(self, column: Column) -> bool:
        return column.type == "date" and not self.others

    def fits_pair(self, own: Axis | None) -> bool:
        return own == self

    def with_others(self) -> Self:
        return self.replaced(others=True)

    def is_other(self, point: float) -> bool:
        return point == positions.UNKNOWN

    def size(self, column: Column) -> int:
        return CYCLES[self.period].steps + (self.period != "week") + self.others

    def names(self, column: Column) -> list[str]:
        return [f"{self.name}@{self.shown(column, point)}" for point in self.points(column)]

    def knots_in(self, column: Column) -> Sequence[float]:
        return CYCLES[self.period][1:]

    def points(self, column: Column) -> Sequence[float]:
        """Return hours for the day, and days for the other cycles."""
        cycle = CYCLES[self.period]
        step = cycle.days / cycle.steps if self.period == "year" else 1
        return [step * at for at in range(self.size(column) - self.others)] + [positions.UNKNOWN] * self.others

    def shown(self, column: Column, point: float) -> float | str:
        if self.is_other(point):
            return "(empty)"
        if self.period != "year":
            return _WEEKDAYS[int(point)] if self.period == "week" else point
        day = date(1970, 1, 1) + timedelta(min(round(point), 364))
        return f"{_MONTHS[day.month - 1]} {day.day}"

    def shapes(self, means: Floats, deviations: Floats) -> dict[Kind, Floats]:
        """It is a random walk that comes back to its start."""
        return {"curve": self._waves(means, 0)}

    def contrasts(self, means: Floats) -> Floats:
        waves = self._waves(means, _SIDE_RIDGE)
        return np.asarray(waves / (math.sqrt(means @ (waves**2).sum(axis=1) / (means.sum() or 1)) or 1))

    def _waves(self, means: Floats, ridge: float) -> Floats:
        """Return the walk's cosines and sines, slowest first, each with a mean of zero over the rows."""
        steps = CYCLES[self.period].steps
        angles = 2 * np.pi * (np.arange(2, steps + 1) // 2) / steps
        waves = np.cos(np.outer(np.arange(len(means)), angles) - np.pi / 2 * (np.arange(steps - 1) % 2))
        waves *= 2 / steps / np.sqrt(2 - 2 * np.cos(angles) + ridge)
        return np.asarray(waves - means @ waves / (means.sum() or 1))


class Empty(Axis):
    """One feature, which is 1 where a number's cell is empty. Taking the training mean alone would hide that."""

    rule = positions.IS_EMPTY
    is_extra = True

    type: Literal["empty"] = "empty"

    def names(self, column: Column) -> list[str]:
        return [f"{self.column} is empty"]


class Categories(Axis):
    """One feature for each of the column's values. An empty cell or an unknown value sets none of them."""

    rule = positions.ONE_HOT
    shown_as = "categories"
    reads = "categories"

    type: Literal["categories"] = "categories"

    def size(self, column: Column) -> int:
        return len(column.levels)

    def names(self, column: Column) -> list[str]:
        return [f"{self.column}={value}" for value in column.levels]


class CommonCategories(Axis):
    """One feature for each of a few values, as the side of a pair has them."""

    rule = positions.LISTED
    reads = "categories"

    type: Literal["common_categories"] = "common_categories"
    categories: list[str] = Field(min_length=1)
    others: bool = False
    """Whether one more feature stands for any other cell, as it does in an effect table."""

    def fits(self, column: Column) -> bool:
        return super().fits(column) and not self.others and set(column.levels).issuperset(self.categories)

    def fits_pair(self, own: Axis | None) -> bool:
        return True

    def with_others(self) -> Self:
        return self.replaced(others=True)

    def is_other(self, point: float) -> bool:
        return point == positions.UNKNOWN

    def size(self, column: Column) -> int:
        return len(self.categories) + self.others

    def names(self, column: Column) -> list[str]:
        return [f"{self.column}={value}" for value in self.categories] + [f"{self.column}=other"] * self.others

    def knots_in(self, column: Column) -> Sequence[float]:
        return list(map(column.levels.index, self.categories))

    def points(self, column: Column) -> Sequence[float]:
        return [*self.knots_in(column), *[positions.UNKNOWN] * self.others]


class Words(Axis):
    """One feature for each word: its count or, with `idf`, (1 + log count) · idf in rows of length 1."""

    rule = positions.WORDS
    shown_as = "words"
    reads = "words"

    type: Literal["words"] = "words"
    idf: Omissible[Annotated[Floats, ListOf(Annotated[float, Field(gt=0, le=1e6)])]] = None
    """For each word, 1 + log((1 + rows) / (1 + rows that have it))."""

    def fits(self, column: Column) -> bool:
        return super().fits(column) and (self.idf is None or len(self.idf) == len(column.levels))

    def size(self, column: Column) -> int:
        return len(column.levels)

    def names(self, column: Column) -> list[str]:
        return [f"{self.column}:{word}" for word in column.levels]

    def shapes(self, means: Floats, deviations: Floats) -> dict[Kind, Floats]:
        return {"words": np.ones(len(means))}

    def extended(self, idf: Floats) -> Self:
        return self if self.idf is None else self.replaced(idf=np.append(self.idf, idf))

    def weigh(self, bags: Bags) -> Bags:
        if self.idf is None:
            return bags
        weights = np.empty(len(bags.words))
        _tf_idf(bags.ends, bags.words, bags.weights, self.idf, weights)
        return Bags(bags.ends, bags.words, weights)


@compiled
def _tf_idf(ends: Integers, words: Integers, counts: Floats, idf: Floats, weights: Floats) -> None:
    for i in range(len(ends) - 1):
        squares = 0.0
        for at in range(ends[i], ends[i + 1]):
            weights[at] = (1 + math.log(counts[at])) * idf[words[at]]
            squares += weights[at] ** 2
        for at in range(ends[i], ends[i + 1]):
            weights[at] /= math.sqrt(squares)


AnyAxis = Annotated[
    Line | Trend | Curve | Calendar | Empty | Categories | CommonCategories | Words, Field(discriminator="type")
]
PLAIN_AXES: dict[Content, type[Line | Categories | Words]] = {"numbers": Line, "categories": Categories, "words": Words}
