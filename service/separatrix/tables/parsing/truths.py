"""Truth values in their usual spellings."""

from collections.abc import Iterable

from separatrix.tables.parsing.numbers import GAPS

_WORDS = {"true": True, "false": False, "yes": True, "no": False}
_LETTER_PAIRS = [{"t", "f"}, {"y", "n"}, {"1", "0"}]
TRUTHS = _WORDS | {"t": True, "f": False, "y": True, "n": False, "1": True, "0": False}


def are_truths(keys: Iterable[str]) -> bool:
    """Return whether the distinct values of a column are truth values. Letters alone are codes unless they are a pair.

    >>> [are_truths(keys) for keys in (["yes", "no", "na"], ["Y", "N"], ["true", "0"], ["F"], ["N", "T"])]
    [True, True, True, False, False]
    """
    present = set()
    for key in map(str.lower, keys):
        if key in TRUTHS:
            present.add(key)
        elif key not in GAPS:
            return False
    return not present.isdisjoint(_WORDS) or present in _LETTER_PAIRS
