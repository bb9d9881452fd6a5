"""JSON files: a document that holds a table, or one record on each line. Nested objects become dotted columns."""

from __future__ import annotations

import io
import math
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from operator import itemgetter
from typing import Any

import numpy as np
from pydantic_core import from_json

from separatrix.common.documents import parsed_bytes, within_nesting
from separatrix.common.errors import Invalid, quoted
from separatrix.common.memory import reserve
from separatrix.limits import Limits
from separatrix.tables.formats.json_shapes import shape_of
from separatrix.tables.formats.matrices import all_finite, inline_matrix, labelled_matrix
from separatrix.tables.formats.typed_values import TypedColumn, as_json, member_prefix, table_of, typed_column, written
from separatrix.tables.source import Source
from separatrix.tables.table import Format, Reading, Table, folded
from separatrix.tables.verbatim import included_positions, parse_with_numerals, verbatim, with_verbatim

LOOKS_LIKE_JSON = re.compile(rb'\s*(?:(?://|#|```)[^\n]*\n\s*)?(\[\s*[\[\]{]|\{\s*["}])')
# Matches JSON Lines. Within a single document, objects would have a comma between them.
_LINES = re.compile(rb"\s*\{[^\n]*\}[ \t]*\n\s*(\{|$)")
_PLAIN_KEY = re.compile(r"[^\s.]+( [^\s.]+)*")
_JSON_LIST = re.compile(r'\[(".*"|[-\d.,]*)\]')
_PLACE = re.compile(r"(.*) at line (\d+) column (\d+)", re.DOTALL)

Records = Iterable[tuple[int, Any]]  # Each record comes with its number in the file.
Columns = dict[str, tuple[list[int], list[Any]]]  # For each key, the rows that have it and their values.


def read_json(data: bytes, source: Source) -> Table:
    limits = source.limits
    reserve("Collecting the file's values", 2 * len(data) + 100 * data.count(b":"))
    if _LINES.match(data) and b"\n" in data.strip():
        reserve("Parsing the JSON", parsed_bytes(max(io.BytesIO(data), key=len)))
        records = ((number, _parsed(line, limits, number)) for number, line in _lines(data))
        return _table("jsonl", records, lambda: ((n, parse_with_numerals(line)) for n, line in _lines(data)), source)
    # A document is parsed whole, into objects ten times its size.
    limits.check("max_file_bytes", 4 * len(data), "Four times the bytes in the JSON file", "Use JSON Lines")
    reserve("Parsing the JSON", parsed_bytes(data))
    document = _parsed(data, limits)
    is_inline = isinstance(document, dict) and document.keys() <= {"x", "y", "feature_names"}
    if is_inline and all(isinstance(document.get(name), list) for name in "xy"):
        names = list(map(str, given)) if isinstance(given := document.get("feature_names"), list) else None
        table = labelled_matrix(inline_matrix(document["x"]), document["y"], names)
        return replace(table, matrix=all_finite(table.matrix))
    reserve("Collecting the file's values", 2 * len(data) + 100 * data.count(b","))
    records_of, header = shape_of(document, source)
    numbered = enumerate(records_of(document), 1)
    table = _table("json", numbered, lambda: enumerate(records_of(parse_with_numerals(data)), 1), source)
    return replace(table, reading=table.reading.model_copy(update={"header": header}))


def _lines(data: bytes) -> Iterator[tuple[int, bytes]]:
    return ((number, line.rstrip()) for number, line in enumerate(io.BytesIO(data), 1) if not line.isspace())


def _parsed(data: bytes, limits: Limits, first_line: int = 1) -> Any:
    """Parse JSON. NaN is accepted although it is not JSON, since Python writes it for an empty cell."""
    try:
        document = from_json(data, allow_inf_nan=True)
    except ValueError as error:
        place = _PLACE.fullmatch(str(error))
        where = f" (line {first_line + int(place[2]) - 1}, column {place[3]})" if place else ""
        detail = f"Could not read the file as JSON{where}: {place[1] if place else error}. Correct it there."
        raise Invalid("invalid_json", detail) from None
    return within_nesting(document, len(data), limits, "the file")


