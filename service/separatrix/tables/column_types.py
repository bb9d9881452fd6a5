"""Whether a column holds numbers, dates, categories or free text."""

from __future__ import annotations

import re

from separatrix.errors import Invalid
from separatrix.schema import Integers, Notice
from separatrix.tables.cells import read_numbers
from separatrix.tables.dates import could_be_dates, evident_order
from separatrix.tables.libraries import pl
from separatrix.tables.numbers import evident_decimal, is_gap
from separatrix.tables.source import Source
from separatrix.tables.table import Column, ColumnType, Reading, Table
from separatrix.tables.words import word_counts

SAMPLE = 2_000
_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|合计|总计|合計):?")
# Digits that a float would lose: a leading zero, or more than it can hold.
LEADING_ZERO, LONG_WHOLE = r"^[+-]?0\d+$", r"^[+-]?\d{16,}$"


def typed_table(columns: list[pl.Series], lines: Integers, reading: Reading, source: Source) -> Table:
    """The last step of every reader of tables. The columns are Float64 (finite or null) or String."""
    if not len(lines):
        raise Invalid("no_rows", "The file has no rows of data. If its only line is data, send header=false.")
    columns = [tidy(cells) for cells in columns]
    columns = [c for c in columns if c.null_count() < len(c) or not c.name.startswith("Unnamed: ")]
    warnings = []
    if reading.format in ("delimited", "xlsx") and _ends_with_totals(columns):
        message = f"The last row, number {lines[-1]} in the file, holds totals and was left out."
        warnings.append(Notice(code="totals_left_out", message=message))
        columns, lines = [cells[:-1] for cells in columns], lines[:-1]
    written = [_sample(cells) for cells in columns if cells.dtype == pl.String]
    evidence = pl.concat([pl.Series(dtype=pl.String), *written])
    update = {
        "decimal": source.options.decimal or reading.decimal or evident_decimal(evidence),
        "date_order": source.options.date_order or evident_order(evidence.filter(could_be_dates(evidence))),
    }
    reading = reading.model_copy(update=update)
    if source.expected:  # The model has the types.
        typed = [
            (
                cells,
                Column(
                    name=cells.name, type="text" if cells.dtype == pl.String else "number", missing=cells.null_count()
                ),
            )
            for cells in columns
        ]
    else:
        typed = [_typed(cells, reading, source) for cells in columns]
    frame = pl.DataFrame([cells for cells, _ in typed])
    return Table(reading, frame, [column for _, column in typed], lines, warnings=warnings)


def _ends_with_totals(columns: list[pl.Series]) -> bool:
    """Whether the last row has numbers, and no word but one such as Total that no other row has."""
    last = [(cells, cells[-1]) for cells in columns if len(cells) > 2 and cells[-1] is not None]
    words = [(cells, cell) for cells, cell in last if isinstance(cell, str) and re.search(r"[^\W\deE]", cell)]
    if len(words) != 1 or len(last) == 1:
        return False
    cells, word = words[0]
    return bool(_TOTAL.fullmatch(word)) and (cells == word).sum() == 1


def tidy(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells
    cells = cells.str.strip_chars()
    return cells.set(cells == "", None)


def _sample(cells: pl.Series) -> pl.Series:
    present = cells.drop_nulls()
    return present.gather_every(1 + len(present) // SAMPLE)


def _typed(cells: pl.Series, reading: Reading, source: Source) -> tuple[pl.Series, Column]:
    if cells.dtype != pl.String:
        return cells, Column(name=cells.name, type="number", missing=cells.null_count())
    gaps = is_gap(cells)
    kind = _kind(_sample(cells.filter(~gaps)), reading)
    missing = int(gaps.sum()) if kind in ("number", "date") else cells.null_count()
    # Beside other parts, these cells may turn out to be words: 10% and None can be categories.
    is_unsettled = source.stays_text(cells.name) or (missing > cells.null_count() and (source.earlier or gaps.all()))
    if kind == "number" and not is_unsettled and not cells.str.contains(f"{LEADING_ZERO}|{LONG_WHOLE}").any():
        values = read_numbers(cells, reading).values
        if values.null_count() == missing:  # Otherwise the text stays, for the message about the odd cell.
            cells = values.alias(cells.name)
    return cells, Column(name=cells.name, type=kind, missing=missing)


def _kind(sample: pl.Series, reading: Reading) -> ColumnType:
    count = len(sample)
    if not count:
        return "number"
    parsed = read_numbers(sample, reading)
    numeric = sample.filter(parsed.values.is_not_null() | parsed.ambiguous)
    if 2 * len(numeric) >= count:
        whole, odd = numeric.str.contains(r"^[+-]?\d+$").all(), count - len(numeric)
        # A few slips among measurements must fail, but 1, 2, 3, "4+" and 007 are codes.
        mixed = odd >= max(2, count / 10) and numeric.n_unique() <= min(20, max(2, len(numeric) / 2))
        return "category" if whole and (mixed or numeric.str.contains(LEADING_ZERO).any()) else "number"
    if 2 * could_be_dates(sample).sum() >= count:
        return "date"
    words, distinct = word_counts(sample).sum() / count, sample.n_unique()
    varied = 2 * distinct > count
    return "text" if words >= 4 or (varied and words >= (1.5 if distinct > 20 else 2.5)) else "category"
