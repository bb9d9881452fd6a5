"""Weka's ARFF, dense or sparse. The types that its header declares are final.

SciPy's reader lacks strings and the sparse form, and liac-arff lacks dates, so the format's few rules are here.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from separatrix.common.errors import Invalid, listed, quoted
from separatrix.common.memory import reserve
from separatrix.tables.formats.delimited_lines import UNIT, Quoting, unquote
from separatrix.tables.libraries import pl
from separatrix.tables.parsing.column_types import typed_table
from separatrix.tables.source import Source
from separatrix.tables.table import ColumnType, Reading, Table
from separatrix.tables.verbatim import included_positions, with_verbatim

LOOKS_LIKE_ARFF = re.compile(rb"(?i)(?:\s*+%[^\n]*+)*+\s*+@relation\s")

_QUOTED_OR_COMMENT = re.compile(
    r"""('(?<![^\s,{}]')(?:(?:[^'\\\n]++|\\.)*+')?|"(?<![^\s,{}]")(?:(?:[^"\\\n]++|\\.)*+")?|%.*)"""
)
_AS_SPACES = {",": " ", "\t": " ", "\xa0": " ", "{": " { ", "}": " } "}
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
# The fields of Java's SimpleDateFormat, as strptime spells them.
_DATE_FIELDS = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d"},
    **{"HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "m": "%M", "ss": "%S", "s": "%S", "SSS": "%f"},
    **{"a": "%p", "EEEE": "%A", "EEE": "%a", "Z": "%z", "X": "%z", "XX": "%z", "XXX": "%z"},
}

Lines = Iterator[tuple[int, list[str]]]


@dataclass(frozen=True)
class Attribute:
    name: str
    type: ColumnType | None  # None for a string, which may be a category or free text.
    parse: Callable[[str], float | str]  # It raises ValueError or KeyError for a value of another type.
    wanted: str  # What a value must be, in words.
    omitted: str = "?"  # What a sparse row means by leaving the attribute out.


def read_arff(data: bytes, source: Source) -> Table:
    reserve("Splitting the file into values", 30 * len(data))
    lines = _lines(data)
    attributes = _header(lines, source)
    body = list(lines)
    cells = len(body) * len(attributes)
    filled = sum(len(tokens) for _, tokens in body)
    omitted_bytes = len(body) * sum(len(attribute.omitted) for attribute in attributes)
    source.admit_cells(cells, filled=filled, text_bytes=omitted_bytes, peak=32 * cells + omitted_bytes)
    numbers = [number for number, _ in body]
    rows = [_row(number, tokens, attributes) for number, tokens in body]
    by_attribute = zip(attributes, zip(*rows, strict=True), strict=False)
    columns = [_column(attribute, tokens, numbers) for attribute, tokens in by_attribute]
    types = (attribute.type or _string_type(cells) for attribute, cells in zip(attributes, columns, strict=False))
    declared = {cells.name: type for cells, type in zip(columns, types, strict=True) if type}
    table = typed_table(columns, np.array(numbers), Reading(format="arff", header=True), source, declared)
    included = {
        attributes[at].name: [None if row[at] == "?" else _unquoted(row[at]) for row in rows]
        for at in included_positions([attribute.name for attribute in attributes], source)
    }
    return with_verbatim(table, included, np.array(numbers))


def _lines(data: bytes) -> Lines:
    """Yield the number and the tokens of each line, by respelling the file as text that is delimited by spaces.

    A value keeps its own quotes inside those of the delimited text, since '?' and '{' differ from ? and {.
    """
    parts = _QUOTED_OR_COMMENT.split(data.decode() + "\n")
    for old, new in _AS_SPACES.items():
        parts[::2] = [plain.replace(old, new) for plain in parts[::2]]
    parts[1::2] = ["" if value[0] == "%" else '"' + value.replace('"', '""') + '" ' for value in parts[1::2]]
    text = np.frombuffer("".join(parts).encode(), np.uint8)
    output = np.empty_like(text)
    numbers = np.empty(data.count(b"\n") + 1, np.int64)
    size, count = unquote(text, Quoting(ord(" "), ord('"'), -1, False, False), output, numbers)
    for number, record in zip(numbers[:count].tolist(), output[:size].tobytes().decode().split("\n"), strict=False):
        tokens = record.removesuffix(UNIT).split(UNIT)
        if "'" in tokens or '"' in tokens:
            raise _unreadable(number, "opens a quote that it does not close. Close it")
        yield number, tokens


def _unquoted(token: str) -> str:
    if not token.startswith(("'", '"')):
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])


def _header(lines: Lines, source: Source) -> list[Attribute]:
    attributes: list[Attribute] = []
    for number, (keyword, *rest) in lines:
        if keyword.lower() == "@data" and attributes:
            break
        if keyword.lower() == "@attribute" and len(rest) > 1:
            attributes.append(_attribute(number, *rest))
            source.limits.check("max_columns", len(attributes), "Columns in the file", "Use .npz or LIBSVM")
        elif keyword.lower() != "@relation":
            raise _unreadable(number, "is not '@attribute name type'. Declare each column so, and then write @data")
    if repeated := [name for name, count in Counter(each.name for each in attributes).items() if count > 1]:
        raise Invalid("duplicate_column", f"The header repeats {listed(repeated)}. Give each attribute its own name.")
    return attributes


def _attribute(line: int, name: str, type: str, *rest: str) -> Attribute:
    name = _unquoted(name)
    match type.lower(), rest:
        case "numeric" | "real" | "integer", _:
            return Attribute(name, "number", _number, "a number", omitted="0")
        case "{", [first, *_, "}"]:
            values = {value: value for value in map(_unquoted, rest[:-1])}
            return Attribute(name, "category", values.__getitem__, f"one of {listed(values)}", omitted=first)
        case "string", _:
            return Attribute(name, None, str, "text")
        case "date", []:
            return Attribute(name, "date", lambda text: datetime.fromisoformat(text).isoformat(), "an ISO date")
        case "date", _:
            return _date_attribute(line, name, " ".join(map(_unquoted, rest)))
    raise _unreadable(line, f"declares the type {quoted(type)}. Use numeric, string, date or values in braces")


def _number(text: str) -> float:
    if math.isinf(value := float(text)):
        raise ValueError
    return value


def _date_attribute(line: int, name: str, pattern: str) -> Attribute:
    try:
        fields = re.sub(r"'([^']*)'|([A-Za-z])\2*", lambda m: _DATE_FIELDS[m[0]] if m[2] else m[1], pattern)
    except KeyError as error:
        raise _unreadable(line, f"has {error} in its date format. Write the dates as yyyy-MM-dd HH:mm:ss") from None
    is_time = not re.search("%[YyBbmd]", fields)

    def parse(text: str) -> str:
        moment = datetime.strptime(text, fields)  # noqa: DTZ007
        return (moment.time() if is_time else moment).isoformat()

    return Attribute(name, "time" if is_time else "date", parse, f"a date of the form {quoted(pattern)}")


def _row(line: int, tokens: list[str], attributes: list[Attribute]) -> list[str]:
    """Return one token for each attribute, expanding a sparse row."""
    if "{" in tokens[1:]:
        raise _unreadable(line, "gives its row a weight in braces. Put the weights in a column, as weight_column")
    if tokens[0] != "{":
        if len(tokens) != len(attributes):
            raise Invalid(
                "ragged_row",
                f"Line {line} has {len(tokens)} values, but the header declares {len(attributes)}. "
                "Write ? for an empty cell, and quote a value that has a space or a comma.",
            )
        return tokens
    indices = [int(index) for index in tokens[1:-1:2] if index.isdecimal() and len(index) < 10]
    if tokens[-1] != "}" or 2 * len(set(indices)) != len(tokens) - 2 or max(indices, default=0) >= len(attributes):
        raise _unreadable(line, f"is not a sparse row. Write {{index value, …}}, with indices below {len(attributes)}")
    row = [attribute.omitted for attribute in attributes]
    for index, token in zip(indices, tokens[2::2], strict=True):
        row[index] = token
    return row


def _column(attribute: Attribute, tokens: Sequence[str], lines: list[int]) -> pl.Series:
    values: dict[str, float | str | None] = dict.fromkeys(tokens)
    for token in values:
        try:
            values[token] = None if token == "?" else attribute.parse(_unquoted(token))
        except (ValueError, KeyError, re.error):
            raise Invalid(
                "odd_cell",
                f"Line {lines[tokens.index(token)]}, column {quoted(attribute.name)}: {quoted(_unquoted(token))} is "
                f"not {attribute.wanted}, as the header declares. Correct the cell, or write ? for an empty one.",
            ) from None
    cells = [values[token] for token in tokens]
    if attribute.type == "number":
        return pl.Series(attribute.name, cells, pl.Float64).fill_nan(None)
    return pl.Series(attribute.name, cells, pl.String)


def _string_type(cells: pl.Series) -> ColumnType | None:
    """Return "category", even for strings that look like numbers or dates, or None if most strings are phrases."""
    return None if 2 * cells.str.contains(r"\p{L}\W*\s\W*\p{L}|\p{Lo}").sum() > cells.count() else "category"


def _unreadable(line: int, complaint: str) -> Invalid:
    return Invalid("unreadable_file", f"Line {line} of the ARFF file {complaint}.")
