"""Encodes the rows in a prediction request's body: lists, objects that name the columns, whole columns, or .npy."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from itertools import chain, cycle
from typing import Any

import numpy as np

from separatrix.common.errors import Invalid, listed, quoted
from separatrix.common.schema import Floats
from separatrix.features.encoded import Encoded
from separatrix.features.feature_map import FeatureMap
from separatrix.features.json_matrix import json_matrix
from separatrix.features.readers import Choices, Measure
from separatrix.features.readers.choices import joined
from separatrix.limits import Limits
from separatrix.tables.formats.matrices import check_widths, matrix_table, npy_matrix, numeric_rows
from separatrix.tables.libraries import pl
from separatrix.tables.parsing.cells import json_text, key
from separatrix.tables.parsing.quantities import TwoReadings
from separatrix.tables.parsing.truths import TRUTHS
from separatrix.tables.table import Reading, Table, folded


def encode_rows(feature_map: FeatureMap, x: Sequence[Any], limits: Limits) -> Encoded:
    """Encode JSON rows. This avoids polars, which takes milliseconds even for one row."""
    names = feature_map.columns
    rows = [_in_order(row, names, i) if type(row) is dict else row for i, row in enumerate(x)]
    if len(rows) > 1:
        feature_map.admit(len(rows), limits)
    if feature_map.is_numeric:
        try:
            values = numeric_rows(rows, names, "x", gaps=True)
        except Invalid:  # Slow path: convert the model's `missing_values` and truth values, then try again.
            check_widths(rows, len(names), "x")
            values = numeric_rows(_plain_rows(feature_map, rows), names, "x", gaps=True)
        return feature_map.expand(feature_map.cells(values))
    check_widths(rows, len(names), "x")
    rows = _plain_rows(feature_map, rows)
    cells = map(operator.call, cycle(feature_map.cell_readers), chain.from_iterable(rows))
    try:
        values = np.fromiter(cells, np.float64, len(rows) * len(names)).reshape(len(rows), len(names))
    except (TypeError, ValueError):
        _check_json_types(feature_map, rows)
        # Retry as a table, which reports the bad cell, or reads it by its column if the model has no conventions.
        return encode_columns(feature_map, dict(zip(names, zip(*rows, strict=True), strict=True)), limits)
    bags = [reader.bags([json_text(row[j]) for row in rows]) for j, reader in feature_map.text_readers.items()]
    read = feature_map.cells(values, bags)
    return feature_map.expand(read, texts=lambda j, some: [json_text(row[j]) for row in rows[some]])


def encode_numbers(feature_map: FeatureMap, body: bytes, limits: Limits) -> Encoded | None:
    """Encode a JSON body that has only lists of numbers, as `encode_rows` would. Return None for any other."""
    if not feature_map.is_numeric or limits.max_nesting < 3:
        return None
    values = json_matrix(body, len(feature_map.columns))
    if values is None:
        return None
    if len(values) > 1:
        feature_map.admit(len(values), limits)
    return feature_map.expand(feature_map.cells(values))


def encode_columns(feature_map: FeatureMap, columns: dict[str, Sequence[Any]], limits: Limits) -> Encoded:
    """Encode named columns of equal length. Text is read as in a file, and a boolean among numbers is 1 or 0."""
    series = []
    for name, cells in zip(feature_map.columns, _in_order(columns, feature_map.columns, None), strict=True):
        if isinstance(reader := feature_map.special.get(name), Measure):
            series.append(pl.Series(name, _measured(feature_map, name, reader, cells), nan_to_null=True))
            continue
        if feature_map.type_of(name) == "number":
            cells = [int(cell) if type(cell) is bool else cell for cell in cells]
            if str not in map(type, cells):
                series.append(pl.Series(name, np.array(cells, np.float64), nan_to_null=True))
                continue
        series.append(pl.Series(name, list(map(json_text, cells)), pl.String))
    frame = pl.DataFrame(series)
    return feature_map.encode(Table(Reading(format="inline", decimal="."), frame, [], np.arange(frame.height)), limits)


def encode_array(feature_map: FeatureMap, data: bytes, limits: Limits) -> Encoded:
    """Encode an .npy matrix that has the model's columns, in order."""
    X = npy_matrix(data, limits)
    if X.shape[1] != len(feature_map.columns) or not len(X):
        raise Invalid(
            "shape_mismatch", f"The array has shape {X.shape}. Send rows of {len(feature_map.columns)} values."
        )
    if feature_map.is_numeric:
        return feature_map.expand(feature_map.read_matrix(X, limits))
    return feature_map.encode(matrix_table("npz", X, None, feature_map.columns), limits)


def _plain_rows(feature_map: FeatureMap, rows: list[list[Any]]) -> list[list[Any]]:
    """Replace the model's `missing_values` with None, and truth values in its 0/1 columns with 1 or 0.

    A list of choices becomes the text of its cell.
    """
    conventions = feature_map.conventions
    if lists := {j for j, reader in feature_map.text_readers.items() if isinstance(reader, Choices)}:
        rows = [[joined(cell) if j in lists else cell for j, cell in enumerate(row)] for row in rows]
    if conventions and conventions.missing:
        rows = [[None if cell in conventions.missing else cell for cell in row] for row in rows]
    if conventions and conventions.truths:
        are_truths = [name in conventions.truth_columns for name in feature_map.columns]
        rows = [[_digit(cell) if truth else cell for cell, truth in zip(row, are_truths, strict=True)] for row in rows]
    return rows


def _digit(cell: Any) -> Any:
    truth = TRUTHS.get(key(cell).lower()) if isinstance(cell, str | bool) else None
    return cell if truth is None else int(truth)


def _measured(feature_map: FeatureMap, name: str, reader: Measure, cells: Sequence[Any]) -> Floats:
    """Read a time, duration or quantity column cell by cell, so that a JSON number is never parsed again as text."""
    read = reader.cell_reader()
    missing = feature_map.conventions.missing if feature_map.conventions else ()
    values = np.empty(len(cells))
    for i, cell in enumerate(cells):
        try:
            values[i] = read(None if cell in missing else cell)
        except ValueError as error:
            subject = f"Row {i}, column {quoted(name)}: {quoted(cell)}"
            if isinstance(error, TwoReadings):
                raise Invalid("ambiguous_number", f"{subject} has two readings. Send it as a JSON number.") from None
            raise Invalid("odd_cell", f"{subject} is not {reader.wanted}. Correct it, or send null.") from None
    return values


def _in_order(record: dict[str, Any], names: list[str], row: int | None) -> list[Any]:
    """Return the record's value for each name. Without an exact match, ignore case, spaces and underscores."""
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
        for reader, read, cell in zip(feature_map.readers, feature_map.cell_readers, row, strict=True):
            try:
                read(cell)
            except TypeError:
                place = f"x[{i}], column {quoted(reader.column)}"
                raise Invalid(
                    "odd_cell", f"{place}, is {quoted(cell)}. It must be {reader.json_type} or null."
                ) from None
            except ValueError:
                continue
