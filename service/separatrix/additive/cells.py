"""Rows as the terms get them: each cell is one float, and each text is a bag of words.

A number is itself, a category is its position or UNKNOWN, and an empty cell is NaN.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol, Self

import numpy as np
from scipy import sparse

from separatrix.common.schema import Floats, Integers, Matrix

Content = Literal["numbers", "categories", "words"]


class Column(Protocol):
    """What the terms know of a column. The readers in `features` are such columns."""

    @property
    def holds(self) -> Content: ...

    @property
    def column(self) -> str: ...

    @property
    def type(self) -> str: ...

    @property
    def levels(self) -> list[str]:
        """Return its categories or its words."""

    def describe(self, value: float) -> str: ...

    def shown(self, value: float) -> float | str: ...


class Bags(NamedTuple):
    """The bag of words of each row, in the form of a CSR matrix."""

    ends: Integers
    words: Integers
    weights: Floats

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Concatenate the rows of the parts."""
        if len(parts) == 1:
            return parts[0]
        ends = np.cumsum(np.concatenate([[0], *(np.diff(part.ends) for part in parts)]))
        words = np.concatenate([part.words for part in parts])
        return cls(ends, words, np.concatenate([part.weights for part in parts]))

    def band(self, rows: slice) -> Self:
        ends = self.ends[rows.start : rows.stop + 1]
        return type(self)(ends - ends[0], self.words[ends[0] : ends[-1]], self.weights[ends[0] : ends[-1]])

    def at(self, rows: Integers) -> Self:
        sizes = np.diff(self.ends)[rows]
        ends = np.append(0, np.cumsum(sizes))
        kept = np.arange(ends[-1]) + np.repeat(self.ends[rows] - ends[:-1], sizes)
        return type(self)(ends, self.words[kept], self.weights[kept])


class Cells(NamedTuple):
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

    @property
    def size(self) -> int:
        """Return how many values and words are stored."""
        return int(self.values.size + sum(len(bags.words) for bags in self.bags))
