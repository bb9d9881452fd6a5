"""Where the table starts in a grid of cells, and whether its first row is a header."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice, pairwise, takewhile
from statistics import median_low

from separatrix.common.errors import Invalid, listed
from separatrix.tables.libraries import pl
from separatrix.tables.parsing.cells import WHOLE, key
from separatrix.tables.parsing.dates import could_be_dates
from separatrix.tables.parsing.numbers import GAPS, parse_numbers
from separatrix.tables.source import Earlier, Source
from separatrix.tables.table import folded, positional_names

HEAD_ROWS = 240
_HEAD_CELLS = 10_000
_MOST_TITLES = 30
_MOST_SKIPPED = 10**6  # The largest `skip_rows`.
_COMMENT = re.compile(r"#+(\s+(?!of )|$)")
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,15}(\.[0-9]+)?")
_MAY_MEASURE = re.compile(r"(?![A-Za-z][A-Za-z_ .-]*\d+$)\D*\d")  # It has a digit, and is not a name such as x_1.
_ORANGE_TYPE = re.compile(r"[cdst]|continuous|discrete|string|text|time|basket")
_ORANGE_ROLE = re.compile(r"(([cimw]|class|ignore|meta|weight|[^\s=]++=\S++)( ++|$))+")


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]  # Trimmed, and not all empty.

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @cached_property
    def text(self) -> str:
        """The row as normalised text, for matching a header with its repeats."""
        return "\t".join(self.filled).lstrip("# \t\ufeff").lower()

    @cached_property
    def extent(self) -> int:
        """The width, less trailing separators."""
        return next(at for at in range(len(self.cells), 0, -1) if self.cells[at - 1])


@dataclass(frozen=True)
class Layout:
    names: list[str]
    header: bool
    skip_rows: int
    body: list[Row]  # The rows of the head that are data.
    first_line: int  # Where the data starts, which may be with empty rows.


def head_of(rows: Iterator[Row]) -> list[Row]:
    """Return enough of the first rows to detect the layout."""
    head = list(islice(rows, _MOST_TITLES + 10))
    return head + list(islice(rows, min(HEAD_ROWS - len(head), _HEAD_CELLS // len(head[-1].cells)) if head else 0))


def find_layout(head: list[Row], source: Source) -> Layout:
    """Find the header, column names and start of the data. `head` is the first non-blank rows after `skip_rows`."""
    if not head:
        raise Invalid("no_rows", "The file is empty.")
    source.limits.check("max_columns", max(row.extent for row in head), "Columns in the file", "Use .npz or LIBSVM")
    comments = len(list(takewhile(lambda row: _COMMENT.match(row.cells[0]), head)))
    if 1 < comments < len(head) and source.options.skip_rows is None:
        head = head[comments - 1 :]  # The last may be the header.
    top, header = _start(head, source)
    first = head[top]
    if first.line - 1 > _MOST_SKIPPED:
        raise Invalid("no_rows", f"The table starts on line {first.line:,}. Remove the empty lines above it.")
    first_line = first.line + header + (2 if header and _is_orange(head[top:]) else 0)
    body = [row for row in head if row.line >= first_line]
    length = Counter(len(row.cells) for row in body or [first]).most_common(1)[0][0]
    width = median_low(row.extent for row in body or [first])
    if header and _COMMENT.match(first.cells[0]) and body:
        first = _uncommented(first, length, source)
        if first.cells[0] == "#" and not width <= first.extent <= length and source.options.header is None:
            return find_layout(body, source)  # The line is a comment, not a header.
    if not header:
        width = max(row.extent for row in body if len(row.cells) == length)
        names = positional_names(length if source.expected else width)
        if source.earlier and width <= len(source.earlier.names) <= length:
            names = source.earlier.names
        starts_file = source.expected and not top and not comments
        return Layout(
            names, False, first.line - 1, body, (source.options.skip_rows or 0) + 1 if starts_file else first_line
        )
    # Keep an unnamed last column only if most rows fill it. Otherwise a stray cell there makes its row ragged.
    titles = first.cells[: max(first.extent, width)]
    if len(titles) == width - 1 == length - 1 and _are_row_names(body, source):
        titles = ["", *titles]  # R writes no title over the row names.
    names = [" ".join(title.split()) or f"Unnamed: {at}" for at, title in enumerate(titles)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise Invalid(
            "duplicate_column",
            f"Line {first.line}, the header, repeats {listed(repeated)}. Give each column its own name, "
            "or send header=false if this line is data.",
        )
    return Layout(names, True, first.line - 1, body, first_line)


def _start(head: list[Row], source: Source) -> tuple[int, bool]:
    """Return the first row of the table, and whether it is a header. A model's own header needs no search."""
    if source.earlier:
        return _Grid(head, source).start_of_part(source.earlier)
    is_known = source.expected and head[0].cells == source.expected.names and source.options.header is not False
    if is_known and not any(row.text == head[0].text for row in head[1:_MOST_TITLES]):
        return 0, True
    return _Grid(head, source).start()


