"""Which lines under the header are the table's rows, in text and in sheets. Whatever is passed over is reported."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from statistics import mode
from typing import Any

import numpy as np

from separatrix.common.errors import Invalid, listed
from separatrix.common.schema import Integers, Notice
from separatrix.tables.parsing.grid import Columns, Row, measures_in
from separatrix.tables.parsing.layout import Layout
from separatrix.tables.parsing.stray_rows import SUMMARY, numbered, unclear_footer
from separatrix.tables.source import Source

_MOST_NOTES = 30
_MOST_EXAMINED = 100


@dataclass(frozen=True)
class Lines:
    """The lines under the header, of which the last is not empty."""

    numbers: Integers
    fields: Integers
    extents: Integers  # These count the fields up to the last one that is filled.
    row: Callable[[int], Row]
    is_whole: bool = True  # Text that does not end with a line break may have been cut off.


@dataclass(frozen=True)
class Body:
    height: int  # The first so many of the lines are rows.
    reading: dict[str, Any]  # The fields of `Reading` that tell where the table is.
    warnings: list[Notice]


def find_body(layout: Layout, lines: Lines, source: Source) -> Body:
    height = _height(layout, lines, source) if len(lines.numbers) else 0
    footer = lines.numbers[height:][lines.extents[height:] > 0]
    height = len(np.trim_zeros(lines.extents[:height], "b")) if len(footer) else height
    short, beside = _misfits(layout, lines, height)
    first_note = [lines.row(int(lines.numbers.searchsorted(line))) for line in footer[:1]]
    further = layout.header[1:]
    places = {
        "above the table": [row.line for row in layout.above],
        "as more of the header": [row.line for row in further],
        "under the table": footer,
        "beside the table": [row.line for row in layout.header if row.extent > len(layout.names)] + beside.tolist(),
    }
    warnings = []
    if passed := [f"{place}, {numbered(numbers)}" for place, numbers in places.items() if len(numbers)]:
        message = f"Not read as data: {'; '.join(passed)}. To change that, send skip_rows, header_rows or skip_footer."
        warnings.append(Notice(code="lines_passed_over", message=message))
    if len(short):
        message = f"The last cells are missing, and were read as empty, on {numbered(short)}."
        warnings.append(Notice(code="short_rows", message=message))
    written = set(layout.header[0].filled if layout.header else ())
    if renamed := [name for name in layout.names if name not in written and name.rpartition(".")[0] in written]:
        message = f"The header repeats some names, so their later columns are called {listed(renamed)}."
        warnings.append(Notice(code="columns_renamed", message=message))
    reading = {
        "header": bool(layout.header),
        "skip_rows": layout.skip_rows,
        "header_rows": len(layout.header),
        "skip_footer": int(footer[-1] - footer[0] + 1) if len(footer) else 0,
        "checksums": [row.checksum for row in further + first_note],
    }
    return Body(height, reading, warnings)


def _height(layout: Layout, lines: Lines, source: Source) -> int:
    """Return the number of lines before the footer."""
    numbers = lines.numbers
    known = source.earlier or source.expected
    if source.options.skip_footer is not None:
        return int(numbers.searchsorted(numbers[-1] - source.options.skip_footer, "right"))
    if known and known.reading and known.reading.skip_footer:
        height = int(numbers.searchsorted(numbers[-1] - known.reading.skip_footer, "right"))
        if lines.row(height).checksum in known.reading.checksums:
            return height
    start = max(0, len(numbers) - 2 * _MOST_NOTES)
    filled = (start + np.flatnonzero(lines.extents[start:])).tolist()
    breaks = (1 + np.flatnonzero(np.diff(numbers[filled]) > 1)).tolist()
    last = lines.row(len(numbers) - 1)
    is_sentence = " " in last.cells[0] and not any(" " in row.cells[0] for row in layout.body[:1])
    if len(layout.names) < 2 or not (breaks or is_sentence or len(last.filled) < len(layout.names)):
        return len(numbers)
    tail = [lines.row(at) for at in filled]
    # A footer is shorter than the table. Blank lines set it apart, unless the table has them too.
    earliest = max(len(tail) // 2 + 1, len(tail) - _MOST_NOTES)
    apart = breaks[0] if breaks and breaks[0] >= earliest else len(tail)
    head = [row for row in layout.body if row.line < tail[0].line]
    width = mode(row.extent for row in head + tail[:earliest])
    columns = Columns(head + [row for row in tail[:apart] if 2 * len(row.filled) > width and row is not tail[-1]])

    def is_note(at: int) -> bool:
        row = tail[at]
        is_sparse = len(row.filled) < width
        if at > apart and is_sparse and is_note(apart):
            return True
        if columns.recurs(row) or (layout.header and row.text == layout.header[0].text):
            return False
        is_summary = any(map(SUMMARY.fullmatch, row.filled)) and not _recurs_in(row, tail[apart:])
        if at >= apart and (is_summary or columns.clashes(row)):
            return True
        first = row.cells[0]
        is_phrase = not first.isalnum() and any(n > 1.5 for n in columns.strangers(Row(row.line, [first])))
        if row.extent == 1 < width and any(map(str.isalpha, first)) and not measures_in([row]):
            is_cut = not lines.is_whole or any(value.startswith(first) for value in columns.values[0])
            if is_phrase or (at >= apart and not first.isalnum()) or (len(row.cells) == 1 and not is_cut):
                return True
        clashes = columns.clashes(row)
        is_prose = " " in first and (len(clashes) > 1 or row.extent > width or bool(columns.strangers(row)))
        return (first in clashes and (is_sparse or is_prose)) or (is_phrase and bool(clashes))

    end = len(tail)
    while end > earliest and is_note(end - 1):
        end -= 1
    block = tail[apart:end]
    is_strange = all(columns.strangers(row) and not columns.recurs(row) and not _recurs_in(row, block) for row in block)
    if block and is_strange and not known:
        raise unclear_footer(block[0].line, block[0].filled, int(numbers[-1]))
    return filled[end] if end < len(tail) else len(numbers)


def _recurs_in(row: Row, rows: list[Row]) -> bool:
    return Columns([other for other in rows if other is not row]).recurs(row)


def _misfits(layout: Layout, lines: Lines, height: int) -> tuple[Integers, Integers]:
    """Return the lines that lack their last cells, and those with cells beside the table. Refuse any that is broken."""
    width = len(layout.names)
    fields, extents = lines.fields[:height], lines.extents[:height]
    is_short = (extents > 0) & (fields < width)
    is_long = extents > width
    if len(odd := np.flatnonzero(is_short | is_long)):
        usual = max([mode(len(row.cells) for row in layout.body), *(len(row.cells) for row in layout.header)])
        is_broken = is_long & ((fields > usual) | (2 * is_long.sum() > height))
        # A file that was cut off ends with a line that is shorter than any other.
        is_broken[-1] |= is_short[-1] and fields[-1] < fields[:-1][extents[:-1] > 0].min(initial=width)
        examined = [at for at in odd[:_MOST_EXAMINED].tolist() if is_short[at] or fields[at] != np.median(fields[:99])]
        skipped = set(lines.numbers[examined].tolist())
        columns = Columns([row for row in layout.body if row.line not in skipped or 2 * len(odd) > height])
        is_broken[examined] |= np.array([columns.is_shifted(lines.row(at)) for at in examined], bool)
        if is_broken.any():
            at = is_broken.argmax()
            raise Invalid(
                "ragged_row",
                f"Line {lines.numbers[at]} has {fields[at]} fields, but the table has {width} columns. "
                "Correct or remove the line, and quote any value that holds the delimiter. "
                "If the table was misjudged, send delimiter, skip_rows, header_rows or skip_footer.",
            )
    return lines.numbers[:height][is_short], lines.numbers[:height][is_long]
