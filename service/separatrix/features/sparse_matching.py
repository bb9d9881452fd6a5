"""Gives a sparse table the columns that a model, a dataset or a request names, matching them by index."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import filterfalse

import numpy as np
from scipy import sparse

from separatrix.common.schema import Integers, Notice
from separatrix.tables.sparse_columns import INDEXED_NAME, names_of, table_indices
from separatrix.tables.table import Table, folded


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
    absent = [int(match[1]) for name in unknown if (match := INDEXED_NAME.fullmatch(folded(name)))]
    if not absent:
        return table
    present = table_indices(table)
    indices = np.union1d(present, np.array(absent))
    indices = indices[(indices >= present[0]) & (indices <= present[-1])]
    return at_indices(table, indices, names_of(indices.tolist()))