def _known_names(source: Source) -> list[str]:
    known = source.earlier or source.expected
    return known.names if known else [source.target or ""]


def _uncommented(header: Row, length: int, source: Source) -> Row:
    """Return the header without the # that NumPy writes before it. A column may also be named # or "# rooms"."""
    name = _COMMENT.sub("", header.cells[0], count=1)
    if name and header.cells[0] not in _known_names(source):
        return Row(header.line, [name, *header.cells[1:]])
    return Row(header.line, header.cells[1:]) if not name and header.extent == length + 1 else header


def _is_orange(rows: list[Row]) -> bool:
    """Return whether the rows start with Orange's three header lines: names, types or values, and roles or blanks."""
    if len(rows) < 3 or rows[1].line != rows[0].line + 1:
        return False
    types, roles = rows[1:3]
    if roles.line > types.line + 1:
        is_spaced_out = len(rows) > 3 and rows[3].line > roles.line + 1
        return len(types.filled) > 1 and all(map(_ORANGE_TYPE.fullmatch, types.filled)) and not is_spaced_out
    return (
        all(_ORANGE_TYPE.fullmatch(cell) or " " in cell for cell in types.filled)
        and all(map(_ORANGE_ROLE.fullmatch, roles.filled))
        and ("class" in roles.filled or len(roles.filled) < len(types.filled))
    )


def _are_row_names(body: list[Row], source: Source) -> bool:
    """Return whether the first column holds row names: distinct values that are mostly whole numbers or words."""
    cells = [row.cells[0] for row in takewhile(lambda row: len(row.cells) == len(body[0].cells), body)]
    is_enough = len(cells) > 1 or "Unnamed: 0" in _known_names(source)
    fractions = sum(bool(re.fullmatch(r"[+-]?\d*[.,]\d+", cell)) for cell in cells)
    return is_enough and all(cells) and len(set(cells)) == len(cells) > 2 * fractions


def _numbers_and_dates(texts: set[str]) -> set[str]:
    """Return the texts that are numbers or dates. Plain numbers and texts without a digit skip the slower parsers."""
    plain = set(filter(_PLAIN_NUMBER.fullmatch, texts))
    cells = pl.Series(list(filter(_MAY_MEASURE.match, texts - plain)), dtype=pl.String)
    if cells.is_empty():
        return plain
    return plain.union(cells.filter(parse_numbers(cells, ".").values.is_not_null() | could_be_dates(cells)))


