"""Inline rows that are not a plain matrix: records, and lists that mix numbers, text and null."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from separatrix.common.errors import Invalid, quoted
from separatrix.tables.formats.json_records import typed_records
from separatrix.tables.formats.matrices import check_feature_names, check_label_count
from separatrix.tables.formats.typed_values import TypedColumn, table_of
from separatrix.tables.libraries import pl
from separatrix.tables.parsing.json_labels import checked
from separatrix.tables.source import Source
from separatrix.tables.table import Column, Reading, Table, described, folded, positional_names


def unused_target(x: Sequence[Any], names: list[str] | None) -> str:
    """Return a name for the labels that no column of the rows has.

    >>> unused_target([{"a": 1}], None), unused_target([{"a": 1}, {"Y": 2}], None)
    ('y', 'label')
    """
    taken = set(map(folded, set(names or []).union(*(row for row in x if type(row) is dict))))
    return next(name for name in ("y", "label", "y" * (1 + max(map(len, taken), default=0))) if name not in taken)


def read_rows(x: Sequence[Any], y: Sequence[object], names: list[str] | None, target: str, source: Source) -> Table:
    """Build a table from inline rows, typed as in a JSON file. The labels go unchanged into the column `target`."""
    check_label_count(len(x), len(y))
    labels = pl.Series(target, checked(y, "dataset.y"))
    columns = typed_records(_records(x, names, source), source)
    if not columns:
        raise Invalid("no_rows", "dataset.x holds no values. Send at least one row with one value.")
    lines = np.arange(len(x))
    if source.expected and all(column.fractions is None for column in columns):
        table = _for_model(columns)
    else:
        table = table_of(columns, lines, Reading(format="json", header=True), source)
    if table.find(target) or (source.expected and target in source.expected.columns):
        raise Invalid("duplicate_column", f"A column has the name of the labels, {quoted(target)}. Rename it.")
    return replace(
        table,
        reading=table.reading.model_copy(update={"format": "inline"}),
        frame=pl.DataFrame([*table.frame, labels]),
        columns=[*table.columns, Column(name=target, type="category", missing=0)],
    )


def _records(x: Sequence[Any], names: list[str] | None, source: Source) -> Sequence[dict[str, Any]]:
    """Return the rows as records. A list takes its keys from `names`, or else the model's columns, or else x1, x2, …"""
    if names is None and set(map(type, x)) == {dict}:
        return x
    first = next((row for row in x if type(row) is list), None)
    if names is not None:
        if first is None:
            raise Invalid("shape_mismatch", "feature_names is for rows that are lists. Records name their own columns.")
        check_feature_names(names, len(first))
    elif source.expected:
        names = source.expected.columns
    elif first is not None and dict in map(type, x):
        raise Invalid("shape_mismatch", "dataset.x mixes lists and records. Send one kind, or add feature_names.")
    else:
        names = positional_names(len(first or []))
    return [row if type(row) is dict else _record(row, names, f"dataset.x[{i}]") for i, row in enumerate(x)]


def _record(row: Any, names: list[str], place: str) -> dict[str, Any]:
    if type(row) is not list:
        raise Invalid("shape_mismatch", f"{place} is {quoted(row)}. Send a list of rows, as [[1, 2]], or of records.")
    if len(row) != len(names):
        raise Invalid("shape_mismatch", f"{place} has {len(row)} values, but each row needs {len(names)}.")
    for j, cell in enumerate(row):
        if type(cell) is dict or (type(cell) is list and not all(type(item) is str for item in cell)):
            raise Invalid("odd_cell", f"{place}[{j}] is {quoted(cell)}. Send a single value, or a list of texts.")
    return dict(zip(names, row, strict=True))


def _for_model(columns: list[TypedColumn]) -> Table:
    """Build the table without type inference, which takes milliseconds even for one row. The model has the types."""
    frame = pl.DataFrame([column.cells for column in columns])
    types = [described(c.name, "text" if c.dtype == pl.String else "number", c.null_count()) for c in frame]
    return Table(Reading(format="inline", header=True, decimal="."), frame, types, np.arange(frame.height))
