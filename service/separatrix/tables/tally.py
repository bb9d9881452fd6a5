"""What an encoding needs to know about training rows. The tallies of two tables add up to that of both."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from separatrix.schema import Floats
from separatrix.tables import cells
from separatrix.tables.libraries import pl
from separatrix.tables.sparse_columns import including
from separatrix.tables.table import ColumnType, DateOrder, Table
from separatrix.tables.words import words


@dataclass(frozen=True)
class Tally:
    types: dict[str, ColumnType]
    filled: Floats  # For each column of numbers or dates, how many cells have a value,
    means: Floats  # and their mean.
    counts: dict[str, Counter[str]]  # For each other column, the rows that have each category or word.
    date_order: DateOrder | None
    is_sparse: bool

    @classmethod
    def of(cls, table: Table, types: dict[str, ColumnType]) -> Tally:
        table = including(table, types)
        (filled, means), counts = np.zeros((2, len(types))), {}
        if table.matrix is not None:
            matrix_means = table.matrix.T @ np.full(len(table), 1 / max(1, len(table)))
        for j, (name, kind) in enumerate(types.items()):
            if kind == "number" and table.matrix is not None:
                filled[j], means[j] = len(table), matrix_means[table.positions[name]]
            elif kind in ("number", "date"):
                values = cells.numbers(table, name) if kind == "number" else cells.days(table, name, None)
                present = values.drop_nulls().to_numpy()  # numpy's sum does not depend on how polars chunked it.
                filled[j], means[j] = len(present), (present / max(1, len(present))).sum()
            else:
                texts = cells.texts(table, name)
                counts[name] = counted(texts if kind == "category" else words(texts).unique()["word"])
        return cls(types, filled, means, counts, table.reading.date_order, sparse.issparse(table.matrix))

    def __add__(self, other: Tally) -> Tally:
        filled = self.filled + other.filled
        share = other.filled / np.maximum(1, filled)
        means = self.means + (other.means * share - self.means * share)  # Exact for a constant column.
        counts = {name: mine + other.counts[name] for name, mine in self.counts.items()}
        return replace(self, filled=filled, means=means, counts=counts)


def counted(values: pl.Series) -> Counter[Any]:
    return Counter(dict(values.drop_nulls().alias("value").value_counts().iter_rows()))
