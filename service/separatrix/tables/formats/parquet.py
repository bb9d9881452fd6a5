"""Parquet files, including the pandas metadata about a frame's index and categories."""

from __future__ import annotations

import io
import os
from dataclasses import replace
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ValidationError

from separatrix.common.errors import Invalid, quoted
from separatrix.common.schema import Notice
from separatrix.tables.formats.frame_columns import frame_table
from separatrix.tables.formats.parquet_pages import DamagedFile, measure_pages, without_types
from separatrix.tables.libraries import pl
from separatrix.tables.source import Source
from separatrix.tables.table import ColumnType, Table, folded

# polars cannot parse a zone such as +05:30. It is safe to ignore, since Parquet stores instants in UTC.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")

# This fills a column that cannot be read. As an unreadable number, it causes an error only if a model uses the column.
_UNKNOWN = "<an unsupported Parquet type>"


class PandasRange(BaseModel):
    """A pandas RangeIndex, which is stored in the metadata and not as a column."""

    name: str | int | None = None
    start: int
    stop: int
    step: int


class PandasColumn(BaseModel):
    field_name: Annotated[str, BeforeValidator(str)] = ""
    pandas_type: str | None = None


class PandasNotes(BaseModel):
    index_columns: list[str | PandasRange] = []
    columns: list[PandasColumn] = []


def read_parquet(data: bytes, source: Source) -> Table:
    try:
        return _read(data, source)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, DamagedFile, ValidationError) as error:
        raise Invalid("unreadable_file", "The Parquet file is damaged or cut short. Write it again.") from error


def _read(data: bytes, source: Source) -> Table:
    pages = measure_pages(data)
    source.admit_bytes(pages.nbytes, peak=pages.nbytes)
    data = without_types(data, pages)
    scan = pl.scan_parquet(data).with_columns(**dict.fromkeys(pages.unknown, pl.lit(_UNKNOWN)))
    schema = scan.collect_schema()
    source.limits.check("max_columns", len(schema), "Columns in the file", "Use .npz or LIBSVM")
    cells = max(pages.values, len(schema) * scan.select(pl.len()).collect().item())
    source.admit_cells(cells, text_bytes=pages.fixed_bytes, peak=24 * cells + pages.fixed_bytes)
    frame = scan.collect()
    notes = PandasNotes.model_validate_json(pl.read_parquet_metadata(io.BytesIO(data)).get("pandas", "{}"))
    # So far, the cells that repeat a text from a dictionary share one copy of it.
    text_bytes = sum(map(_text_bytes, frame))
    source.admit_cells(cells, text_bytes=text_bytes, peak=(48 if text_bytes else 24) * cells + 3 * text_bytes)
    declared: dict[str, ColumnType] = {
        c.field_name: "category" for c in notes.columns if c.pandas_type == "categorical"
    }
    frame, warnings = _without_index(frame, notes, source)
    table = frame_table(frame, "parquet", source, declared | dict.fromkeys(pages.unknown, "number"))
    return replace(table, warnings=table.warnings + warnings)


def _without_index(frame: pl.DataFrame, notes: PandasNotes, source: Source) -> tuple[pl.DataFrame, list[Notice]]:
    """Drop the pandas index, with a warning. If a model or the request may name it, put it first, as in a CSV."""
    stored = [name for name in notes.index_columns if isinstance(name, str) and name in frame.columns]
    index = [frame[name] for name in dict.fromkeys(stored)]
    for level in notes.index_columns[:1]:
        if isinstance(level, PandasRange) and level.name is not None and str(level.name) not in frame.columns:
            index.append(pl.Series(str(level.name), range(frame.height), pl.Float64) * level.step + level.start)
    named = {folded(name) for name in (source.earlier.names if source.earlier else [source.target or ""])}
    kept = [level for level in index if source.expected or folded(level.name) in named]
    warnings = [
        Notice(
            code="column_left_out",
            message=f"Column {quoted(level.name)} was left out, since it is a row index. "
            "To use it, call reset_index() on the frame.",
        )
        for level in index
        if not source.expected and folded(level.name) not in named
    ]
    return pl.DataFrame([*kept, *(column for column in frame if column.name not in stored)]), warnings


def _text_bytes(column: pl.Series) -> int:
    """Return the bytes of text in the column, once each cell has a copy of its own."""
    if isinstance(column.dtype, pl.BaseExtension):
        return _text_bytes(column.ext.storage())
    if column.dtype == pl.Map:
        return _text_bytes(column.to_physical())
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
