"""Numbered words in a hash table that compiled code searches, so that looking a word up needs no Python string."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from separatrix.jit import compiled, inline
from separatrix.schema import Flags, Integers

_SPACE = ord(" ")
_MULTIPLIER = secrets.randbits(62) | 1  # It is random so that nobody can choose words whose hashes collide.


class HashTable(NamedTuple):
    letters: Integers  # This holds each word in UTF-8, followed by a space.
    starts: Integers  # Each word begins here in `letters`, and one more entry marks the end.
    slots: Integers  # A slot holds a word's position plus 1, or 0 if it is empty. At most half are in use.
    multiplier: int  # A table may be sent to another process, which has drawn another.


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """
    >>> Vocabulary.of(["a", "b"]).extended(["é"]).positions_of(Vocabulary.of(["é", "c", "a"])).tolist()
    [2, -1, 0]
    """

    table: HashTable

    @classmethod
    def of(cls, words: Sequence[str]) -> Self:
        return cls(HashTable(np.empty(0, np.uint8), np.zeros(1, np.int64), _slots(0), _MULTIPLIER)).extended(words)

    def __len__(self) -> int:
        return len(self.table.starts) - 1

    def extended(self, words: Sequence[str]) -> Self:
        old = self.table
        encoded = list(map(str.encode, words))
        letters = np.append(old.letters, np.frombuffer(b" ".join([*encoded, b""]), np.uint8))
        lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
        starts = np.append(old.starts, len(old.letters) + np.cumsum(lengths + 1))
        has_room = 2 * len(starts) <= len(old.slots)
        table = HashTable(letters, starts, old.slots.copy() if has_room else _slots(len(starts)), old.multiplier)
        _insert(table, len(self) if has_room else 0)
        return type(self)(table)

    def positions_of(self, other: Self) -> Integers:
        """Return the position here of each of the other's words, or -1."""
        positions = np.empty(len(other), np.int64)
        _look_up(self.table, other.table, positions)
        return positions

    def words_where(self, is_wanted: Flags) -> list[str]:
        letters = self.table.letters[np.repeat(is_wanted, np.diff(self.table.starts))]
        return letters.tobytes().decode().split(" ")[:-1]


class Words(NamedTuple):
    """The words of some texts."""

    distinct: Vocabulary
    frequencies: Integers  # Each distinct word is in this many texts.
    numbers: Integers  # Each occurrence of a word has its position in `distinct`,
    texts: Integers  # and the position of the text that it is in.
    text_count: int

    @classmethod
    def between_spaces(cls, joined: bytes, lengths: Integers) -> Self:
        """Find the words in texts of these lengths, each of which is followed by a space in `joined`."""
        letters = np.frombuffer(joined, np.uint8)
        is_space = letters == _SPACE
        count = int(np.count_nonzero(is_space[1:] > is_space[:-1]))
        table = HashTable(np.empty_like(letters), np.zeros(count + 1, np.int64), _slots(count), _MULTIPLIER)
        numbers, texts, frequencies, last_texts = np.empty((4, count), np.int32)
        known = _number_words(letters, lengths, table, numbers, texts, frequencies, last_texts)
        table = table._replace(letters=table.letters[: table.starts[known]], starts=table.starts[: known + 1])
        return cls(Vocabulary(table), frequencies[:known], numbers, texts, len(lengths))


def _slots(words: int) -> Integers:
    return np.zeros(2 << words.bit_length(), np.int32)


@inline
def _slot_of(table: HashTable, word: Integers) -> int:
    """Return the slot that holds the word, or else the empty slot where it belongs. The word ends with its space."""
    code = 0
    for byte in word:
        code = (code ^ (code >> 29) ^ byte) * table.multiplier
    slot = (code >> 32) & (len(table.slots) - 1)
    while table.slots[slot] and not _is_at(table, table.slots[slot] - 1, word):
        slot = (slot + 1) & (len(table.slots) - 1)
    return slot


@inline
def _is_at(table: HashTable, position: int, word: Integers) -> bool:
    start = table.starts[position]
    if table.starts[position + 1] - start != len(word):
        return False
    differences = 0
    for offset, byte in enumerate(word):
        differences |= table.letters[start + offset] ^ byte
    return differences == 0


@compiled
def _insert(table: HashTable, first: int) -> None:
    for position in range(first, len(table.starts) - 1):
        word = table.letters[table.starts[position] : table.starts[position + 1]]
        table.slots[_slot_of(table, word)] = position + 1


@compiled
def _look_up(table: HashTable, other: HashTable, positions: Integers) -> None:
    for at in range(len(positions)):
        word = other.letters[other.starts[at] : other.starts[at + 1]]
        positions[at] = table.slots[_slot_of(table, word)] - 1


@compiled
def _number_words(
    letters: Integers,
    lengths: Integers,
    table: HashTable,
    numbers: Integers,
    texts: Integers,
    frequencies: Integers,
    last_texts: Integers,
) -> int:
    """Fill the empty `table` and the arrays of `Words`, and return the number of distinct words."""
    count = known = at = 0
    for text, length in enumerate(lengths):
        end = at + length
        while at <= end:
            start = at
            while letters[at] != _SPACE:
                at += 1
            at += 1
            word = letters[start:at]
            if len(word) == 1:
                continue
            slot = _slot_of(table, word)
            if not table.slots[slot]:
                for offset, byte in enumerate(word):
                    table.letters[table.starts[known] + offset] = byte
                table.starts[known + 1] = table.starts[known] + len(word)
                frequencies[known] = 0
                last_texts[known] = -1
                known += 1
                table.slots[slot] = known
            number = table.slots[slot] - 1
            frequencies[number] += last_texts[number] != text
            last_texts[number] = text
            numbers[count] = number
            texts[count] = text
            count += 1
    return known
