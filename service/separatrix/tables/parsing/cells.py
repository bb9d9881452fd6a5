"""Converts a table's cells to the values that a model needs.

An unreadable cell raises an error that gives its place.
"""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Callable

import numpy as np

from separatrix.common.errors import Invalid, quoted
from separatrix.tables.libraries import pl
from separatrix.tables.parsing.dates import DateStyle, parse_dates
from separatrix.tables.parsing.distinct import Distinct
from separatrix.tables.parsing.numbers import (
    Evidence,
    Parsed,
    is_gap,
    parse_numbers,
    parse_numbers_alone,
    shows_decimal_commas,
)
from separatrix.tables.parsing.stacking import stacked, text_stacks, unstacked
from separatrix.tables.parsing.truths import TRUTHS
from separatrix.tables.table import Conventions, Decimal, Reading, Table

TWO_NUMBERS = "has two readings. Send decimal=. or decimal=, with the file"
BEYOND_MEASURE = r"(?i)^(?:[<>≤≥]|[+−-]?(?:inf|infinity|∞)$)"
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
    """Return a JSON value as the text of a cell, or None for an empty one. A list or an object raises TypeError."""
    if type(value) is str:
        return value.strip() or None
    if isinstance(value, list | dict):
        raise TypeError
    return None if value is None else text_of(value)


def key(value: object) -> str:
    """Return the key that all spellings of a category or label share. Single letters are codes, and keep their case.

    >>> [key(value) for value in ("Yes ", "YES.", "+1.0", 1, "007", "A")]
    ['yes', 'yes', '1', '1', '007', 'A']
    """
    text = " ".join(unicodedata.normalize("NFKC", text_of(value)).split())
    if whole := WHOLE.fullmatch(text):
        return str(int(whole[1]))
    return text.casefold().removesuffix(".") if len(text) > 1 else text


def commonest_spellings(counts: Counter[str]) -> dict[str, str]:
    """Return the most common spelling for each key. Ties do not depend on the order of the rows."""
    return {key(text): text for text in sorted(counts, key=lambda text: (counts[text], text))}


def read_numbers(cells: pl.Series, reading: Reading, columns: int = 1) -> Parsed:
    # Semicolon-delimited files come from countries where 1.234 means 1234.
    suspect_points = reading.delimiter == ";" and not reading.decimal
    return parse_numbers(cells, reading.decimal, suspect_points=suspect_points, columns=columns)


def numbers(table: Table, name: str) -> pl.Series:
    cells = table.cells(name)
    if cells.dtype != pl.String:
        return cells if cells.dtype.is_float() else cells.cast(pl.Float64)
    if table.conventions and name in table.conventions.truth_columns:
        cells = cells.str.to_lowercase().replace({text: str(int(truth)) for text, truth in TRUTHS.items()})
    conventions = _binding(table)
    parsed = _numbers_by(conventions, table, cells) if conventions else read_numbers(cells, table.reading)
    refuse(table, name, parsed.ambiguous, "ambiguous_number", TWO_NUMBERS)
    refuse_odd(table, name, parsed.values, "a number")
    return parsed.values


def _binding(table: Table) -> Conventions | None:
    """Return the conventions to read by, or None for a dataset's part, since parts may come from different programs."""
    return None if table.part else table.conventions


def new_decimal(table: Table) -> Decimal | None:
    """Return the request's `decimal`, unless the model was trained with the same one and has taken it into account."""
    given = table.overrides.decimal
    return None if table.conventions and given == table.conventions.overrides.decimal else given


def _numbers_by(conventions: Conventions, table: Table, cells: pl.Series) -> Parsed:
    """Parse 1.234 and 1,234 by the model's conventions and the file's dialect.

    Other rows can make such a cell ambiguous, but never change its value.
    """
    usual = conventions.decimal_of(cells.name)
    if given := table.overrides.decimal:
        mark = new_decimal(table) or usual or given
        return parse_numbers_alone(cells, mark, mark, None)
    reading = table.reading
    trained = conventions.reading
    is_alike = (reading.format, reading.delimiter) == (trained.format, trained.delimiter)
    if is_alike and usual:
        point_is = comma_is = usual
    else:
        point_is = "."
        comma_is = "," if usual == "," or reading.delimiter == ";" else "."
    # Ignore the file's decimal mark for a column that had its own mark in training.
    in_file = reading.decimal if reading.format == "delimited" and cells.name not in conventions.decimals else None
    if not is_alike and reading.delimiter in (None, ","):
        for_point: Decimal | None = "."
    else:
        for_point = usual or (None if reading.delimiter == ";" else ".")
    for_comma = in_file or usual
    knows_commas = usual == "," or cells.name in conventions.decimals or conventions.overrides.decimal
    if comma_is == "." and not knows_commas and cells.str.contains(",", literal=True).any():
        for_comma = None
        comma_is = "," if shows_decimal_commas(cells) else "."
    return parse_numbers_alone(cells, point_is, comma_is, Evidence(in_file or for_point, for_comma))


