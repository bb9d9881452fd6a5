"""Rows to predict that come in a body: lists that follow the model's columns, objects that name them, or .npy."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from separatrix.errors import Invalid, listed, quoted
from separatrix.limits import Limits
from separatrix.tables.cells import text_of
from separatrix.tables.column_types import tidy
from separatrix.tables.encoding import Encoded, Encoding, gap_warnings
from separatrix.tables.libraries import pl
from separatrix.tables.matrices import check_widths, matrix_table, npy_matrix, numeric_rows
from separatrix.tables.table import Reading, Table, folded


def encode_values(encoding: Encoding, x: Sequence[Any], limits: Limits) -> Encoded:
    names = encoding.columns
    rows = [_in_order(row, names, i) if type(row) is dict else row for i, row in enumerate(x)]
    if encoding.special:
        check_widths(rows, len(names), "x")
        frame = pl.DataFrame([_column(encoding, rows, j) for j in range(len(names))])
        return _encode_frame(encoding, frame, limits)
    X = numeric_rows(rows, names, "x", gaps=True)
    gaps = np.isnan(X)
    if not gaps.any():
        return Encoded(X, [])
    missing = Counter(dict(zip(names, gaps.sum(axis=0).tolist(), strict=True)))
    return Encoded(np.where(gaps, encoding.fills, X), gap_warnings(missing, Counter()))


def encode_texts(encoding: Encoding, rows: list[list[Any]], limits: Limits) -> Encoded:
    """Rows that follow the model's columns, with every value written as in a file."""
    if not all(type(value) is str for row in rows for value in row):
        raise Invalid("odd_cell", "Every value of x must be a string.")
    columns = zip(encoding.columns, zip(*rows, strict=True), strict=True)
    frame = pl.DataFrame([tidy(pl.Series(name, values, pl.String)) for name, values in columns])
    return _encode_frame(encoding, frame, limits)


def encode_array(encoding: Encoding, data: bytes, limits: Limits) -> Encoded:
    """An .npy matrix whose columns are the model's."""
    X = npy_matrix(data, limits)
    if X.shape[1] != len(encoding.columns) or not len(X):
        raise Invalid("shape_mismatch", f"The array has shape {X.shape}. Send rows of {len(encoding.columns)} values.")
    return (
        encoding.encode(matrix_table("npz", X, None, encoding.columns), limits) if encoding.special else Encoded(X, [])
    )


def _encode_frame(encoding: Encoding, frame: pl.DataFrame, limits: Limits) -> Encoded:
    return encoding.encode(Table(Reading(format="inline", decimal="."), frame, [], np.arange(frame.height)), limits)


def _in_order(record: dict[str, Any], names: list[str], i: int) -> list[Any]:
    try:
        return [record[name] for name in names]
    except KeyError:
        own = set(names)
        loose = {folded(name): value for name, value in record.items() if name not in own}
        if lacking := [name for name in names if name not in record and folded(name) not in loose]:
            raise Invalid(
                "missing_column",
                f"x[{i}] lacks {listed(lacking)}. Send every column, with null for an empty cell.",
            ) from None
        return [record[name] if name in record else loose[folded(name)] for name in names]


def _column(encoding: Encoding, rows: list[list[Any]], j: int) -> pl.Series:
    name = encoding.columns[j]
    kind, values = encoding.type_of(name), [row[j] for row in rows]
    allowed = {int, float, type(None)} if kind == "number" else {str, int, float, bool, type(None)}
    for i, value in enumerate(values):
        if type(value) not in allowed:
            wanted = "a JSON number" if kind == "number" else "text"
            raise Invalid(
                "odd_cell", f"x[{i}], column {quoted(name)}, is {quoted(value)}. It must be {wanted} or null."
            )
    if kind == "number":
        return pl.Series(name, np.array(values, np.float64), nan_to_null=True)
    return tidy(pl.Series(name, [None if value is None else text_of(value) for value in values], pl.String))
