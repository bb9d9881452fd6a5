"""The two stages of encoding rows: the cells as their readers read them, and the resulting feature matrix."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from separatrix.common.schema import Integers, Matrix, Notice
from separatrix.features.design_matrix import ONE_HOT, UNKNOWN, WORDS, Bags
from separatrix.features.readers import Reader


@dataclass(frozen=True)
class Encoded:
    X: Matrix
    warnings: list[Notice]
    rows_out_of_range: int = 0
    values: Matrix | None = None  # These are the cells as their readers read them, if they are not X itself.
    texts: Callable[[int, slice], list[str | None]] | None = None  # Returns a slice of a column as it was sent.
    bags: Sequence[Bags] = ()  # Each text column has its counts of words.

    def shown(self, readers: Sequence[Reader], rows: slice) -> list[list[float | str | None]]:
        """Return the cells of `rows` for display, with None for an empty cell.

        `readers` may be empty if all are numbers.
        """
        values = (self.X if self.values is None else self.values)[rows]
        values = values.toarray() if sparse.issparse(values) else values
        is_empty = np.isnan(values)
        shown = values.astype(object)
        for j, reader in enumerate(readers):
            column = values[:, j]
            is_read = ~is_empty[:, j] & (reader.basis != WORDS) & ((reader.basis != ONE_HOT) | (column != UNKNOWN))
            if self.texts and (~is_read & ~is_empty[:, j]).any():
                shown[:, j] = self.texts(j, rows)
            shown[is_read, j] = [reader.shown(value) for value in column[is_read].tolist()]
        shown[is_empty] = None
        return list(shown.tolist())


class Cells(NamedTuple):
    """Rows as the readers of their columns have read them."""

    values: Matrix  # (rows, columns) Sparse only for sparse input, whose values are already the features.
    bags: Sequence[Bags] = ()  # Each text column has its counts of words.

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        values = [part.values for part in parts]
        stacked = sparse.vstack(values, format="csr") if sparse.issparse(values[0]) else np.vstack(values)
        return cls(stacked, list(map(Bags.joined, zip(*(part.bags for part in parts), strict=True))))

    def at(self, rows: Integers) -> Self:
        return type(self)(self.values[rows], [bags.at(rows) for bags in self.bags])
