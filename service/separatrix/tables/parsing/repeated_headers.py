"""Removes the header rows that are left among the data when files are concatenated."""

from __future__ import annotations

import numpy as np

from separatrix.common.errors import Invalid
from separatrix.common.schema import Integers, Notice
from separatrix.tables.libraries import pl
from separatrix.tables.parsing.cells import as_text
from separatrix.tables.parsing.distinct import Distinct
from separatrix.tables.source import Source

_MARKS = "# \ufeff"


def without_repeated_headers(
    columns: list[pl.Series], lines: Integers, source: Source
) -> tuple[list[pl.Series], Integers, list[Notice]]:
    """Drop the rows that repeat the header. Return the remaining columns and line numbers, and a warning."""
    named = [cells for cells in columns if not cells.name.startswith("Unnamed: ")]
    words = [cells for cells in named if cells.dtype == pl.String]
    # An older model, which did not record how its file was read, may have learned from such a row.
    if len(named) < 2 or not words or (source.expected and not source.expected.reading):
        return columns, lines, []
    names = _spelling(pl.Series([cells.name for cells in named]))
    values, codes, _ = Distinct.of(min(words, key=pl.Series.estimated_size))
    rows = _spelling(values).is_in(names.implode()).gather(codes).arg_true()
    for cells in named:
        if not len(rows):
            break
        rows = rows.filter(_spelling(cells.gather(rows)).is_in(names.implode()))
    # The names are just values if every column has them in other rows too.
    if not len(rows) or all(_spelling(cells).is_in(names.implode()).sum() > len(rows) for cells in words):
        return columns, lines, []
    for cells, name in zip(named, names, strict=True):
        if len(moved := rows.filter(_spelling(cells.gather(rows)) != name)):
            raise Invalid(
                "ragged_row",
                f"Line {lines[moved[0]]} repeats the header with its columns in another order. "
                "Give the joined files one order, or upload them as parts of a dataset.",
            )
    kept = np.delete(np.arange(len(lines)), rows.to_numpy())
    message = (
        f"Rows that repeat the header were left out: {len(rows):,}. The first is number {lines[rows[0]]} in the file."
    )
    return [cells.gather(kept) for cells in columns], lines[kept], [Notice(code="header_repeated", message=message)]


def _spelling(cells: pl.Series) -> pl.Series:
    """Return the cells in lower case, stripped of spaces, # and byte-order marks at either end."""
    return as_text(cells).str.strip_chars(_MARKS).str.to_lowercase()
