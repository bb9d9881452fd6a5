"""Rows as a matrix of features, with the cells that it was made from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from separatrix.additive.cells import Bags, Cells
from separatrix.additive.positions import UNKNOWN
from separatrix.common.schema import Floats, Matrix, Notice
from separatrix.features.readers import Reader


@dataclass(frozen=True)
class Encoded:
    X: Matrix
    warnings: list[Notice]
    rows_out_of_range: int = 0
    values: Matrix | None = None  # These are the cells as their readers read them, if they are not X itself.
    texts: Callable[[int, slice], list[str | None]] | None = None  # Returns a slice of a column as it was sent.
    bags: Sequence[Bags] = ()  # Each text column has its counts of words.
    weights: Floats | None = None  # A file with the model's weight column has these.

    @property
    def cells(self) -> Cells:
        return Cells(self.X if self.values is None else self.values, self.bags)

    def shown(self, readers: Sequence[Reader], rows: slice) -> list[list[float | str | None]]:
        """Return the cells of `rows` for display, with None for an empty cell.

        `readers` may be empty if all are numbers.
        """
        values = self.cells.values[rows]
        values = values.toarray() if sparse.issparse(values) else values
        is_empty = np.isnan(values)
        shown = values.astype(object)
        for j, reader in enumerate(readers):
            column = values[:, j]
            is_read = (
                ~is_empty[:, j] & (reader.holds != "words") & ((reader.holds != "categories") | (column != UNKNOWN))
            )
            if self.texts and (~is_read & ~is_empty[:, j]).any():
                shown[:, j] = self.texts(j, rows)
            shown[is_read, j] = [reader.shown(value) for value in column[is_read].tolist()]
        shown[is_empty] = None
        return list(shown.tolist())