def days(table: Table, name: str, style: DateStyle) -> pl.Series:
    """Return a column of dates. The table keeps their distinct values, since training reads them twice."""
    written, codes, counts = distinct_texts(table, name)
    conventions = _binding(table)
    given = table.overrides.date_order if conventions else table.reading.date_order
    if given and not (conventions and given == conventions.overrides.date_order):
        style = style._replace(order=given)
    reading = name, style, bool(conventions), table.conventions and table.conventions.missing.keys
    if reading not in table.distinct:
        parsed = parse_dates(written, style, alone=bool(conventions))
        complaint = f"is not in the column's order, {style.order}" if style.order else "has two readings"
        remedy = "Send date_order=day_first or date_order=month_first with the file, or write the year first"
        refuse(table, name, parsed.ambiguous.gather(codes), "ambiguous_date", f"{complaint}. {remedy}")
        refuse_odd(table, name, parsed.values.gather(codes), "a date")
        table.distinct[reading] = Distinct(parsed.values, codes, counts)
    return table.distinct[reading].values.gather(codes)


def number_columns(table: Table, names: list[str]) -> list[pl.Series]:
    """Return `numbers` for each column. Short columns of plain numbers are read together, for speed."""
    has_points = table.reading.has_decimal_points
    conventions = _binding(table)
    pointed = [name for name in names if has_points and not (conventions and conventions.decimal_of(name) == ",")]
    plain = _read_together(table, pointed, lambda stack: stack.cast(pl.Float64, strict=False))
    return [plain[name] if name in plain else numbers(table, name) for name in names]


def date_columns(table: Table, styles: dict[str, DateStyle]) -> list[pl.Series]:
    """Return `days` for each column. Short columns of year-first dates are read together, for speed."""

    def year_first(stack: pl.Series) -> pl.Series:
        written, codes, _ = Distinct.of(stack)
        written = written.set(~written.str.contains(r"^[1-9]\d{3}").fill_null(False), None)
        return parse_dates(written, styles[stack.name]).values.gather(codes)

    plain = _read_together(table, list(styles), year_first)
    return [plain[name] if name in plain else days(table, name, style) for name, style in styles.items()]


def _read_together(table: Table, names: list[str], parse: Callable[[pl.Series], pl.Series]) -> dict[str, pl.Series]:
    """Parse text columns in stacks. Return the columns of each stack in which `parse` read every non-missing cell."""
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
    """Return a column as text, with each fraction spelled as a prediction would spell it."""
    cells = as_text(table.cells(name))
    if name not in table.respelled:
        return cells
    fractions = cells.filter(cells.str.contains("^-?[0-9]+e-[0-9]+$")).unique()
    return cells.replace({text: text_of(float(text)) for text in fractions})


def distinct_texts(table: Table, name: str) -> Distinct:
    """Return the distinct `texts` of a column. The table keeps them for the next step that asks."""
    reading = name, table.conventions.missing.keys if table.conventions else frozenset()
    if reading not in table.distinct:
        found = Distinct.of(texts(table, name))
        table.distinct[reading] = found._replace(codes=found.codes.astype(np.min_scalar_type(len(found.values))))
    return table.distinct[reading]


def as_text(cells: pl.Series) -> pl.Series:
    """Return the cells as text, with whole numbers written without a fraction."""
    return cells.cast(pl.String).str.strip_suffix(".0") if cells.dtype.is_float() else cells.cast(pl.String)


def refuse_odd(table: Table, name: str, values: pl.Series, kind: str) -> None:
    """Refuse the first cell that is not empty and yet has no value."""
    if values.has_nulls() and values.null_count() > (cells := table.cells(name)).null_count():
        is_odd = values.is_null() & ~is_gap(cells)
        fault = f"is not {kind}. Correct or empty the cell"
        if is_odd.any() and re.match(BEYOND_MEASURE, str(cells.filter(is_odd)[0])):
            fault = f"is not {kind}, but infinite or a limit. Put a finite value in its place, or empty the cell"
        remedy = "you can also name it in missing_values, leave the column out with ignore, or set its type in types"
        refuse(table, name, is_odd, "odd_cell", f"{fault}. When training, {remedy}")


def refuse(table: Table, name: str, marked: pl.Series, code: str, complaint: str) -> None:
    if marked.any():
        row = marked.arg_true()[0]
        raise Invalid(code, f"{table.place(row, name)}: {quoted(table.cells(name)[row])} {complaint}.")
