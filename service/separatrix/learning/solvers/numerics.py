"""Wrappers for library routines that can run long. Small calls run in this process, and large ones in a child.

numpy's routines release the GIL but cannot be interrupted, so they stay here up to a few tenths of a second. scipy's
hold the GIL, so they stay here up to about 15 ms. The result is the same in either place.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from separatrix.learning.solvers.child import in_child

T = TypeVar("T")
Floats = NDArray[np.float64]  # Defined again here, because importing `schema` would slow the child's start.


def _call(is_large: bool, function: Callable[..., T], *arguments: Any, **callbacks: Any) -> T:
    return in_child(function, *arguments, **callbacks) if is_large else function(*arguments, **callbacks)


def _work(A: Floats) -> int:
    """Return roughly how many multiply-adds it takes to factorise A."""
    return A.size * int(min(A.shape))


def cross_products(Z: Floats) -> Floats:
    """Return Zᵀ·Z."""
    return _call(Z.size * Z.shape[1] > 1e10, _cross_products, Z)


def _cross_products(Z: Floats) -> Floats:
    return Z.T @ Z


def cholesky(G: Floats) -> Floats:
    """Return the upper factor. It raises LinAlgError unless G is positive definite."""
    return np.asarray(_call(_work(G) > 1e10, partial(np.linalg.cholesky, upper=True), G))


def cho_solve(upper: Floats, B: Floats) -> Floats:
    from scipy import linalg

    return np.asarray(_call(upper.size * B.shape[1] > 2e8, linalg.cho_solve, (upper, False), B))


def qr(A: Floats) -> Floats:
    """Return only R of the QR decomposition."""
    return np.asarray(_call(_work(A) > 3e9, partial(np.linalg.qr, mode="r"), A))


def svd(A: Floats) -> tuple[Floats, Floats]:
    """Return the singular values, largest first, and the right singular vectors as rows."""
    _, values, directions = _call(_work(A) > 2e8, partial(np.linalg.svd, full_matrices=False), A)
    return values, directions


def lstsq(A: Floats, B: Floats, rcond: float | None = None) -> tuple[Floats, int]:
    """Return the solution, and the rank of A."""
    solution, _, rank, _ = _call(_work(A) > 5e8, np.linalg.lstsq, A, B, rcond)
    return np.asarray(solution), int(rank)


def nnls(A: Floats, b: Floats, maxiter: int) -> Floats:
    from scipy import optimize

    return np.asarray(_call(_work(A) > 1.5e7, partial(optimize.nnls, maxiter=maxiter), A, b)[0])


def linprog(c: Floats, A: Any, b: Floats, bounds: Floats, seconds: float) -> Any:
    """Minimise c·x such that A·x ≤ b. A large program runs in a child, since HiGHS would overrun its time limit."""
    from scipy import optimize

    solve = partial(optimize.linprog, bounds=bounds, options={"time_limit": seconds})
    return _call(A.shape[0] * A.shape[1] > 60_000, solve, c, A, b)
