"""What the readers need to know about the training rows. The statistics of two tables add up to those of both."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from separatrix.common.schema import Flags, Floats
from separatrix.features.ranges import FEWEST_VALUES, MOST_RANGES, Range
from separatrix.features.readers import READERS, Date, Number, Quantity, Reader
from separatrix.features.readers.base import read_columns
from separatrix.features.sentinels import as_nan, column_means
from separatrix.features.sparse_matching import including
from separatrix.tables.table import ColumnType, Conventions, Table


@dataclass(frozen=True)
class ColumnStatistics:
    columns: list[str]
    readers: dict[str, Reader]  # The unfitted readers of the columns that are not plain numbers.
    counts: dict[str, Counter[str]]  # For each of those columns, how many rows have each category or word.
    filled: Floats  # For each column of numbers or dates, how many cells have a value.
    weights: Floats  # The total weight of their rows.
    means: Floats  # Their weighted mean.
    lows: Floats  # Their minimum. It is infinite if there are none, and for a sparse or very wide matrix.
    highs: Floats
    is_binary: Flags  # Whether the column holds plain numbers that are all 0 or 1.
    is_sparse: bool
    read_by: Conventions | None

    @classmethod
    def of(
        cls, table: Table, types: dict[str, ColumnType], weights: Floats | None = None, dates_as_written: bool = False
    ) -> Self:
        """Compute the statistics of a table. Without `weights`, each row counts once."""
        weights = np.ones(len(table)) if weights is None else weights
        table = including(table, types)
        special = {name: READERS[kind].of(table, name) for name, kind in types.items() if kind != "number"}
        if dates_as_written:
            special |= {
                name: each.replaced(as_written=True) for name, each in special.items() if isinstance(each, Date)
            }
        sentinels = table.conventions.missing.numbers if table.conventions else []
        filled, totals, means = np.zeros((3, len(types)))
        lows = np.full(len(types), np.inf)
        highs = np.full(len(types), -np.inf)
        is_binary = np.zeros(len(types), bool)
        measured: dict[int, Reader] = {}
        if table.matrix is not None:
            positions = np.fromiter(map(table.positions.__getitem__, types), np.int64, len(types))
            filled, totals, means = (each[positions] for each in column_means(table.matrix, weights, sentinels))
            if not sparse.issparse(table.matrix):
                is_binary = _are_binary(table.matrix, sentinels)[positions]
                if len(types) <= MOST_RANGES:
                    X = as_nan(table.matrix, sentinels) if sentinels else table.matrix
                    lows = np.fmin.reduce(X, initial=np.inf)[positions]
                    highs = np.fmax.reduce(X, initial=-np.inf)[positions]
        for j, (name, kind) in enumerate(types.items()):
            if READERS[kind].holds != "numbers":
                filled[j] = totals[j] = means[j] = is_binary[j] = 0
            elif table.matrix is None or kind != "number":
                measured[j] = special.get(name) or Number(column=name)
        all_weight = weights.sum()
        all_shares = all_weight / weights
        for (j, reader), values in zip(measured.items(), read_columns(table, list(measured.values())), strict=True):
            if sentinels and isinstance(reader, Number | Quantity):
                values = as_nan(values, sentinels)
            present, total, shares = values, all_weight, all_shares
            if (is_empty := np.isnan(values)).any():
                present = values[~is_empty]
                own_weights = weights[~is_empty]
                total = own_weights.sum()
                shares = total / own_weights
            filled[j] = len(present)
            totals[j] = total
            means[j] = (present / shares).sum()
            lows[j] = present.min(initial=np.inf)
            highs[j] = present.max(initial=-np.inf)
            is_binary[j] = (
                isinstance(reader, Number)
                and lows[j] >= 0
                and highs[j] <= 1
                and ((present == 0) | (present == 1)).all()
            )
        counts = {name: reader.count_values(table, name) for name, reader in special.items()}
        is_sparse = sparse.issparse(table.matrix)
        return cls(
            list(types), special, counts, filled, totals, means, lows, highs, is_binary, is_sparse, table.conventions
        )

    @property
    def ranges(self) -> dict[str, Range]:
        """The range of each column, except those that are constant or have too few values."""
        if self.is_sparse or len(self.columns) > MOST_RANGES:
            return {}
        figures = np.column_stack([self.lows, self.highs, self.means, self.filled]).tolist()
        return {
            name: Range.fit(self.readers.get(name) or Number(), low, high, mean, count)
            for name, (low, high, mean, count) in zip(self.columns, figures, strict=True)
            if count >= FEWEST_VALUES and low < high
        }

    @property
    def conventions(self) -> Conventions | None:
        """The conventions in `read_by`, with `truths` set to the columns that hold both 0 and 1 and nothing else."""
        has_both = self.is_binary & (np.minimum(self.means, 1 - self.means) > 1e-10)  # A mean has rounding error.
        truths = [self.columns[j] for j in np.flatnonzero(has_both)]
        return self.read_by and Conventions.model_validate(self.read_by.model_dump() | {"truths": truths})

    def __add__(self, other: Self) -> Self:
        filled = self.filled + other.filled
        weights = self.weights + other.weights
        share = other.weights / np.where(weights, weights, 1)
        means = self.means + (other.means * share - self.means * share)  # This is exact for a constant column.
        counts = {name: mine + other.counts[name] for name, mine in self.counts.items()}
        # The first table with a value in a column decides how that column is read.
        newly_filled = {self.columns[j] for j in np.flatnonzero((self.filled == 0) & (other.filled > 0))}
        readers = {
            name: other.readers[name] if name in newly_filled else reader for name, reader in self.readers.items()
        }
        is_binary = self.is_binary & other.is_binary
        lows = np.minimum(self.lows, other.lows)
        highs = np.maximum(self.highs, other.highs)
        return replace(
            self,
            readers=readers,
            filled=filled,
            weights=weights,
            means=means,
            lows=lows,
            highs=highs,
            counts=counts,
            is_binary=is_binary,
        )


def _are_binary(X: Floats, sentinels: list[float]) -> Flags:
    """Return whether each column holds only 0, 1 and sentinels. A column is not read further once it fails."""
    is_binary = np.ones(X.shape[1], bool)
    for start in range(0, len(X), 256):
        candidates = np.flatnonzero(is_binary)
        if not len(candidates):
            break
        is_binary[candidates] = np.isin(X[start : start + 256, candidates], [0.0, 1.0, *sentinels]).all(axis=0)
    return is_binary
