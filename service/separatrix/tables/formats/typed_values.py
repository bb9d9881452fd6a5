"""Columns in which each cell has a type of its own, as in a spreadsheet or in JSON. That type is final."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
from pydantic_core import to_json

from separatrix.common.errors import TooLarge, quoted
from separatrix.common.schema import Integers
from separatrix.tables.libraries import pl
from separatrix.tables.parsing.cells import text_of
from separatrix.tables.parsing.column_types import typed_table
from separatrix.tables.parsing.numbers import is_gap
from separatrix.tables.source import Source
from separatrix.tables.table import ColumnType, Reading, Table

_DECLARED: list[tuple[set[type], ColumnType]] = [({bool}, "truth"), ({date, datetime}, "date"), ({time}, "time")]
# Text that can make a reader of numbers take a point for a separator of thousands.
_SUGGESTS_DECIMAL_COMMA = r"[,，]\d|\.\d{3}\."
_LONGEST_PREFIX = 1_000


@dataclass(frozen=True)
class TypedColumn:
    cells: pl.Series  # Float64 or String, as `typed_table` takes them.
    declared: ColumnType | None = None
    fractions: pl.Series | None = None  # Where text and fractions share the column, the values of the fractions.


def typed_column(name: str, values: Sequence[Any]) -> TypedColumn:
    """Build a column from values that are None, text, numbers, booleans, `datetime` types, or lists."""
    types = set(map(type, values)) - {type(None)}
    if types <= {int, float} and not any(abs(value) >= _inexact(value) for value in values if value):
        return TypedColumn(pl.Series(name, np.array(values, np.float64), nan_to_null=True))
    if timedelta in types and types <= {timedelta, time}:
        seconds = [None if value is None else _elapsed(value).total_seconds() for value in values]
        return TypedColumn(pl.Series(name, seconds, pl.Float64), "duration")
    cells = pl.Series(name, values if types == {str} else list(map(written, values)), pl.String)
    if float in types:
        fractions = [value if type(value) is float and 0 < value % 1 < 1 else None for value in values]
        return TypedColumn(cells, fractions=pl.Series(fractions, dtype=pl.Float64))
    return TypedColumn(cells, next((declared for usual, declared in _DECLARED if types <= usual), None))


def table_of(columns: Iterable[TypedColumn], lines: Integers, reading: Reading, source: Source) -> Table:
    columns = list(columns)
    cells = [column.cells for column in columns]
    if any(column.fractions is not None for column in columns) and _may_have_decimal_commas(cells, source):
        cells = [_with_one_reading(column) for column in columns]
    respelled = [new.name for new, column in zip(cells, columns, strict=True) if new is not column.cells]
    declared = {column.cells.name: column.declared for column in columns if column.declared}
    table = typed_table(cells, lines, reading, source, declared)
    return replace(table, respelled=respelled)


def member_prefix(prefix: str, name: str) -> str:
    """Return the name prefix for the columns inside an object. Each column repeats it, so its length is limited."""
    if len(prefix := f"{prefix}{name}.") > _LONGEST_PREFIX:
        detail = f"The name of the object {quoted(prefix)} has over {_LONGEST_PREFIX:,} characters. Shorten it."
        raise TooLarge("too_large", detail)
    return prefix


def written(value: Any) -> str | None:
    """Return a value as its usual text.

    >>> [written(value) for value in (2.0, True, date(2024, 2, 1), time(9, 30), timedelta(hours=-26.5), math.nan)]
    ['2', 'true', '2024-02-01', '09:30:00', '-26:30:00', None]
    >>> written(["tea", None, 2.0]), written([]), written([[1], {"a": 2}])
    ('tea; 2', '', '[[1],{"a":2}]')
    """
    if value is None or value != value:
        return None
    if type(value) is list:
        is_flat = {list, dict}.isdisjoint(map(type, value))
        return "; ".join(filter(None, map(written, value))) if is_flat else as_json(value)
    if isinstance(value, timedelta):
        hours, rest = divmod(abs(value), timedelta(hours=1))
        clock = str(rest).removeprefix("0")
        return f"{'-' * (value.days < 0)}{hours}{clock}"
    return text_of(value)


def as_json(items: list[Any]) -> str:
    return to_json(items, inf_nan_mode="null").decode()


def _inexact(number: float) -> float:
    """Return the magnitude from which a float cannot hold a number of this type exactly."""
    return 2**53 if type(number) is int else math.inf


def _elapsed(value: time | timedelta) -> timedelta:
    return value if isinstance(value, timedelta) else datetime.combine(date.min, value) - datetime.min  # noqa: DTZ901


def _may_have_decimal_commas(columns: list[pl.Series], source: Source) -> bool:
    if source.expected and source.expected.has_words:  # A model may know a decimal comma for just one column.
        return True
    known = [source.options, source.earlier and source.earlier.reading]
    return any(reading and reading.decimal == "," for reading in known) or any(
        cells.dtype == pl.String and cells.str.contains(_SUGGESTS_DECIMAL_COMMA).any() for cells in columns
    )


def _with_one_reading(column: TypedColumn) -> pl.Series:
    """Rewrite floats such as 1.234 as 1234e-3, which is the same under either decimal mark.

    In a column that is mostly words, a number keeps its spelling.
    """
    cells = column.cells
    if column.fractions is None or 2 * cells.str.contains(r"^\W*\d").sum() < (~is_gap(cells)).sum():
        return cells
    spellings = [None if value is None else _unmarked(value) for value in column.fractions]
    return pl.Series(cells.name, spellings, pl.String).fill_null(cells)


def _unmarked(value: float) -> str:
    sign, digits, exponent = Decimal(repr(value)).as_tuple()
    return f"{'-' * sign}{''.join(map(str, digits))}e{exponent}"
