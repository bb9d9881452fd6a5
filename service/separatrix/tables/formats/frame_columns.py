"""Columns that have one type each, as in Parquet or a data frame. That type is final."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import time
from typing import Any
from uuid import UUID

import numpy as np

from separatrix.common.errors import Invalid, listed, quoted
from separatrix.tables.formats.typed_values import TypedColumn, member_prefix, table_of, typed_column
from separatrix.tables.libraries import pl
from separatrix.tables.parsing.cells import as_text
from separatrix.tables.source import Source
from separatrix.tables.table import ColumnType, Format, Reading, Table
from separatrix.tables.verbatim import Numeral, included_positions, verbatim, with_verbatim

# polars cannot write a date that is this far from 1970.
_MOST_TICKS = {"day": 9e7, "ms": 8e15, "us": 8e18, "ns": 2.0**63}


def frame_table(frame: pl.DataFrame, format: Format, source: Source, declared: Mapping[str, ColumnType] = {}) -> Table:
    """Convert a data frame to a table. A `declared` type overrides that of its column."""
    columns = list(_flattened(frame))
    source.limits.check("max_columns", len(columns), "Columns in the file", "Use .npz or LIBSVM")
    if repeated := [name for name, count in Counter(column.name for column in columns).items() if count > 1]:
        raise Invalid("duplicate_column", f"{listed(repeated)} is a column and also a field of a struct. Rename one.")
    reading = Reading(format=format, header=True, decimal=".")
    typed = (
        TypedColumn(as_text(column.cells), declared[name]) if (name := column.cells.name) in declared else column
        for column in map(_typed, columns)
    )
    table = table_of(typed, np.arange(frame.height), reading, source)
    included = (columns[at] for at in included_positions([column.name for column in columns], source))
    return with_verbatim(table, {column.name: _verbatim(column) for column in included}, table.lines)


def _verbatim(column: pl.Series) -> list[Any]:
    if column.dtype == pl.Boolean:
        return column.to_list()
    if column.dtype.is_float():  # The shortest digits of a float32 are not those of the float64 that it widens to.
        return [verbatim(text and float(text)) for text in column.cast(pl.String)]
    if column.dtype.is_numeric():
        return [text and Numeral(text) for text in column.cast(pl.String)]
    return list(map(verbatim, _typed(column).cells))


def _flattened(columns: Iterable[pl.Series], prefix: str = "") -> Iterator[pl.Series]:
    """Yield the columns, with the fields of a struct as dotted columns, like the members of a JSON object."""
    for column in columns:
        if isinstance(column.dtype, pl.BaseExtension):
            column = column.ext.storage()
        if column.dtype == pl.Struct:
            yield from _flattened(column.struct.unnest(), member_prefix(prefix, column.name))
        else:
            yield column.alias(prefix + column.name)


def _typed(column: pl.Series) -> TypedColumn:
    dtype = column.dtype
    if dtype.is_numeric() or dtype == pl.Null:
        floats = column.cast(pl.Float64).to_numpy()
        if (np.abs(floats) >= (np.inf if dtype.is_float() else 2**53)).any():
            return typed_column(column.name, column.to_list())
        return TypedColumn(pl.Series(column.name, floats, nan_to_null=True))
    if dtype == pl.Duration:
        return TypedColumn(column.dt.total_seconds(fractional=True), "duration")
    if dtype == pl.Time:
        return TypedColumn(column.dt.to_string("%H:%M:%S%.f"), "time")
    if (is_endless := _is_endless(column)).any():
        dates = _typed(column.set(is_endless, None)).cells
        return TypedColumn(dates.set(is_endless, "infinity"), "date")
    if isinstance(dtype, pl.Datetime) and (dtype.time_zone or "").startswith(("+", "-")):
        return TypedColumn(_with_offset(column, dtype), "date")
    if dtype.is_temporal():
        return TypedColumn(column.cast(pl.String), "date")
    if dtype == pl.Boolean:
        return TypedColumn(column.cast(pl.String), "truth")
    if dtype in (pl.Categorical, pl.Enum):
        return TypedColumn(column.cast(pl.String), "category")
    if dtype in (pl.String, pl.Binary):
        with suppress(pl.exceptions.ComputeError):  # Older writers store text as plain bytes.
            return TypedColumn(column.cast(pl.String))
    if isinstance(dtype, pl.List | pl.Array) and _are_choices(column.explode()):
        return typed_column(column.name, column.to_list())
    values = column.to_physical().to_list()
    if dtype == pl.Binary and (column.bin.size() == 16).all():
        texts = [value and str(UUID(bytes=value)) for value in values]
        return TypedColumn(pl.Series(column.name, texts, pl.String), "category")
    # No type fits a vector or an image. As unreadable numbers, they cause an error only if training uses the column.
    texts = [None if value is None else repr(value) for value in values]
    return TypedColumn(pl.Series(column.name, texts, pl.String), "number")


def _with_offset(column: pl.Series, dtype: pl.Datetime) -> pl.Series:
    """Write times in a zone such as +05:30, which polars cannot do."""
    instants = column.to_physical().cast(pl.Datetime(dtype.time_unit))
    try:
        offset = time.fromisoformat(f"00:00{dtype.time_zone}").utcoffset()
    except ValueError:
        message = f"Column {quoted(column.name)} has the unknown zone {quoted(dtype.time_zone)}. Write it as +05:30."
        raise Invalid("unreadable_file", message) from None
    return (instants + offset).cast(pl.String) + dtype.time_zone


def _are_choices(items: pl.Series) -> bool:
    """Return whether the items of lists are plain values. Fractions are measurements, as in an embedding."""
    if items.dtype.is_float():
        return bool((items.drop_nans() % 1 == 0).all())
    return not items.dtype.is_nested() and items.dtype != pl.Binary and not _is_endless(items).any()


def _is_endless(column: pl.Series) -> pl.Series:
    """Mark the dates that no calendar holds. Databases write infinity as the largest or smallest integer."""
    if column.dtype not in (pl.Date, pl.Datetime):
        return pl.Series([False])
    ticks = column.to_physical().cast(pl.Float64).abs()
    return (ticks >= _MOST_TICKS[getattr(column.dtype, "time_unit", "day")]).fill_null(False)
