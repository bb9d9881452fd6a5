"""Delimited text. No row is ever dropped silently: one that does not fit is an error with its line."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from separatrix.common.errors import Invalid
from separatrix.common.memory import reserve
from separatrix.common.schema import Integers, Notice
from separatrix.tables.formats.delimited_records import UNIT, Records, as_records, find_delimiter
from separatrix.tables.libraries import pl
from separatrix.tables.parsing.column_types import typed_table
from separatrix.tables.parsing.layout import HEAD_ROWS, Layout, Row, find_layout, head_of
from separatrix.tables.parsing.numbers import evident_decimal
from separatrix.tables.source import Source
from separatrix.tables.table import Reading, Table
from separatrix.tables.verbatim import included_positions, with_verbatim

_SPACES = " \t\u00a0\u3000"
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
    reading = Reading(
        format="delimited",
        delimiter=delimiter,
        decimal=source.options.decimal or evident_decimal(sample) or usual,
        header=layout.header,
        skip_rows=layout.skip_rows,
    )
    if not layout.body:
        return typed_table([], np.empty(0, np.int64), reading, source)
    records = _with_aligned_headers(records, layout)
    skip = _position(records, layout.first_line)
    total = pl.scan_lines(records.data).select(pl.len()).collect().item() - skip
    reserve("Reading the file", len(records.data) + 30 * min(total, len(records.data) - total))  # Blanks are not kept.
    # Drop empty rows when training, since they have no label. In any other file they may need a prediction.
    rows = _lines(records, skip, empty_rows=bool(source.expected or not source.target))
    shapes = _shapes(rows, records.separator)
    lines = _line_numbers(records, shapes["position"])
    _check_widths(shapes, lines, len(layout.names))
    plain = _plain_numbers(layout, reading, source, zeros=shapes["leading_zero"].any())
    height = len(lines)
    text_columns = len(layout.names) - len(plain)
    peak = height * (30 + 10 * len(plain) + 40 * text_columns) + len(records.data) * (3 if text_columns else 1)
    peak += 5_000 * len(layout.names)
    source.admit_cells(height * len(layout.names), peak=peak)
    if height < total:
        # A blank line costs one byte in the file, but would be read as a whole row of empty cells.
        kept = rows.head(height).select("line").collect(engine="streaming").to_series()
        records = replace(records, data=kept.str.join("\n").item().encode())
        skip = 0
    table = typed_table(_columns(records, skip, layout.names, plain), lines, reading, source)
    if included := included_positions(layout.names, source, header=layout.header):
        table = with_verbatim(table, _as_written(records, skip, layout.names, included, lines), lines)
    if source.expected and len(layout.names) == 1 and len(gaps := np.flatnonzero(np.diff(lines) > 1)):
        message = f'Blank lines, such as line {lines[gaps[0]] + 1}, got no answer. Write "" for an empty cell.'
        return replace(table, warnings=[*table.warnings, Notice(code="blank_lines_left_out", message=message)])
    return table


def _position(records: Records, line: int) -> int:
    """Return how many records come before this line of the file."""
    return line - 1 if records.lines is None else int(np.searchsorted(records.lines, line))


def _line_numbers(records: Records, positions: pl.Series) -> Integers:
    at = positions.to_numpy().astype(np.int64)
    return at + 1 if records.lines is None else records.lines[at]


def _lines(records: Records, skip: int, *, empty_rows: bool) -> pl.LazyFrame:
    """Return each non-blank `line` after the first `skip`, with its `position`.

    The column `trimmed` is the line without its trailing empty fields.
    """
    line = pl.col("line")
    lines = pl.scan_lines(records.data).with_row_index("position").slice(skip)
    is_row = pl.col("trimmed") != ""
    if empty_rows:
        is_row |= line.str.contains(records.separator, literal=True)
    return lines.with_columns(trimmed=line.str.strip_chars_end(records.separator + _SPACES)).filter(is_row)


def _rows(records: Records, source: Source) -> Iterator[Row]:
    """Yield the first rows that have a value."""
    skip = _position(records, (source.options.skip_rows or 0) + 1)
    head = _lines(records, skip, empty_rows=False).head(HEAD_ROWS).collect(engine="streaming")
    for line, text in zip(_line_numbers(records, head["position"]).tolist(), head["line"], strict=True):
        if (fields := text.count(records.separator) + 1) > source.limits.max_columns + _SHEET_WIDTH:
            source.limits.check("max_columns", fields, f"Fields in line {line}", "Use .npz or LIBSVM")
        if any(cells := [cell.strip() for cell in text.split(records.separator)]):
            yield Row(line, cells)


def _with_aligned_headers(records: Records, layout: Layout) -> Records:
    """Rewrite repeated headers to the table's width. R's header lacks a field, and NumPy's has an extra #."""
    names = [name for name in layout.names if name != "Unnamed: 0"]
    if not layout.header or (records.separator != UNIT and names == layout.names):
        return records
    data = records.data
    for written in (names, ["#", *layout.names]):
        old, new = (f"\n{records.separator.join(cells)}\n".encode() for cells in (written, layout.names))
        data = data.replace(old, new)
    return replace(records, data=data)


