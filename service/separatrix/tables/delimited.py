"""Delimited text. No row is ever dropped silently: one that does not fit is an error with its line."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from separatrix.errors import Invalid
from separatrix.schema import Integers
from separatrix.tables.column_types import typed_table
from separatrix.tables.layout import Layout, Row, find_layout, head_of
from separatrix.tables.libraries import pl
from separatrix.tables.numbers import evident_decimal
from separatrix.tables.records import Records, as_records, find_delimiter
from separatrix.tables.source import Source
from separatrix.tables.table import Reading, Table

_QUOTED = r'^\s*"((?:[^"]|"")*)"\s*$'
_PLAIN = re.compile(r"-?(0|[1-9]\d{0,14}|\d*\.\d+)([eE][+-]?\d+)?")


def read_delimited(data: bytes, source: Source) -> Table:
    """`data` is UTF-8 with \\n line ends."""
    delimiter = find_delimiter(data, source)
    records = as_records(data, delimiter)
    layout = find_layout(head_of(_rows(records, source.options.skip_rows or 0)), source)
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
    shapes = _shapes(records, skip)
    lines = np.arange(first, first + len(shapes)) if records.lines is None else records.lines[skip:]
    kept = shapes["filled"].to_numpy()
    _check_widths(shapes, lines, len(layout.names))
    source.limits.check("max_cells", len(shapes) * len(layout.names), "Cells in the file")
    plain = _plain_numbers(layout, reading, source, zeros=shapes["leading_zero"].any())
    columns = _columns(records, skip, layout.names, plain, shapes["filled"])
    return typed_table(columns, lines[kept], reading, source)


def _rows(records: Records, skip_rows: int) -> Iterator[Row]:
    numbers = count(1) if records.lines is None else map(int, records.lines)
    for line, text in zip(numbers, io.BytesIO(records.data), strict=False):
        cells = [cell.strip() for cell in text.decode().split(records.separator)]
        if records.quoted:
            cells = [re.sub(_QUOTED, lambda match: match[1].replace('""', '"').strip(), cell) for cell in cells]
        if line > skip_rows and any(cells):
            yield Row(line, cells)


def _shapes(records: Records, skip: int) -> pl.DataFrame:
    """For each record: its `fields`, the empty `trailing` ones, and whether it is `filled` or has a `leading_zero`."""
    line, separator = pl.col("line"), records.separator
    mark = pl.escape_regex(separator)
    trimmed = line.str.strip_chars_end(separator + " \t\u00a0\u3000" + '"' * records.quoted)
    tail = line.str.strip_prefix(trimmed)
    return (
        pl.scan_lines(records.data)
        .slice(skip)
        .select(
            fields=line.str.count_matches(mark) + 1,
            trailing=tail.str.count_matches(mark),
            filled=trimmed != "",
            leading_zero=line.str.contains(f"{mark}0[0-9]") | line.str.contains("^0[0-9]"),
        )
        .collect(engine="streaming")
    )


def _check_widths(shapes: pl.DataFrame, lines: Integers, width: int) -> None:
    fields = shapes["fields"]
    misfits = (shapes["filled"] & ((fields < width) | (fields - shapes["trailing"] > width))).arg_true()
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


def _columns(records: Records, skip: int, names: list[str], plain: set[int], kept: pl.Series) -> list[pl.Series]:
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
        return dict(zip(wanted, frame if kept.all() else frame.filter(kept), strict=True))

    columns = read(plain, list(range(len(names))))
    if doubtful := [j for j in plain if columns[j].has_nulls() or not (columns[j].abs() < 2**53).all()]:
        columns |= read(set(), doubtful)
    return [(_unquoted(columns[j]) if records.quoted else columns[j]).alias(name) for j, name in enumerate(names)]


def _unquoted(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells
    return cells.str.extract(_QUOTED).str.replace_all('""', '"', literal=True).fill_null(cells)
