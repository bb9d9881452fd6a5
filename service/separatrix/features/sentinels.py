"""Numbers that stand for an empty cell, such as -999."""

import numpy as np
from scipy import sparse

from separatrix.errors import Invalid
from separatrix.schema import Floats, Matrix


def as_nan(X: Matrix, sentinels: list[float]) -> Matrix:
    """Return the matrix with NaN for each sentinel. A sparse one stays sparse."""
    if not sparse.issparse(X):
        return np.where(np.isin(X, sentinels), np.nan, X)
    if 0 in sentinels:
        raise Invalid("invalid_request", "In sparse data, 0 cannot be one of the missing_values. Send dense data.")
    X = X.copy()
    X.data[np.isin(X.data, sentinels)] = np.nan
    return X


def counts_and_means(X: Matrix, sentinels: list[float]) -> tuple[Floats, Floats]:
    """For each column, how many values are not sentinels, and their mean."""
    n, d = X.shape
    if not sentinels:
        return np.full(d, float(n)), X.T @ np.full(n, 1 / max(1, n))
    X = as_nan(X, sentinels)
    values = X.data if sparse.issparse(X) else X
    is_empty = np.isnan(values)
    counts = n - (np.bincount(X.indices[is_empty], minlength=d) if sparse.issparse(X) else is_empty.sum(axis=0))
    values[is_empty] = 0
    return counts.astype(float), X.T @ np.full(n, 1 / max(1, n)) * (n / np.maximum(1, counts))