def _shapes(rows: pl.LazyFrame, separator: str) -> pl.DataFrame:
    """Return each row's `position` and its counts of `fields` and `trailing` blanks, up to the last non-empty row."""
    line = pl.col("line")
    mark = pl.escape_regex(separator)
    shapes = rows.select(
        "position",
        is_filled=pl.col("trimmed") != "",
        fields=line.str.count_matches(mark) + 1,
        trailing=line.str.strip_prefix(pl.col("trimmed")).str.count_matches(mark),
        leading_zero=line.str.contains(f"{mark}0[0-9]") | line.str.contains("^0[0-9]"),
    ).collect(engine="streaming")
    return shapes.head(shapes["is_filled"].arg_true()[-1] + 1)


def _check_widths(shapes: pl.DataFrame, lines: Integers, width: int) -> None:
    fields = shapes["fields"]
    misfits = (shapes["is_filled"] & ((fields < width) | (fields - shapes["trailing"] > width))).arg_true()
    if len(misfits):
        raise Invalid(
            "ragged_row",
            f"Line {lines[misfits[0]]} has {fields[misfits[0]]} fields, but the table has {width} columns. "
            "Correct or remove the line, and quote any value that holds the delimiter. "
            "If the table was misjudged, send delimiter or skip_rows.",
        )


def _plain_numbers(layout: Layout, reading: Reading, source: Source, *, zeros: bool) -> set[int]:
    """Return the columns that polars may parse as floats straight away, which is several times faster."""
    if not reading.has_decimal_points or (source.expected and source.expected.has_words):
        return set()
    columns = enumerate(zip(*(row.cells for row in layout.body if len(row.cells) >= len(layout.names)), strict=False))
    return {
        j
        for j, cells in islice(columns, len(layout.names))
        if all(map(_PLAIN.fullmatch, cells)) and (not zeros or "." in "".join(cells))
        if not source.stays_text(layout.names[j])
    }


def _columns(records: Records, skip: int, names: list[str], plain: set[int]) -> list[pl.Series]:
    columns = _read(records, skip, len(names), plain, list(range(len(names))))
    if doubtful := [j for j in plain if not (np.abs(columns[j].to_numpy()) < 2**53).all()]:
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


def _read(records: Records, skip: int, width: int, floats: set[int], wanted: list[int]) -> dict[int, pl.Series]:
    frame = pl.scan_csv(
        records.data,
        has_header=False,
        separator=records.separator,
        quote_char=None,
        skip_lines=skip,
        schema={f"c{j}": pl.Float64 if j in floats else pl.String for j in range(width)},
        ignore_errors=True,  # A cell that is not a float becomes null, and its column is read again as text.
        truncate_ragged_lines=True,  # Only empty fields are left to cut.
        extra_columns="ignore",
        missing_columns="insert",  # An empty row may be short.
    ).select(f"c{j}" for j in wanted).collect()  # fmt: skip
    return dict(zip(wanted, frame, strict=True))
