"""Finds rows that repeat more often than chance explains, as after oversampling or a careless join."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from separatrix.additive.cells import Cells
from separatrix.common.memory import reserve, sample_bytes, stage
from separatrix.common.schema import Floats, Integers

# Correlated columns repeat more often than shuffled ones, so repeats must exceed chance by this factor and count.
_CHANCE_FACTOR = 3
_CHANCE_REPEATS = 3
_NEGLIGIBLE = 0.01  # So small a share of repeats cannot move the figures.
_MOST_COPIES = 4  # With many more copies of each row, even varied columns would repeat by chance.
_MOST_DENSE_CELLS = 1_000_000

Hashes = NDArray[np.uint64]


def are_counts(weights: Floats) -> bool:
    """Return whether the weights could say how often each row occurs, with some occurring more than once."""
    return bool((weights % 1 == 0).all() and 1 < weights.max() <= 2**53)


def repeated_rows(cells: Cells, weights: Floats) -> Integers | None:
    """Number the rows so that equal ones share a number, unless chance explains the repeats.

    Chance is measured by shuffling each column. Rows made of a few categories repeat just as often after shuffling.
    A row of weight 3 counts as three equal rows, so this also tells a weighted sample from a table of counts.
    """
    rows = _written_out(weights) if are_counts(weights) else np.arange(len(weights))
    with stage():
        reserve("Looking for repeated rows", sample_bytes(cells.size * len(rows) / len(weights)))
        _, numbers = np.unique(row_hashes(cells), return_inverse=True)
        repeats = len(rows) - len(np.unique(numbers[rows]))
        if repeats <= max(_CHANCE_REPEATS, _NEGLIGIBLE * len(rows)):
            return None
        by_chance = len(rows) - len(np.unique(row_hashes(cells.at(rows), np.random.default_rng(0))))
    return numbers if repeats > _CHANCE_FACTOR * by_chance + _CHANCE_REPEATS else None


def _written_out(counts: Floats) -> Integers:
    """Repeat each row as often as its count says, or in proportion to it if the counts are large."""
    ends = np.cumsum(counts)
    total = int(min(ends[-1], _MOST_COPIES * len(counts)))
    return np.asarray(ends.searchsorted((np.arange(total) + 0.5) * (ends[-1] / total)))


def row_hashes(cells: Cells, shuffler: np.random.Generator | None = None) -> Hashes:
    """Hash each row as the sum of its values' and words' hashes. `shuffler` first moves those to random rows."""
    values = cells.values
    n, width = values.shape
    if sparse.issparse(values) and n * width > _MOST_DENSE_CELLS:
        hashes = np.zeros(n, np.uint64)
        rows = shuffler.integers(n, size=values.nnz) if shuffler else _rows_of(values.indptr)
        np.add.at(hashes, rows, _cell_hashes(values.data, values.indices))
    else:
        values = values.toarray() if sparse.issparse(values) else values
        hashes = _cell_hashes(shuffler.permuted(values, axis=0) if shuffler else values, np.arange(width)).sum(axis=1)
    for column, bags in enumerate(cells.bags, width):
        words = shuffler.permutation(bags.words) if shuffler else bags.words
        np.add.at(hashes, _rows_of(bags.ends), _cell_hashes(words.astype(float), np.array([column])))
    return hashes


def _rows_of(ends: Integers) -> Integers:
    return np.repeat(np.arange(len(ends) - 1), np.diff(ends))


def _cell_hashes(values: Floats, columns: Integers) -> Hashes:
    canonical = np.where(np.isnan(values), np.inf, values + 0.0)  # NaN and zero each have several patterns of bits.
    return _mixed(canonical.view(np.uint64) ^ _mixed(columns.astype(np.uint64) + np.uint64(1)))


def _mixed(bits: Hashes) -> Hashes:
    """Apply the finaliser of SplitMix64 to `bits` in place, and return them."""
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    bits ^= bits >> np.uint64(31)
    return bits
