"""Operations on one row, for use in compiled functions. Each works on both dense and CSR rows."""

from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import numpy as np
from numba.extending import overload
from scipy import sparse

from separatrix.common.schema import Floats, Integers, Matrix
from separatrix.jit import OPTIONS, F, compiled, inline
from separatrix.learning.compiled.prefetching import fetch_line

# A compiled loop returns after this many multiply-adds, so that Python can report progress and see a cancellation.
WORK_PER_CALL = 40_000_000
BLOCK_CELLS = 1 << 19


class Csr(NamedTuple):
    values: Floats
    columns: Integers
    starts: Integers


class WithGram(NamedTuple):
    """Dense rows with their Gram matrix. With this layout, a cached estimate of each w·xᵢ follows the bias in `w`."""

    X: Floats
    gram: Floats  # (n, n) xᵢ·xⱼ


Rows = Any  # Compiled functions see a Matrix as the dense array itself, a Csr or a WithGram.


def as_rows(X: Matrix) -> Rows:
    if isinstance(X, np.ndarray):
        return X
    columns = X.indices.astype(np.int32, copy=False).view(np.uint32)  # Unsigned indices need no sign test.
    return Csr(X.data, columns, X.indptr.astype(np.uint64))


def as_csr(X: Matrix) -> Csr:
    """Return the rows in the sparse layout. Dense rows are not copied, and keep their zeros."""
    if not isinstance(X, np.ndarray):
        return cast(Csr, as_rows(X))
    n, d = X.shape
    return Csr(X.ravel(), np.tile(np.arange(d, dtype=np.uint32), n), np.arange(n + 1, dtype=np.uint64) * np.uint64(d))


def dense(X: Matrix) -> Floats:
    return cast(Floats, X.toarray() if sparse.issparse(X) else X)


