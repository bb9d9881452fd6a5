"""A category is read as its position among the values that training found."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from separatrix.additive.positions import UNKNOWN
from separatrix.common.memory import object_bytes, reserve
from separatrix.common.schema import Floats
from separatrix.features.readers.base import CellReader, Input, Reader, commonest
from separatrix.tables.parsing import cells
from separatrix.tables.parsing.cells import commonest_spellings
from separatrix.tables.parsing.truths import TRUTHS, are_truths
from separatrix.tables.table import Table

MOST_CATEGORIES = 10_000


class Category(Reader):
    """Reads a known value as its position, and any other as unknown."""

    holds = "categories"

    type: Literal["category"] = "category"
    values: list[str] = []
    truth: bool = False
    """Whether the values are truth values. Each then matches all of its usual spellings."""

    def count_values(self, table: Table, column: str) -> Counter[str]:
        return cells.distinct_texts(table, column).counted()

    def fitted(self, counts: Counter[str]) -> Self:
        """Choose the categories. The spellings of one value count together, and the most common spelling names it."""
        keys = list(map(cells.key, counts))
        totals: dict[str, int] = {}
        for key, count in zip(keys, counts.values(), strict=True):
            totals[key] = totals.get(key, 0) + count
        if are_truths(totals):
            return type(self)(column=self.column, values=_truth_values(counts), truth=True)
        kept = set(commonest(totals, MOST_CATEGORIES))
        spellings = Counter({text: counts[text] for text, key in zip(counts, keys, strict=True) if key in kept})
        return type(self)(
            column=self.column, values=[text for _, text in sorted(commonest_spellings(spellings).items())]
        )

    @property
    def input(self) -> Input:
        if self.truth:
            return {"name": self.column, "type": "category", "kind": "truth", "categories": self.values}
        return {"name": self.column, "type": "category", "categories": self.values}

    @property
    def levels(self) -> list[str]:
        return self.values

    @property
    def room(self) -> int:
        return MOST_CATEGORIES - len(self.values)

    def count_unknown(self, table: Table) -> Counter[str]:
        """Count the rows that have each spelling of a value that the reader lacks."""
        counts = self.count_values(table, self.column)
        return Counter({text: rows for text, rows in counts.items() if cells.key(text) not in self.positions})

    def merge_spellings(self, counts: Counter[str]) -> Counter[str]:
        """Add up the counts of each value's spellings, under the most common one."""
        totals = Counter[str]()
        names: dict[object, str] = {}
        for text in sorted(counts, key=lambda text: (counts[text], text), reverse=True):
            key = cells.key(text)
            meaning = TRUTHS.get(key.lower(), key) if self.truth else key
            totals[names.setdefault(meaning, text)] += counts[text]
        return totals

    def extended(self, new: list[str]) -> Self:
        reader = self.replaced(values=self.values + new)
        if not self.truth:
            reader.positions = self.positions | {cells.key(text): at for at, text in enumerate(new, self.width)}
        return reader

    def describe(self, value: float) -> str:
        return self.values[int(value)]

    @cached_property
    def positions(self) -> dict[str, int]:
        """The position of each value, by the key that its spellings share."""
        positions = {cells.key(value): position for position, value in enumerate(self.values)}
        if self.truth:
            by_truth = {TRUTHS.get(key.lower()): position for key, position in positions.items()}
            known = {text: by_truth[truth] for text, truth in TRUTHS.items() if truth in by_truth}
            positions |= {cells.key(form): at for text, at in known.items() for form in (text, text.upper())}
        return positions

    @classmethod
    def read_columns(cls, table: Table, readers: Sequence[Self]) -> Iterator[Floats]:
        for reader in readers:
            texts, codes, _ = cells.distinct_texts(table, reader.column)
            reserve("Reading the column", object_bytes(len(texts)))
            positions = reader.positions
            found = [math.nan if text is None else positions.get(cells.key(text), UNKNOWN) for text in texts.to_list()]
            yield np.array(found, float).take(codes)

    def cell_reader(self) -> CellReader:
        return _Positions(self).__getitem__


def _truth_values(counts: Counter[str]) -> list[str]:
    """Return the most common spelling of true, of false, and of each word for a missing value."""
    spellings = sorted(commonest_spellings(counts).items(), key=lambda item: (counts[item[1]], item))
    by_meaning = {TRUTHS.get(key.lower(), key): text for key, text in spellings}
    return sorted(by_meaning.values(), key=cells.key)


class _Positions(dict[Any, float]):
    """Maps a cell to its category's position: in one lookup if it is spelled as in training, or else by `cells.key`."""

    def __init__(self, reader: Category) -> None:
        self._by_key = reader.positions
        super().__init__({value: self.__missing__(value) for value in reader.values})

    def __missing__(self, cell: Any) -> float:
        text = cells.json_text(cell)
        return math.nan if text is None else self._by_key.get(cells.key(text), UNKNOWN)
