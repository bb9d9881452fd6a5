"""Free text is read as a bag of the words that its vocabulary has."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Literal, Self

import numpy as np

from separatrix.additive.cells import Bags
from separatrix.common.memory import reserve
from separatrix.common.schema import Floats, Integers
from separatrix.features.readers.base import CellReader, Reader, commonest, nan_where_empty
from separatrix.jit import compiled
from separatrix.tables.parsing import cells
from separatrix.tables.parsing.vocabulary import Vocabulary, Words
from separatrix.tables.parsing.words import words
from separatrix.tables.table import Table

MOST_WORDS = 20_000
_BATCH_CHARACTERS = 200_000
_BYTES_PER_CHARACTER = 60  # Splitting ASCII text takes this much memory at worst, and Chinese three times as much.
_KEPT_BYTES_PER_CHARACTER = 10  # The bags and the features made from them take about this much.


class Text(Reader):
    """Counts how often each word occurs. Unknown words are passed over."""

    holds = "words"

    type: Literal["text"] = "text"
    values: list[str] = []

    @classmethod
    def count_values(cls, table: Table, column: str) -> Counter[str]:
        return cls(column=column).count_unknown(table)

    def count_unknown(self, table: Table) -> Counter[str]:
        """Count the rows that have each word that the vocabulary lacks."""
        return self.count_unknown_in(map(words, _batches(_texts(table, self.column))))

    def count_unknown_in(self, batches: Iterable[Words]) -> Counter[str]:
        counts = Counter[str]()
        for found in batches:
            is_new = self.vocabulary.positions_of(found.distinct) < 0
            rows = found.document_counts[is_new].tolist()
            counts.update(dict(zip(found.distinct.words_where(is_new), rows, strict=True)))
            reserve("Counting the words", 150 * len(counts))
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
        return Bags.joined([self._bags(words(batch)) for batch in _batches(texts)])

    @classmethod
    def split_if_small(cls, table: Table, readers: Iterable[Self]) -> dict[str, Words]:
        """Return the words of each reader's column, or nothing if the table is too large to split at once."""
        if table.nbytes > _BATCH_CHARACTERS:
            return {}
        return {reader.column: words(_texts(table, reader.column)) for reader in readers}

    @classmethod
    def read_bags(cls, table: Table, readers: Sequence[Self], split: Mapping[str, Words]) -> list[Bags]:
        """Return the bags of each reader's column. `split` has the words of any columns that are already split."""
        as_stored = table.under(None)  # The size alone needs no search for missing values.
        size = sum(as_stored.cells(reader.column).estimated_size() for reader in readers)
        reserve("Splitting the text into words", _KEPT_BYTES_PER_CHARACTER * size)
        return [
            reader._bags(split[reader.column]) if reader.column in split else reader.bags(_texts(table, reader.column))
            for reader in readers
        ]

    def _bags(self, found: Words) -> Bags:
        positions = self.vocabulary.positions_of(found.distinct)
        keys = found.texts << 32 | positions.take(found.numbers)  # An unknown word has the key -1.
        keys.sort()
        bags = Bags(np.zeros(found.text_count + 1, np.int64), np.empty(len(keys), np.int32), np.zeros(len(keys)))
        stored = _count_runs(keys, *bags)
        return Bags(bags.ends, bags.words[:stored], bags.weights[:stored])


def _batches(texts: Sequence[str | None]) -> list[Sequence[str | None]]:
    """Cut the texts into runs of about `_BATCH_CHARACTERS`, so that their words are never all held at once."""
    if len(texts) + sum(map(len, filter(None, texts))) <= _BATCH_CHARACTERS:
        return [texts]
    ends = list(accumulate([len(text) + 1 if text else 1 for text in texts], initial=0))
    cuts = {bisect_left(ends, characters) for characters in range(_BATCH_CHARACTERS, ends[-1], _BATCH_CHARACTERS)}
    return [texts[start:stop] for start, stop in pairwise([0, *sorted(cuts - {len(texts)}), len(texts)])]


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


def _texts(table: Table, column: str) -> list[str | None]:
    texts = cells.texts(table, column).to_list()
    total = sum(map(len, filter(None, texts)))
    longest = max(filter(None, texts), key=len, default="")
    longest_batch = min(total, _BATCH_CHARACTERS + len(longest)) * (1 if longest.isascii() else 3)
    reserve("Splitting the text into words", _KEPT_BYTES_PER_CHARACTER * total + _BYTES_PER_CHARACTER * longest_batch)
    return texts
