"""Delimited text. No row is ever dropped silently: one that does not fit is an error with its line."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from separatrix.errors import Invalid
from separatrix.memory import reserve
from separatrix.schema import Integers
from separatrix.tables.formats.delimited_records import Records, as_records, find_delimiter
from separatrix.tables.libraries import pl
from separatrix.tables.parsing.column_types import typed_table
from separatrix.tables.parsing.layout import Layout, Row, find_layout, head_of
from separatrix.tables.parsing.numbers import evident_decimal
from separatrix.tables.parsing.stacking import map_text
from separatrix.tables.source import Source
from separatrix.tables.table import Reading, Table

_QUOTED = r'^\s*"((?:[^"]|"")*)"\s*$'
_QUOTED_CELL = re.compile(r'^"((?:[^"]++|"")*+)"$')  # For Python, which would remember each step of the other.
_SHEET_WIDTH = 16_384  # A spreadsheet may end its lines with this many empty fields.
_PLAIN = re.compile(r"-?(0|[1-9]\d{0,14}|\d*\.\d+)([eE][+-]?\d+)?")


def read_delimited(data: bytes, source: Source) -> Table:
    """`data` is UTF-8 with \\n line ends."""
    delimiter = find_delimiter(data, source)
    records = as_records(data, delimiter)
    layout = find_layout(head_of(_rows(records, source)), source)
    sample = pl.Series([cell for row in layout.body for cell in row.filled], dtype=pl.String)
    usual = source.earlier.reading.decimal if source.earlier and source.earlier.reading.delimiter == delimiter else None
    reading = Reading(
        format="delimited",
        delimiter=delimiter,
        decimal=source.options.decimal or evident_decimal(sample) or usual,
        header=layout.header,
        skip_rows=layout.skip_rows,
    )
    if not layout.body:
        return typed_table([], np.empty(0, np.int64), reading, source)
    first = layout.body[0].line
    skip = first - 1 if records.lines is None else int(np.searchsorted(records.lines, first))
    total = pl.scan_lines(records.data).select(pl.len()).collect().item() - skip
    reserve("Reading the file", len(records.data) + 30 * min(total, len(records.data) - total))  # Blanks are not kept.
    shapes = _shapes(records, skip)
    positions = shapes["position"].to_numpy().astype(np.int64)
    lines = positions + first if records.lines is None else records.lines[positions + skip]
    _check_widths(shapes, lines, len(layout.names))
    plain = _plain_numbers(layout, reading, source, zeros=shapes["leading_zero"].any())
    height = len(lines)
    if not height:
        return typed_table([], lines, reading, source)
    text_columns = len(layout.names) - len(plain)
    peak = height * (30 + 10 * len(plain) + 40 * text_columns) + len(records.data) * (3 if text_columns else 1)
    peak += 5_000 * len(layout.names)
    source.admit_cells(height * len(layout.names), peak=peak)
    if height < total:
        # A blank line costs one byte in the file, but would be read as a whole row of empty cells.
        filled = _filled_lines(records, skip).select("line").collect(engine="streaming").to_series()
        records = replace(records, data=filled.str.join("\n").item().encode())
        skip = 0
    columns = _columns(records, skip, layout.names, plain)
    return typed_table(columns, lines, reading, source)


def _rows(records: Records, source: Source) -> Iterator[Row]:
    """The rows that are not blank. A search finds them, since a file may hold millions of blank lines."""
    data = records.data
    separator = re.escape(records.separator.encode())
    empty_quotes = rb'|" *+"(?=%b|\n)' % separator if records.quoted else b""
    row_pattern = re.compile(rb"(?:[\s%b]++|\xc2\xa0|\xe3\x80\x80%b)*+([^\n]*+)" % (separator, empty_quotes))
    position = start = 0
    for match in row_pattern.finditer(data):
        if not match[1]:
            return
        position += data.count(b"\n", start, match.start(1))
        start = data.rfind(b"\n", 0, match.start(1)) + 1
        line = position + 1 if records.lines is None else int(records.lines[position])
        if line <= (source.options.skip_rows or 0):
            continue
        text = data[start : match.end()].decode()
        if (fields := text.count(records.separator) + 1) > source.limits.max_columns + _SHEET_WIDTH:
            source.limits.check("max_columns", fields, f"Fields in line {line}", "Use .npz or LIBSVM")
        cells = [cell.strip() for cell in text.split(records.separator)]
        if records.quoted:
            cells = [_QUOTED_CELL.sub(lambda quoted: quoted[1].replace('""', '"').strip(), cell) for cell in cells]
        if any(cells):
            yield Row(line, cells)


def _filled_lines(records: Records, skip: int) -> pl.LazyFrame:
    """Each `line` that is not blank, its `position` after the first `skip`, and the line `trimmed` of empty fields."""
    trimmed = pl.col("line").str.strip_chars_end(records.separator + " \t\u00a0\u3000" + '"' * records.quoted)
    lines = pl.scan_lines(records.data).slice(skip).with_row_index("position")
    return lines.with_columns(trimmed=trimmed).filter(pl.col("trimmed") != "")


def _shapes(records: Records, skip: int) -> pl.DataFrame:
    """For each filled record: its `position`, `fields` and empty `trailing` ones, and if it has a `leading_zero`."""
    line = pl.col("line")
    mark = pl.escape_regex(records.separator)
    return (
        _filled_lines(records, skip)
        .select(
            "position",
            fields=line.str.count_matches(mark) + 1,
            trailing=line.str.strip_prefix(pl.col("trimmed")).str.count_matches(mark),
            leading_zero=line.str.contains(f"{mark}0[0-9]") | line.str.contains("^0[0-9]"),
        )
        .collect(engine="streaming")
    )


def _check_widths(shapes: pl.DataFrame, lines: Integers, width: int) -> None:
    fields = shapes["fields"]
    misfits = ((fields < width) | (fields - shapes["trailing"] > width)).arg_true()
    if len(misfits):
        raise Invalid(
            "ragged_row",
            f"Line {lines[misfits[0]]} has {fields[misfits[0]]} fields, but the table has {width} columns. "
            "Correct or remove the line, and quote any value that holds the delimiter. "
            "If the table was misjudged, send delimiter or skip_rows.",
        )


def _plain_numbers(layout: Layout, reading: Reading, source: Source, *, zeros: bool) -> set[int]:
    """The columns that polars may parse as floats straight away, which is several times faster."""
    points = reading.decimal == "." or (not reading.decimal and reading.delimiter != ";")
    if not points or (source.expected and source.expected.has_words):
        return set()
    columns = enumerate(zip(*(row.cells for row in layout.body if len(row.cells) >= len(layout.names)), strict=False))
    return {
        j
        for j, cells in islice(columns, len(layout.names))
        if all(map(_PLAIN.fullmatch, cells)) and (not zeros or "." in "".join(cells))
        if not source.stays_text(layout.names[j])
    }


def _columns(records: Records, skip: int, names: list[str], plain: set[int]) -> list[pl.Series]:
    def read(floats: set[int], wanted: list[int]) -> dict[int, pl.Series]:
        frame = pl.scan_csv(
            records.data,
            has_header=False,
            separator=records.separator,
            quote_char=None,
            skip_lines=skip,
            schema={f"c{j}": pl.Float64 if j in floats else pl.String for j in range(len(names))},
            ignore_errors=True,  # A cell that is no float becomes null, and its column is read again as text.
            truncate_ragged_lines=True,  # Only empty fields are left to cut.
            extra_columns="ignore",
        ).select(f"c{j}" for j in wanted).collect()  # fmt: skip
        return dict(zip(wanted, frame, strict=True))

    columns = read(plain, list(range(len(names))))
    if doubtful := [j for j in plain if not (np.abs(columns[j].to_numpy()) < 2**53).all()]:
        columns |= read(set(), doubtful)
    named = [columns[j].alias(name) for j, name in enumerate(names)]
    return map_text(_unquoted, named) if records.quoted else named


def _unquoted(cells: pl.Series) -> pl.Series:
    return cells.str.extract(_QUOTED).str.replace_all('""', '"', literal=True).fill_null(cells)
