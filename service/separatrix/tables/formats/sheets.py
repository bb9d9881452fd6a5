"""What all workbooks share: which sheet holds the table, and where the table stands in it."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from functools import cached_property
from itertools import islice, zip_longest
from typing import Any

import numpy as np

from separatrix.common.errors import Invalid, listed, quoted
from separatrix.common.schema import Notice
from separatrix.tables.formats.typed_values import table_of, typed_column, written
from separatrix.tables.parsing.body import Lines, find_body
from separatrix.tables.parsing.grid import Row
from separatrix.tables.parsing.layout import find_layout, head_of
from separatrix.tables.source import Source
from separatrix.tables.table import Format, Reading, Table, folded
from separatrix.tables.verbatim import included_positions, verbatim, with_verbatim

# The value of a cell whose formula failed, such as #DIV/0!.
ERROR = object()
# Each sheet and each column has a cost of its own, however few cells it has.
CELLS_FOR_SHEET = 2_000
CELLS_FOR_COLUMN = 100
_DAY_ZERO = date(1899, 12, 31)

Merged = tuple[range, range]  # These are a merged cell's rows, from 1, and its columns, from 0.


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: dict[int, list[Any]]  # The non-empty rows, keyed by number from 1, without trailing empty cells.

    @cached_property
    def width(self) -> int:
        return max(map(len, self.rows.values()), default=0)

    @property
    def size(self) -> int:
        return len(self.rows) * self.width


def sheet_of(name: str, rows: Iterable[tuple[int, Sequence[Any]]], merged: list[Merged], source: Source) -> Sheet:
    """Return a sheet of these numbered rows, without the empty cells around its values."""
    filled = {}
    for number, values in rows:
        cells = [(value.strip() or None) if type(value) is str else value for value in values]
        while cells and cells[-1] is None:
            cells.pop()
        if cells:
            filled[number] = cells
    _fill_merged(Sheet(name, filled), merged, source)
    starts = (next(at for at, cell in enumerate(cells) if cell is not None) for cells in filled.values())
    if margin := min(starts, default=0):
        filled = {number: cells[margin:] for number, cells in filled.items()}
    return Sheet(name, filled)


def _fill_merged(sheet: Sheet, merged: list[Merged], source: Source) -> None:
    """Copy each merged cell's value over its range. A cell that is alone in its row is a title, and stays alone."""
    last = max(sheet.rows, default=0)
    size = text_bytes = 0
    for numbers, columns in merged:
        first = sheet.rows.get(numbers.start, [])
        if not 0 <= columns.start < len(first) or first[columns.start] is None or first.count(None) == len(first) - 1:
            continue
        value = first[columns.start]
        numbers, width = numbers[: last + 1 - numbers.start], len(columns[: sheet.width - columns.start])
        size += len(numbers) * width
        text_bytes += len(numbers) * width * len(_shown(value))
        source.admit_cells(size, text_bytes=text_bytes, peak=120 * max(size, sheet.size) + 3 * text_bytes)
        for cells in filter(None, map(sheet.rows.get, numbers)):
            cells += [None] * (columns.start - len(cells))
            cells[columns.start : columns.start + width] = [value] * width


def sheets_to_load(names: list[str], hidden: Container[str], source: Source) -> list[str]:
    if not (wanted := source.options.sheet):
        return [name for name in names if name not in hidden]
    known = {str(number): name for number, name in enumerate(names, 1)} | {folded(name): name for name in names}
    if folded(wanted) not in known:
        raise Invalid("unknown_sheet", f"There is no sheet {quoted(wanted)}. The sheets are {listed(names)}.")
    return [known[folded(wanted)]]


def admit_sheets(names: list[str], source: Source, *, spanned: int, filled: int, text_bytes: int) -> None:
    """Check the limits for sheets whose rectangles span so many cells together, and reserve the memory."""
    spanned += CELLS_FOR_SHEET * len(names)
    source.admit_cells(
        spanned,
        filled=filled,
        text_bytes=text_bytes,
        peak=120 * spanned + 3 * text_bytes,
        what=f"the sheets {listed(names, 5)}",
        remedy="Delete any stray cells far from the table, send sheet to read just one",
    )


