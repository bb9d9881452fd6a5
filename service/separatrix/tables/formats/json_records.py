"""JSON files: an array of records, or one record on each line. Nested objects become dotted columns."""

from __future__ import annotations

import io
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json

from separatrix.documents import parsed_bytes
from separatrix.errors import Invalid, quoted
from separatrix.limits import Limits
from separatrix.memory import reserve
from separatrix.tables.formats.matrices import all_finite, read_inline
from separatrix.tables.formats.typed_values import member_prefix, table_of, typed_column
from separatrix.tables.source import Source
from separatrix.tables.table import Format, Reading, Table, folded

LOOKS_LIKE_JSON = re.compile(rb'\s*(?:(?://|#|```)[^\n]*\n\s*)?(\[\s*[\[\]{]|\{\s*["}])')
# Inside one document, objects have a comma between them.
_LINES = re.compile(rb"\s*\{[^\n]*\}[ \t]*\n\s*(\{|$)")
_PLACE = re.compile(r"(.*) at line (\d+) column (\d+)", re.DOTALL)


def read_json(data: bytes, source: Source) -> Table:
    limits = source.limits
    reserve("Collecting the file's values", 2 * len(data) + 100 * data.count(b":"))
    if _LINES.match(data) and b"\n" in data.strip():
        reserve("Parsing the JSON", parsed_bytes(max(io.BytesIO(data), key=len)))
        lines = ((number, line) for number, line in enumerate(io.BytesIO(data), 1) if not line.isspace())
        return _table("jsonl", ((n, _parsed(line.rstrip(), n)) for n, line in lines), source)
    # A document is parsed whole, into objects ten times its size.
    limits.check("max_file_bytes", 4 * len(data), "Four times the bytes in the JSON file", "Use JSON Lines")
    reserve("Parsing the JSON", parsed_bytes(data))
    document = _parsed(data)
    if isinstance(document, dict):
        if all(isinstance(document.get(name), list) for name in "xy") and document.keys() <= {
            "x",
            "y",
            "feature_names",
        }:
            table = read_inline(document["x"], document["y"], _names(document.get("feature_names")))
            return replace(table, matrix=all_finite(table.matrix))
        lists = [
            value for value in document.values() if isinstance(value, list) and value and isinstance(value[0], dict)
        ]
        document = lists[0] if len(lists) == 1 else [document]
    return _table("json", enumerate(document, 1), source)


def _parsed(data: bytes, first_line: int = 1) -> Any:
    """NaN is not JSON, but it is how Python writes an empty cell."""
    try:
        return from_json(data, allow_inf_nan=True)
    except ValueError as error:
        place = _PLACE.fullmatch(str(error))
        where = f" (line {first_line + int(place[2]) - 1}, column {place[3]})" if place else ""
        detail = f"Could not read the file as JSON{where}: {place[1] if place else error}. Correct it there."
        raise Invalid("invalid_json", detail) from None


def _names(names: Any) -> list[str] | None:
    return list(map(str, names)) if isinstance(names, list) else None


def _table(format: Format, records: Iterable[tuple[int, Any]], source: Source) -> Table:
    columns: dict[str, tuple[list[int], list[Any]]] = {}  # The rows that have the key, and their values.
    spellings: dict[str, str] = {}
    lines: list[int] = []
    most_columns = source.limits.max_columns
    for number, record in records:
        if not isinstance(record, dict):
            place = "Line" if format == "jsonl" else "Record"
            raise Invalid(
                "unreadable_file", f'{place} {number} is {quoted(record)}. Each must be an object: {{"a": 1}}.'
            )
        fields = dict(islice(_flattened(record, source.limits, depth=2 if format == "json" else 1), most_columns + 1))
        row = len(lines)
        for name, value in fields.items():
            if name not in columns:
                # The same key in another case is the same column, unless one record has both.
                usual = spellings.setdefault(folded(name), name)
                name = name if usual in fields else usual
                columns.setdefault(name, ([], []))
                source.limits.check("max_columns", len(columns), "Columns in the file", "Use .npz or LIBSVM")
            rows, values = columns[name]
            if rows and rows[-1] == row:  # Of two other spellings in one record, the last counts.
                values[-1] = value
            else:
                rows.append(row)
                values.append(value)
        if fields or source.expected:  # An empty record gets an answer too.
            lines.append(number)
    # An object that is null in one record leaves its members empty, and is no column itself.
    names = sorted(columns)
    for name in names:
        after = bisect_left(names, f"{name}.")
        has_members = after < len(names) and names[after].startswith(f"{name}.")
        if has_members and all(value is None for value in columns[name][1]):
            del columns[name]
    cells = len(columns) * len(lines)
    source.admit_cells(cells, filled=sum(len(rows) for rows, _ in columns.values()), peak=12 * cells)
    typed = (typed_column(name, _spread(values, rows, len(lines))) for name, (rows, values) in columns.items())
    return table_of(typed, np.array(lines), Reading(format=format, header=True), source)


def _flattened(record: dict[str, Any], limits: Limits, depth: int, prefix: str = "") -> Iterator[tuple[str, Any]]:
    _check_depth(depth, limits)
    for name, value in record.items():
        if type(value) is dict:
            yield from _flattened(value, limits, depth + 1, member_prefix(prefix, name))
            continue
        if type(value) is list:
            _check_depth(depth + _depth(value), limits)
            value = to_json(value, inf_nan_mode="null").decode()
        yield prefix + (name.strip() or "Unnamed: 0"), value


def _depth(value: Any) -> int:
    if not isinstance(value, list | dict):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def _check_depth(depth: int, limits: Limits) -> None:
    limits.check("max_nesting", depth, "Levels of nesting in the file", "Flatten it")


def _spread(values: list[Any], rows: list[int], height: int) -> list[Any]:
    """A column that has these values in these rows, and is empty elsewhere."""
    if len(rows) == height:
        return values
    cells = [None] * height
    for row, value in zip(rows, values, strict=True):
        cells[row] = value
    return cells
