"""Expands the values that terms have read into features. Tables and requests go through this one loop."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple, NewType, Self

import numpy as np
from scipy import sparse

from separatrix.common.schema import Flags, Floats, Integers, Matrix
from separatrix.jit import compiled, inline

# A basis says how a term's value becomes features. An empty number first takes its column's training mean.
Basis = NewType("Basis", int)
VALUE = Basis(0)  # The value is the one feature.
ONE_HOT = Basis(1)  # The value is the position of the feature that is 1.
WORDS = Basis(2)  # The features are in the row's bag of words.
CLIPPED = Basis(3)  # The one feature is the value, kept between two knots.
IS_EMPTY = Basis(4)  # The one feature is 1 if the cell is empty.
HATS = Basis(5)  # The two knots around the value share a 1, and the nearer gets more of it.
PRODUCT = Basis(6)  # Each feature of one axis multiplies each feature of another.

UNKNOWN = -1  # This is the value of a category that the model does not have.

_VALUES_PER_ROW = np.array([1, 1, 0, 1, 1, 2, 4])  # The most values that a term of each basis stores, except words.


class Axis(NamedTuple):
    """A column that a term reads, and its knots. For a category, the knots are the positions of selected values."""

    column: str
    knots: Sequence[float]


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

    def at(self, rows: Integers) -> Self:
        sizes = np.diff(self.ends)[rows]
        ends = np.append(0, np.cumsum(sizes))
        kept = np.arange(ends[-1]) + np.repeat(self.ends[rows] - ends[:-1], sizes)
        return type(self)(ends, self.words[kept], self.weights[kept])


_NO_BAGS = Bags(np.zeros(1, np.int64), np.empty(0, np.int32), np.empty(0))
_NOT_DENSE = np.empty((0, 0))
_NOT_SPARSE: tuple[Integers, Integers, Floats] = (np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))


@dataclass(frozen=True)
class Design:
    """The terms of a model, as the compiled loop sees them."""

    bases: Integers  # (terms,)
    first_features: Integers  # (terms + 1,) Each term's features start here, and the last entry counts them all.
    axes: Integers  # (terms, 2, 3) Each axis has a column, and where its knots start and stop.
    knots: Floats
    fills: Floats  # (columns,)
    is_category: Flags  # (columns,)

    @cached_property
    def is_sparse(self) -> bool:
        return bool(self.first_features[-1] > 8 * len(self.fills) or (self.bases >= HATS).any())

    @cached_property
    def values_per_row(self) -> int:
        """The most values that one row can store, not counting words."""
        return int(_VALUES_PER_ROW[self.bases].sum() if self.is_sparse else self.first_features[-1])

    def expand(self, values: Matrix, bags: Sequence[Bags]) -> tuple[Matrix, bool]:
        """Return the features, and whether any cell was empty or unknown. `bags` has an entry for each text column."""
        d = int(self.first_features[-1])
        if not isinstance(values, np.ndarray):  # The values of sparse rows are their features.
            data = np.empty(values.nnz)
            _fill_sparse(values.data, values.indices.astype(np.int32, copy=False), self.fills, self.is_category, data)
            return _csr(values.indptr, values.indices, data, d), bool(np.isnan(values.data).any())
        n = len(values)
        words = Bags.joined(bags) if bags else _NO_BAGS
        terms = (self.bases, self.first_features, self.axes, self.knots, self.fills, self.is_category)
        if not self.is_sparse:
            X = np.zeros((n, d))
            return X, _expand(*terms, values, *words, X, *_NOT_SPARSE)
        most = n * self.values_per_row + len(words.words)
        starts = np.zeros(n + 1, np.int32)
        indices = np.empty(most, np.int32)
        data = np.empty(most)
        has_gaps = _expand(*terms, values, *words, _NOT_DENSE, starts, indices, data)
        return _csr(starts, indices[: starts[-1]], data[: starts[-1]], d), has_gaps


def _csr(starts: Integers, indices: Integers, data: Floats, d: int) -> Matrix:
    """Build a CSR matrix without scipy's argument checks, which take longer than the rest of a small prediction."""
    n = len(starts) - 1
    X = copy.copy(_empty_csr(n, d)) if n <= 16 else sparse.csr_array((n, d))
    X.indptr = starts
    X.indices = indices
    X.data = data
    return X


@lru_cache(256)
def _empty_csr(n: int, d: int) -> Matrix:
    return sparse.csr_array((n, d))


