"""Numbers with a unit, such as 74.2 kg."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from separatrix.tables.table import Decimal

_LETTERS = r"[^\W\d_]{1,12}"
_QUANTITY = re.compile(
    rf"(?P<number>[+-]?(?!0\d)(?:\d[\d.,' ]{{0,30}}\d|\d|[.,]\d{{1,30}})(?:[eE][+-]?\d\d?)?) ?"
    rf"(?P<unit>(?:° ?[CF]?|{_LETTERS}(?:[ /·]{_LETTERS})?[23]?)\.?)?"
)
_UNDER = {
    mark: re.compile(rf"[+-]?(?:[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+|\d*)(?:[{mark}]\d+)?(?:[eE][+-]?\d+)?")
    for mark, group in (".,", ",.")
}
_COMMON_UNITS = re.compile(
    r"(?i)[kmcμ]?[gml]|lb|oz|mi|mile|ft|in|yd|°[cf]?|[kmgt]i?b|mph|km/h|m/s|[km]?wh?|[kmg]?hz|k?cal|k?pa|bar|psi|hp|cc"
    r"|k?m[23]|sq ?ft|ms|sec|min|hr|hour|day|week|month|yr|year|usd|eur|gbp|chf"
)


class TwoReadings(ValueError):
    """The number is a fraction under one decimal mark, and thousands under the other."""


@dataclass(frozen=True)
class Amount:
    point: float | None  # Its value if the decimal mark is a point.
    comma: float | None
    unit: str  # As it is written. It is empty for a bare number.

    @property
    def has_two_readings(self) -> bool:
        return None not in (self.point, self.comma) and self.point != self.comma

    def value(self, decimal: Decimal | None) -> float:
        if self.has_two_readings and not decimal:
            raise TwoReadings
        first, second = (self.comma, self.point) if decimal == "," else (self.point, self.comma)
        return first if first is not None else second or 0.0


def parse_amount(text: str) -> Amount | None:
    """
    >>> parse_amount("1,250 kg"), parse_amount("-0.5"), parse_amount("kg")
    (Amount(point=1250.0, comma=1.25, unit='kg'), Amount(point=-0.5, comma=None, unit=''), None)
    """
    text = unicodedata.normalize("NFKC", text.replace("º", "°").replace("−", "-"))
    if not (match := _QUANTITY.fullmatch(text)):
        return None
    point = _under(match["number"], ".")
    comma = _under(match["number"], ",")
    return None if point is None and comma is None else Amount(point, comma, match["unit"] or "")


def _under(number: str, mark: str) -> float | None:
    if not _UNDER[mark].fullmatch(number):
        return None
    return float(re.sub(rf"[^\deE+\-{mark}]", "", number).replace(mark, "."))


def unit_key(unit: str) -> str:
    """Return the key that all spellings of a unit share. Case distinguishes milli from mega, and bits from bytes.

    >>> [unit_key(unit) for unit in ("KG", "lbs.", "° C", "mW", "MW", "Mb", "mL")]
    ['kg', 'lb', '°c', 'mw', 'Mw', 'Mb', 'ml']
    """
    unit = unit.replace(" ", "").removesuffix(".")
    key = unit.lower().removesuffix("s") if len(unit) > 2 else unit.lower()
    if len(key) <= 3 and unit.startswith("M") and key not in ("min", "mi", "mph"):
        key = f"M{key[1:]}"
    return f"{key[:-1]}B" if re.fullmatch(r"[kKMGT]i?B", unit) else key


def is_common_unit(unit: str) -> bool:
    return bool(_COMMON_UNITS.fullmatch(unit_key(unit)))


def commonest_unit(units: Iterable[str]) -> str:
    """Return the most common spelling of the most common unit. Ties do not depend on the order of the rows."""
    spellings = Counter(filter(None, units))
    totals = Counter[str]()
    for unit, count in spellings.items():
        totals[unit_key(unit)] += count
    return max(sorted(spellings), key=lambda unit: (totals[unit_key(unit)], spellings[unit]), default="")


def evident_mark(amounts: Iterable[Amount]) -> Decimal | None:
    """Return the decimal mark that these amounts imply, or None if they imply neither or both."""
    is_point = {amount.comma is None for amount in amounts if None in (amount.point, amount.comma)}
    return None if len(is_point) != 1 else "." if True in is_point else ","