def read_sheets(format: Format, sheets: list[Sheet], source: Source) -> Table:
    sheet, others = _choose(sheets, source)
    rows = {number: cells for number, cells in sheet.rows.items() if number > (source.options.skip_rows or 0)}

    def row(number: int) -> Row:
        cells = rows.get(number, [])
        return Row(number, [*map(_shown, cells), *[""] * (sheet.width - len(cells))])

    layout = find_layout(head_of(map(row, rows)), source)
    lines = [number for number in rows if number >= layout.first_line]
    if source.expected and lines:  # An empty row between others gets a prediction too.
        lines = list(range(layout.first_line if layout.header else lines[0], lines[-1] + 1))
    extents = np.array([len(rows.get(number, ())) for number in lines])
    below = Lines(np.array(lines), np.full(len(lines), sheet.width), extents, lambda at: row(lines[at]))
    found = find_body(layout, below, source)
    lines = lines[: found.height]
    body = [rows.get(number, [])[: len(layout.names)] for number in lines]
    warnings = found.warnings + _empty_errors(body, lines, layout.names)
    included = {
        layout.names[at]: [_verbatim(cells[at]) if at < len(cells) else None for cells in body]
        for at in included_positions(layout.names, source, header=bool(layout.header))
    }
    if format == "xlsx" and source.expected and not source.expected.reading:
        body = [list(map(_as_moment, cells)) for cells in body]
    if others:
        message = f"The sheet {quoted(sheet.name)} was read. To read {listed(others)} instead, send sheet."
        warnings.append(Notice(code="other_sheets", message=message))
    columns = (typed_column(name, values) for name, *values in zip_longest(layout.names, *body))
    reading = Reading(format=format, sheet=sheet.name).model_copy(update=found.reading)
    table = with_verbatim(table_of(columns, np.array(lines), reading, source), included, np.array(lines))
    return replace(table, warnings=table.warnings + warnings)


def _choose(sheets: list[Sheet], source: Source) -> tuple[Sheet, list[str]]:
    """Return the sheet to read, and the names of the others that could have been meant."""
    sheets = [sheet for sheet in sheets if sheet.rows]
    if not sheets:
        raise Invalid("no_rows", "The workbook is empty.")
    sought = {folded(name) for name in (source.expected.names if source.expected else [source.target or ""])}

    def promise(sheet: Sheet) -> tuple[int, bool]:
        """Score a sheet by the most sought names in one row, then by whether it has several rows and columns."""
        head = islice(sheet.rows.values(), 30)
        named = max(len(sought & {folded(_shown(cell)) for cell in row if cell is not None}) for row in head)
        return named, min(len(sheet.rows), sheet.width) > 1

    best = max(map(promise, sheets))
    candidates = [sheet for sheet in sheets if promise(sheet) == best]
    # A cover sheet or a key to the columns is far smaller than the data.
    largest = max(sheet.size for sheet in candidates)
    chosen = next(sheet for sheet in candidates if 10 * sheet.size > largest)
    return chosen, [sheet.name for sheet in candidates if sheet is not chosen]


def _shown(value: Any) -> str:
    """Return a cell as text, for layout detection and column names.

    A date gets a time of 00:00:00, since that is how stored models name such a column.
    """
    if value is ERROR:
        return "#N/A"
    return f"{value} 00:00:00" if type(value) is date else written(value) or ""


def _verbatim(value: Any) -> Any:
    return verbatim(value) if isinstance(value, int | float) else written(value)


def _as_moment(value: Any) -> Any:
    """Convert a date, time or duration to a datetime, as Excel stores it.

    Older models, which did not record how their file was read, were trained on such values.
    """
    if type(value) is timedelta:
        return datetime.combine(_DAY_ZERO, time.min) + value
    if type(value) is time:
        return datetime.combine(_DAY_ZERO, value)
    return datetime.combine(value, time.min) if type(value) is date else value


def _empty_errors(body: list[list[Any]], lines: list[int], names: list[str]) -> list[Notice]:
    """Empty the error cells in place, and say how many there were."""
    places = [(row, at) for row, cells in enumerate(body) for at, cell in enumerate(cells) if cell is ERROR]
    if not places:
        return []
    for row, at in places:
        body[row][at] = None
    row, at = places[0]
    message = (
        f"Error cells such as #DIV/0! were read as empty: {len(places)}. "
        f"The first is at row {lines[row]}, column {quoted(names[at])}."
    )
    return [Notice(code="error_cells", message=message)]
