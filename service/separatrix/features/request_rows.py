"""Rows to predict that come in a body: as lists, as objects that name the columns, as whole columns, or as .npy."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from separatrix.errors import Invalid, listed, quoted
from separatrix.features.feature_map import Encoded, FeatureMap, gap_warnings
from separatrix.limits import Limits
from separatrix.tables.formats.matrices import check_widths, matrix_table, npy_matrix, numeric_rows
from separatrix.tables.libraries import pl
from separatrix.tables.parsing.cells import text_of
from separatrix.tables.parsing.column_types import tidy
from separatrix.tables.table import Reading, Table, folded


def encode_values(feature_map: FeatureMap, x: Sequence[Any], limits: Limits) -> Encoded:
    names = feature_map.columns
    rows = [_in_order(row, names, f"x[{i}]") if type(row) is dict else row for i, row in enumerate(x)]
    if feature_map.special:
        check_widths(rows, len(names), "x")
        frame = pl.DataFrame([_column(feature_map, rows, j) for j in range(len(names))])
        return _encode_frame(feature_map, frame, limits)
    X = numeric_rows(rows, names, "x", gaps=True)
    gaps = np.isnan(X)
    if not gaps.any():
        return Encoded(X, [])
    missing = Counter(dict(zip(names, gaps.sum(axis=0).tolist(), strict=True)))
    return Encoded(np.where(gaps, feature_map.fills, X), gap_warnings(missing, Counter()))


def encode_columns(feature_map: FeatureMap, columns: dict[str, list[Any]], limits: Limits) -> Encoded:
    """Named columns of one length. Text is read as in a file, and a truth value among numbers is 1 or 0."""
    series = []
    for name, values in zip(feature_map.columns, _in_order(columns, feature_map.columns, "The request"), strict=True):
        if feature_map.type_of(name) != "number":
            series.append(_texts(name, values))
        elif str in map(type, values):
            series.append(_texts(name, [int(value) if type(value) is bool else value for value in values]))
        else:
            series.append(_numbers(name, values))
    return _encode_frame(feature_map, pl.DataFrame(series), limits)


def encode_array(feature_map: FeatureMap, data: bytes, limits: Limits) -> Encoded:
    """An .npy matrix whose columns are the model's."""
    X = npy_matrix(data, limits)
    if X.shape[1] != len(feature_map.columns) or not len(X):
        raise Invalid("shape_mismatch", f"The array has shape {X.shape}. Send rows of {len(encoding.columns)} values.")
    return (
        feature_map.encode(matrix_table("npz", X, None, feature_map.columns), limits)
        if feature_map.special
        else Encoded(X, [])
    )


def _encode_frame(feature_map: FeatureMap, frame: pl.DataFrame, limits: Limits) -> Encoded:
    return feature_map.encode(Table(Reading(format="inline", decimal="."), frame, [], np.arange(frame.height)), limits)


def _in_order(record: dict[str, Any], names: list[str], place: str) -> list[Any]:
    try:
        return [record[name] for name in names]
    except KeyError:
        own = set(names)
        loose = {folded(name): value for name, value in record.items() if name not in own}
        if lacking := [name for name in names if name not in record and folded(name) not in loose]:
            raise Invalid(
                "missing_column",
                f"{place} lacks {listed(lacking)}. Send every column, with null for an empty cell.",
            ) from None
        return [record[name] if name in record else loose[folded(name)] for name in names]


def _column(feature_map: FeatureMap, rows: list[list[Any]], j: int) -> pl.Series:
    name = feature_map.columns[j]
    kind, values = feature_map.type_of(name), [row[j] for row in rows]
    allowed = {int, float, type(None)} if kind == "number" else {str, int, float, bool, type(None)}
    for i, value in enumerate(values):
        if type(value) not in allowed:
            wanted = "a JSON number" if kind == "number" else "text"
            raise Invalid(
                "odd_cell", f"x[{i}], column {quoted(name)}, is {quoted(value)}. It must be {wanted} or null."
            )
    return _numbers(name, values) if kind == "number" else _texts(name, values)


def _numbers(name: str, values: list[Any]) -> pl.Series:
    return pl.Series(name, np.array(values, np.float64), nan_to_null=True)


def _texts(name: str, values: list[Any]) -> pl.Series:
    return tidy(pl.Series(name, [None if value is None else text_of(value) for value in values], pl.String))