class _Grid:
    def __init__(self, rows: list[Row], source: Source) -> None:
        self.rows = rows
        self.source = source
        self.usual = source.expected.reading if source.expected else None
        self._data_below = cache(self._find_data_below)
        self._recurring = cache(self._count_recurring)
        cells = set().union(*(row.filled for row in rows))
        self.measures = _numbers_and_dates(cells)
        self.values = {cell for cell in cells if cell.lower() not in GAPS}
        later = rows[len(rows) // 2 :]
        self.length = Counter(len(row.cells) for row in later).most_common(1)[0][0]
        self.fullness = Counter(len(row.filled) for row in later).most_common(1)[0][0]

    def start(self) -> tuple[int, bool]:
        """Return the first row of the table, and whether it is a header."""
        top = self._top()
        header = self.source.options.header
        return top, self._is_header(top) if header is None else header

    def start_of_part(self, earlier: Earlier) -> tuple[int, bool]:
        """Return `start` for an appended part, which may repeat the dataset's header.

        If it does not, a row that has every field is not skipped as a title.
        """
        names = [folded(name) for name in earlier.names]
        header = self.source.options.header
        full = next((at for at, row in enumerate(self.rows) if len(row.cells) >= len(names)), 0)
        below_titles = self._top()
        top = below_titles if earlier.reading.skip_rows or header else min(full, below_titles)
        for at in (top, below_titles) if earlier.reading.header and header is None else ():
            filled = self.rows[at].filled
            named = sum(folded(cell) in names for cell in filled if cell not in self.measures)
            if 2 * named >= len(filled) or list(map(folded, filled)) == names:
                return at, True
        if header is None:
            is_unclear = earlier.reading.header and not self.measures  # Other names would look like data.
            header = self._is_header(top) if is_unclear else bool(self._over_measures(top))
        return top, header

    def _top(self) -> int:
        """Return the position of the table's first row, skipping only rows that cannot be data."""
        if self.source.options.skip_rows is not None:
            return 0
        if self.usual and (skipped := self.usual.skip_rows):
            at = sum(row.line <= skipped for row in self.rows)
            are_titles = all(len(row.cells) != self.length for row in self.rows[:at])
            if at < len(self.rows) and (self._names_known(at) if self.usual.header else are_titles):
                return at
        for at, row in enumerate(self.rows[: min(_MOST_TITLES, len(self.rows) - 1)]):
            lone = len(row.filled) == 1 < self.fullness and not (self.length == 2 and not row.cells[0])
            if lone and row.filled[0] not in self.measures and not self._recurring(at):
                continue
            if not self._header_follows(at):
                return at
        return min(_MOST_TITLES, len(self.rows) - 1)

    def _header_follows(self, at: int) -> bool:
        row = self.rows[at]
        for later in range(at + 1, min(at + _MOST_TITLES, len(self.rows) - 1)):
            other = self.rows[later]
            if len(other.filled) >= max(2, self.fullness - 1) and len(other.cells) >= self.length - 1:
                words = not self.measures.intersection(other.filled) and not self._recurring(later)
                apart = other.line > self.rows[later - 1].line + 1
                fuller = len(other.filled) - len(row.filled)
                if not words:
                    return False
                if self._over_measures(later) or self._names_known(later):
                    return fuller > 0 or apart or len(row.cells) != len(other.cells) or self._names_known(later)
                return fuller >= len(row.filled)
        return False

    def _is_header(self, at: int) -> bool:
        row = self.rows[at]
        expected = self.source.expected
        if self._names_known(at):
            return True
        words = self._over_measures(at)
        numbers = [cell for cell in row.filled if cell in self.measures]
        if expected and not words:
            known = any(key(cell) in expected.values for cell in row.filled)
            return not (numbers or known or expected.only_text)
        if not numbers:
            return bool(words) or 2 * self._recurring(at) < max(1, len(self._repetitive(at)))
        if self._recurring(at) and len(words) <= len(numbers):
            return False
        strangers = [j for j in self._repetitive(at) if row.cells[j] not in self.measures and self._is_closed(at, j)]
        if not words and not strangers:
            return self._counts_columns(at)
        whole = all(map(WHOLE.fullmatch, numbers))
        if whole and (len(words) > len(numbers) or _consecutive(numbers)):
            return True
        if self.usual and self.usual.header is False:
            return False
        raise Invalid(
            "ambiguous_header",
            f"Line {row.line} could be a header or data: {listed(row.cells, 6)}. Send header=true or header=false.",
        )

    def _counts_columns(self, at: int) -> bool:
        """Return whether the row is pandas' default header: 0, 1, 2, …"""
        cells = self.rows[at].filled
        fractions = any(not WHOLE.fullmatch(c) for row in self.rows[at + 1 :] for c in row.filled if c in self.measures)
        return len(cells) > 2 and cells == [str(n) for n in range(len(cells))] and (fractions or len(cells) > 5)

    def _names_known(self, at: int) -> bool:
        """Return whether the row names the request's target, or the model's columns."""
        cells = {folded(cell) for cell in self.rows[at].filled}
        if expected := self.source.expected:
            named = cells & {folded(name) for name in expected.names}
            enough = 2 * len(named) >= min(len(cells), expected.needed)
            return enough and (len(named) >= expected.needed or not named <= self.measures) and bool(named)
        target = self.source.target
        return target is not None and target not in ("first", "last") and folded(target) in cells

    def _below(self, at: int, j: int) -> list[str]:
        if not self.rows[at].cells[j]:
            return []
        return [row.cells[j] for row in self._data_below(at) if j < len(row.cells) and row.cells[j] in self.values]

    def _find_data_below(self, at: int) -> list[Row]:
        """Return the rows below this one, without copies of it that may be the headers of concatenated files."""
        row = self.rows[at]
        below = self.rows[at + 1 :]
        others = [other for other in below if other.text != row.text]
        stands_out = 5 * len(others) > 4 * len(below) or any(self.measures.intersection(r.filled) for r in others)
        may_be_header = len(row.filled) > 1 and self.measures.isdisjoint(row.filled) and stands_out
        return others if may_be_header else below

    def _over_measures(self, at: int) -> list[str]:
        """Return the row's words that stand over a column of numbers or dates."""
        return [
            cell
            for j, cell in enumerate(self.rows[at].cells)
            if cell not in self.measures and cell in self.values and (below := self._below(at, j))
            if 2 * sum(map(self.measures.__contains__, below)) > len(below)
            if 10 * below.count(cell) < len(below)
        ]

    def _repetitive(self, at: int) -> list[int]:
        """Return the positions of the non-numeric columns in which values repeat below this row."""
        columns = ((j, self._below(at, j)) for j in range(len(self.rows[at].cells)))
        return [j for j, below in columns if len(set(below)) < len(below) and not self.measures.issuperset(below)]

    def _is_closed(self, at: int, j: int) -> bool:
        """Return whether the column has a closed set of values, so that a value seen only once would be unusual."""
        counts = Counter(self._below(at, j))
        return counts.total() >= 20 and min(counts.values()) > 2 and self.rows[at].cells[j].lower() not in GAPS

    def _count_recurring(self, at: int) -> int:
        """Count the row's words that occur again lower in their columns."""
        words = ((j, cell) for j, cell in enumerate(self.rows[at].cells) if cell not in self.measures)
        return sum(key(cell) in map(key, set(self._below(at, j))) for j, cell in words)


def _consecutive(wholes: list[str]) -> bool:
    return len(wholes) > 1 and all(int(key(b)) - int(key(a)) == 1 for a, b in pairwise(wholes))
