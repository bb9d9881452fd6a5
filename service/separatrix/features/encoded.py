"""Rows that have been read. Their matrix of features is made only for those who need it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from separatrix.additive.cells import Bags, Cells
from separatrix.additive.design import Design
from separatrix.additive.positions import UNKNOWN
from separatrix.common.schema import Floats, Matrix, Notice
from separatrix.features.readers import Reader
from separatrix.learning.compiled.rows import band, blocks
from separatrix.learning.expansion import Boundary
from separatrix.learning.hyperplanes import Hyperplanes
from separatrix.learning.parallel import in_parallel

_BLOCK_CELLS = 1 << 17


@dataclass(frozen=True)
class Encoded:
    values: Matrix  # These are the cells as their readers read them.
    warnings: list[Notice]
    rows_out_of_range: int = 0
    design: Design | None = None  # It turns the cells into features. Without one, they are the features already.
    texts: Callable[[int, slice], list[str | None]] | None = None  # Returns a slice of a column as it was sent.
    bags: Sequence[Bags] = ()  # Each text column has its counts of words.
    weights: Floats | None = None  # A file with the model's weight column has these.

    @property
    def cells(self) -> Cells:
        return Cells(self.values, self.bags)

    @property
    def height(self) -> int:
        return int(self.values.shape[0])

    @property
    def X(self) -> Matrix:
        """Return the matrix of features. It is made anew each time."""
        return self.design.expand(self.cells) if self.design else self.values

    def band(self, rows: slice) -> Self:
        """Return a view of some rows, for their features or their scores."""
        rows = slice(*rows.indices(self.height)[:2])
        bags = [each.band(rows) for each in self.bags]
        return replace(self, values=band(self.values, rows), bags=bags, texts=None, weights=None)

    def scores(self, boundary: Boundary) -> Floats:
        """Return g(x) of every row under every hyperplane, of shape (n, K)."""
        design = self.design
        if not design or design.is_identity or not isinstance(boundary, Hyperplanes):
            return boundary.scores(self.X)
        W = np.ascontiguousarray(boundary.W)
        scores = np.empty((self.height, len(W)))
        if self.values.size <= _BLOCK_CELLS:
            design.score(self.cells, W, scores)
        else:
            parts = blocks(self.values, _BLOCK_CELLS)
            in_parallel(lambda rows: design.score(self.band(rows).cells, W, scores[rows]), parts)
        return scores

    def shown(self, readers: Sequence[Reader], rows: slice) -> list[list[float | str | None]]:
        """Return the cells of `rows` for display, with None for an empty cell.

        `readers` may be empty if all are numbers.
        """
        values = self.values[rows]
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
