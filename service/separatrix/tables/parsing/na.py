"""Whether NA among words is an empty cell, as R writes one, or a value such as the code of Namibia."""

from __future__ import annotations

import re

from separatrix.tables.libraries import pl
from separatrix.tables.parsing.cells import key
from separatrix.tables.parsing.numbers import is_gap, parse_numbers
from separatrix.tables.source import Source
from separatrix.tables.table import folded

_SAMPLE = 200


def quotes_all_text(start: str) -> bool:
    """Return whether the start of a file has no word outside quotes. A bare NA is then empty, and "NA" is text.

    >>> quotes_all_text('"a","b"\\n"NA",NA\\n"US",1e-3'), quotes_all_text('"a","b"\\nNA,1\\nUS,2')
    (True, False)
    """
    return '"' in start and not re.search(r"[^\W\d_eE]", re.sub(r'"[^"]*"?|NA|NaN|Inf|TRUE|FALSE|\b\w+$', "", start))


def without_na(columns: list[pl.Series], source: Source) -> list[pl.Series]:
    """Return the columns, with null for each NA that stands for a missing value.

    With a model, NA is missing in columns of its categories and labels, unless the model knows NA as a value.
    Without one, NA is missing among labels, and in every column of words if a numeric column has NA too.
    Among two-letter upper-case codes it is then kept.
    """
    found = (at for at, cells in enumerate(columns) if cells.dtype == pl.String and (cells == "NA").any())
    others = {at: _first_values(columns[at]) for at in found}
    if expected := source.expected:
        known = frozenset() if "na" in expected.values else expected.values
        emptied = {at for at, cells in others.items() if 2 * sum(key(cell) in known for cell in cells) > len(cells)}
    else:
        numeric = {at for at, cells in others.items() if _are_numbers(cells)}
        words = (at for at, cells in others.items() if at not in numeric and len(cells) and not _are_codes(cells))
        emptied = {at for at in words if numeric or _may_be_labels(columns, at, source.target)}
    return [cells.set(cells == "NA", None) if at in emptied else cells for at, cells in enumerate(columns)]


def _first_values(cells: pl.Series) -> pl.Series:
    cells = head if (~is_gap(head := cells.head(10 * _SAMPLE))).sum() >= _SAMPLE else cells
    return cells.filter(~is_gap(cells)).head(_SAMPLE)


def _are_numbers(cells: pl.Series) -> bool:
    return 2 * parse_numbers(cells, ".").values.count() > len(cells)


def _are_codes(cells: pl.Series) -> bool:
    """Return whether most values are upper case and some have two letters, like NA. NO and OK do not count as such."""
    values = set(cells)
    has_pair = any(re.fullmatch("[A-Z]{2}", value) for value in values - {"NO", "OK"})
    return has_pair and 2 * sum(value.isupper() for value in values) >= len(values)


def _may_be_labels(columns: list[pl.Series], at: int, target: str | None) -> bool:
    """Return whether the column is the target. If no target is named yet, assume that it is the last column."""
    if target and folded(target) == folded(columns[at].name):
        return True
    return at == {"first": 0, "last": len(columns) - 1}.get(target or "last")
