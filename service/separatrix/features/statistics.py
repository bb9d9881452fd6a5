"""What the terms need to know about the training rows. The statistics of two tables add up to those of both."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from separatrix.features.design_matrix import VALUE
from separatrix.features.terms import TERMS, Date, Term
from separatrix.features.terms.base import read_columns
from separatrix.schema import Floats
from separatrix.tables.sparse_columns import including
from separatrix.tables.table import ColumnType, Table


@dataclass(frozen=True)
class ColumnStatistics:
    columns: list[str]
    terms: dict[str, Term]  # The unfitted terms of the columns that are not plain numbers.
    counts: dict[str, Counter[str]]  # For each of those, how many rows have each category or word.
    filled: Floats  # For each column of numbers or dates, how many cells have a value.
    means: Floats  # The mean of those cells.
    is_sparse: bool

    @classmethod
    def of(cls, table: Table, types: dict[str, ColumnType]) -> Self:
        table = including(table, types)
        special = {name: _unfitted(table, name, kind) for name, kind in types.items() if kind != "number"}
        filled = np.zeros(len(types))
        means = np.zeros(len(types))
        measured: dict[int, Term] = {}
        if table.matrix is not None:
            filled[:] = len(table)
            matrix_means = table.matrix.T @ np.full(len(table), 1 / max(1, len(table)))
            means[:] = matrix_means[[table.positions[name] for name in types]]
        for j, (name, kind) in enumerate(types.items()):
            if TERMS[kind].basis != VALUE:
                filled[j] = means[j] = 0
            elif table.matrix is None or kind != "number":
                measured[j] = special.get(name) or _unfitted(table, name, kind)
        for j, values in zip(measured, read_columns(table, list(measured.values())), strict=True):
            present = values[~np.isnan(values)]
            filled[j] = len(present)
            means[j] = (present / max(1, len(present))).sum()
        counts = {name: term.count_values(table, name) for name, term in special.items()}
        return cls(list(types), special, counts, filled, means, sparse.issparse(table.matrix))

    def __add__(self, other: Self) -> Self:
        filled = self.filled + other.filled
        share = other.filled / np.maximum(1, filled)
        means = self.means + (other.means * share - self.means * share)  # This is exact for a constant column.
        counts = {name: mine + other.counts[name] for name, mine in self.counts.items()}
        return replace(self, filled=filled, means=means, counts=counts)


def _unfitted(table: Table, name: str, kind: ColumnType) -> Term:
    return Date(column=name, order=table.reading.date_order) if kind == "date" else TERMS[kind](type=kind, column=name)
