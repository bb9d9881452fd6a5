"""Where the table starts in a grid of cells, and which lines are its header."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice, pairwise, takewhile, zip_longest
from statistics import median_low, mode

from separatrix.common.errors import Invalid, listed
from separatrix.tables.parsing.cells import WHOLE, key
from separatrix.tables.parsing.grid import PLAIN_NUMBER, Columns, Row, measures_in
from separatrix.tables.parsing.numbers import GAPS
from separatrix.tables.source import Earlier, Source
from separatrix.tables.table import folded, positional_names

HEAD_ROWS = 240
_HEAD_CELLS = 10_000
_MOST_TITLES = 30
_MOST_SKIPPED = 10**6  # The largest `skip_rows`.
_COMMENT = re.compile(r"#+(\s+(?!of )|$)")
_MOST_HEADER_ROWS = 5
_YEAR = re.compile(r"(19|20)\d\d")
_ORANGE_TYPE = re.compile(r"[cdst]|continuous|discrete|string|text|time|basket")
_ORANGE_ROLE = re.compile(r"(([cimw]|class|ignore|meta|weight|[^\s=]++=\S++)( ++|$))+")


@dataclass(frozen=True)
class Layout:
    names: list[str]
    above: list[Row]
    header: list[Row]
    body: list[Row]  # The rows of the head that are data.
    skip_rows: int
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
    remarks = comments - 1 if 1 < comments < len(head) and source.options.skip_rows is None else 0
    top, has_header = _start(head[remarks:], source)  # The last comment may be the header.
    top += remarks
    if head[top].line - 1 > _MOST_SKIPPED:
        raise Invalid("no_rows", f"The table starts on line {head[top].line:,}. Remove the empty lines above it.")
    top, end = _header_span(head, top, source) if has_header else (top, top)
    first, body = head[top], head[end:]
    length = mode(len(row.cells) for row in body or [first])
    width = median_low(row.extent for row in body or [first])
    if not has_header:
        width = max(row.extent for row in body if len(row.cells) == length)
        names = positional_names(length if source.expected else width)
        if source.earlier and width <= len(source.earlier.names) <= length:
            names = source.earlier.names
        starts_file = source.expected and not top and not comments
        first_line = (source.options.skip_rows or 0) + 1 if starts_file else first.line
        return Layout(names, head[:top], [], body, first.line - 1, first_line)
    if _COMMENT.match(first.cells[0]) and body:
        first = _uncommented(first, length, source)
        if first.cells[0] == "#" and not width <= first.extent <= length and source.options.has_header is None:
            return replace(layout := find_layout(body, source), above=head[:end] + layout.above)  # It is a comment.
    header = [first, *head[top + 1 : end]]
    # Keep an unnamed last column only if most rows fill it. Otherwise its cells are beside the table.
    titles = _titles(header, source)[: max(width, *(row.extent for row in header))]
    if len(titles) == width - 1 == length - 1 and _are_row_names(body, source):
        titles = ["", *titles]  # R writes no title over the row names.
    first_line = first.line + 3 if _is_orange(head[top:]) and end > top + 1 else header[-1].line + 1
    names = _unique(titles[: _width_before_notes(titles, body, source)])
    return Layout(names, head[:top], header, body, first.line - 1, first_line)


def _header_span(head: list[Row], top: int, source: Source) -> tuple[int, int]:
    """Return the positions of the header's first line and of the first row of data, given one line of the header."""
    given = source.options.header_rows
    end = top + 1 + (given != 1 and _further_lines(head[top:], source))
    # The line above belongs to the header if this one needs it to tell the columns apart, or if it groups them.
    while top and head[top - 1].line + 1 == head[top].line and len(head[top - 1].cells) == len(head[top].cells):
        titles = _titles(head[top:end], source)
        is_incomplete = _repeats(titles) or not all(titles[1 : head[top].extent])
        is_needed = end - top < given if given else is_incomplete or _repeats(head[top - 1].cells)
        if not is_needed or len(head[top - 1].filled) < (1 if given and top == 1 else 2):
            break
        top -= 1
    return top, top + given if given else end


def _further_lines(rows: list[Row], source: Source) -> int:
    """Count the lines under the first that also belong to the header, such as units or a survey's questions."""
    known = source.earlier or source.expected
    checksums = known.reading.checksums if known and known.reading else []
    if remembered := len(list(takewhile(lambda row: row.checksum in checksums, rows[1:]))):
        return remembered
    if _is_orange(rows):
        return 1 + (rows[2].line == rows[1].line + 1)
    years = [cell for row in rows[1:2] for cell in row.filled if PLAIN_NUMBER.fullmatch(cell)]
    if years:
        is_grouped = _repeats(rows[0].cells) or not all(rows[0].cells[1 : rows[1].extent])
        return is_grouped and all(map(_YEAR.fullmatch, years)) and _consecutive(years)
    lines = rows[1:_MOST_HEADER_ROWS]
    # Joined files repeat the whole header. Without its first line, a copy of the second is a repeated row of data.
    is_joined = any(row.text == rows[0].text for row in rows[1:])
    header_texts = {row.text for row in rows[:2] if is_joined}
    below = (row for row in rows[_MOST_HEADER_ROWS:] if row.text not in header_texts)
    pairs = (pair for row in below for pair in zip(lines[0].cells, row.cells, strict=False))
    if rows[0].extent < 2 or any(a == b and a and a.lower() not in GAPS for a, b in pairs):
        return 0  # This spares an ordinary file the closer look.
    for size in range(len(lines), 0, -1):
        header_texts = {row.text for row in rows[: size + 1] if is_joined}
        columns = Columns([row for row in rows[size + 1 :] if row.text not in header_texts])
        if any(row.text == rows[0].text or measures_in([row]) or columns.recurs(row) for row in lines[:size]):
            continue
        evidence = [2 * len(columns.clashes(row)) + sum(n > 2 for n in columns.strangers(row)) for row in lines[:size]]
        if min(evidence) >= 2:
            return size
        is_unclear = size == 1 and (evidence[0] or len(columns.strangers(lines[0])) > 1)
        if is_unclear and not known and not source.options.header_rows:
            raise Invalid(
                "ambiguous_header",
                f"Line {lines[0].line} could be more of the header, or data: {listed(lines[0].filled, 6)}. "
                "Send header_rows=1 if it is data, or else the number of lines in the header.",
            )
    return 0


