"""Free text as words. Chinese and Japanese have no spaces, so characters and their pairs stand in."""

from __future__ import annotations

import operator
import unicodedata

import regex

from separatrix.tables.libraries import pl

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_WORD = regex.compile(rf"[^\W{_UNSPACED}]+")
_UNSPACED_RUN = regex.compile(f"[{_UNSPACED}]+")
_ASCII_WORDS = bytes(ord(c.lower() if c.isalnum() or c == "_" else " ") for c in map(chr, range(128))).ljust(256)


def words(text: str) -> list[str]:
    """Every occurrence of a word.

    >>> words("Win 免费奖!"), words("It's £5")
    (['win', '免', '费', '奖', '免费', '费奖'], ['it', 's', '5'])
    """
    if text.isascii():  # This gives the same words several times as fast.
        return text.encode().translate(_ASCII_WORDS).decode().split()
    text = unicodedata.normalize("NFKC", text).lower()
    found: list[str] = _WORD.findall(text)
    for run in _UNSPACED_RUN.findall(text):
        found += run
        found += map(operator.add, run, run[1:])
    return found


def word_counts(texts: pl.Series) -> pl.Series:
    """Roughly how many words each text has."""
    return texts.str.count_matches(rf"[^\s{_UNSPACED}]*[\w&&[^{_UNSPACED}]][^\s{_UNSPACED}]*|[{_UNSPACED}]{{1,2}}")
