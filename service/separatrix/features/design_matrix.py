"""Expands the values that terms have read into features. Tables and requests go through this one loop."""

import copy
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NewType

import numpy as np
from scipy import sparse

from separatrix.jit import compiled, inline
from separatrix.schema import Floats, Integers, Matrix

# A basis says how a term's value becomes features.
Basis = NewType("Basis", int)
VALUE = Basis(0)  # The value is the one feature. An empty cell takes the column's training mean.
ONE_HOT = Basis(1)  # The value is the position of the feature that is 1.
WORDS = Basis(2)  # The features are in the row's bag of words.

UNKNOWN = -1  # This is the value of a category that the model does not have.


class Bags:
    """Bags of words, in the form of sparse rows. All the rows of one text column come before those of the next."""

    def __init__(self) -> None:
        self.ends = array("q", [0])
        self.words = array("i")
        self.weights = array("d")

    def add(self, words: Iterable[int], weights: Iterable[float]) -> None:
        self.words.extend(words)
        self.weights.extend(weights)
        self.ends.append(len(self.words))

    def arrays(self) -> tuple[Integers, Integers, Floats]:
        return np.frombuffer(self.ends, np.int64), np.frombuffer(self.words, np.int32), np.frombuffer(self.weights)


_NO_BAGS: tuple[Integers, Integers, Floats] = (np.zeros(1, np.int64), np.empty(0, np.int32), np.empty(0))
_NOT_DENSE = np.empty((0, 0))
_NOT_SPARSE: tuple[Integers, Integers, Floats] = (np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))


@dataclass(frozen=True)
class Design:
    """The terms of a model, as the compiled loop sees them."""

    bases: Integers  # (terms,)
    first_features: Integers  # (terms + 1,) where each term's features start, and then how many there are
    fills: Floats  # (terms,)
    is_sparse: bool

    def expand(self, values: Floats, bags: Bags | None = None) -> tuple[Matrix, int]:
        """The features, and how many cells were empty or unknown. `values` has a column for each term."""
        n = len(values)
        d = int(self.first_features[-1])
        words = _NO_BAGS if bags is None else bags.arrays()
        if not self.is_sparse:
            X = np.zeros((n, d))
            return X, _expand(self.bases, self.first_features, self.fills, values, *words, X, *_NOT_SPARSE)
        most = values.size + len(words[1])
        starts = np.zeros(n + 1, np.int32)
        indices = np.empty(most, np.int32)
        data = np.empty(most)
        gaps = _expand(self.bases, self.first_features, self.fills, values, *words, _NOT_DENSE, starts, indices, data)
        return _csr(starts, indices[: starts[-1]], data[: starts[-1]], d), gaps


def _csr(starts: Integers, indices: Integers, data: Floats, d: int) -> Matrix:
    """scipy's constructor checks its arguments, which takes longer than the rest of a small prediction."""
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
    fills: Floats,
    values: Floats,
    bag_ends: Integers,
    words: Integers,
    word_weights: Floats,
    dense: Floats,
    starts: Integers,
    indices: Integers,
    data: Floats,
) -> int:
    """It fills `dense` if that has rows, and otherwise the three arrays of a CSR matrix."""
    n = len(values)
    gaps = 0
    stored = 0
    for i in range(n):
        bag = i
        for t in range(len(bases)):
            value = values[i, t]
            first = first_features[t]
            is_empty = np.isnan(value)
            gaps += is_empty
            if bases[t] == VALUE:
                stored = _put(dense, indices, data, stored, i, first, fills[t] if is_empty else value)
            elif bases[t] == WORDS:
                for at in range(bag_ends[bag], bag_ends[bag + 1]):
                    stored = _put(dense, indices, data, stored, i, first + words[at], word_weights[at])
                bag += n
            elif value == UNKNOWN:
                gaps += 1
            elif not is_empty:
                stored = _put(dense, indices, data, stored, i, first + int(value), 1.0)
        if len(starts):
            starts[i + 1] = stored
    return gaps


@inline
def _put(dense: Floats, indices: Integers, data: Floats, stored: int, i: int, j: int, value: float) -> int:
    """Set feature j of row i. It returns how many values the sparse matrix then stores."""
    if len(dense):
        dense[i, j] = value
    elif value:
        indices[stored] = j
        data[stored] = value
        return stored + 1
    return stored


def warm_design_matrix() -> None:
    """Compile the loop, or load it from the disk, before a prediction has to wait for that."""
    Design(np.zeros(1, np.int64), np.arange(2), np.zeros(1), is_sparse=False).expand(np.zeros((1, 1)))