def _repeats(titles: list[str]) -> bool:
    return any(title and times > 1 for title, times in Counter(titles).items())


def _titles(header: list[Row], source: Source) -> list[str]:
    """Return each column's title, from as many lines as it takes to tell the columns apart."""
    titles = header[0].cells
    for row in header[1:]:
        pairs = list(zip_longest(titles, row.cells, fillvalue=""))
        if not _repeats(titles) and all(upper or not lower for upper, lower in pairs):
            break
        known = {name for name, times in Counter(row.filled).items() if times == 1}.intersection(_known_names(source))
        titles = []
        group = ""
        for upper, lower in pairs:
            group = (upper or group) if lower else ""  # A title also stands over the blanks to its right.
            titles.append(lower if lower in known else " ".join(dict.fromkeys([upper or group, lower])).strip())
    return [" ".join(title.split()) for title in titles]


def _unique(titles: list[str]) -> list[str]:
    """Name the columns as pandas does.

    >>> _unique(["a", "", "a", "a.1"])
    ['a', 'Unnamed: 1', 'a.2', 'a.1']
    """
    taken = set(titles)
    times = Counter[str]()
    names: dict[str, None] = {}
    for at, title in enumerate(titles):
        name = title = title or f"Unnamed: {at}"
        while name in names or (name != title and name in taken):
            times[title] += 1
            name = f"{title}.{times[title]}"
        names[name] = None
    return list(names)


def _width_before_notes(titles: list[str], body: list[Row], source: Source) -> int:
    """Return the table's width, less what stands beside a few of its rows, beyond an empty column."""
    for at in (at for at in range(2, len(titles)) if not titles[at]):
        beyond = [row for row in body if row.extent > at]
        is_wanted = not set(map(folded, titles[at:])).isdisjoint(map(folded, filter(None, _known_names(source))))
        if 2 * len(beyond) < len(body) and not is_wanted and not any(row.cells[at] for row in beyond):
            return at
    return len(titles)


def _start(head: list[Row], source: Source) -> tuple[int, bool]:
    """Return the first row of the table, and whether it is a header. A model's own header needs no search."""
    if source.earlier:
        return _Grid(head, source).start_of_part(source.earlier)
    is_known = source.expected and head[0].cells == source.expected.names and source.options.has_header is not False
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
    """Return whether the first column holds row names: words, or distinct values that are mostly whole numbers."""
    cells = [row.cells[0] for row in takewhile(lambda row: len(row.cells) == len(body[0].cells), body)]
    is_enough = len(cells) > 1 or "Unnamed: 0" in _known_names(source)
    fractions = sum(bool(re.fullmatch(r"[+-]?\d*[.,]\d+", cell)) for cell in cells)
    are_words = len(body[0].cells) > 2 and not any(map(PLAIN_NUMBER.fullmatch, cells))
    return is_enough and all(cells) and len(cells) > 2 * fractions and (are_words or len(set(cells)) == len(cells))


class _Grid:
    def __init__(self, rows: list[Row], source: Source) -> None:
        self.rows = rows
        self.source = source
        self.usual = source.expected.reading if source.expected else None
        self._data_below = cache(self._find_data_below)
        self._recurring = cache(self._count_recurring)
        cells = set().union(*(row.filled for row in rows))
        self.measures = measures_in(rows)
        self.values = {cell for cell in cells if cell.lower() not in GAPS}
        later = rows[len(rows) // 2 :]
        self.length = mode(len(row.cells) for row in later)
        self.fullness = mode(len(row.filled) for row in later)

    def start(self) -> tuple[int, bool]:
        """Return the first row of the table, and whether it is a header."""
        top = self._top()
        header = self.source.options.has_header
        return top, self._is_header(top) if header is None else header

    def start_of_part(self, earlier: Earlier) -> tuple[int, bool]:
        """Return `start` for an appended part, which may repeat the dataset's header.

        If it does not, a row that has every field is not skipped as a title.
        """
        names = [folded(name) for name in earlier.names]
        header = self.source.options.has_header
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
        if at := self._after_preamble():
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
                if not words and other.extent < self.fullness:
                    continue
                if not words:
                    return False
                if self._over_measures(later) or self._names_known(later):
                    return fuller > 0 or apart or len(row.cells) != len(other.cells) or self._names_known(later)
                return fuller >= len(row.filled)
        return False

    def _after_preamble(self) -> int:
        """Return the position of a header that is told from the lines above by its names or by a blank line, or 0."""
        rows = self.rows
        for at in range(min(_MOST_TITLES, len(rows) // 2)):
            is_known = self._names_known(at)
            is_apart = at and rows[at].line > rows[at - 1].line + 1 and self.measures.intersection(rows[at - 1].filled)
            if is_known or (is_apart and self._over_measures(at)):
                is_new = at and all(row.text != rows[at].text for row in rows[:at]) and not self._recurring(at)
                is_full = len(rows[at].filled) >= max(2, self.fullness)
                return at if is_new and is_full and self.measures.isdisjoint(rows[at].filled) else 0
        return 0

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
