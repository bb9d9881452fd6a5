"""The augmented Lagrangian method, for few features. Their scales and correlations hardly matter to it.

Given multipliers λ and a penalty σ, the dual coefficients are α = clip(λ + σ·(1 − y·g(x)), 0, c), which rounds off
the hinge's corner. Newton steps find where the gradient is zero. Then λ = α, and σ grows. Only rows with 0 < α < c
have curvature, and they soon become few.

Yan and Li, An efficient augmented Lagrangian method for support vector machine (2020).
"""

from collections.abc import Iterator

import numpy as np
from scipy import linalg

from separatrix.common.interruption import poll
from separatrix.common.schema import Floats, Integers, Matrix
from separatrix.learning.compiled.rows import dense
from separatrix.learning.parallel import reserve_per_thread
from separatrix.learning.solvers.hinge import Iterate, assess

_PATIENCE = 40  # If w does not move for this many rounds, it is as near the minimum as float64 allows.


def iterates(X: Matrix, y: Floats, c: Floats) -> Iterator[Iterate]:
    """Yield the initial iterate, and then the iterate after each Newton step."""
    w = np.zeros(X.shape[1] + 1)
    slack = np.ones(len(y))
    multipliers = np.zeros(len(y))
    idle = 0
    reserve_per_thread("Newton's method", 24 * X.shape[1] * (X.shape[1] + min(len(y), 4096)) + 64 * len(y))
    sigma = min(float(c.mean()), 1.0) / 2
    while idle < _PATIENCE:
        levels = multipliers + sigma * slack
        iterate = assess(X, y, c, w, slack, levels.clip(0, c))
        if not idle:
            yield iterate
        step = -_solve(X, np.flatnonzero((levels > 0) & (levels < c)), sigma, iterate.gradient)
        rises = y * (X @ step[:-1] + step[-1])
        length = _line_search(levels, sigma, rises, c, w[:-1], step[:-1])
        w = w + length * step
        slack = slack - length * rises
        idle = idle + 1 if np.array_equal(w, iterate.w) else 0
        # Update λ once the gain from a Newton step is small compared with the change in λ.
        alpha = (multipliers + sigma * slack).clip(0, c)
        if idle or -(iterate.gradient @ step) * length <= np.square(alpha - multipliers).sum() / sigma / 100:
            multipliers = alpha
            sigma = min(3 * sigma, 1e6 * float(c.max()))


def _solve(X: Matrix, rows: Integers, sigma: float, gradient: Floats) -> Floats:
    """Return H⁻¹·gradient, where H = I + σ·AᵀA and A is these rows with a bias column. Centring eliminates the bias."""
    m, d = max(1, len(rows)), X.shape[1]
    bands = [rows[start : start + 4096] for start in range(0, len(rows), 4096)]
    mean = sum((X[band].sum(axis=0) for band in bands), np.zeros(d)) / m
    H = np.zeros((d, d))
    for band in bands:
        poll()
        centred = dense(X[band]) - mean
        H += sigma * (centred.T @ centred)
    H.flat[:: d + 1] += 1 + 1e-12 * H.diagonal()  # The second term keeps rounding from making it indefinite.
    s = linalg.lapack.dposv(H, gradient[:-1] - mean * gradient[-1])[1]
    return np.append(s, gradient[-1] / (sigma * m) - mean @ s)


def _line_search(levels: Floats, sigma: float, rises: Floats, c: Floats, w: Floats, step: Floats) -> float:
    """Find where the objective's slope along the step, which is piecewise linear and rising, is near zero."""
    along = w @ step
    curvature = step @ step
    falls = sigma * rises

    def slope(t: float) -> float:
        return float(along + t * curvature - (levels - t * falls).clip(0, c) @ rises)

    if (start := slope(0.0)) >= 0:
        return 0.0
    low = 0.0
    high = np.inf
    t = 1.0
    for _ in range(60):
        poll()
        if abs(here := slope(t)) <= -start / 10:
            return t
        low, high = (t, high) if here < 0 else (low, t)
        t = 2 * t if high == np.inf else (low + high) / 2
    return low