@compiled
def _expand(
    bases: Integers,
    first_features: Integers,
    axes: Integers,
    knots: Floats,
    fills: Floats,
    is_category: Flags,
    values: Floats,
    bag_ends: Integers,
    words: Integers,
    word_weights: Floats,
    dense: Floats,
    starts: Integers,
    indices: Integers,
    data: Floats,
) -> bool:
    """Write the features to `dense` if it has rows, or else to the CSR arrays.

    Return whether any cell was empty or an unknown category.
    """
    out = (dense, indices, data)
    has_gaps = False
    stored = 0
    for i in range(len(values)):
        bag = i
        for t in range(len(bases)):
            column, start, stop = axes[t, 0, 0], axes[t, 0, 1], axes[t, 0, 2]
            first = first_features[t]
            is_empty = np.isnan(values[i, column])
            value = _filled(values[i, column], column, fills, is_category)
            has_gaps |= is_empty or (is_category[column] and value == UNKNOWN)
            if bases[t] == VALUE:
                stored = _put(out, stored, i, first, value)
            elif bases[t] == CLIPPED:
                stored = _put(out, stored, i, first, min(max(value, knots[start]), knots[start + 1]))
            elif bases[t] == IS_EMPTY:
                stored = _put(out, stored, i, first, 1.0 * is_empty)
            elif bases[t] == ONE_HOT:
                stored = _put(out, stored, i, first + int(value), 1.0 * (value != UNKNOWN))
            elif bases[t] == WORDS:
                for at in range(bag_ends[bag], bag_ends[bag + 1]):
                    stored = _put(out, stored, i, first + words[at], word_weights[at])
                bag += len(values)
            elif bases[t] == HATS:
                j, shares = _hats(value, knots[start:stop], False)
                for a in range(2):
                    stored = _put(out, stored, i, first + j + a, shares[a])
            else:
                j, shares = _hats(value, knots[start:stop], is_category[column])
                column, start, stop = axes[t, 1, 0], axes[t, 1, 1], axes[t, 1, 2]
                value = _filled(values[i, column], column, fills, is_category)
                k, others = _hats(value, knots[start:stop], is_category[column])
                for a in range(2):
                    for b in range(2):
                        stored = _put(out, stored, i, first + (j + a) * (stop - start) + k + b, shares[a] * others[b])
        if len(starts):
            starts[i + 1] = stored
    return has_gaps


@compiled
def _fill_sparse(values: Floats, columns: Integers, fills: Floats, is_category: Flags, filled: Floats) -> None:
    for at in range(len(filled)):
        filled[at] = _filled(values[at], columns[at], fills, is_category)


@inline
def _filled(value: float, column: int, fills: Floats, is_category: Flags) -> float:
    """Return `value`, or if it is NaN, the column's fill (UNKNOWN for a category). All imputation happens here."""
    if not np.isnan(value):
        return value
    return float(UNKNOWN if is_category[column] else fills[column])


@inline
def _hats(value: float, knots: Floats, is_category: bool) -> tuple[int, tuple[float, float]]:
    """Return the position of a knot, and the features of that knot and the next. All other features are zero."""
    if is_category:
        for j in range(len(knots)):
            if knots[j] == value:
                return j, (1.0, 0.0)
        return 0, (0.0, 0.0)
    low = 0
    high = len(knots) - 1
    if value <= knots[low] or value >= knots[high]:
        return low if value <= knots[low] else high, (1.0, 0.0)
    while high - low > 1:
        middle = (low + high) // 2
        is_above = knots[middle] <= value
        low = middle if is_above else low
        high = high if is_above else middle
    share = (value - knots[low]) / (knots[high] - knots[low])
    return low, (1 - share, share)


@inline
def _put(out: tuple[Floats, Integers, Floats], stored: int, i: int, j: int, value: float) -> int:
    """Set feature j of row i, unless `value` is zero. Return the new count of values in the sparse matrix."""
    dense, indices, data = out
    if not value:
        return stored
    if len(dense):
        dense[i, j] = value
        return stored
    indices[stored] = j
    data[stored] = value
    return stored + 1


@compiled
def check_cells(values: Floats, floors: Floats, ceilings: Floats) -> tuple[bool, bool]:
    """Return whether any value is beyond its column's bounds, and whether any cell is empty."""
    is_outside = False
    has_gaps = False
    for i in range(len(values)):
        for j in range(len(floors)):
            is_outside |= (values[i, j] < floors[j]) | (values[i, j] > ceilings[j])
            has_gaps |= np.isnan(values[i, j])
    return is_outside, has_gaps


def warm_design_matrix() -> None:
    """Compile the loops, or load them from the disk, before a prediction has to wait for that."""
    axes = np.zeros((1, 2, 3), np.int64)
    design = Design(np.array([VALUE]), np.arange(2), axes, np.zeros(1), np.zeros(1), np.zeros(1, bool))
    design.expand(np.zeros((1, 1)), [])
    for values in np.zeros(1), np.frombuffer(bytes(8)):  # An array over a request's body is read-only.
        check_cells(values.reshape(1, 1), np.zeros(1), np.zeros(1))
