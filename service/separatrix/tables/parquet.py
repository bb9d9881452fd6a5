"""Parquet. Its types are passed over in favour of the rules for text, so that every format gives one model."""

from __future__ import annotations

import numpy as np

from separatrix.errors import Invalid, quoted
from separatrix.tables.column_types import typed_table
from separatrix.tables.libraries import pl
from separatrix.tables.source import Source
from separatrix.tables.table import Reading, Table


def read_parquet(data: bytes, source: Source) -> Table:
    limits = source.limits
    try:
        scan = pl.scan_parquet(data)
        width = len(scan.collect_schema())
        limits.check("max_columns", width, "Columns in the file", "Use .npz or LIBSVM")
        limits.check("max_cells", width * scan.select(pl.len()).collect().item(), "Cells in the file")
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise Invalid("unreadable_file", "The Parquet file is damaged or cut short. Send it again.") from error
    columns = [_cells(column) for column in frame]
    return typed_table(columns, np.arange(frame.height), Reading(format="parquet", header=True, decimal="."), source)


def _cells(column: pl.Series) -> pl.Series:
    if column.dtype.is_numeric():
        floats = column.cast(pl.Float64).fill_nan(None)
        if (floats.is_finite() if column.dtype.is_float() else floats.abs() < 2**53).all():
            return floats
    if column.dtype == pl.Duration:
        return (column.dt.total_microseconds() / 1e6).alias(column.name)
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError as error:
        raise Invalid(
            "unreadable_file",
            f"Column {quoted(column.name)} holds lists or binary values. Spread it over columns, or drop it.",
        ) from error
