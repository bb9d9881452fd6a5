"""Splits free text into words. Chinese and Japanese have no spaces, so characters and their bigrams count as words."""

from __future__ import annotations

import operator
import re
import secrets
import unicodedata
from typing import NamedTuple

import numpy as np
import regex

from separatrix.jit import compiled, inline
from separatrix.schema import Integers
from separatrix.tables.libraries import pl

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]+")
_UNSPACED_OR_NO_WORD = regex.compile(rf"([{_UNSPACED}]+)|\W")
# This table lowers the letters of ASCII, makes spaces of its punctuation, and keeps all other bytes.
_SPACED = bytes(ord(c.lower() if c.isalnum() or c == "_" else " ") for c in map(chr, range(128)))
_SPACED += bytes(range(128, 256))
_SPACE = ord(" ")
_MULTIPLIER = secrets.randbits(62) | 1  # It is random so that nobody can choose words whose hashes collide.


class Words(NamedTuple):
    distinct: list[str]
    numbers: Integers  # Each occurrence of a word has its position in `distinct`,
    texts: Integers  # and the position of the text that it is in.


def words(texts: tuple[str | None, ...]) -> Words:
    """Split many texts at once, making a string only for each distinct word.

    >>> words(("Win 奖金!", None, "win £5"))
    Words(distinct=['win', '奖', '金', '奖金', '5'], numbers=array([0, 1, 2, 3, 0, 4]), texts=array([0, 0, 0, 0, 2, 2]))
    """
    encoded = [(text if text.isascii() else _normalised(text)).encode() if text else b"" for text in texts]
    joined = np.frombuffer(b" ".join([*encoded, b""]).translate(_SPACED), np.uint8)
    lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
    numbers, owners, starts = np.empty((3, len(joined) // 2), np.int64)
    table = np.zeros(1 << len(joined).bit_length(), np.int32)
    distinct = np.empty_like(joined)
    count, size = _number_words(joined, lengths, _MULTIPLIER, table, starts, distinct, numbers, owners)
    return Words(distinct[:size].tobytes().decode().split(), numbers[:count], owners[:count])


@compiled
def _number_words(
    joined: Integers,
    lengths: Integers,
    multiplier: int,
    table: Integers,
    starts: Integers,
    distinct: Integers,
    numbers: Integers,
    owners: Integers,
) -> tuple[int, int]:
    """Number the words. Return the count of occurrences, and the bytes written to `distinct`.

    `distinct` receives each word once, followed by a space.
    `table` is a hash table of the words' numbers, counted from 1. `starts` says where each begins in `distinct`.
    """
    count = known = size = at = 0
    for text, length in enumerate(lengths):
        end = at + length
        while at <= end:
            start = at
            code = 0
            while joined[at] != _SPACE:
                code = (code ^ (code >> 29) ^ joined[at]) * multiplier
                at += 1
            at += 1
            word = joined[start:at]
            if len(word) == 1:
                continue
            slot = (code >> 32) & (len(table) - 1)
            while table[slot] and not _starts_with(distinct[starts[table[slot] - 1] :], word):
                slot = (slot + 1) & (len(table) - 1)
            if not table[slot]:
                starts[known] = size
                known += 1
                table[slot] = known
                for byte in word:
                    distinct[size] = byte
                    size += 1
            numbers[count] = table[slot] - 1
            owners[count] = text
            count += 1
    return count, size


@inline
def _starts_with(text: Integers, word: Integers) -> bool:
    at = 0
    while at < len(word) and text[at] == word[at]:
        at += 1
    return at == len(word)


def _normalised(text: str) -> str:
    """Return the text in lower case, with spaces in place of non-ASCII characters that are not part of a word."""
    text = unicodedata.normalize("NFKC", text).lower()
    return _BEYOND_ASCII.sub(lambda run: _UNSPACED_OR_NO_WORD.sub(_apart, run[0]), text)


def _apart(match: re.Match[str]) -> str:
    run = match[1] or ""
    return f" {' '.join([*run, *map(operator.add, run, run[1:])])} "


def word_counts(texts: pl.Series) -> pl.Series:
    """Return roughly how many words each text has."""
    return texts.str.count_matches(rf"[^\s{_UNSPACED}]*[\w&&[^{_UNSPACED}]][^\s{_UNSPACED}]*|[{_UNSPACED}]{{1,2}}")
