"""The columns of a sparse matrix, whose names are their indices: x1, x2 and so on.

A very wide matrix keeps only the columns that hold a value, so that its cost grows only with its values. It also
keeps its first and last columns, so its names alone tell its first index, how wide it was, and what it left out.
"""

import re
from collections.abc import Iterable

import numpy as np
from scipy import sparse

from separatrix.common.schema import Integers, Matrix, Notice
from separatrix.tables.table import Table

# A matrix keeps every column up to this width, and also if it has at least as many values as columns.
ORDINARY_WIDTH = 1 << 16

INDEXED_NAME = re.compile(r"x(0|[1-9][0-9]{0,9})")


def compacted(X: Matrix, first: int = 1) -> tuple[Matrix, list[str]]:
    """Drop the empty columns of a very wide sparse matrix. Return the matrix and its names, numbered from `first`."""
    n, width = X.shape
    if not sparse.issparse(X) or width <= max(ORDINARY_WIDTH, X.nnz):
        return X, names_of(range(first, first + width))
    kept = np.union1d(X.indices, [0, width - 1])
    positions = np.searchsorted(kept, X.indices).astype(X.indices.dtype)
    return sparse.csr_array((X.data, positions, X.indptr), shape=(n, len(kept))), names_of((kept + first).tolist())


def names_of(indices: Iterable[int]) -> list[str]:
    return [f"x{index}" for index in indices]


def counted_indices(names: list[str]) -> Integers:
    """Return the indices of columns that are known only by their order. They count from 1, unless the first is x0."""
    return np.arange(len(names)) + (names[0] != "x0")


def indices_of(names: list[str]) -> Integers:
    """Return the indices of a sparse matrix's columns.

    >>> indices_of(["x0", "x7", "x1000000"]).tolist()
    [0, 7, 1000000]
    """
    counted = counted_indices(names)
    if names[-1] == f"x{counted[-1]}" or not all(map(INDEXED_NAME.fullmatch, names)):
        return counted
    return np.array([int(name[1:]) for name in names])


def width_of(indices: Integers) -> int:
    """Return the width of a matrix, counting the columns that were left out."""
    return int(indices[-1] - indices[0]) + 1


def table_indices(table: Table) -> Integers:
    names = table.matrix_names
    return indices_of(names) if sparse.issparse(table.matrix) else np.arange(1, len(names) + 1)


def left_out_warnings(table: Table) -> list[Notice]:
    indices = table_indices(table)
    if not len(indices) or width_of(indices) == len(indices):
        return []
    message = (
        f"Empty columns were left out: {width_of(indices) - len(indices):,} of {width_of(indices):,}. The others keep "
        "their names, and later files are matched by index."
    )
    return [Notice(code="column_left_out", message=message)]
