"""A cell of several choices is read as a bag, with each choice that it has counted once."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from separatrix.additive.cells import Bags
from separatrix.additive.positions import UNKNOWN
from separatrix.common.memory import object_bytes, reserve
from separatrix.common.schema import Floats
from separatrix.features.readers.base import CellReader, Input, commonest
from separatrix.features.readers.text import MOST_WORDS, Text
from separatrix.tables.parsing import cells
from separatrix.tables.parsing.choices import separator_of, split_choices
from separatrix.tables.table import Table


class Choices(Text):
    """One feature for each choice. Spellings are matched as those of a category are."""

    json_type = "text, a list of choices"

    type: Literal["choices"] = "choices"  # type: ignore[assignment]
    separator: str = Field(";", min_length=1, max_length=1)

    @classmethod
    def of(cls, table: Table, column: str) -> Self:
        texts = cells.distinct_texts(table, column).values.drop_nulls()
        return cls(column=column, separator=separator_of(texts.head(2_000).to_list()))

    def count_unknown(self, table: Table) -> Counter[str]:
        """Count the rows that have each spelling of a choice that the reader lacks."""
        counts = Counter[str]()
        for text, rows in cells.distinct_texts(table, self.column).counted().items():
            for choice in set(split_choices(text, self.separator)):
                counts[choice] += rows
        return Counter({choice: rows for choice, rows in counts.items() if cells.key(choice) not in self.positions})

    def fitted(self, counts: Counter[str]) -> Self:
        return self.replaced(values=commonest(self.merge_spellings(counts), MOST_WORDS))

    def merge_spellings(self, counts: Counter[str]) -> Counter[str]:
        names = cells.commonest_spellings(counts)
        totals = Counter[str]()
        for choice, rows in counts.items():
            totals[names[cells.key(choice)]] += rows
        return totals

    def extended(self, new: list[str]) -> Self:
        return self.replaced(values=self.values + new)

    @property
    def input(self) -> Input:
        return {"name": self.column, "type": "text", "kind": "choices", "choices": self.values}

    @cached_property
    def positions(self) -> dict[str, int]:
        return {cells.key(value): position for position, value in enumerate(self.values)}

    @classmethod
    def read_columns(cls, table: Table, readers: Sequence[Self]) -> Iterator[Floats]:
        for reader in readers:
            texts, codes, _ = cells.distinct_texts(table, reader.column)
            yield np.array(list(map(reader._read, texts)), float).take(codes)

    def cell_reader(self) -> CellReader:
        return self._read

    def _read(self, cell: Any) -> float:
        """Return NaN for an empty cell, UNKNOWN if the model lacks any of its choices, or else 0."""
        text = cells.json_text(cell)
        return math.nan if text is None else UNKNOWN if None in self._found(text) else 0.0

    def _found(self, text: str) -> set[int | None]:
        return {self.positions.get(cells.key(choice)) for choice in split_choices(text, self.separator)}

    def bags(self, texts: Sequence[str | None]) -> Bags:
        known = [sorted(at for at in self._found(text or "") if at is not None) for text in texts]
        positions = np.fromiter(chain.from_iterable(known), np.int32)
        return Bags(np.cumsum([0, *map(len, known)]), positions, np.ones(len(positions)))

    def column_bags(self, table: Table) -> Bags:
        texts, codes, _ = cells.distinct_texts(table, self.column)
        reserve("Reading the column", object_bytes(3 * len(texts)))
        return self.bags(texts.to_list()).at(codes.astype(np.int64))


def joined(cell: Any) -> Any:
    """Return a JSON list of choices as the text of its cell, and any other value as it is."""
    if type(cell) is not list or any(isinstance(item, list | dict) for item in cell):
        return cell
    return "; ".join(filter(None, map(cells.json_text, cell)))
