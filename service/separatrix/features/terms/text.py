"""Free text is a bag of words: it has a feature for each word of its vocabulary."""

import math
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Literal, Self

import numpy as np

from separatrix.features.design_matrix import WORDS, Bags
from separatrix.features.terms.base import CellReader, Term, commonest
from separatrix.memory import reserve
from separatrix.schema import Floats
from separatrix.tables.parsing import cells
from separatrix.tables.parsing.words import words
from separatrix.tables.table import Table

MOST_WORDS = 20_000
_BYTES_PER_CHARACTER = 60  # The words of a text take this much room as Python's strings, at worst.


class Text(Term):
    """One feature for each word: how often it occurs. Unknown words are passed over."""

    basis = WORDS

    type: Literal["text"] = "text"
    values: list[str] = []

    @classmethod
    def count_values(cls, table: Table, column: str) -> Counter[str]:
        counts = Counter[str]()
        for at, text in enumerate(texts_of(table, column)):
            counts.update(set(words(text or "")))
            if at % 1024 == 0:
                reserve("Counting the words", 150 * len(counts))
        return counts

    def fitted(self, counts: Counter[str]) -> Self:
        return type(self)(column=self.column, values=commonest(counts, MOST_WORDS))

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.column}:{word}" for word in self.values]

    @property
    def width(self) -> int:
        return len(self.values)

    @property
    def room(self) -> int:
        return MOST_WORDS - len(self.values)

    def unknown(self, counts: Counter[str]) -> dict[str, int]:
        """The counts of the words that the vocabulary lacks."""
        return {word: count for word, count in counts.items() if word not in self.positions}

    def extended(self, new: list[str]) -> Self:
        term = self.replaced(values=self.values + new)
        vars(term)["positions"] = self.positions | {word: at for at, word in enumerate(new, self.width)}
        return term

    @cached_property
    def positions(self) -> dict[str, int]:
        return {word: position for position, word in enumerate(self.values)}

    @classmethod
    def read_columns(cls, table: Table, terms: Sequence[Self]) -> Iterator[Floats]:
        """The float of a text only says whether its cell is empty. Its words are read by `bags`."""
        return (np.where(table.cells(term.column).is_null().to_numpy(), np.nan, 0.0) for term in terms)

    def cell_reader(self) -> CellReader:
        return lambda cell: math.nan if cells.json_text(cell) is None else 0.0

    def bags(self, texts: Iterable[str | None]) -> Bags:
        """A bag for each text, with the count of each word that the vocabulary has."""
        look_up = self.positions.get
        ends = array("q", [0])
        found = array("i")
        weights = array("d")
        for text in texts:
            counts: dict[int, int] = {}
            for position in sorted([look_up(word, -1) for word in words(text or "")]):
                counts[position] = counts.get(position, 0) + 1
            counts.pop(-1, None)
            found.extend(counts)
            weights.extend(counts.values())
            ends.append(len(found))
        return Bags(np.frombuffer(ends, np.int64), np.frombuffer(found, np.int32), np.frombuffer(weights))


def texts_of(table: Table, column: str) -> list[str | None]:
    texts = cells.texts(table, column).to_list()
    lengths = [len(text) for text in texts if text]
    reserve("Splitting the text into words", 10 * sum(lengths) + _BYTES_PER_CHARACTER * max(lengths, default=0))
    return texts
