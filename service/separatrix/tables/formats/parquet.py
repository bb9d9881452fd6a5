"""Parquet. Its types are passed over in favour of the rules for text, so that every format gives one model."""

from __future__ import annotations

import numpy as np

from separatrix.errors import Invalid, quoted
from separatrix.tables.formats.parquet_pages import DamagedFile, measure_pages
from separatrix.tables.libraries import pl
from separatrix.tables.parsing.column_types import typed_table
from separatrix.tables.source import Source
from separatrix.tables.table import Reading, Table


def read_parquet(data: bytes, source: Source) -> Table:
    try:
        pages = measure_pages(data)
        source.admit_bytes(pages.nbytes, peak=pages.nbytes)
        scan = pl.scan_parquet(data)
        schema = scan.collect_schema()
        source.limits.check("max_columns", len(schema), "Columns in the file", "Use .npz or LIBSVM")
        cells = max(pages.values, len(schema) * scan.select(pl.len()).collect().item())
        source.admit_cells(cells, text_bytes=pages.fixed_bytes, peak=24 * cells + pages.fixed_bytes)
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, DamagedFile) as error:
        raise Invalid("unreadable_file", "The Parquet file is damaged or cut short. Send it again.") from error
    # So far, the cells that repeat a text from a dictionary share one copy of it.
    text_bytes = sum(map(_text_bytes, frame))
    source.admit_cells(cells, text_bytes=text_bytes, peak=(48 if text_bytes else 24) * cells + 3 * text_bytes)
    columns = [as_cells(column) for column in frame]
    return typed_table(columns, np.arange(frame.height), Reading(format="parquet", header=True, decimal="."), source)


def _text_bytes(column: pl.Series) -> int:
    """The bytes of text in the column, once each cell has a copy of its own."""
    if column.dtype == pl.Struct:
        return sum(map(_text_bytes, column.struct.unnest()))
    if column.dtype in (pl.List, pl.Array):
        return _text_bytes(column.explode())
    if column.dtype in (pl.Categorical, pl.Enum):
        lengths = column.cat.len_bytes()
    elif column.dtype in (pl.String, pl.Binary):
        lengths = column.cast(pl.Binary).bin.size()
    else:
        return 0
    return int(lengths.cast(pl.Int64).sum())


def as_cells(column: pl.Series) -> pl.Series:
    """A column of any type as floats, or as text where floats would lose something."""
    if column.dtype.is_numeric():
        floats = column.cast(pl.Float64).to_numpy()
        if not (np.abs(floats) >= (np.inf if column.dtype.is_float() else 2**53)).any():
            return pl.Series(column.name, floats, nan_to_null=True)
    if column.dtype == pl.Duration:
        return (column.dt.total_microseconds() / 1e6).alias(column.name)
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError as error:
        raise Invalid(
            "unreadable_file",
            f"Column {quoted(column.name)} holds lists or binary values. Spread it over columns, or drop it.",
        ) from error
