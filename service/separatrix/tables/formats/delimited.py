"""Delimited text. No row is ever dropped silently: one that does not fit is an error with its line."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from separatrix.common.memory import reserve
from separatrix.common.schema import Integers, Notice
from separatrix.tables.formats.delimited_lines import UNIT, Rows, survey
from separatrix.tables.formats.delimited_records import Records, as_records, find_delimiter
from separatrix.tables.libraries import pl
from separatrix.tables.parsing.body import Lines, find_body
from separatrix.tables.parsing.column_types import typed_table
from separatrix.tables.parsing.grid import Row
from separatrix.tables.parsing.layout import HEAD_ROWS, Layout, find_layout, head_of
from separatrix.tables.parsing.numbers import evident_decimal
from separatrix.tables.source import Source
from separatrix.tables.table import Reading, Table
from separatrix.tables.verbatim import included_positions, with_verbatim

_SHEET_WIDTH = 16_384  # A spreadsheet may end its lines with this many empty fields.
_PLAIN = re.compile(r"-?(0|[1-9]\d{0,14}|\d*\.\d+)([eE][+-]?\d+)?")


def read_delimited(data: bytes, source: Source) -> Table:
    """Read delimited text. `data` must be UTF-8 with \\n line ends."""
    delimiter = find_delimiter(data, source)
    records = as_records(data, delimiter, source)
    layout = find_layout(head_of(_rows(records, source)), source)
    sample = pl.Series([cell for row in layout.body for cell in row.filled], dtype=pl.String)
    known = source.earlier or source.expected
    usual = known.reading.decimal if known and known.reading and known.reading.delimiter == delimiter else None
    decimal = source.options.decimal or evident_decimal(sample) or usual
    reading = Reading(format="delimited", delimiter=delimiter, decimal=decimal)
    if not layout.body:
        return typed_table([], np.empty(0, np.int64), reading, source)
    records = _with_aligned_headers(records, layout)
    skip = _position(records, layout.first_line)
    total, has_zeros = survey(records.data, records.separator)
    total -= skip
    most = min(total, len(records.data) - total + 1)  # Blank lines are not kept.
    reserve("Reading the file", len(records.data) + 50 * most)
    # Drop empty rows when training, since they have no label. In any other file they may need a prediction.
    rows = Rows.of(records.data, records.separator, skip, most, empty_rows=bool(source.expected or not source.target))
    rows = Rows(*(figures[: np.flatnonzero(rows.filled)[-1] + 1] for figures in rows))
    lines = _line_numbers(records, rows.positions)
    below = Lines(lines, rows.fields, rows.filled, partial(_row, records, rows), is_whole=data.endswith(b"\n"))
    body = find_body(layout, below, source)
    rows = Rows(*(figures[: body.height] for figures in rows))
    lines = lines[: body.height]
    reading = reading.model_copy(update=body.reading)
    if not body.height:
        return typed_table([], lines, reading, source)
    layout = replace(layout, body=[row for row in layout.body if row.line <= lines[-1]])
    gaps = bool(reading.decimal or b"." not in records.data)
    plain = _plain_numbers(layout, reading, source, zeros=has_zeros, gaps=gaps)
    height = len(lines)
    text_columns = len(layout.names) - len(plain)
    peak = height * (30 + 10 * len(plain) + 40 * text_columns) + len(records.data) * (3 if text_columns else 1)
    peak += 5_000 * len(layout.names)
    source.admit_cells(height * len(layout.names), peak=peak)
    if height < total:
        # A blank line costs one byte in the file, but would be read as a whole row of empty cells.
        breaks = np.flatnonzero(np.diff(rows.positions) > 1)
        runs = zip(rows.starts[np.append(0, breaks + 1)], rows.ends[np.append(breaks, -1)], strict=True)
        kept = io.BytesIO()
        kept.writelines(records.data[start : end + 1] for start, end in runs)
        records = replace(records, data=kept.getvalue())
        skip = 0
    del rows  # Their memory is free for the columns.
    table = typed_table(_columns(records, skip, layout.names, plain, gaps=gaps), lines, reading, source)
    if included := included_positions(layout.names, source, header=bool(layout.header)):
        table = with_verbatim(table, _as_written(records, skip, layout.names, included, lines), lines)
    if source.expected and len(layout.names) == 1 and len(blanks := np.flatnonzero(np.diff(lines) > 1)):
        message = f'Blank lines, such as line {lines[blanks[0]] + 1}, got no answer. Write "" for an empty cell.'
        body.warnings.append(Notice(code="blank_lines_left_out", message=message))
    return replace(table, warnings=body.warnings + table.warnings)


def _position(records: Records, line: int) -> int:
    """Return how many records come before this line of the file."""
    return line - 1 if records.lines is None else int(np.searchsorted(records.lines, line))


def _line_numbers(records: Records, positions: Integers) -> Integers:
    return positions + 1 if records.lines is None else records.lines[positions]


def _rows(records: Records, source: Source) -> Iterator[Row]:
    """Yield the first rows that have a value."""
    head = Rows.of(records.data, records.separator, _position(records, (source.options.skip_rows or 0) + 1), HEAD_ROWS)
    for at, fields in enumerate(head.fields.tolist()):
        if fields > source.limits.max_columns + _SHEET_WIDTH:
            source.limits.check("max_columns", fields, "Fields in one line", "Use .npz or LIBSVM")
        if any((row := _row(records, head, at)).cells):
            yield row


def _row(records: Records, rows: Rows, at: int) -> Row:
    cells = records.data[rows.starts[at] : rows.ends[at]].decode().split(records.separator)
    return Row(int(_line_numbers(records, rows.positions[at])), list(map(str.strip, cells)))


def _with_aligned_headers(records: Records, layout: Layout) -> Records:
    """Rewrite repeated headers to the table's width. R's header lacks a field, and NumPy's has an extra #."""
    names = [name for name in layout.names if name != "Unnamed: 0"]
    if not layout.header or (records.separator != UNIT and names == layout.names):
        return records
    data = records.data
    for written in (names, ["#", *layout.names]):
        old, new = (f"\n{records.separator.join(cells)}\n".encode() for cells in (written, layout.names))
        data = data.replace(old, new) if old != new and old[1:2] in data else data
    return replace(records, data=data)


