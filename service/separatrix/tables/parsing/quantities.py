"""Numbers with a unit, such as 74.2 kg, and amounts of money, such as USD 5.10 DR."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from separatrix.tables.parsing.numbers import CURRENCY, group_separator, number_pattern
from separatrix.tables.table import Decimal

_LETTERS = r"[^\W\d_]{1,12}"
MONEY = (
    "USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|RON|RUB|TRY|BRL|MXN|ARS|CLP|COP|ZAR|NGN|KES|"
    r"EGP|AED|SAR|ILS|SGD|HKD|TWD|KRW|THB|MYR|IDR|PHP|VND|PKR|BDT|UAH|Rs\.?|Rp|kr\.?|Fr\.|(?:A|AU|C|CA|NZ|HK|S|MX)\$"
)
_SIDE = re.compile(r"(?i)([dc]r)\.? (.*[.,]\d\d)|(.+?) ?((?<![a-z/·])(?:[dc]r|db|debit|credit)|(?<=[.,]\d\d )[dc])\.?")
_QUANTITY = re.compile(
    rf"(?P<before>[(+-]?)(?:(?P<money>{MONEY}|{CURRENCY}) ?(?P<after>[(+-]?))?"
    r"(?P<number>(?!0\d)(?:\d[\d.,'’ ]{0,30}\d|\d|[.,]\d{1,30})(?:[eE][+-]?\d\d?)?)(?P<closed>\)|-(?!\w))? ?"
    rf"(?P<unit>(?:° ?[CF]?|{CURRENCY}|{_LETTERS}(?:[ /·]{_LETTERS})?[23]?)\.?)?(?P<last>\)?)"
)
_SIGNS = {"": 1, "+": 1, "-": -1, "()": -1}
_MARKS: tuple[Decimal, ...] = (".", ",")
_UNDER = {mark: (re.compile(number_pattern(mark)), re.compile(group_separator(mark))) for mark in _MARKS}
_COMMON_UNITS = re.compile(
    r"(?i)[kmcμ]?[gml]|lb|oz|mi|mile|ft|in|yd|°[cf]?|[kmgt]i?b|mph|km/h|m/s|[km]?wh?|[kmg]?hz|k?cal|k?pa|bar|psi|hp|cc"
    r"|k?m[23]|sq ?ft|ms|sec|min|hr|hour|day|week|month|yr|year|" + MONEY
)


class TwoReadings(ValueError):
    """The number is a fraction under one decimal mark, and thousands under the other."""


@dataclass(frozen=True)
class Amount:
    point: float | None  # Its value if the decimal mark is a point.
    comma: float | None
    unit: str  # As it is written. It is empty for a bare number.
    side: str = ""  # DR, CR or the like, as it is written.

    def value(self, decimal: Decimal | None) -> float:
        if not decimal and None not in (self.point, self.comma) and self.point != self.comma:
            raise TwoReadings
        first, second = (self.comma, self.point) if decimal == "," else (self.point, self.comma)
        return first if first is not None else second or 0.0


def parse_amount(text: str) -> Amount | None:
    """
    >>> parse_amount("1,250 kg"), parse_amount("kg")
    (Amount(point=1250.0, comma=1.25, unit='kg', side=''), None)
    """
    text = unicodedata.normalize("NFKC", text.replace("º", "°").replace("−", "-"))
    side = ""
    if sided := _SIDE.fullmatch(text):
        side = sided[1] or sided[4]
        text = sided[2] or sided[3]
    match = _QUANTITY.fullmatch(text)
    sign = match and _SIGNS.get("".join(filter(None, match.group("before", "after", "closed", "last"))))
    if not match or not sign or (match["money"] and match["unit"]):
        return None
    point, comma = (
        sign * float(groups.sub("", match["number"]).replace(mark, ".")) if valid.match(match["number"]) else None
        for mark, (valid, groups) in _UNDER.items()
    )
    unit = (match["money"] or match["unit"] or "").strip()
    return None if point is None and comma is None else Amount(point, comma, unit, side)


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


def negative_side(amounts: Iterable[Amount]) -> Literal["dr", "cr"] | None:
    """Return the side of an account that is below zero, or None if the marks are just a unit, as in 4dr."""
    sides = {amount.side.lower() for amount in amounts if amount.value(".")}
    if sides == {"cr", ""}:  # A statement that marks only its credits leaves the debits bare.
        return "cr"
    return "dr" if sides == {"dr", ""} or {side[:1] for side in sides} >= {"d", "c"} else None


def evident_mark(amounts: Iterable[Amount]) -> Decimal | None:
    """Return the decimal mark that these amounts imply, or None if they imply neither or both."""
    is_point = {amount.comma is None for amount in amounts if None in (amount.point, amount.comma)}
    return None if len(is_point) != 1 else "." if True in is_point else ","
