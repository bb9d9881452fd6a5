"""A table's cells as the values that a model needs. An odd cell is an error that says where it is."""

from __future__ import annotations

import re
import unicodedata

from separatrix.errors import Invalid, quoted
from separatrix.tables.libraries import pl
from separatrix.tables.parsing.dates import parse_dates
from separatrix.tables.parsing.numbers import Parsed, is_gap, parse_numbers
from separatrix.tables.table import DateOrder, Reading, Table

WHOLE = re.compile(r"([+-]?(?:0|[1-9][0-9]{0,17}))(?:\.0*|,0{1,2})?")


def text_of(value: object) -> str:
    """
    >>> [text_of(value) for value in (1.0, 1.5, True, "007")]
    ['1', '1.5', 'true', '007']
    """
    if isinstance(value, bool):
        return str(value).lower()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def key(value: object) -> str:
    """What spellings of one category or label share. Single letters keep their case: they are codes.

    >>> [key(value) for value in ("Yes ", "YES.", "+1.0", 1, "007", "A")]
    ['yes', 'yes', '1', '1', '007', 'A']
    """
    text = " ".join(unicodedata.normalize("NFKC", text_of(value)).split())
    if whole := WHOLE.fullmatch(text):
        return str(int(whole[1]))
    return text.casefold().removesuffix(".") if len(text) > 1 else text


def read_numbers(cells: pl.Series, reading: Reading, columns: int = 1) -> Parsed:
    # Semicolons come from countries where 1.234 is a thousand and more.
    suspect_points = reading.delimiter == ";" and not reading.decimal
    return parse_numbers(cells, reading.decimal, suspect_points=suspect_points, columns=columns)


def numbers(table: Table, name: str) -> pl.Series:
    cells = table.cells(name)
    if cells.dtype != pl.String:
        return cells if cells.dtype.is_float() else cells.cast(pl.Float64)
    parsed = read_numbers(cells, table.reading)
    _refuse(
        table, name, parsed.ambiguous, "ambiguous_number", "has two readings. Send decimal=. or decimal=, with the file"
    )
    _refuse_odd(table, name, parsed, "a number")
    return parsed.values


def days(table: Table, name: str, usual_order: DateOrder | None) -> pl.Series:
    parsed = parse_dates(texts(table, name), table.reading.date_order or usual_order)
    remedy = "has two readings. Send date_order=day_first or date_order=month_first with the file"
    _refuse(table, name, parsed.ambiguous, "ambiguous_date", remedy)
    _refuse_odd(table, name, parsed, "a date")
    return parsed.values


def texts(table: Table, name: str) -> pl.Series:
    cells = table.cells(name)
    return cells.cast(pl.String).str.strip_suffix(".0") if cells.dtype.is_float() else cells.cast(pl.String)


def _refuse_odd(table: Table, name: str, parsed: Parsed, kind: str) -> None:
    if parsed.values.has_nulls():
        remedy = "Correct or empty the cell. To train without the column use ignore, or set its type in types"
        odd = parsed.values.is_null() & ~is_gap(table.cells(name))
        _refuse(table, name, odd, "odd_cell", f"is not {kind}. {remedy}")


def _refuse(table: Table, name: str, marked: pl.Series, code: str, complaint: str) -> None:
    if marked.any():
        row = marked.arg_true()[0]
        raise Invalid(code, f"{table.place(row, name)}: {quoted(table.cells(name)[row])} {complaint}.")
