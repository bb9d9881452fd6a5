"""The columns of a sparse matrix, whose names are their indices: x1, x2 and so on.

A very wide matrix keeps only the columns that hold a value, so that its cost grows only with its values. It also
keeps its first and last columns, so its names alone tell its first index, how wide it was, and what it left out.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import filterfalse

import numpy as np
from scipy import sparse

from separatrix.common.schema import Integers, Matrix, Notice
from separatrix.tables.table import Table, folded

# A matrix keeps every column up to this width, and also if it has at least as many values as columns.
ORDINARY_WIDTH = 1 << 16

_NAME = re.compile(r"x(0|[1-9][0-9]{0,9})")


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
    if names[-1] == f"x{counted[-1]}" or not all(map(_NAME.fullmatch, names)):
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


def at_indices(table: Table, indices: Integers, names: list[str]) -> Table:
    """Return the table with just the columns at these indices, under these names. Absent columns are zero."""
    assert table.matrix is not None
    X = table.matrix
    present = table_indices(table)
    warnings = [warning for warning in table.warnings if warning.code != "column_left_out"]
    if not np.array_equal(present, indices):
        _, source, destination = np.intersect1d(present, indices, assume_unique=True, return_indices=True)
        moves = (np.ones(len(source)), (source.astype(np.int32), destination.astype(np.int32)))
        before = sparse.csr_array(X)
        X = sparse.csr_array(before @ sparse.csr_array(moves, shape=(len(present), len(indices)))).sorted_indices()
        if lost := before.count_nonzero() - X.nnz:
            message = f"Values at indices that the model does not have were passed over: {lost}."
            warnings.append(Notice(code="unseen_features", message=message))
    return replace(table, matrix=X, matrix_names=names, warnings=warnings)


def including(table: Table, names: Iterable[str]) -> Table:
    """Restore any of the named columns that a sparse table left out for being empty."""
    if not sparse.issparse(table.matrix):
        return table
    unknown = filterfalse(table.positions.__contains__, names)
    absent = [int(match[1]) for name in unknown if (match := _NAME.fullmatch(folded(name)))]
    if not absent:
        return table
    present = table_indices(table)
    indices = np.union1d(present, np.array(absent))
    indices = indices[(indices >= present[0]) & (indices <= present[-1])]
    return at_indices(table, indices, names_of(indices.tolist()))
