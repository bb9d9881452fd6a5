"""Numbered words in a hash table that compiled code searches, so that looking a word up needs no Python string."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from separatrix.common.schema import Flags, Integers
from separatrix.jit import compiled, inline

_SPACE = ord(" ")
_MULTIPLIER = secrets.randbits(62) | 1  # It is random so that nobody can choose words whose hashes collide.
# A word of up to 7 bytes is its own key, as one integer, so it is hashed and compared without a loop.
_SHORT = 7
_LONG_KEY = -1
_USUAL_DISTINCT = 65_535


class HashTable(NamedTuple):
    utf8: Integers  # This holds each word, followed by a space.
    starts: Integers  # Each word begins here in `utf8`, and one more entry marks the end.
    keys: Integers  # This holds each word's key.
    slots: Integers  # A slot holds a word's position plus 1, or 0 if it is empty. At most half are in use.
    multiplier: int  # It is stored because a table may be sent to a process with another `_MULTIPLIER`.


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """
    >>> Vocabulary.of(["a", "b"]).extended(["é"]).positions_of(Vocabulary.of(["é", "c", "a"])).tolist()
    [2, -1, 0]
    """

    table: HashTable

    @classmethod
    def of(cls, words: Sequence[str]) -> Self:
        return cls(_empty_table(0, 0)).extended(words)

    def __len__(self) -> int:
        return len(self.table.keys)

    def extended(self, words: Sequence[str]) -> Self:
        old = self.table
        encoded = list(map(str.encode, words))
        utf8 = np.append(old.utf8, np.frombuffer(b" ".join([*encoded, b""]), np.uint8))
        lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
        starts = np.append(old.starts, len(old.utf8) + np.cumsum(lengths + 1))
        has_room = 2 * len(starts) <= len(old.slots)
        slots = old.slots.copy() if has_room else _slots(len(starts))
        table = HashTable(utf8, starts, np.append(old.keys, np.zeros_like(lengths)), slots, old.multiplier)
        _insert(table, len(self) if has_room else 0)
        return type(self)(table)

    def positions_of(self, other: Self) -> Integers:
        """Return the position here of each of the other's words, or -1."""
        positions = np.empty(len(other), np.int64)
        _look_up(self.table, other.table, positions)
        return positions

    def words_where(self, is_wanted: Flags) -> list[str]:
        utf8 = self.table.utf8[np.repeat(is_wanted, np.diff(self.table.starts))]
        return utf8.tobytes().decode().split(" ")[:-1]


class Words(NamedTuple):
    """The words of some texts."""

    distinct: Vocabulary
    document_counts: Integers  # Each distinct word is in this many texts.
    numbers: Integers  # Each occurrence of a word has its position in `distinct`,
    texts: Integers  # and the position of the text that it is in.
    text_count: int

    @classmethod
    def between_spaces(cls, joined: bytes, lengths: Integers) -> Self:
        """Find the words in texts of these lengths, each of which is followed by a space in `joined`."""
        utf8 = np.frombuffer(joined, np.uint8)
        is_space = utf8 == _SPACE
        count = int(np.count_nonzero(is_space[1:] > is_space[:-1]))
        numbers, texts = np.empty((2, count), np.int32)
        for room in min(count, _USUAL_DISTINCT), count:  # A small table stays in the processor's cache.
            table = _empty_table(len(utf8), room)
            document_counts, last_texts = np.empty((2, room), np.int64)
            known = _number_words(utf8, lengths, table, numbers, texts, document_counts, last_texts)
            if known >= 0:
                break
        starts = table.starts[: known + 1].copy()
        table = table._replace(utf8=table.utf8[: starts[-1]].copy(), starts=starts, keys=table.keys[:known].copy())
        return cls(Vocabulary(table), document_counts[:known].copy(), numbers, texts, len(lengths))

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in (*self.distinct.table[:-1], self.document_counts, self.numbers, self.texts))


def _empty_table(size: int, words: int) -> HashTable:
    """Return a table with room for this many bytes and words."""
    starts = np.zeros(words + 1, np.int64)
    return HashTable(np.empty(size, np.uint8), starts, np.empty(words, np.int64), _slots(words), _MULTIPLIER)


def _slots(words: int) -> Integers:
    return np.zeros(2 << words.bit_length(), np.int32)


@inline
def _read_word(utf8: Integers, start: int) -> tuple[int, int]:
    """Return the key of the word that starts here, and the position after its space."""
    key = 0
    at = start
    while utf8[at] != _SPACE:
        key = key << 8 | utf8[at]
        at += 1
    return key if at - start <= _SHORT else _LONG_KEY, at + 1


@inline
def _slot_of(table: HashTable, key: int, word: Integers) -> int:
    """Return the slot that holds the word, or else the empty slot where it belongs. The word ends with its space."""
    code = key * table.multiplier
    if key == _LONG_KEY:
        for byte in word:
            code = (code ^ (code >> 29) ^ byte) * table.multiplier
    slot = (code >> 32 & 0xFFFFFFFF) * len(table.slots) >> 32  # The highest bits of a product are the best mixed.
    while table.slots[slot] and not _is_at(table, table.slots[slot] - 1, key, word):
        slot = (slot + 1) & (len(table.slots) - 1)
    return slot


@inline
def _is_at(table: HashTable, position: int, key: int, word: Integers) -> bool:
    if key != _LONG_KEY:
        return bool(table.keys[position] == key)
    start = table.starts[position]
    if table.starts[position + 1] - start != len(word):
        return False
    differences = 0
    for offset, byte in enumerate(word):
        differences |= table.utf8[start + offset] ^ byte
    return differences == 0


@compiled
def _insert(table: HashTable, first: int) -> None:
    for position in range(first, len(table.keys)):
        word = table.utf8[table.starts[position] : table.starts[position + 1]]
        key, length = _read_word(word, 0)
        # An imported word may contain a space or start with a zero byte, and would then get a real word's key.
        table.keys[position] = key if length == len(word) and word[0] else _LONG_KEY
        table.slots[_slot_of(table, table.keys[position], word)] = position + 1


@compiled
def _look_up(table: HashTable, other: HashTable, positions: Integers) -> None:
    for at, key in enumerate(other.keys):
        word = other.utf8[other.starts[at] : other.starts[at + 1]]
        positions[at] = table.slots[_slot_of(table, key, word)] - 1


@compiled
def _number_words(
    utf8: Integers,
    lengths: Integers,
    table: HashTable,
    numbers: Integers,
    texts: Integers,
    document_counts: Integers,
    last_texts: Integers,
) -> int:
    """Fill the empty `table` and the arrays of `Words`. Return the number of distinct words, or -1 if too many."""
    count = known = at = 0
    for text, length in enumerate(lengths):
        end = at + length
        while at <= end:
            start = at
            key, at = _read_word(utf8, start)
            word = utf8[start:at]
            if len(word) == 1:
                continue
            slot = _slot_of(table, key, word)
            if not table.slots[slot]:
                if known == len(table.keys):
                    return -1
                for offset, byte in enumerate(word):
                    table.utf8[table.starts[known] + offset] = byte
                table.starts[known + 1] = table.starts[known] + len(word)
                table.keys[known] = key
                document_counts[known] = 0
                last_texts[known] = -1
                known += 1
                table.slots[slot] = known
            number = table.slots[slot] - 1
            document_counts[number] += last_texts[number] != text
            last_texts[number] = text
            numbers[count] = number
            texts[count] = text
            count += 1
    return known