def blocks(X: Matrix, cells: int = BLOCK_CELLS) -> Iterator[slice]:
    """Split the rows into equal blocks of up to about `cells` values, or 16 dense rows' worth if that is more."""
    n, d = X.shape
    count = min(n, 1 + X.size // max(cells, 16 * d))
    return (slice(n * at // count, n * (at + 1) // count) for at in range(count))


def stacked(bands: list[Matrix]) -> Matrix:
    return np.vstack(bands) if isinstance(bands[0], np.ndarray) else sparse.vstack(bands, format="csr")


def band(X: Matrix, rows: slice) -> Matrix:
    """Return X[rows] as a view. scipy's own slicing would copy a sparse matrix."""
    if isinstance(X, np.ndarray):
        return X[rows]
    if rows == slice(0, X.shape[0]):
        return X
    starts = X.indptr[rows.start : rows.stop + 1]
    view = sparse.csr_array((rows.stop - rows.start, X.shape[1]))
    view.data, view.indices, view.indptr = (
        X.data[starts[0] : starts[-1]],
        X.indices[starts[0] : starts[-1]],
        starts - starts[0],
    )
    return view


def squared_lengths(X: Matrix) -> Floats:
    """Return ‖x‖² + 1 of every row."""
    return np.asarray(1 + (np.einsum("ij,ij->i", X, X) if isinstance(X, np.ndarray) else X.power(2).sum(axis=1)))


def _by_layout(for_dense: F, for_csr: F, for_with_gram: F | None = None, **options: Any) -> F:
    """Return an operation whose implementation is chosen at compile time by the type of its first argument."""

    def operation(*arguments: Any) -> Any:
        raise TypeError("row operations run inside compiled functions only")

    def choose(*arguments: Any) -> F | None:
        layouts: dict[object, F | None] = {Csr: for_csr, WithGram: for_with_gram}
        return layouts.get(getattr(arguments[0], "instance_class", None), for_dense)

    operation.py_func = for_dense  # type: ignore[attr-defined]  # Interpreted code calls this.
    overload(operation, jit_options={"forceinline": True, **OPTIONS, **options}, strict=False)(choose)
    return cast(F, operation)


def _dense_score(X: Rows, i: int, w: Floats) -> float:
    total = 0.0
    for j in range(X.shape[1]):
        total += X[i, j] * w[j]
    return total + w[X.shape[1]]  # type: ignore[no-any-return]


def _csr_score(X: Rows, i: int, w: Floats) -> float:
    total = 0.0
    for at in range(X.starts[i], X.starts[i + 1]):
        total += X.values[at] * w[X.columns[at]]
    return total + w[-1]  # type: ignore[no-any-return]


def _no_estimate(X: Rows, i: int, w: Floats) -> float:
    """Return a zero, which settles nothing. Fetching a sparse row's weights takes the time, in any order."""
    return 0.0


def _dense_four_scores(X: Rows, i: int, w: Floats) -> tuple[float, float, float, float]:
    a = b = c = d = 0.0
    for j in range(X.shape[1]):
        a += X[i, j] * w[j]
        b += X[i + 1, j] * w[j]
        c += X[i + 2, j] * w[j]
        d += X[i + 3, j] * w[j]
    bias = w[X.shape[1]]
    return a + bias, b + bias, c + bias, d + bias


def _csr_four_scores(X: Rows, i: int, w: Floats) -> tuple[float, float, float, float]:
    return score(X, i, w), score(X, i + 1, w), score(X, i + 2, w), score(X, i + 3, w)


def _dense_add(X: Rows, i: int, factor: float, w: Floats) -> None:
    for j in range(X.shape[1]):
        w[j] += factor * X[i, j]


def _csr_add(X: Rows, i: int, factor: float, w: Floats) -> None:
    for at in range(X.starts[i], X.starts[i + 1]):
        w[X.columns[at]] += factor * X.values[at]


def _with_gram_score(X: Rows, i: int, w: Floats) -> float:
    return score(X.X, i, w)


def _with_gram_estimate(X: Rows, i: int, w: Floats) -> float:
    return w[X.X.shape[1] + 1 :][i] + w[X.X.shape[1]]  # type: ignore[no-any-return]


def _with_gram_add(X: Rows, i: int, factor: float, w: Floats) -> None:
    add_to_weights(X.X, i, factor, w)
    estimates = w[X.X.shape[1] + 1 :]
    for j in range(len(X.gram)):
        estimates[j] += factor * X.gram[i, j]


def _dense_gap(X: Rows, i: int, z: Floats, zz: float) -> float:
    total = 0.0
    for j in range(X.shape[1]):
        total += (X[i, j] - z[j]) ** 2
    return total


def _csr_gap(X: Rows, i: int, z: Floats, zz: float) -> float:
    shared = total = 0.0
    for at in range(X.starts[i], X.starts[i + 1]):
        shared += z[X.columns[at]] ** 2
        total += (X.values[at] - z[X.columns[at]]) ** 2
    return total + max(zz - shared, 0.0)


def _dense_prefetch(X: Rows, i: int) -> None:
    if X.shape[1] <= 256:  # The hardware prefetcher handles longer rows.
        for j in range(0, X.shape[1], 8):
            fetch_line(X[i], j)


def _csr_prefetch(X: Rows, i: int) -> None:
    for at in range(np.int64(X.starts[i]), np.int64(X.starts[i + 1]), 16):
        fetch_line(X.values, at)
        fetch_line(X.values, at + 8)
        fetch_line(X.columns, at)


def _no_prefetch(X: Rows, i: int) -> None:
    """Do nothing. A WithGram has so few rows that they stay in the CPU cache."""


# Return g(xᵢ), summed from left to right with the bias last. Every processor gives exactly the same result.
score = _by_layout(_dense_score, _csr_score, _with_gram_score)
# Return the scores of rows i to i + 3. The processor overlaps the four sums, so they take no longer than one.
four_scores = _by_layout(_dense_four_scores, _csr_four_scores)
# Return g(xᵢ), summed in any order that vectorises well. It may differ from `score` in its last bits.
quick_score = _by_layout(_dense_score, _csr_score, _with_gram_estimate, fastmath={"reassoc", "contract"})
# Return `quick_score` where that is quicker than `score`, and otherwise zero.
estimated_score = _by_layout(_dense_score, _no_estimate, _with_gram_estimate, fastmath={"reassoc", "contract"})
# Do w += factor·xᵢ, without fused multiply-add. The bias is not changed.
add_to_weights = _by_layout(_dense_add, _csr_add, _with_gram_add)
# Return ‖xᵢ − z‖², given zz = ‖z‖². Summing the squared differences keeps it accurate far from the origin.
squared_gap = _by_layout(_dense_gap, _csr_gap)
# Start loading a row that is needed soon. A misclassified row is a mispredicted branch, which stalls read-ahead.
prefetch = _by_layout(_dense_prefetch, _csr_prefetch, _no_prefetch)
prefetch.py_func = _no_prefetch  # type: ignore[attr-defined]


def _dot(x: Floats, y: Floats) -> float:
    total = 0.0
    for j in range(len(x)):
        total += x[j] * y[j]
    return total


# Return Σ xⱼ·yⱼ over the length of x, summed in any order that vectorises well.
quick_dot = _by_layout(_dot, _dot, fastmath={"reassoc", "contract"})


@inline
def add(X: Rows, i: int, factor: float, w: Floats) -> None:
    """Add factor·xᵢ to the weights, and factor to the bias."""
    add_to_weights(X, i, factor, w)
    w[-1] += factor


@compiled
def add_rows(X: Rows, rows: Integers, factors: Floats, w: Floats) -> None:
    for at in range(len(rows)):
        add(X, rows[at], factors[at], w)
