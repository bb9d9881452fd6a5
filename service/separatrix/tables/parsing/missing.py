"""The spellings of an empty cell that a request names in `missing_values`."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from separatrix.tables.libraries import pl

_NUMBER = re.compile(r"[+-]?(?:0|[1-9][0-9]*)?(?:[.,][0-9]+)?(?:[eE][+-]?[0-9]{1,2})?")
_HUGE = re.compile(r"[+-]?[0-9]+(?:\.[0-9]+)?[eE]\+?[1-3][0-9]{2}")
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:,[0-9]{3})+")
_ZERO_FRACTION = r"^([+-]?[0-9]+)(?:\.0{1,2}|\.0{4,}|,0{1,2})$"  # With three zeros, it may be thousands.


class MissingValues:
    """Matches numbers by value and words in any case. A single letter is case-sensitive, as in a category.

    >>> missing = MissingValues(["-999", "Unknown", "x"])
    >>> [cell in missing for cell in (-999.0, "-999.0", " UNKNOWN", "x", "X", 999, True)]
    [True, True, True, True, False, False, False]
    """

    def __init__(self, spellings: Sequence[str]) -> None:
        texts = [text.strip() for text in spellings]
        self.keys = frozenset(map(_key, texts))
        self.numbers = sorted({number for number in map(_number, texts) if number is not None})

    def __bool__(self) -> bool:
        return bool(self.keys)

    def __contains__(self, cell: object) -> bool:
        if isinstance(cell, str):
            return _key(cell.strip()) in self.keys
        return type(cell) in (int, float) and cell in self.numbers

    def emptied(self, cells: pl.Series) -> pl.Series:
        """Return the column with null in place of each missing value."""
        if not self:
            return cells
        if cells.dtype == pl.String:
            lowered = cells.str.to_lowercase().zip_with(cells.str.len_chars() > 1, cells)
            marked = lowered.str.replace(_ZERO_FRACTION, "${1}").is_in(list(self.keys))
        elif cells.dtype.is_numeric() and self.numbers:
            marked = cells.cast(pl.Float64).is_in(self.numbers)
        else:
            return cells
        return cells.set(marked.fill_null(False), None)


def with_huge_numbers(spellings: list[str]) -> list[str]:
    """Add the digits of each number such as 1e300. In a stored model, so long an exponent matches only as text."""
    huge = [float(text) for text in spellings if _HUGE.fullmatch(text.strip())]
    return spellings + [f"{number:.0f}" for number in huge if math.isfinite(number)]


def _key(text: str) -> str:
    return re.sub(_ZERO_FRACTION, r"\1", text.lower() if len(text) > 1 else text)


def _number(text: str) -> float | None:
    if _THOUSANDS.fullmatch(text):
        return float(text.replace(",", ""))
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) and re.match(r"[+-]?[.,]?\d", text) else None
