"""What an encoding needs to know about training rows. The tallies of two tables add up to that of both."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from separatrix.features.stacks import measures, occurrences, stacked_texts, stacks
from separatrix.memory import reserve
from separatrix.schema import Floats
from separatrix.tables.libraries import pl
from separatrix.tables.sparse_columns import including
from separatrix.tables.table import ColumnType, DateOrder, Table


@dataclass(frozen=True)
class ColumnStatistics:
    types: dict[str, ColumnType]
    filled: Floats  # For each column of numbers or dates, how many cells have a value,
    means: Floats  # and their mean.
    counts: pl.DataFrame  # For each other `column`, by position, the `count` of rows that have each `value` or word.
    date_order: DateOrder | None
    is_sparse: bool

    @classmethod
    def of(cls, table: Table, types: dict[str, ColumnType]) -> ColumnStatistics:
        table = including(table, types)
        filled, means = np.zeros((2, len(types)))
        positions = {name: position for position, name in enumerate(types)}
        unread = types
        if table.matrix is not None:
            matrix_means = table.matrix.T @ np.full(len(table), 1 / max(1, len(table)))
            filled[:] = len(table)
            means[:] = matrix_means[[table.positions[name] for name in types]]
            unread = {name: kind for name, kind in types.items() if kind != "number"}
        counts = [pl.DataFrame(schema={"column": pl.Int32, "value": pl.String, "count": pl.Int64})]
        for kind, names in stacks(table, unread):
            places = [positions[name] for name in names]
            if kind in ("number", "date"):
                orders = dict.fromkeys(names if kind == "date" else [])
                for j, values in zip(places, measures(table, names, orders), strict=True):
                    # numpy's sum does not depend on how polars chunked the column.
                    present = values.drop_nulls().to_numpy()
                    filled[j] = len(present)
                    means[j] = (present / max(1, len(present))).sum()
            else:
                filled[places] = means[places] = 0
                for cell, value in occurrences(stacked_texts(table, names), kind):
                    column = np.array(places, np.int32)[cell // len(table)]
                    found = pl.DataFrame({"column": column, "value": value, "cell": cell})
                    found = found.unique(["cell", "value"]) if kind == "text" else found
                    counts.append(found.group_by("column", "value").agg(count=pl.len().cast(pl.Int64)))
        return cls(types, filled, means, _summed(counts), table.reading.date_order, sparse.issparse(table.matrix))

    def __add__(self, other: ColumnStatistics) -> ColumnStatistics:
        filled = self.filled + other.filled
        share = other.filled / np.maximum(1, filled)
        means = self.means + (other.means * share - self.means * share)  # Exact for a constant column.
        counts = _summed([self.counts, other.counts])
        return replace(self, filled=filled, means=means, counts=counts)

    def counters(self, most_words: int) -> dict[str, Counter[str]]:
        """By column, every category, or the commonest words. Sort order settles ties between words."""
        names = list(self.types)
        is_text = pl.col("column").is_in([j for j, kind in enumerate(self.types.values()) if kind == "text"])
        could_be_kept = pl.col("count").rank("min", descending=True).over("column") <= most_words
        ranked = self.counts.filter(is_text & could_be_kept).sort("count", "value", descending=[True, False])
        kept = pl.concat([ranked.group_by("column").head(most_words), self.counts.filter(~is_text)])
        reserve("Choosing the categories and words", 300 * len(kept))
        counters: dict[str, Counter[str]] = defaultdict(Counter)
        for column, value, count in kept.iter_rows():
            counters[names[column]][value] = count
        return counters


def _summed(counts: list[pl.DataFrame]) -> pl.DataFrame:
    reserve("Adding up the categories and words", 140 * sum(map(len, counts)))
    return pl.concat(counts).group_by("column", "value").sum()


def counted(values: pl.Series) -> Counter[Any]:
    return Counter(dict(values.drop_nulls().alias("value").value_counts().iter_rows()))