def _table(format: Format, records: Records, with_numerals: Callable[[], Records], source: Source) -> Table:
    """Build a table from records. `with_numerals` parses them again, if an included column has floats."""
    columns, lines = _collected(format, records, source)
    table = table_of(_typed(columns, len(lines), source), np.array(lines), Reading(format=format, header=True), source)
    names = list(columns)
    included = {}
    as_written: Columns = {}
    for at in included_positions(names, source):
        rows, values = columns[names[at]]
        if float in map(type, values):
            as_written = as_written or _collected(format, with_numerals(), source)[0]
            pairs = zip(values, as_written[names[at]][1], strict=True)
            values = [numeral if type(value) is float and math.isfinite(value) else value for value, numeral in pairs]
        included[names[at]] = _spread(list(map(verbatim, values)), rows, len(lines))
    return with_verbatim(table, included, np.array(lines))


def typed_records(records: Sequence[dict[str, Any]], source: Source) -> list[TypedColumn]:
    """Return the columns of a request's records. Text is trimmed as it is for a prediction."""
    columns = _alike(records, source) or _collected("inline", enumerate(records), source)[0]
    for _, values in columns.values():
        values[:] = [value.strip() or None if type(value) is str else value for value in values]
    return _typed(columns, len(records), source)


def _alike(records: Sequence[dict[str, Any]], source: Source) -> Columns | None:
    """Return the columns if the records are flat and have the same plain keys, or else None. This is the fast path."""
    names = list(records[0]) if records else []
    is_plain = len(names) <= source.limits.max_columns and all(map(_PLAIN_KEY.fullmatch, names))
    if not is_plain or set(map(len, records)) != {len(names)}:
        return None
    rows = list(range(len(records)))
    try:
        columns = {name: (rows, list(map(itemgetter(name), records))) for name in names}
    except KeyError:
        return None
    return None if any({dict, list}.intersection(map(type, values)) for _, values in columns.values()) else columns


def _typed(columns: Columns, height: int, source: Source) -> list[TypedColumn]:
    cells = len(columns) * height
    source.admit_cells(cells, filled=sum(len(rows) for rows, _ in columns.values()), peak=12 * cells)
    return [typed_column(name, _spread(values, rows, height)) for name, (rows, values) in columns.items()]


def _collected(format: Format, records: Records, source: Source) -> tuple[Columns, list[int]]:
    columns: Columns = {}
    spellings: dict[str, str] = {}
    lines: list[int] = []
    most_columns = source.limits.max_columns
    # An older model may know whole lists as categories, spelled as JSON.
    known = source.expected.values if source.expected else ()
    write_list = as_json if any(map(_JSON_LIST.fullmatch, known)) else written
    for number, record in records:
        if not isinstance(record, dict):
            place = "Line" if format == "jsonl" else "Record"
            raise Invalid(
                "unreadable_file", f'{place} {number} is {quoted(record)}. Each must be an object: {{"a": 1}}.'
            )
        fields = dict(islice(_flattened(record, write_list), most_columns + 1))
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
        if fields or source.expected or format == "inline":  # An empty record may need a prediction or have a label.
            lines.append(number)
    # Drop the column that a null object creates, since its members already have their own columns.
    names = sorted(columns)
    for name in names:
        after = bisect_left(names, f"{name}.")
        has_members = after < len(names) and names[after].startswith(f"{name}.")
        if has_members and all(value is None for value in columns[name][1]):
            del columns[name]
    return columns, lines


def _flattened(record: dict[str, Any], write_list: Callable[[Any], Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if type(value) is dict:
            yield from _flattened(value, write_list, member_prefix(prefix, name))
        else:
            yield prefix + (name.strip() or "Unnamed: 0"), write_list(value) if type(value) is list else value


def _spread(values: list[Any], rows: list[int], height: int) -> list[Any]:
    """Return a column that has these values in these rows, and is empty elsewhere."""
    if len(rows) == height:
        return values
    cells = [None] * height
    for row, value in zip(rows, values, strict=True):
        cells[row] = value
    return cells
