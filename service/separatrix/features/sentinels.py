"""Numbers that stand for an empty cell, such as -999."""

import numpy as np
from scipy import sparse

from separatrix.common.errors import Invalid
from separatrix.common.schema import Floats, Matrix


def as_nan(X: Matrix, sentinels: list[float]) -> Matrix:
    """Return the matrix with NaN for each sentinel. A sparse one stays sparse."""
    if not sparse.issparse(X):
        return np.where(np.isin(X, sentinels), np.nan, X)
    if 0 in sentinels:
        raise Invalid("invalid_request", "In sparse data, 0 cannot be one of the missing_values. Send dense data.")
    X = X.copy()
    X.data[np.isin(X.data, sentinels)] = np.nan
    return X


def column_means(X: Matrix, weights: Floats, sentinels: list[float]) -> tuple[Floats, Floats, Floats]:
    """For each column, return how many values are not sentinels, the total weight of their rows, and their mean."""
    n, d = X.shape
    total = float(weights.sum())
    if not sentinels:
        return np.full(d, float(n)), np.full(d, total), X.T @ (weights / total)
    X = as_nan(X, sentinels)
    values = X.data if sparse.issparse(X) else X
    is_empty = np.isnan(values)
    values[is_empty] = 0
    gaps = sparse.csr_array((is_empty, X.indices, X.indptr), X.shape) if sparse.issparse(X) else is_empty
    counts = n - gaps.T @ np.ones(n)
    totals = np.where(counts, total - gaps.T @ weights, 0)
    return counts, totals, X.T @ (weights / total) * (total / np.where(totals, totals, 1))
