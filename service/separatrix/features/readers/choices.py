"""A cell of several choices is read as a bag, with each choice that it has counted once."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from separatrix.additive.cells import Bags
from separatrix.common.memory import object_bytes, reserve
from separatrix.features.readers.base import Input, commonest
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

    def bags(self, texts: Sequence[str | None]) -> Bags:
        keys = [set(map(cells.key, split_choices(text or "", self.separator))) for text in texts]
        known = [sorted(self.positions[key] for key in each if key in self.positions) for each in keys]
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
