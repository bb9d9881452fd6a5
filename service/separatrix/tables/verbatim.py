"""Cells as they were written, for the columns that a prediction copies into its answer."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from separatrix.common.memory import reserve
from separatrix.common.schema import Integers
from separatrix.tables.source import EVERY_COLUMN, Source
from separatrix.tables.table import Table, folded


class Numeral(str):
    """A number with the digits that it was written in. It is a valid JSON number."""

    __slots__ = ()


def parse_with_numerals(document: bytes) -> Any:
    """Parse valid JSON, keeping each number as it was written. The faster parsers turn 1.50 into 1.5.

    >>> parse_with_numerals(b"[1.50, 1e3]")
    ['1.50', '1e3']
    """
    reserve("Parsing the JSON", 6 * len(document) + 200 * document.count(b","))
    return json.loads(document, parse_float=Numeral, parse_int=Numeral)


def verbatim(value: Any) -> Any:
    """Return a typed cell as a value that JSON can hold without loss."""
    if type(value) is float and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if type(value) is float:
        return Numeral(repr(value).removesuffix(".0"))
    return Numeral(value) if type(value) is int else value


def included_positions(names: Sequence[str], source: Source, *, header: bool = True) -> list[int]:
    """Return the positions of the included columns. Without a header, return every position where one might be."""
    expected = source.expected
    if not expected or not expected.included:
        return []
    if expected.included == EVERY_COLUMN:
        return list(range(len(names)))
    wanted = set(map(folded, expected.included))

    def positions_in(layout: Sequence[str]) -> set[int]:
        return {at for at, name in enumerate(layout) if folded(name) in wanted}

    positions = positions_in(names)
    if not header:
        with_target = positions_in(expected.names)
        positions |= with_target | {at - 1 for at in with_target} | positions_in(expected.columns)
    return sorted(at for at in positions if 0 <= at < len(names))


def with_verbatim(table: Table, columns: Mapping[str, list[Any]], lines: Integers) -> Table:
    """Attach the included `columns`, which have a cell for each of `lines`. Lines that the table lacks are dropped."""
    if not columns:
        return table
    if len(lines) > len(table):
        rows = np.searchsorted(lines, table.lines).tolist()
        columns = {name: [cells[row] for row in rows] for name, cells in columns.items()}
    return replace(table, verbatim={name: cells for name, cells in columns.items() if name in table.positions})
