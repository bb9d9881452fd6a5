"""Free text is read as a bag of the words that its vocabulary has."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Literal, Self

import numpy as np

from separatrix.additive.cells import Bags
from separatrix.common.memory import object_bytes, reserve
from separatrix.common.schema import Floats, Integers
from separatrix.features.readers.base import CellReader, Reader, commonest, nan_where_empty
from separatrix.jit import compiled
from separatrix.tables.parsing import cells
from separatrix.tables.parsing.vocabulary import Vocabulary, Words
from separatrix.tables.parsing.words import words
from separatrix.tables.table import Table

MOST_WORDS = 20_000
_BATCH_CHARACTERS = 2_000_000
_BYTES_PER_CHARACTER = 20  # Splitting ASCII text takes this much memory at worst, and Chinese three times as much.
_KEPT_BYTES_PER_CHARACTER = 10  # The bags and the features made from them take about this much.


class Text(Reader):
    """Counts how often each word occurs. Unknown words are passed over."""

    holds = "words"

    type: Literal["text"] = "text"
    values: list[str] = []

    def count_values(self, table: Table, column: str) -> Counter[str]:
        return self.replaced(column=column, values=[]).count_unknown(table)

    def count_unknown(self, table: Table) -> Counter[str]:
        """Count the rows that have each word that the vocabulary lacks."""
        counts = Counter[str]()
        for found in _split(table, self.column):
            is_new = self.vocabulary.positions_of(found.distinct) < 0
            rows = found.document_counts[is_new].tolist()
            counts.update(dict(zip(found.distinct.words_where(is_new), rows, strict=True)))
            reserve("Counting the words", object_bytes(len(counts)))
        return counts

    def fitted(self, counts: Counter[str]) -> Self:
        return type(self)(column=self.column, values=commonest(counts, MOST_WORDS))

    @property
    def levels(self) -> list[str]:
        return self.values

    @property
    def room(self) -> int:
        return MOST_WORDS - len(self.values)

    def merge_spellings(self, counts: Counter[str]) -> Counter[str]:
        """Return the counts as they are, since a word has only one spelling."""
        return counts

    def extended(self, new: list[str]) -> Self:
        reader = self.replaced(values=self.values + new)
        reader.vocabulary = self.vocabulary.extended(new)  # This hashes only the new words.
        return reader

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.of(self.values)

    @classmethod
    def read_columns(cls, table: Table, readers: Sequence[Self]) -> Iterator[Floats]:
        """Yield NaN for each empty cell and 0 for any other. The words themselves are read by `read_bags`."""
        return (nan_where_empty(table.cells(reader.column), np.zeros(len(table))) for reader in readers)

    def cell_reader(self) -> CellReader:
        return lambda cell: math.nan if cells.json_text(cell) is None else 0.0

    def bags(self, texts: Sequence[str | None]) -> Bags:
        """Return a bag for each text, with the count of each word that the vocabulary has."""
        return Bags.joined(list(map(self._bags, _words_of(texts))))

    @classmethod
    def read_bags(cls, table: Table, readers: Sequence[Self]) -> list[Bags]:
        """Return the bags of each reader's column."""
        as_stored = table.under(None)  # The size alone needs no search for missing values.
        size = sum(as_stored.cells(reader.column).estimated_size() for reader in readers)
        reserve("Splitting the text into words", _KEPT_BYTES_PER_CHARACTER * size)
        return [reader.column_bags(table) for reader in readers]

    def column_bags(self, table: Table) -> Bags:
        return Bags.joined(list(map(self._bags, _split(table, self.column, keep=False))))

    def _bags(self, found: Words) -> Bags:
        positions = self.vocabulary.positions_of(found.distinct)
        keys = found.texts.astype(np.int64) << 32 | positions.take(found.numbers)  # An unknown word has the key -1.
        keys.sort()
        bags = Bags(np.zeros(found.text_count + 1, np.int64), np.empty(len(keys), np.int32), np.zeros(len(keys)))
        stored = _count_runs(keys, *bags)
        return Bags(bags.ends, bags.words[:stored], bags.weights[:stored])


def _words_of(texts: Sequence[str | None]) -> list[Words]:
    """Split the texts in batches of about `_BATCH_CHARACTERS`, which bounds the memory that splitting takes."""
    filled = [text or "" for text in texts]
    total = len(texts) + sum(map(len, filled))
    cuts = [0, len(texts)]
    if total > _BATCH_CHARACTERS:
        ends = np.cumsum(np.fromiter(map(len, filled), np.int64, len(texts)) + 1)
        cuts = sorted({*cuts, *(1 + ends.searchsorted(range(_BATCH_CHARACTERS, total, _BATCH_CHARACTERS))).tolist()})

    def split(batch: list[str]) -> Words:
        size = sum(map(len, batch)) * (1 if all(map(str.isascii, batch)) else 3)
        reserve("Splitting the text into words", _KEPT_BYTES_PER_CHARACTER * total + _BYTES_PER_CHARACTER * size)
        return words(batch)

    return [split(filled[start:stop]) for start, stop in pairwise(cuts)]


@compiled
def _count_runs(keys: Integers, ends: Integers, positions: Integers, counts: Floats) -> int:
    stored = 0
    for at, key in enumerate(keys):
        if key >= 0:
            stored += at == 0 or key != keys[at - 1]
            positions[stored - 1] = key & 0xFFFFFFFF
            counts[stored - 1] += 1
            ends[(key >> 32) + 1] = stored
    for i in range(1, len(ends)):
        ends[i] = max(ends[i], ends[i - 1])
    return stored


def _split(table: Table, column: str, keep: bool = True) -> list[Words]:
    """Return the words of a column, in batches. With `keep`, the table holds them for the next call."""
    key = column, table.conventions.missing.keys if table.conventions else frozenset()
    batches = table.words.pop(key, None) or _words_of(cells.texts(table, column).to_list())
    if keep:
        table.words[key] = batches
        reserve("Keeping the words", sum(found.nbytes for kept in list(table.words.values()) for found in kept))
    return batches
