"""A table's cells as the values that a model needs. An odd cell is an error that says where it is."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable

from separatrix.errors import Invalid, quoted
from separatrix.tables.libraries import pl
from separatrix.tables.parsing.dates import parse_dates
from separatrix.tables.parsing.numbers import Parsed, is_gap, parse_numbers
from separatrix.tables.parsing.stacking import stacked, text_stacks, unstacked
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


def json_text(value: object) -> str | None:
    """A JSON value as the text of a cell, or None for an empty one. A list or an object raises TypeError."""
    if type(value) is str:
        return value.strip() or None
    if isinstance(value, list | dict):
        raise TypeError
    return None if value is None else text_of(value)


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


def number_columns(table: Table, names: list[str]) -> list[pl.Series]:
    """As `numbers` for each column, with short columns of plain numbers read together."""
    has_points = table.reading.decimal == "." or (not table.reading.decimal and table.reading.delimiter != ";")
    plain = _read_together(table, names, lambda stack: stack.cast(pl.Float64, strict=False)) if has_points else {}
    return [plain[name] if name in plain else numbers(table, name) for name in names]


def date_columns(table: Table, orders: dict[str, DateOrder | None]) -> list[pl.Series]:
    """As `days` for each column, with short columns whose dates start with the year read together."""

    def year_first(stack: pl.Series) -> pl.Series:
        return parse_dates(stack.set(~stack.str.contains(r"^\d{4}").fill_null(False), None), None).values

    plain = _read_together(table, list(orders), year_first)
    return [plain[name] if name in plain else days(table, name, order) for name, order in orders.items()]


def _read_together(table: Table, names: list[str], parse: Callable[[pl.Series], pl.Series]) -> dict[str, pl.Series]:
    """The values of those columns of text in whose stack `parse` reads every cell."""
    columns = [table.cells(name) for name in names]
    found: dict[str, pl.Series] = {}
    for positions in text_stacks(columns):
        group = [columns[at] for at in positions]
        if len(group) > 1:
            stack = stacked(group)
            values = parse(stack).set(gaps := is_gap(stack), None)
            if (values.is_finite().fill_null(False) | gaps).all():
                found |= {cells.name: cells for cells in unstacked(values, group)}
    return found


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
