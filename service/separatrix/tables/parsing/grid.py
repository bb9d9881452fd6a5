"""Lines of cells, and what their columns usually hold. A line that disagrees with its columns is not data."""

from __future__ import annotations

import re
import zlib
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

from separatrix.tables.libraries import pl
from separatrix.tables.parsing.cells import key
from separatrix.tables.parsing.dates import could_be_dates
from separatrix.tables.parsing.numbers import GAPS, parse_numbers

PLAIN_NUMBER = re.compile(r"-?[0-9]{1,15}(\.[0-9]+)?")
_MAY_MEASURE = re.compile(r"(?![A-Za-z][A-Za-z_ .-]*\d+$)\D*\d")  # It has a digit, and is not a name such as x_1.


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]  # They are trimmed.

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @cached_property
    def text(self) -> str:
        """The row as normalised text, for matching a header with its repeats."""
        return "\t".join(self.filled).lstrip("# \t\ufeff").lower()

    @property
    def checksum(self) -> int:
        return zlib.crc32(self.text.encode())

    @cached_property
    def extent(self) -> int:
        """The width, less trailing separators."""
        return next((at for at in range(len(self.cells), 0, -1) if self.cells[at - 1]), 0)


def measures_in(rows: list[Row]) -> set[str]:
    """Return the cells that are numbers or dates. Plain numbers and texts without a digit skip the slower parsers."""
    texts = set().union(*(row.filled for row in rows))
    plain = set(filter(PLAIN_NUMBER.fullmatch, texts))
    cells = pl.Series(list(filter(_MAY_MEASURE.match, texts - plain)), dtype=pl.String)
    if cells.is_empty():
        return plain
    return plain.union(cells.filter(parse_numbers(cells, ".").values.is_not_null() | could_be_dates(cells)))


class Columns:
    """What the columns of these rows of data hold."""

    def __init__(self, rows: list[Row]) -> None:
        columns = zip_longest(*(row.cells for row in rows), fillvalue="")
        self.values = [Counter(cell for cell in cells if cell and cell.lower() not in GAPS) for cells in columns]
        self._rows = rows

    @cached_property
    def _measures(self) -> set[str]:
        return measures_in(self._rows)

    def _words(self, row: Row) -> list[tuple[str, Counter[str]]]:
        """Return the row's words, each with the values of its column."""
        measures = measures_in([row])
        pairs = zip(row.cells, self.values, strict=False)
        return [(cell, values) for cell, values in pairs if cell and cell not in measures and cell.lower() not in GAPS]

    def _is_measured(self, values: Counter[str]) -> bool:
        return sum(count for cell, count in values.items() if cell in self._measures) > max(1, 0.8 * values.total())

    def recurs(self, row: Row) -> bool:
        """Return whether some word of the row is also elsewhere in its column."""
        return any(cell in values or key(cell) in map(key, values) for cell, values in self._words(row))

    def clashes(self, row: Row) -> list[str]:
        """Return the row's new words in columns of numbers or dates."""
        return [cell for cell, values in self._words(row) if cell not in values and self._is_measured(values)]

    def strangers(self, row: Row) -> list[float]:
        """Return the length of each new word in a column of a few recurring values, relative to the longest of them."""
        return [
            len(cell) / max(map(len, values))
            for cell, values in self._words(row)
            if cell not in values and values.total() >= 10 and 10 * list(values.values()).count(1) <= values.total()
            if not self._is_measured(values)
        ]

    def is_shifted(self, row: Row) -> bool:
        """Return whether some cell of the row seems to belong to another column, or to none."""
        new = [cell for cell, values in self._words(row) if cell not in values]
        is_remark = len(row.cells) == 1 and self.strangers(row)
        return bool(is_remark or self.clashes(row)) or any(values[cell] > 2 for cell in new for values in self.values)