def _plain_numbers(layout: Layout, reading: Reading, source: Source, *, zeros: bool, gaps: bool) -> set[int]:
    """Return the columns that polars may parse as floats straight away, which is several times faster.

    They may have `gaps` only if no later cell could be the first to show the decimal mark.
    """
    if not reading.has_decimal_points:
        return set()
    expected = source.expected
    columns = enumerate(zip(*(row.cells for row in layout.body if len(row.cells) >= len(layout.names)), strict=False))
    return {
        j
        for j, cells in islice(columns, len(layout.names))
        if not expected or not expected.has_words or (layout.header and layout.names[j] in expected.numbers)
        if any(cells) and all(map(_PLAIN.fullmatch, filter(None, cells) if gaps else cells))
        if (not zeros or "." in "".join(cells)) and not source.stays_text(layout.names[j])
    }


def _columns(records: Records, skip: int, names: list[str], plain: set[int], *, gaps: bool) -> list[pl.Series]:
    every = list(range(len(names)))
    try:
        columns = _read(records, skip, len(names), plain, every)
    except pl.exceptions.ComputeError:  # Some cell is not a float. Now it becomes null, and its column is read again.
        columns = _read(records, skip, len(names), plain, every, lenient=True)
        gaps = False
    doubtful = []
    for j in plain:
        cells = columns[j] = columns[j].rechunk()  # NumPy can then use the column without a copy.
        values = (cells.drop_nulls() if gaps and cells.has_nulls() else cells).to_numpy()
        if not max(values.max(), -values.min()) < (10**15 if cells.has_nulls() else 2**53):
            doubtful.append(j)
    if doubtful:
        columns |= _read(records, skip, len(names), set(), doubtful)
    return [columns[j].alias(name) for j, name in enumerate(names)]


def _as_written(
    records: Records, skip: int, names: list[str], wanted: list[int], lines: Integers
) -> dict[str, list[str | None]]:
    columns = {j: cells.to_list() for j, cells in _read(records, skip, len(names), set(), wanted).items()}
    multiline = records.multiline or {}
    for row in np.flatnonzero(np.isin(lines, list(multiline))):
        for j, cell in enumerate(multiline[lines[row]]):
            if j in columns:
                columns[j][row] = cell or None
    return {names[j]: cells for j, cells in columns.items()}


def _read(
    records: Records, skip: int, width: int, floats: set[int], wanted: list[int], *, lenient: bool = False
) -> dict[int, pl.Series]:
    frame = pl.scan_csv(
        records.data,
        has_header=False,
        separator=records.separator,
        quote_char=None,
        skip_lines=skip,
        schema={f"c{j}": pl.Float64 if j in floats else pl.String for j in range(width)},
        ignore_errors=lenient,
        truncate_ragged_lines=True,  # Only what is beside the table is left to cut.
        extra_columns="ignore",
        missing_columns="insert",  # A row may be short.
    ).select(f"c{j}" for j in wanted).collect()  # fmt: skip
    return dict(zip(wanted, frame, strict=True))
