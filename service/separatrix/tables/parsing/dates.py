"""Dates in their common spellings, as days since 1970.

A column and a single cell share the patterns, which give numbered fields, and the arithmetic on those fields.
"""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from datetime import date
from functools import cache
from typing import Any, NamedTuple, get_args

import numpy as np

from separatrix.common.schema import Floats
from separatrix.tables.libraries import pl
from separatrix.tables.parsing.numbers import SEVERAL, Parsed
from separatrix.tables.table import DateOrder

_MONTHS = re.findall("...", "janfebmaraprmayjunjulaugsepoctnovdec")
_ZONES = {"z": 0, "ist": 5.5, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "eet": 2}
_ZONES |= {"eest": 3, "msk": 3, "sgt": 8, "hkt": 8, "jst": 9, "kst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13}
_ZONES |= {"edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8, "hst": -10}
# The number that stands for each field that is not written in digits.
_WORDS = {name: at for at, name in enumerate(_MONTHS, 1)} | _ZONES | {"a": 0, "p": 12, "+": 1, ".": 1, "-": -1, "/": -1}
# Each field has this value where a cell lacks it. `between` is the separator of a day and a month in either order.
_ABSENT = {"year": 0.0, "short_year": -1.0, "month": 0.0, "day": 1.0, "between": 0.0, "half": -1.0, "zone": 0.0}
_ABSENT |= dict.fromkeys(["hour", "minute", "second", "sign", "zone_hour", "zone_minute", "zone_second"], 0.0)

_NAME = rf"(?<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"(?<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?:(?<year>\d{4})|(?<short_year>\d\d))"
_RECENT = r"(?<year>(?:19|20)\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_SECOND = r"(?<second>[0-5]\d(?:[.,]\d+)?)"
_CLOCK = rf"(?<hour>[01]?\d|2[0-3])[:.](?<minute>[0-5]\d)(?:[:.]{_SECOND})?[ \u202f\xa0]?(?:(?<half>[ap])\.?m\.?)?"
_ZONE = (
    r" ?(?<zone>z|utc|msk|[a-z]{1,4}t|[a-z]+/[a-z/_]+)?"
    r"(?: ?(?<sign>[+-])(?<zone_hour>\d\d?):?(?:(?<zone_minute>\d\d)(?::(?<zone_second>[0-5]\d))?)?"
    r"(?: [a-z]{3,5}(?: m=[+-][0-9.]+)?| ?[(\[][a-z /_]+[)\]])?)?"
)
_TIME = rf"\.?(?:(?:[t ,:_]+|,? at | - ){_CLOCK}{_ZONE})?"
_DATES = [
    r"(?<year>\d{4})[-/.:年년] ?(?<month>\d\d?)[-/.:月월] ?(?<day>\d\d?)[日일]?",
    rf"(?<month>\d\d?)(?<between>[-/])(?<day>\d\d?)[-/]{_YEAR}",
    r"(?<month>\d\d?)(?<between>\.) ?(?<day>\d\d?)\. ?(?<year>\d{4})",
    r"(?<month>\d\d)(?<between>\.)(?<day>\d\d)\.(?<short_year>\d\d)",  # It must be padded: 1.2.10 is a version.
    rf"{_DAY}[-./ ]*{_NAME}[-,/ ]*{_YEAR}",
    rf"{_NAME}[-/ ]+{_DAY}[-,/ ]+{_YEAR}",
    rf"(?<year>\d{{4}})[-/ ]{_NAME}[-/ ]{_DAY}",
]
_WHOLE_MONTHS = [
    rf"{_RECENT}[-/m年](?<month>0?[1-9]|1[0-2])月?",
    rf"(?<month>0?[1-9]|1[0-2])[-/]{_RECENT}",
    rf"{_NAME}[-,/ ]*{_RECENT}",
    rf"{_RECENT}[-/ ]{_NAME}",
]
_SHAPES = [
    # The first is only the commonest case of the second, and is matched several times faster.
    r"(?<year>\d{4})-(?<month>\d\d)-(?<day>\d\d)"
    r"(?:[t ](?<hour>[01]\d|2[0-3]):(?<minute>[0-5]\d):(?<second>[0-5]\d(?:\.\d+)?)z?)?",
    *(f"{_WEEKDAY}{day}{_TIME}" for day in _DATES),
    rf"{_WEEKDAY}{_NAME} +{_DAY},? {_CLOCK}{_ZONE} (?<year>\d{{4}})",
    rf"{_RECENT}(?<month>\d\d)(?<day>\d\d)[t_ ](?<hour>[01]\d|2[0-3]):?(?<minute>[0-5]\d):?{_SECOND}{_ZONE}",
    rf"{_DATES[0]}[-_](?<hour>[01]\d|2[0-3])[-.](?<minute>[0-5]\d)[-.]{_SECOND}{_ZONE}",  # As in a file's name.
    *_WHOLE_MONTHS,
]
# In polars, \d takes the digits of any script.
_PATTERNS = [f"^{shape}$".replace(r"\d", "[0-9]").replace("(?<", "(?P<") for shape in _SHAPES]
_EPOCH = date(1970, 1, 1).toordinal()
_DAYS_PER_SECOND = 1 / 86_400  # Stored models and exports multiply by it. Dividing could change the last bit.

Fields = Mapping[str, Floats]


class DateStyle(NamedTuple):
    """What a date leaves open, and a model decides. The `Date` reader describes each field."""

    order: DateOrder | None = None
    as_written: bool = False
    first_year: int | None = None


def parse_date(text: str, style: DateStyle) -> float:
    """Parse one date to exactly the float that `parse_dates` returns. Raise ValueError if the style does not settle it.

    >>> parse_date("1970-01-02 12:00", DateStyle()), parse_date("01/02/70", DateStyle("day_first"))
    (1.5, 31.0)
    """
    text = text.lower()
    if text >= "1" and (iso := _compiled()[0].fullmatch(text)):  # Requests mostly send these, so they take a shortcut.
        hour, minute, second = iso.groups("0")[3:]
        seconds = (int(hour) * 60 + int(minute)) * 60 + float(second)
        return date.fromisoformat(text[:10]).toordinal() - _EPOCH + seconds * _DAYS_PER_SECOND
    for pattern in _compiled():
        if match := pattern.fullmatch(text):
            fields = _ABSENT | {name: _number(field) for name, field in match.groupdict().items() if field}
            orders = [style.order] if style.order or not fields["between"] else get_args(DateOrder)
            found = {days for days, exists in (_days(fields, style, order) for order in orders) if exists}
            if len(found) == 1:
                return float(*found)
    raise ValueError


def parse_dates(cells: pl.Series, style: DateStyle, *, alone: bool = False) -> Parsed:
    """Parse a column. 01/02/2024 takes the order of the other cells, or else the style's, or is ambiguous.

    If each date is read `alone`, the style's order is final, and a date that contradicts it is ambiguous.
    Without one, several different dates must show the order.

    >>> cells = pl.Series(["3 Jan 1970", "01/02/1970", "01/13/70"])
    >>> [parse_dates(cells, DateStyle("day_first"), alone=alone).values.to_list() for alone in (False, True)]
    [[2.0, 1.0, 12.0], [2.0, 31.0, None]]
    """
    fields = date_fields(cells)
    day_first, month_first = _both_ways(fields, style)
    either = np.where(np.isnan(day_first), month_first, day_first)
    order = style.order if alone else column_order(fields, style.order)
    if not order and len(np.unique(either[np.isnan(day_first) != np.isnan(month_first)])) >= SEVERAL:
        order = evident_order(fields)
    is_open = (abs(day_first - month_first) > 0) & (fields["between"] < 0)
    values = (day_first if order == "day_first" else month_first) if order else np.where(is_open, np.nan, either)
    ambiguous = np.isnan(values) & ~np.isnan(either) & (alone or not order)
    return Parsed(pl.Series(values, nan_to_null=True), pl.Series(ambiguous))


def evident_order(fields: Fields) -> DateOrder | None:
    """Return the order that some dates need, unless others need the opposite one."""
    if not fields["between"].any():
        return None
    day_first, month_first = map(np.isfinite, _both_ways(fields, DateStyle()))
    needs_day = (day_first > month_first).any()
    return None if needs_day == (month_first > day_first).any() else "day_first" if needs_day else "month_first"


def column_order(fields: Fields, order: DateOrder | None) -> DateOrder | None:
    """Return the order in which `parse_dates` reads this column. No country puts the month first and writes dots."""
    return evident_order(fields) or order or ("day_first" if (fields["between"] > 0).any() else None)


def could_be_dates(cells: pl.Series, *, months: bool = False) -> pl.Series:
    """Return whether each cell has the pattern of a date. `months` allows 2023-10, which often names a column."""
    has_parts = cells.str.contains("[0-9][^0-9]+[0-9]|[A-Za-z]{3}.*[0-9]{4}|[0-9]{4}.[A-Za-z]{3}").fill_null(False)
    if not has_parts.any():  # The full pattern takes milliseconds to compile.
        return has_parts
    pattern = "|".join(_PATTERNS if months else _PATTERNS[: -len(_WHOLE_MONTHS)])
    return cells.str.to_lowercase().str.contains(re.sub(r"\?P<\w+>", "?:", pattern)).fill_null(False)


def date_fields(cells: pl.Series) -> Fields:
    """Return each field of each cell. A cell that is no date has the month 0."""
    fields = {name: np.broadcast_to(absent, len(cells)) for name, absent in _ABSENT.items()}
    rows = cells.str.contains("[0-9]").arg_true()
    texts = cells.gather(rows).str.to_lowercase()
    for pattern in _PATTERNS:
        if len(rows) and (matches := texts.str.contains(pattern)).any():
            for field in texts.filter(matches).str.extract_groups(pattern).struct.unnest():
                if field.count():
                    fields[field.name] = values = fields[field.name].copy()
                    values[rows.filter(matches).to_numpy()] = _numbers(field).fill_null(_ABSENT[field.name]).to_numpy()
            rows = rows.filter(~matches)
            texts = texts.filter(~matches)
    return fields


@cache
def _compiled() -> list[re.Pattern[str]]:
    return list(map(re.compile, _PATTERNS))


def _number(field: str) -> float:
    return float(field.replace(",", ".")) if field[0].isdigit() else _WORDS.get(field, math.nan)


def _numbers(field: pl.Series) -> pl.Series:
    values = field.cast(pl.Float64, strict=False)
    if others := field.filter(values.is_null()).drop_nulls().unique().to_list():
        return values.fill_null(field.replace_strict(others, [float(_number(each)) for each in others], default=None))
    return values


def _both_ways(fields: Fields, style: DateStyle) -> tuple[Floats, Floats]:
    def read(order: DateOrder) -> Floats:
        days, exists = _days(fields, style, order)
        return np.where(exists, days, np.nan)

    month_first = read("month_first")
    return read("day_first") if fields["between"].any() else month_first, month_first


def _days(fields: Mapping[str, Any], style: DateStyle, order: DateOrder | None) -> tuple[Any, Any]:
    """Return the days, and whether the date exists. Fields may be numbers or arrays, so none decides a branch."""
    swap = (fields["day"] - fields["month"]) * (fields["between"] != 0) * (order == "day_first")
    month = fields["month"] + swap
    day = fields["day"] - swap
    year = fields["year"] + fields["short_year"] * (fields["short_year"] >= 0)
    is_short = fields["short_year"] >= 0 if style.first_year else year < 100
    first_year = style.first_year or 1969
    year += is_short * (first_year + (year - first_year) % 100 - year)
    days = _month_start(year * 12 + month) + day - 1
    exists = (year > 0) & (month > 0) & (month <= 12) & (day > 0) & (days < _month_start(year * 12 + month + 1))
    hour = fields["hour"] + (fields["half"] >= 0) * (fields["half"] - 12 * (fields["hour"] >= 12))
    seconds = (hour * 60 + fields["minute"]) * 60
    if not style.as_written:
        offset = (fields["zone_hour"] * 60 + fields["zone_minute"]) * 60 + fields["zone_second"]
        seconds -= offset * fields["sign"] + fields["zone"] * 3600 * (fields["sign"] == 0)
    # A zone whose name is unknown is NaN.
    return days + (seconds + fields["second"]) * _DAYS_PER_SECOND, exists & (abs(seconds) >= 0)


def _month_start(months: Any) -> Any:
    """Return the day on which a month begins. Counting years from March puts each leap day last."""
    years, month = divmod(months.astype(np.int32) - 3 if isinstance(months, np.ndarray) else months - 3, 12)
    return 365 * years + years // 4 - years // 100 + years // 400 + (153 * month + 2) // 5 - 719_468
