"""Dates in their common spellings, as days since 1970.

A time with a zone is converted to UTC, unless it is read `as_written`, which ignores the zone.
"""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date
from functools import cache
from typing import get_args

from separatrix.tables.libraries import pl
from separatrix.tables.parsing.numbers import SEVERAL, Parsed
from separatrix.tables.table import DateOrder

_MONTHS = {
    name: str(number) for number, name in enumerate(re.findall("...", "janfebmaraprmayjunjulaugsepoctnovdec"), 1)
}
_NAME = rf"(?<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"(?<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?<year>\d{4}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    r"(?:[t ,]+(?<hour>[01]?\d|2[0-3]):(?<minute>[0-5]\d)(?::(?<second>[0-5]\d(?:\.\d+)?))? ?(?<half>[ap]m)?"
    r" ?(?:z|utc|gmt|(?<zone_sign>[+-])(?<zone_hour>\d\d):?"
    r"(?:(?<zone_minute>\d\d)(?::(?<zone_second>[0-5]\d))?)?)?)?"
)
_DOTTED = r"^\d\d?\."  # No country puts the month first and writes dots.
_CLOCK = ("hour", "minute", "second", "zone_hour", "zone_minute", "zone_second")
_ISO = re.compile(
    r"([1-9]\d{3}-\d\d-\d\d)"
    r"(?:[T ]([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?:Z|([+-])(\d\d):?(\d\d)?)?)?",
    re.ASCII,
)
_EPOCH = date(1970, 1, 1).toordinal()
_DAYS_PER_SECOND = 1 / 86_400  # polars divides by multiplying by the reciprocal, which can change the last bit.
_CLEAR = [
    r"(?<year>\d{4})[-/.年](?<month>\d\d?)[-/.月](?<day>\d\d?)日?",
    rf"{_DAY}[-./ ]*{_NAME}[-,/ ]*{_YEAR}",
    rf"{_NAME}[- ]{_DAY}[-, ]+{_YEAR}",
]
# With dots, a short year needs padded fields beside it: 1.2.10 is a version.
_UNCLEAR = [
    r"(?<{0}>\d\d?)[-/](?<{1}>\d\d?)[-/](?<year>\d{{4}}|\d\d)",
    r"(?<{0}>\d\d?)\. ?(?<{1}>\d\d?)\. ?(?<year>\d{{4}})",
    r"(?<{0}>\d\d)\.(?<{1}>\d\d)\.(?<year>\d\d)",
]


def parse_dates(cells: pl.Series, order: DateOrder | None, as_written: bool = False) -> Parsed:
    """Parse a column of dates. 01/02/2024 takes the order of the other cells, or else `order`, or is ambiguous.

    >>> parse_dates(pl.Series(["1970-01-02 12:00", "3 Jan 1970", "01/02/1970", "13/01/70"]), None).values.to_list()
    [1.5, 2.0, 31.0, 12.0]
    """
    day_first, month_first = _both_ways(cells, as_written)
    order = _evident(day_first, month_first) or order or _dotted_order(cells)
    if order:
        return Parsed(day_first if order == "day_first" else month_first, pl.repeat(False, len(cells), eager=True))
    ambiguous = (day_first != month_first).fill_null(False)
    return Parsed(day_first.fill_null(month_first).set(ambiguous, None), ambiguous)


def parse_dates_alone(cells: pl.Series, order: DateOrder | None, as_written: bool = False) -> Parsed:
    """Parse each date independently. A date that is valid only in the opposite `order` is also marked ambiguous.

    Without an `order`, 01/02/2024 is read only if several different dates show one, and none shows the other.

    >>> parse_dates_alone(pl.Series(["01/02/1970", "01/13/1970"]), "day_first").values.to_list()
    [31.0, None]
    """
    day_first, month_first = _both_ways(cells, as_written)
    either = day_first.fill_null(month_first)
    if not order and either.filter(day_first.is_null() != month_first.is_null()).n_unique() >= SEVERAL:
        order = _evident(day_first, month_first)
    if order:
        values = day_first if order == "day_first" else month_first
    else:
        values = either.set((day_first != month_first).fill_null(False) & ~cells.str.contains(_DOTTED), None)
    return Parsed(values, values.is_null() & either.is_not_null())


def column_order(cells: pl.Series, order: DateOrder | None) -> DateOrder | None:
    """Return the order in which `parse_dates` reads this column."""
    unclear = cells.filter(~cells.str.contains(r"^\d{4}"))
    return (evident_order(unclear) or order or _dotted_order(unclear)) if len(unclear) else order


def _dotted_order(cells: pl.Series) -> DateOrder | None:
    return "day_first" if cells.str.contains(_DOTTED).any() else None


def parse_iso_date(text: str, as_written: bool) -> float | None:
    """Return what `parse_date` does for the usual ISO spellings, but sooner. Return None for any other text.

    >>> [parse_iso_date("1970-01-02T12:00+06", as_written) for as_written in (False, True)]
    [1.25, 1.5]
    """
    match = _ISO.fullmatch(text)
    if not match:
        return None
    day, hour, minute, second, sign, zone_hour, zone_minute = match.groups("0")
    minutes = int(hour) * 60 + int(minute)
    if sign != "0" and not as_written:
        minutes -= int(sign + zone_hour) * 60 + int(sign + zone_minute)
    return date.fromisoformat(day).toordinal() - _EPOCH + (minutes * 60 + float(second)) * _DAYS_PER_SECOND


