"""Rows to predict that come in a body: as lists, as objects that name the columns, as whole columns, or as .npy."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from itertools import chain, cycle
from typing import Any

import numpy as np

from separatrix.errors import Invalid, listed, quoted
from separatrix.features.feature_map import Encoded, FeatureMap
from separatrix.limits import Limits
from separatrix.tables.formats.matrices import check_widths, matrix_table, npy_matrix, numeric_rows
from separatrix.tables.libraries import pl
from separatrix.tables.parsing.cells import json_text
from separatrix.tables.table import Reading, Table, folded


def encode_rows(feature_map: FeatureMap, x: Sequence[Any], limits: Limits) -> Encoded:
    """JSON rows. They are read without polars, which takes milliseconds over even one row."""
    names = feature_map.columns
    rows = [_in_order(row, names, i) if type(row) is dict else row for i, row in enumerate(x)]
    if feature_map.is_numeric:
        return feature_map.expand(numeric_rows(rows, names, "x", gaps=True))
    check_widths(rows, len(names), "x")
    if len(rows) > 1:
        feature_map.admit(len(rows), limits)
    cells = map(operator.call, cycle(feature_map.cell_readers), chain.from_iterable(rows))
    try:
        values = np.fromiter(cells, np.float64, len(rows) * len(names)).reshape(len(rows), len(names))
    except (TypeError, ValueError):
        _check_json_types(feature_map, rows)
        # As a table, the cell is either read in the light of its column or refused with its cause.
        return encode_columns(feature_map, dict(zip(names, zip(*rows, strict=True), strict=True)), limits)
    return feature_map.expand(values, ([json_text(row[j]) for row in rows] for j in feature_map.text_terms))


def encode_columns(feature_map: FeatureMap, columns: dict[str, Sequence[Any]], limits: Limits) -> Encoded:
    """Named columns of one length. Text is read as in a file, and a truth value among numbers is 1 or 0."""
    series = []
    for name, cells in zip(feature_map.columns, _in_order(columns, feature_map.columns, None), strict=True):
        if feature_map.type_of(name) == "number":
            cells = [int(cell) if type(cell) is bool else cell for cell in cells]
            if str not in map(type, cells):
                series.append(pl.Series(name, np.array(cells, np.float64), nan_to_null=True))
                continue
        series.append(pl.Series(name, list(map(json_text, cells)), pl.String))
    frame = pl.DataFrame(series)
    return feature_map.encode(Table(Reading(format="inline", decimal="."), frame, [], np.arange(frame.height)), limits)


def encode_array(feature_map: FeatureMap, data: bytes, limits: Limits) -> Encoded:
    """An .npy matrix whose columns are the model's."""
    X = npy_matrix(data, limits)
    if X.shape[1] != len(feature_map.columns) or not len(X):
        raise Invalid(
            "shape_mismatch", f"The array has shape {X.shape}. Send rows of {len(feature_map.columns)} values."
        )
    if feature_map.is_numeric:
        return Encoded(X, [])
    return feature_map.encode(matrix_table("npz", X, None, feature_map.columns), limits)


def _in_order(record: dict[str, Any], names: list[str], row: int | None) -> list[Any]:
    """The record's values for these names. Case, spaces and underscores matter only where they tell names apart."""
    try:
        return list(map(record.__getitem__, names))
    except KeyError:
        own = set(names)
        loose = {folded(name): value for name, value in record.items() if name not in own}
        if lacking := [name for name in names if name not in record and folded(name) not in loose]:
            place = "The request" if row is None else f"x[{row}]"
            raise Invalid(
                "missing_column", f"{place} lacks {listed(lacking)}. Send every column, with null for an empty cell."
            ) from None
        return [record[name] if name in record else loose[folded(name)] for name in names]


def _check_json_types(feature_map: FeatureMap, rows: list[list[Any]]) -> None:
    for i, row in enumerate(rows):
        for term, read, cell in zip(feature_map.terms, feature_map.cell_readers, row, strict=True):
            try:
                read(cell)
            except TypeError:
                place = f"x[{i}], column {quoted(term.column)}"
                raise Invalid("odd_cell", f"{place}, is {quoted(cell)}. It must be {term.json_type} or null.") from None
            except ValueError:
                continue
