"""Numbers as people write them: 1,234.5 or 1.234,5, with a currency sign or a per cent sign."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from separatrix.tables.libraries import pl
from separatrix.tables.table import Decimal

# What a spreadsheet shows, and saves as text, where a formula failed.
ERROR_CELLS = [
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#FIELD!", "#BLOCKED!"),
    *("#CONNECT!", "#BUSY!", "#UNKNOWN!", "#PYTHON!", "#GETTING_DATA", "#ERROR!", "#NV", "#WERT!", "#BEZUG!", "#ZAHL!"),
]
# Spellings of a missing value among numbers or dates. In a column of words they are ordinary values.
GAPS = [
    *("na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "none", "missing", "?", "-", "--", "–", "—", ".", r"\n"),
    *map(str.lower, ERROR_CELLS),
]

# If a model does not know a format, this many distinct cells must show it. A single row is never enough.
SEVERAL = 3

CURRENCY = r"\s*(?:[$€£¥￥₹₩₽₺₪₫₱₦฿]|R\$|US\$)\s*"
# Exponents and currencies have letters.
_MAY_BE_NUMBER = "^[^A-DF-QTV-Za-df-z]*[0-9０-９$€£¥₹][^A-DF-QTV-Za-df-z]*$"


@dataclass(frozen=True)
class Parsed:
    values: pl.Series  # Float64; null where a cell is missing, unreadable or ambiguous.
    ambiguous: pl.Series  # Cells with two readings and nothing to choose between them.
    marks: dict[int, Decimal] = field(default_factory=dict)  # The decimal mark that each column's cells imply.


@dataclass(frozen=True)
class Evidence:
    """The decimal mark that is known for 1.234 and for 1,234 when their column shows none."""

    for_point: Decimal | None
    for_comma: Decimal | None


def is_gap(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells.is_null()
    return cells.str.to_lowercase().is_in(GAPS).fill_null(True)


def parse_numbers(
    cells: pl.Series, decimal: Decimal | None, *, suspect_points: bool = False, columns: int = 1
) -> Parsed:
    """Parse each cell under the decimal mark that makes it a valid number.

    A cell such as 1,234 follows the other cells of its column, or else `decimal`. With neither, it is
    ambiguous; so is 1.234 if `suspect_points`. The cells may be a stack of several `columns`.

    >>> parse_numbers(pl.Series(["1,234", "0,5", "12 %", "(3)", "x"]), None).values.to_list()
    [1.234, 0.5, 0.12, -3.0, None]
    """
    plain = _finite(cells.cast(pl.Float64, strict=False))
    if decimal != "," and not suspect_points and _has_read(plain, cells):
        return Parsed(plain, pl.repeat(False, len(cells), eager=True))
    point, comma = (values.to_numpy().reshape(columns, len(cells) // columns) for values in _both_ways(cells))
    has_point, has_comma = ~np.isnan(point), ~np.isnan(comma)
    for_point = (has_point & ~has_comma).any(axis=1, keepdims=True)
    for_comma = (has_comma & ~has_point).any(axis=1, keepdims=True)
    is_evident = for_point != for_comma
    ambiguous = (has_point & has_comma & (point != comma) & ~is_evident & (decimal is None)).ravel()
    if not suspect_points:
        ambiguous &= plain.is_null().to_numpy()
    prefers_comma = np.where(is_evident, for_comma, decimal == ",")
    values = np.where(has_comma & (prefers_comma | ~has_point), comma, point).ravel()
    values[ambiguous] = np.nan
    marks: dict[int, Decimal] = {int(at): "," if for_comma[at, 0] else "." for at in np.flatnonzero(is_evident)}
    return Parsed(pl.Series(cells.name, values, nan_to_null=True), pl.Series(ambiguous), marks)


def parse_numbers_alone(cells: pl.Series, point_is: Decimal, comma_is: Decimal, evidence: Evidence | None) -> Parsed:
    """Read each cell by itself: 1.234 under the decimal mark `point_is`, and 1,234 under `comma_is`.

    The other cells never change such a reading. But with `evidence`, the cell is ambiguous unless they confirm it.

    >>> parse_numbers_alone(pl.Series(["1,234", "0,5"]), ".", ".", Evidence(".", ".")).values.to_list()
    [None, 0.5]
    """
    plain = _finite(cells.cast(pl.Float64, strict=False))
    if point_is == "." and (not evidence or evidence.for_point == ".") and _has_read(plain, cells):
        return Parsed(plain, pl.repeat(False, len(cells), eager=True))
    point, comma = _both_ways(cells)
    has_comma = cells.str.contains("[,，]").fill_null(False).to_numpy()
    marks = np.where(has_comma, comma_is, point_is)
    values = comma.fill_null(point).zip_with(pl.Series(marks == ","), point.fill_null(comma))
    if not evidence:
        return Parsed(values, pl.repeat(False, len(cells), eager=True))
    own = _evident(point, comma)
    shown = np.where(has_comma, own or evidence.for_comma or "", own or evidence.for_point or "")
    ambiguous = (point != comma).fill_null(False) & pl.Series(marks != shown)
    return Parsed(values.set(ambiguous, None), ambiguous)


def evident_decimal(cells: pl.Series) -> Decimal | None:
    """Return the decimal mark that these cells imply, or None if they imply neither or both."""
    cells = cells.filter(cells.str.contains("[.,．，]"))
    if cells.is_empty():
        return None
    if cells.str.contains(r"^-?[0-9]{1,15}\.[0-9]+$").all():  # Of these, only the likes of 1.234 have two readings.
        return None if cells.str.contains(r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$").all() else "."
    return _evident(*_both_ways(cells))


def shows_decimal_commas(cells: pl.Series) -> bool:
    """Return whether several different cells can be read only with a decimal comma, and none only with a point."""
    point, comma = _both_ways(cells.filter(cells.str.contains("[.,]")).unique())
    return _evident(point, comma) == "," and point.null_count() - comma.null_count() >= SEVERAL


def _evident(point: pl.Series, comma: pl.Series) -> Decimal | None:
    for_point = (point.is_not_null() & comma.is_null()).any()
    for_comma = (comma.is_not_null() & point.is_null()).any()
    return None if for_point == for_comma else "." if for_point else ","


def _both_ways(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return the values under a decimal point and under a decimal comma. Words are skipped, to save time."""
    rows = cells.str.contains(_MAY_BE_NUMBER).arg_true()
    empty = pl.Series(cells.name, dtype=pl.Float64).extend_constant(None, len(cells))
    if rows.is_empty():
        return empty, empty
    bare = (
        cells.gather(rows)
        .str.replace_many(list("０１２３４５６７８９．，％＋－−"), list("0123456789.,%+--"))
        .str.replace(rf"^{CURRENCY}-$|^-{CURRENCY}$", "0")  # Accountants write 0 as $ -, and -3 as (3) or 3-.
        .str.replace(rf"^([(+-]?){CURRENCY}|{CURRENCY}(\)?)$", "${1}${2}")
        .str.replace(r"^\( *(.*?) *\)(%?)$|^(.*[0-9])-$", "-${1}${2}${3}")
        .str.replace(r"\s*%$", "e-2")
    )

    def read(mark: Decimal) -> pl.Series:
        digits = bare.str.replace_all(group_separator(mark), "").str.replace(mark, ".", literal=True)
        values = digits.cast(pl.Float64, strict=False).set(~bare.str.contains(number_pattern(mark)), None)
        return empty.clone().scatter(rows, _finite(values))

    return read("."), read(",")


def group_separator(mark: Decimal) -> str:
    return rf"[{'.,'.replace(mark, '')} \u00a0\u202f\u2009'’]"


def number_pattern(mark: Decimal) -> str:
    """Return the grammar of a bare number. With [0-9] it compiles many times faster than with every script's digits."""
    group = ".,".replace(mark, "")
    thousands = f"[1-9][0-9]{{0,2}}(?:{group_separator(mark)}[0-9]{{3}})+"
    lakhs = f"[1-9][0-9]?(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}}"
    return f"^[+-]?(?:{thousands}|{lakhs}|[0-9]*)(?:[{mark}][0-9]*)?(?:[eE][+-]?[0-9]+)?$"


def _has_read(values: pl.Series, cells: pl.Series) -> bool:
    """Return whether every cell has a value or is a gap."""
    return values.null_count() == cells.null_count() or is_gap(cells.filter(values.is_null())).all()


def _finite(values: pl.Series) -> pl.Series:
    is_finite = values.is_finite()
    return values if is_finite.all() else values.set(~is_finite.fill_null(False), None)