def parse_date_alone(text: str, order: DateOrder | None, as_written: bool = False) -> float:
    """Parse one date as `parse_dates_alone` does. Raise ValueError where that returns null."""
    if order:
        return parse_date(text, order, as_written)
    readings = []
    for each in get_args(DateOrder):
        with suppress(ValueError):
            readings.append(parse_date(text, each, as_written))
    if not readings or (len(set(readings)) > 1 and not re.match(_DOTTED, text)):
        raise ValueError
    return readings[0]


def parse_date(text: str, order: DateOrder | None, as_written: bool = False) -> float:
    """Parse one date to exactly the float that `parse_dates` returns. Raise ValueError if it is invalid in `order`.

    >>> parse_date("1970-01-02 12:00", None), parse_date("01/02/1970", "day_first")
    (1.5, 31.0)
    """
    match = next(filter(None, (pattern.fullmatch(text.lower()) for pattern in _patterns(order))), None)
    if not match:
        raise ValueError
    year = int(match["year"])
    year += 2000 if year < 69 else 1900 if year < 100 else 0
    day = date(year, int(_MONTHS.get(match["month"], match["month"])), int(match["day"]))
    hour, minute, second, zone_hour, zone_minute, zone_second = (float(match[name] or 0) for name in _CLOCK)
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"] == "pm")
    zone = ((zone_hour * 60 + zone_minute) * 60 + zone_second) * (-1 if match["zone_sign"] == "-" else 1)
    return (
        day.toordinal() - _EPOCH + ((hour * 60 + minute) * 60 - (0 if as_written else zone) + second) * _DAYS_PER_SECOND
    )


@cache
def _patterns(order: DateOrder | None) -> list[re.Pattern[str]]:
    fields = ("day", "month") if order == "day_first" else ("month", "day")
    shapes = _CLEAR + [pattern.format(*fields) for pattern in _UNCLEAR if order]
    return [re.compile(f"{_WEEKDAY}{shape}{_TIME}".replace("(?<", "(?P<"), re.ASCII) for shape in shapes]


def evident_order(cells: pl.Series) -> DateOrder | None:
    return _evident(*_both_ways(cells))


def could_be_dates(cells: pl.Series) -> pl.Series:
    """Return whether each cell matches a date pattern, without checking that the date exists."""
    has_two_numbers = cells.str.contains("[0-9][^0-9]+[0-9]").fill_null(False)
    if not has_two_numbers.any():  # The full pattern takes milliseconds to compile.
        return has_two_numbers
    shapes = "|".join(_CLEAR + [pattern.format("a", "b") for pattern in _UNCLEAR])
    pattern = rf"(?i)^{_WEEKDAY}(?:{shapes}){_TIME}$"
    return cells.str.contains(re.sub(r"\?<\w+>", "?:", pattern)).fill_null(False)


def _evident(day_first: pl.Series, month_first: pl.Series) -> DateOrder | None:
    difference = day_first.null_count() - month_first.null_count()
    only_one = (day_first.is_null() != month_first.is_null()).sum() == abs(difference)
    return None if not difference or not only_one else "day_first" if difference < 0 else "month_first"


def _both_ways(cells: pl.Series, as_written: bool = False) -> tuple[pl.Series, pl.Series]:
    text = cells.str.to_lowercase()
    clear = _days(text, _CLEAR, pl.repeat(None, len(text), dtype=pl.Float64, eager=True), as_written)
    day_first = _days(text, [pattern.format("day", "month") for pattern in _UNCLEAR], clear, as_written)
    return day_first, _days(text, [pattern.format("month", "day") for pattern in _UNCLEAR], clear, as_written)


def _days(text: pl.Series, patterns: list[str], found: pl.Series, as_written: bool) -> pl.Series:
    """Fill the gaps in `found` from the cells that match a pattern."""

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64, strict=False).fill_null(0)

    year = pl.col("year").cast(pl.Int32, strict=False)
    half = pl.col("half")
    year = pl.when(year < 69).then(year + 2000).when(year < 100).then(year + 1900).otherwise(year)
    day = pl.format("{}-{}-{}", year, pl.col("month").replace(_MONTHS), "day").str.to_date("%Y-%m-%d", strict=False)
    hour = pl.when(half.is_null()).then(number("hour")).otherwise(number("hour") % 12 + 12 * (half == "pm"))
    seconds = (hour * 60 + number("minute")) * 60
    if not as_written:
        zone = (number("zone_hour") * 60 + number("zone_minute")) * 60 + number("zone_second")
        seconds -= zone * (1 - 2 * pl.col("zone_sign").eq_missing("-"))
    days = day.cast(pl.Float64) + (seconds + number("second")) / 86_400
    for pattern in patterns:
        if found.null_count() > text.null_count():
            # In polars, \d takes the digits of any script, which the casts would then read as 0.
            in_ascii = rf"^{_WEEKDAY}{pattern}{_TIME}$".replace(r"\d", "[0-9]")
            fields = text.str.extract_groups(in_ascii).struct.unnest()
            found = found.fill_null(fields.select(days).to_series())
    return found
