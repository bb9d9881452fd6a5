"""Cuts a column's values into slices: numbers at quantiles, dates by calendar period, and categories by value."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from separatrix.common.schema import Floats, Integers, Label, Omissible, Schema
from separatrix.features.readers import Category, Reader
from separatrix.tables.libraries import pl
from separatrix.tables.parsing.cells import key
from separatrix.tables.parsing.distinct import Distinct
from separatrix.tables.parsing.truths import TRUTHS, are_truths

MOST_SLICES = 50  # The pooled values and the empty cells are two more.
_FEW_NUMBERS = 12
_QUANTILES = 5
_LEEWAY = 0.1  # To reach a round number, a bound may move by this share of a slice.
_CLOCK_STEPS = [86_400, 3_600, 900, 60]
_THURSDAY = 3  # 1 January 1970 was this many days after a Monday.


class Heading(Schema):
    value: Label | float | None
    """A value, a range such as `10 to under 20`, or a period such as `2024-03`. Null for the empty cells."""
    start: Omissible[float | str] = None
    """Where a range or a period begins. The lowest range has none."""
    end: Omissible[float | str] = None
    """Where it ends, which is not included. The highest range has none."""
    pooled: Omissible[int] = None
    """The number of values or periods in this slice, if they were too many to have one each."""


@dataclass(frozen=True, eq=False)
class Cut:
    codes: Integers  # Each row has the number of its slice, or -1 if its cell is empty.
    heading: Callable[[int], Heading]
    is_ordered: bool = True  # Otherwise the largest slice comes first.

    def slices(self, weights: Floats) -> list[tuple[Heading, Integers]]:
        """Return the heading and the rows of each slice that has any. Every row is in exactly one."""
        totals = np.bincount(self.codes + 1, weights)[1:]
        present = np.count_nonzero(totals)
        kept = np.argsort(-totals, kind="stable")[: min(present, MOST_SLICES)]
        kept = np.sort(kept) if self.is_ordered else kept
        pooled = present - len(kept)
        headings = [self.heading(code) for code in kept.tolist()]
        headings += [Heading(value="(other)", pooled=pooled), Heading(value=None)]
        places = np.full(len(totals) + 1, len(kept), np.int8)
        places[kept] = np.arange(len(kept))
        places[-1] = len(kept) + 1
        of_rows = places[self.codes]
        rows = np.split(np.argsort(of_rows, kind="stable"), np.cumsum(np.bincount(of_rows, minlength=len(headings))))
        return [(heading, each) for heading, each in zip(headings, rows[:-1], strict=True) if len(each)]


def by_label(classes: Integers, labels: Sequence[Label]) -> Cut:
    return Cut(classes, lambda code: Heading(value=labels[code]))


def by_category(texts: "pl.Series", reader: Reader | None) -> Cut:
    """Give a value's spellings one slice. It is named as the model's reader names it, or by the commonest of them."""
    distinct = Distinct.of(texts)
    counts: Counter[str] = distinct.counted()
    known = reader if isinstance(reader, Category) else Category()
    spellings = sorted(sorted(counts), key=counts.__getitem__, reverse=True)
    keys = list(map(key, spellings))
    is_truth = not known.values and are_truths(keys)
    names: dict[object, str] = dict(enumerate(known.values))
    numbers = {meaning: at for at, meaning in enumerate(names)}
    positions = known.positions
    codes = {}
    for text, each in zip(spellings, keys, strict=True):
        meaning = str(TRUTHS.get(each.lower(), each)) if is_truth else positions.get(each, each)
        names.setdefault(meaning, text)
        codes[text] = numbers.setdefault(meaning, len(numbers))
    values = list(names.values())
    return Cut(distinct.coded(codes), lambda code: Heading(value=values[code]), is_ordered=False)


def by_number(values: Floats, weights: Floats, reader: Reader) -> Cut:
    is_filled = ~np.isnan(values)
    distinct, ranks = np.unique(values[is_filled], return_inverse=True)
    codes = np.full(len(values), -1)
    if len(distinct) <= _FEW_NUMBERS:
        codes[is_filled] = ranks
        return Cut(codes, lambda code: Heading(value=_shown(reader, float(distinct[code]))))
    steps = _CLOCK_STEPS if reader.type in ("time", "duration") else []
    bounds = _bounds(distinct, np.cumsum(np.bincount(ranks, weights[is_filled])), steps)
    of_distinct = np.searchsorted(bounds, distinct, side="right")
    codes[is_filled] = of_distinct[ranks]
    ranges = list(pairwise([None, *bounds, None]))
    return Cut(codes, lambda code: _range(reader, *ranges[code], distinct[of_distinct == code]))


def _bounds(distinct: Floats, reached: Floats, steps: list[int]) -> list[float]:
    """Return round numbers near the quantiles. `reached` has the weight up to and including each distinct value.

    Each bound shares out what the earlier ones left, so a value that most rows have takes only one slice.
    """
    bounds = []
    first = 0
    for left in range(_QUANTILES, 1, -1):
        if first == len(distinct) - 1:
            break
        done = reached[first - 1] if first else 0.0
        share = (reached[-1] - done) / left
        misses = np.abs(reached[first:-1] - done - share)
        near = first + np.flatnonzero(misses <= max(misses.min(), _LEEWAY * share))
        bounds.append(_roundest(float(distinct[near[0]]), float(distinct[near[-1] + 1]), steps))
        first = int(np.searchsorted(distinct, bounds[-1]))
    return bounds


def _roundest(above: float, most: float, steps: list[int]) -> float:
    """Return the roundest number that is over `above` and at most `most`. A multiple of one of `steps` is roundest.

    >>> _roundest(17.2, 23.9, []), _roundest(0.31, 0.38, []), _roundest(-4, 3, []), _roundest(7000, 7300, [3600])
    (20.0, 0.35, 0.0, 7200.0)
    """
    for step in steps:
        if above < (multiple := most // step * step):
            return float(multiple)
    if above < 0 <= most:
        return 0.0
    middle = above / 2 + most / 2
    first = -math.floor(math.log10(max(abs(above), abs(most))))
    for digits in range(first, first + 16):
        for candidate in round(middle, digits), round(most, digits), round(2 * middle, digits) / 2:
            if above < candidate <= most:
                return candidate
    return most


def _range(reader: Reader, start: float | None, end: float | None, inside: Floats) -> Heading:
    low, high = (None if bound is None else _shown(reader, bound) for bound in (start, end))
    if len(inside) == 1:
        value = str(_shown(reader, float(inside[0])))
    elif start is None:
        value = f"under {high}"
    else:
        value = f"{low} and over" if end is None else f"{low} to under {high}"
    return Heading(value=value, start=low, end=high)


def _shown(reader: Reader, value: float) -> int | float | str:
    shown = reader.shown(value)
    return int(shown) if isinstance(shown, float) and shown.is_integer() and abs(shown) < 2**53 else shown


@dataclass(frozen=True)
class _Period:
    most_days: float  # It suits dates that span up to this many days.
    unit: str  # This is a unit of numpy's datetime64.
    length: int
    name: Callable[[str], str]  # It names a period from the ISO text of its start.
    shift: int = 0


_PERIODS = [
    _Period(1.99, "h", 1, lambda start: f"{start}:00"),
    _Period(31, "D", 1, str),
    _Period(92, "D", 7, lambda start: f"week of {start}", _THURSDAY),
    _Period(2 * 366, "M", 1, str),
    _Period(5 * 366, "M", 3, lambda start: f"{start[:-3]}-Q{int(start[-2:]) // 3 + 1}"),
    _Period(30 * 366, "Y", 1, str),
    _Period(math.inf, "Y", 10, lambda start: f"{start}s"),
]


def by_date(days: Floats) -> Cut:
    """Cut by the shortest period that suits the dates' span. The outermost 1% on each side do not count towards it."""
    is_filled = ~np.isnan(days)
    days = days[is_filled]
    span = float(np.ptp(np.quantile(days, [0.01, 0.99], method="nearest"))) if len(days) else 0.0
    period = next(each for each in _PERIODS[0 if (days % 1).any() else 1 :] if span <= each.most_days)
    moments = np.floor(days * 86_400 + 1e-4).astype(np.int64).astype("datetime64[s]")
    numbers = (moments.astype(f"datetime64[{period.unit}]").astype(np.int64) + period.shift) // period.length
    distinct, ranks = np.unique(numbers, return_inverse=True)
    codes = np.full(len(is_filled), -1)
    codes[is_filled] = ranks

    def heading(code: int) -> Heading:
        ends = ((distinct[code] + np.arange(2)) * period.length - period.shift).astype(f"datetime64[{period.unit}]")
        start, end = map(str, ends.astype("datetime64[s]" if period.unit == "h" else "datetime64[D]"))
        return Heading(value=period.name(str(ends[0])), start=start, end=end)

    return Cut(codes, heading)
