"""Detects measurements that are written as text, codes that are written as numbers, and words joined to codes."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence

import numpy as np

from separatrix.common.schema import Floats
from separatrix.tables.parsing.quantities import (
    MONEY,
    commonest_unit,
    is_common_unit,
    negative_side,
    parse_amount,
    unit_key,
)
from separatrix.tables.parsing.times import parse_duration, parse_time
from separatrix.tables.table import Kind

MEASURE_START = rf"^(?:(?:[DC][Rr]\.? )?[(+−-]?(?:(?:{MONEY}|[$€£¥₹]) ?[(+−-]?)?[.,]?\d|-?P(?:T|\d+[WD]))"
_ORDINALS = {"st", "nd", "rd", "th"}
_MULTIPLIERS = {"k", "m", "b", "mn", "bn"}  # Beside a bare 500, 5k is not 5.
_CODE = re.compile(r"[A-Z].*\d|\d.*[A-Z]|^[a-z]+-?\d|\d-\d")
_WORD = re.compile(r"\b[^\W\d_]{2,}\b")
_EMAIL = re.compile(r"[^@\s]+@[\w-]+\.[\w.-]+")
_POSTCODE_NAME = re.compile(
    r"(?i)(?:^|[\W_])(?:(?:zip|post|postal|pin|area)[\W_]?code|zip5?|plz|postleitzahl|cep|fips)$"
)
_MENTIONS_CODE = re.compile("code|zip|plz|post|cep|fips")
_CODE_NAME = re.compile(r"(?i)(?<!of)[\W_]code$|^code(?:[\W_]postal)?$")


def measure_kind(texts: Sequence[str]) -> Kind | None:
    """Return the kind of the cells if they are times of day, durations or numbers with one unit, or else None.

    Half of the cells may be enough, and the others then cause an error in training. But a column of a few repeated
    values must fit entirely, or it is left as categories.

    >>> [measure_kind(texts) for texts in (["9:30", "17:05"], ["1 h", "5 min"], ["5kg", "7 kg"], ["1st", "2nd"])]
    ['time', 'duration', 'quantity', None]
    """
    counts = Counter(texts)
    has_few_values = len(counts) <= 20 and 2 * len(counts) <= len(texts)
    least = len(texts) if has_few_values else len(texts) / 2

    def readable(parse: Callable[[str], float]) -> int:
        return sum(count for text, count in counts.items() if _reads(parse, text))

    times = readable(parse_time)
    durations = readable(parse_duration)
    if times >= max(least, durations):
        return "duration" if times == durations and _are_race_times(counts) else "time"
    amounts = [amount for text, count in counts.items() if (amount := parse_amount(text)) for _ in range(count)]
    if len(amounts) >= least and negative_side(amounts):
        return "quantity"
    units = [amount.unit + amount.side for amount in amounts]
    unit = commonest_unit(units)
    key = unit_key(unit)
    bare = units.count("")
    same = sum(count for other, count in Counter(units).items() if other and unit_key(other) == key)
    if durations >= least and durations > same:
        return "duration"
    if not unit.strip("$€£¥₹") or key in _ORDINALS or (bare and key.lower() in _MULTIPLIERS and unit != "m"):
        return None
    if is_common_unit(unit):
        fitting = same + bare if has_few_values else len(units)
        return "quantity" if len(units) - bare >= 2 and fitting >= least else None
    return "quantity" if same >= max(least, 0.9 * len(texts)) else None


def _reads(parse: Callable[[str], float], text: str) -> bool:
    try:
        parse(text)
    except ValueError:
        return False
    return True


def _are_race_times(texts: Collection[str]) -> bool:
    """Return whether a cell such as 23:10 is minutes and seconds: some cells have hours, and all those are 1 to 5."""
    with_hours = [text for text in texts if text.count(":") == 2]
    return 0 < len(with_hours) < len(texts) and all(re.match("[1-5]:", text) for text in with_hours)


def are_mixed_codes(others: Collection[str], count: int, *, whole: bool) -> bool:
    """Return whether the non-numeric `others` in a mostly numeric column of `count` cells show that it holds codes.

    >>> are_mixed_codes(["QX 220", "LM/3 914"], 6, whole=True), are_mixed_codes(["<5", "about 7"], 6, whole=True)
    (True, False)
    """
    different = {text for text in others if not text.startswith(tuple("<>~≤≥"))}
    codes = sum(map(bool, map(_CODE.search, different)))
    return codes >= 10 or (whole and (len(different) >= 10 or (codes >= 2 and 10 * len(others) >= count)))


def are_other_periods(texts: Collection[str]) -> bool:
    """Return whether cells such as 2010-11 are seasons or weeks, and so are no months."""
    pairs = {(int(text[:4]), int(text[5:])) for text in texts if re.fullmatch(r"[0-9]{4}[-/][0-9]{2}", text)}
    are_seasons = bool(pairs) and all((year + 1) % 100 == part for year, part in pairs)
    return are_seasons or sum(part > 12 for _, part in pairs) > 1


def are_joined_words(texts: Sequence[str]) -> bool:
    """Return whether many cells occur only once, and yet most share a word with others, as in STARBUCKS*84035.

    As categories, such cells would mostly be unknown in new rows. A word that nearly all cells have tells nothing.
    """
    counts = Counter(texts)
    if len(counts) <= 20 or 5 * sum(count == 1 for count in counts.values()) < len(texts):
        return False
    # An email address is an id, although its domain recurs.
    words = {text: set(_WORD.findall(text.lower())) for text in counts if not _EMAIL.fullmatch(text)}
    spread = Counter(word for found in words.values() for word in found)
    shared = {word for word, values in spread.items() if 3 <= values <= 0.9 * len(counts)}
    return 2 * sum(counts[text] for text, found in words.items() if found & shared) >= len(texts)


def may_be_numeric_codes(name: str, first: float | None) -> bool:
    """Check the column's name and first cell, so that most columns skip the slower `are_numeric_codes`."""
    if first is not None and not (first >= 0 and first.is_integer()):
        return False
    return first is None or 10_000 <= first < 100_000 or bool(_MENTIONS_CODE.search(name.lower()))


def are_numeric_codes(name: str, values: Floats) -> bool:
    """Return whether whole numbers are codes such as postcodes, by the name or by recurring five-digit values."""
    if not len(values) or (values % 1).any() or values.min() < 0:
        return False
    distinct = np.unique(values)
    is_postcode, is_code = _code_names(name)
    if is_postcode or (is_code and 2 < len(distinct) <= len(values) / 2):
        return True
    has_five_digits = distinct[0] >= 10_000 and distinct[-1] < 100_000
    are_arbitrary = np.ptp(distinct) > 10_000 and len(np.unique(distinct % 10)) >= 5
    return bool(has_five_digits and are_arbitrary and 8 * len(distinct) <= len(values))


def _code_names(name: str) -> tuple[bool, bool]:
    """Return whether the column's name suggests a postcode, and whether it suggests any kind of code."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", name)
    return bool(_POSTCODE_NAME.search(spaced)), bool(_CODE_NAME.search(spaced))
