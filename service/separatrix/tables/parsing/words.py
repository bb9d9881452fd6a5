"""Splits free text into words. Chinese and Japanese have no spaces, so characters and their bigrams count as words."""

from __future__ import annotations

import operator
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import regex

from separatrix.tables.libraries import pl
from separatrix.tables.parsing.vocabulary import Words

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
# re finds a pattern sooner if it starts with a single character class, and not with a repetition.
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f][^\x00-\x7f]*")
_UNSPACED_OR_NO_WORD = regex.compile(rf"([{_UNSPACED}]+)|\W")
# This table lowers the letters of ASCII, makes spaces of its punctuation, and keeps all other bytes.
_SPACED = bytes(ord(c.lower() if c.isalnum() or c == "_" else " ") for c in map(chr, range(128)))
_SPACED += bytes(range(128, 256))


def words(texts: Sequence[str | None]) -> Words:
    """Split many texts at once.

    >>> found = words(["Win 奖金!", None, "win £5"])
    >>> found.distinct.words_where(found.document_counts > 0), found.numbers.tolist(), found.texts.tolist()
    (['win', '奖', '金', '奖金', '5'], [0, 1, 2, 3, 0, 4], [0, 0, 0, 0, 2, 2])
    """
    filled = [text or "" for text in texts]
    joined = " ".join([*filled, ""])
    if joined.isascii():
        utf8 = joined.encode()
        lengths = map(len, filled)
    else:
        encoded = [(text if text.isascii() else _normalised(text)).encode() for text in filled]
        utf8 = b" ".join([*encoded, b""])
        lengths = map(len, encoded)
    return Words.between_spaces(utf8.translate(_SPACED), np.fromiter(lengths, np.int64, len(texts)))


def _normalised(text: str) -> str:
    """Return the text in lower case, with spaces in place of non-ASCII characters that are not part of a word."""
    text = unicodedata.normalize("NFKC", text).lower()
    return _BEYOND_ASCII.sub(lambda run: _spaced(run[0]) if len(run[0]) > 1 else _spaced_character(run[0]), text)


def _spaced(run: str) -> str:
    return str(_UNSPACED_OR_NO_WORD.sub(_apart, run))


# In an alphabet like that of English, nearly every run is one of a few accented letters and signs.
_spaced_character = lru_cache(4096)(_spaced)


def _apart(match: re.Match[str]) -> str:
    run = match[1] or ""
    return f" {' '.join([*run, *map(operator.add, run, run[1:])])} "


def word_counts(texts: pl.Series) -> pl.Series:
    """Return roughly how many words each text has."""
    return texts.str.count_matches(rf"[^\s{_UNSPACED}]*[\w&&[^{_UNSPACED}]][^\s{_UNSPACED}]*|[{_UNSPACED}]{{1,2}}")
