"""Removes the rows among the data that are not data: the headers of joined files, subtotals and other summaries."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from separatrix.common.errors import Invalid, listed
from separatrix.common.memory import reserve
from separatrix.common.schema import Floats, Integers, Notice
from separatrix.tables.libraries import pl
from separatrix.tables.parsing.cells import as_text, read_numbers, text_of
from separatrix.tables.parsing.distinct import Distinct
from separatrix.tables.parsing.grid import Row
from separatrix.tables.source import Source
from separatrix.tables.table import Reading

_MARKS = "# \ufeff"
_TOTAL = (
    "(?:sub-?|sous-)?tota(?:ls?|le|al|ux)|(?:zwischen|gesamt)?(?:summe|ergebnis)|sum|suma|gesamt|итого?|[合总小][计計]"
)
_STATISTIC = (
    r"average|avg|mean|median|mode|s\.?d|se|sem|st(?:d|andard)?\.? ?(?:dev(?:iation)?|error)?|var(?:iance)?|count|n"
    "|min(?:imum)?|max(?:imum)?|mittelwert|durchschnitt|moyenne|promedio|media|平均值?"
)
SUMMARY = re.compile(rf"(?i)(?:.+ )?(?:{_TOTAL}|{_STATISTIC})[.:]?|(?:{_TOTAL}):? .+")
_NO_CLASS = re.compile(r"(?i)^s\.?d|std|dev|var|error|median|count")  # Unlike Average or Max, these name no class.
_MOST_SUMMARIES = 1_000


def numbered(lines: Sequence[int] | Integers) -> str:
    """
    >>> numbered([3]), numbered(range(1, 13))
    ('line 3', 'lines 1, 2, 3, 4, 5, 6, 7, 8, 9, 10 and 2 more')
    """
    more = f" and {len(lines) - 10:,} more" if len(lines) > 10 else ""
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:10]))}{more}"


def unclear_footer(line: int, cells: list[str], last_line: int) -> Invalid:
    return Invalid(
        "ambiguous_footer",
        f"Line {line} could be data, or a summary under the table: {listed(cells, 6)}. "
        f"Send skip_footer=0 if it is data, or else skip_footer={last_line - line + 1}.",
    )


def without_stray_rows(
    columns: list[pl.Series], lines: Integers, reading: Reading, source: Source
) -> tuple[list[pl.Series], Integers, list[Notice]]:
    """Return the remaining columns and line numbers, and a warning for each kind of row that was dropped."""
    warnings = []
    for code, what, find in (
        ("header_repeated", "repeat the header", _repeated_headers),
        ("totals_left_out", "hold totals or other summaries", _summaries),
    ):
        if rows := find(columns, lines, reading, source):
            warnings.append(Notice(code=code, message=f"Rows that {what} were left out: {numbered(lines[rows])}."))
            kept = np.delete(np.arange(len(lines)), rows)
            columns, lines = [cells.gather(kept) for cells in columns], lines[kept]
    return columns, lines, warnings


def _cells_of(columns: list[pl.Series], at: int) -> list[str]:
    return [text_of(cell) for cells in columns if (cell := cells[at]) is not None]


def _summaries(columns: list[pl.Series], lines: Integers, reading: Reading, source: Source) -> list[int]:
    """Return the rows that have numbers and one word such as Total, and more than that word to show that they sum up.

    A table that has any such rows starts or ends with one, or has a footer.
    """
    texts = [cells for cells in columns if cells.dtype == pl.String and len(cells) > 2]
    titled = [c for c in texts if reading.skip_footer or any(SUMMARY.fullmatch(c[at] or "") for at in (0, -1))]
    if not titled or source.options.skip_footer == 0:
        return []
    title = pl.select(pl.coalesce(cells.str.extract(f"^(?:{SUMMARY.pattern})$", 0) for cells in titled)).to_series()
    if not 0 < title.count() <= min(_MOST_SUMMARIES, len(lines) / 2):
        return []
    reserve("Looking for rows of totals", 40 * len(columns) * len(lines))
    values = np.array([(read_numbers(c, reading).values if c.dtype == pl.String else c).to_numpy() for c in columns])
    is_word = np.array([cells.is_not_null().to_numpy() for cells in columns]) & np.isnan(values)
    words = is_word.sum(axis=0) - sum((cells == title).fill_null(False).to_numpy() for cells in texts)
    is_titled = title.is_not_null().to_numpy()
    is_summary = is_titled & ~np.isnan(values).all(axis=0) & (words <= max(0, np.median(words) - 2))
    rows = np.flatnonzero(is_summary).tolist()
    if not rows:
        return []
    data = np.ma.masked_invalid(values[:, ~is_summary])
    usual_words = np.median(is_word[:, ~is_summary].sum(axis=0))
    groups = {value for cells in titled for value in cells.filter(~is_titled).unique().drop_nulls()}
    footer = int(np.flatnonzero(~is_summary)[-1]) + 1
    grand_total = data.sum(axis=1).filled(np.nan)
    found = []
    for before, at, after in zip([-1, *rows], rows, [*rows[1:], len(lines)], strict=False):
        spans = [span for span in (values[:, before + 1 : at], values[:, at + 1 : after]) if span.shape[1] > 1]
        sums = [np.nansum(span, axis=1) for span in spans] + [grand_total]
        is_sum = any(2 * _agreeing(values[:, at], each) > np.isfinite(values[:, at]).sum() for each in sums)
        first, _, last = title[at].rpartition(" ")
        is_alone = (title == title[at]).sum() == 1
        is_marked = words[at] + 1 != usual_words or (is_alone and (first in groups or (first and last in groups)))
        if at >= footer and is_alone and not (is_sum or is_marked):
            is_beyond = (values[:, at] > 2 * abs(data).max(axis=1)).filled(False).any()
            figures = (each(data, axis=1).filled(np.nan) for each in (np.ma.mean, np.ma.min, np.ma.max))
            is_figure = any(_agreeing(values[:, at], each) == np.isfinite(values[:, at]).sum() for each in figures)
            is_block = len(lines) - footer > 1 and any(map(_NO_CLASS.search, title[footer:]))
            is_marked = (is_beyond and re.search(_TOTAL, title[at].lower())) or is_figure or is_block
            is_open = 2 * len(groups) > len(lines)  # In a column of names, one more is no surprise.
            if not (is_marked or is_open or source.expected or source.options.skip_footer):
                raise unclear_footer(lines[at], _cells_of(columns, at), lines[-1])
        if is_sum or (is_marked and (at >= footer or re.search(_TOTAL, title[at].lower()) or first in groups)):
            found.append(at)
    # A word that is also the value of ordinary rows is a value everywhere.
    ordinary = set(title.gather(np.setdiff1d(np.flatnonzero(is_titled), found)))
    return [at for at in found if title[at] not in ordinary]


def _agreeing(written: Floats, computed: Floats) -> int:
    """Count the written numbers that are the computed ones, but for rounding."""
    return int((np.isclose(written, computed, rtol=0.005) & (written != 0)).sum())


def _repeated_headers(columns: list[pl.Series], lines: Integers, reading: Reading, source: Source) -> list[int]:
    named = [cells for cells in columns if not cells.name.startswith("Unnamed: ")]
    words = [cells for cells in named if cells.dtype == pl.String]
    # An older model, which did not record how its file was read, may have learned from such a row.
    if not reading.header or len(named) < 2 or not words or (source.expected and not source.expected.reading):
        return []
    titles = {cells.name for cells in named}  # A repeated name has had a number added.
    names = _spelling(pl.Series([first if (first := c.name.rpartition(".")[0]) in titles else c.name for c in named]))
    values, codes, _ = Distinct.of(min(words, key=pl.Series.estimated_size))
    rows = _spelling(values).is_in(names.implode()).gather(codes).arg_true()
    for cells in named:
        if not len(rows):
            break
        rows = rows.filter(_spelling(cells.gather(rows)).is_in(names.implode()))
    # The names are just values if every column has them in other rows too.
    if not len(rows) or all(_spelling(cells).is_in(names.implode()).sum() > len(rows) for cells in words):
        return []
    for cells, name in zip(named, names, strict=True):
        if len(moved := rows.filter(_spelling(cells.gather(rows)) != name)):
            raise Invalid(
                "ragged_row",
                f"Line {lines[moved[0]]} repeats the header with its columns in another order. "
                "Give the joined files one order, or upload them as parts of a dataset.",
            )
    below = {row + step for row in rows for step in range(1, reading.header_rows or 1) if row + step < len(lines)}
    return sorted({*rows, *(at for at in below if Row(at, _cells_of(columns, at)).checksum in reading.checksums)})


def _spelling(cells: pl.Series) -> pl.Series:
    """Return the cells in lower case, stripped of spaces, # and byte-order marks at either end."""
    return as_text(cells).str.strip_chars(_MARKS).str.to_lowercase()
