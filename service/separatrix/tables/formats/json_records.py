"""JSON files: an array of records, or one record on each line. Nested objects become dotted columns."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import orjson

from separatrix.documents import parse_json, parsed_bytes
from separatrix.errors import Invalid, TooLarge, quoted
from separatrix.memory import reserve
from separatrix.tables.formats.matrices import read_inline
from separatrix.tables.libraries import pl
from separatrix.tables.parsing.cells import text_of
from separatrix.tables.parsing.column_types import typed_table
from separatrix.tables.source import Source
from separatrix.tables.table import Format, Reading, Table, folded

LOOKS_LIKE_JSON = re.compile(rb'\s*(?:(?://|#|```)[^\n]*\n\s*)?(\[\s*[\[\]{]|\{\s*["}])')
# Inside one document, objects have a comma between them.
_LINES = re.compile(rb"\s*\{[^\n]*\}[ \t]*\n\s*(\{|$)")
_LONGEST_PREFIX = 1_000  # An object's name is repeated in the name of each column inside it.


def read_json(data: bytes, source: Source) -> Table:
    limits = source.limits
    reserve("Collecting the file's values", 2 * len(data) + 100 * data.count(b":"))
    if b"NaN" in data:  # Not JSON, but it is how Python writes an empty cell.
        data = re.sub(rb'("(?:[^"\\]++|\\.)*+"?)|NaN', lambda match: match[1] or b"null", data)
    if _LINES.match(data) and b"\n" in data.strip():
        reserve("Parsing the JSON", parsed_bytes(max(io.BytesIO(data), key=len)))
        lines = ((number, line) for number, line in enumerate(io.BytesIO(data), 1) if not line.isspace())
        return _table("jsonl", ((n, parse_json(line.rstrip(), limits, "the file", n)) for n, line in lines), source)
    # A document is parsed whole, into objects ten times its size.
    limits.check("max_file_bytes", 4 * len(data), "Four times the bytes in the JSON file", "Use JSON Lines")
    reserve("Parsing the JSON", parsed_bytes(data))
    document = parse_json(data, limits, "the file")
    if isinstance(document, dict):
        if all(isinstance(document.get(name), list) for name in "xy") and document.keys() <= {
            "x",
            "y",
            "feature_names",
        }:
            return read_inline(document["x"], document["y"], _names(document.get("feature_names")))
        lists = [
            value for value in document.values() if isinstance(value, list) and value and isinstance(value[0], dict)
        ]
        document = lists[0] if len(lists) == 1 else [document]
    return _table("json", enumerate(document, 1), source)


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
        if not record:
            continue
        fields = dict(islice(_flattened(record), most_columns + 1))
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
        if fields:
            lines.append(number)
    cells = len(columns) * len(lines)
    source.admit_cells(cells, filled=sum(len(rows) for rows, _ in columns.values()), peak=12 * cells)
    series = [_spread(_cells(values), rows, len(lines)).alias(name) for name, (rows, values) in columns.items()]
    return typed_table(series, np.array(lines), Reading(format=format, header=True), source)


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    if len(prefix) > _LONGEST_PREFIX:
        detail = f"The name of the object {quoted(prefix)} has over {_LONGEST_PREFIX:,} characters. Shorten it."
        raise TooLarge("too_large", detail)
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + (name.strip() or "Unnamed: 0"), value


def _spread(values: pl.Series, rows: list[int], height: int) -> pl.Series:
    """A column that has these values in these rows, and is empty elsewhere."""
    return values if len(rows) == height else values.clear(height).scatter(rows, values)


def _cells(values: list[Any]) -> pl.Series:
    if {int, float, type(None)}.issuperset(map(type, values)):
        numbers = np.array(values, np.float64)
        if not (np.abs(numbers) >= 2**53).any():
            return pl.Series(numbers, nan_to_null=True)
    return pl.Series([_text(value) for value in values], dtype=pl.String)


def _text(value: Any) -> str | None:
    return None if value is None else orjson.dumps(value).decode() if isinstance(value, list) else text_of(value)
