"""Bounds on the weights, under which a score moves only one way with a column.

Between two knots, the score rises by the rise of the column's curve, plus that of each of its pairs at the other
column's cell. So it is monotone if the curve's rise covers every pair's steepest fall. That is a convex set of weights,
bounded by many planes, of which only those that are crossed are ever formed.

Bertsekas, Nonlinear Programming, section 2.3, has gradient projection with a scaling matrix.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from separatrix.common.schema import Floats, Integers
from separatrix.learning.solvers.prior import Prior

_LEAST_RISE = 1e-9  # With this between two knots, rounding cannot turn a flat stretch the wrong way.
_ROUNDING = 1e-9
_TOLERANCE = 2e-3  # A projection leaves falls of up to this in the score, which `enforce` then removes.
_MOST_ROUNDS = 20
_RIDGE = 1e-11  # Planes may be parallel, as they are for a curve that is held straight.


class PairBound(NamedTuple):
    rises: Floats  # (segments, knots) Each of the side's features rises by this along each segment of the curve.
    features: Integers  # (knots, cells of the other side)
    may_be_absent: bool  # Whether the other column has cells that set none of the features.


@dataclass(frozen=True, eq=False)
class Bound:
    sign: float
    features: Integers  # These are a curve's knots, or the one feature of a line.
    pairs: Sequence[PairBound] = ()

    def among(self, features: Integers) -> Self:
        """Return the bound for a problem of only these ascending features, which include its own."""
        pairs = [pair._replace(features=features.searchsorted(pair.features)) for pair in self.pairs]
        return replace(self, features=features.searchsorted(self.features), pairs=pairs)

    @property
    def every_feature(self) -> Integers:
        return np.concatenate([self.features, *(pair.features.ravel() for pair in self.pairs)])

    def crossed(self, w: Floats) -> Floats:
        """Return a row a for each segment on which the score can fall. Its steepest fall is a·w."""
        own = np.diff(np.eye(len(self.features)), axis=0) if len(self.features) > 1 else np.ones((1, 1))
        segments = np.flatnonzero(self.sign * own @ w[self.features] + self._least_rises(w) < -_ROUNDING)
        A = np.zeros((len(segments), len(w)))
        A[:, self.features] = own[segments]
        for pair in self.pairs:
            rises = self.sign * pair.rises[segments] @ w[pair.features]
            counts = (rises.min(axis=1) < 0) | (not pair.may_be_absent)
            np.put_along_axis(A, pair.features.T[rises.argmin(axis=1)], pair.rises[segments] * counts[:, None], axis=1)
        return self.sign * A

    def enforce(self, w: Floats, precision: Floats, centre: Floats) -> None:
        """Move the column's own weights as little as the bound allows, where each counts by its precision.

        A line turns about its `centre`.
        """
        from scipy.optimize import isotonic_regression  # Importing scipy.optimize would slow every start.

        if len(self.features) == 1:
            excess = self.sign * min(0, self.sign * w[self.features[0]])
            w[self.features] -= excess
            w[-1] += excess * centre[self.features[0]]
        elif w[self.every_feature].any():
            needed = np.zeros(len(self.features))
            needed[1:] = _LEAST_RISE - self._least_rises(w)
            floor = np.cumsum(needed)
            heights = isotonic_regression(self.sign * w[self.features] - floor, weights=precision[self.features]).x
            w[self.features] = self.sign * (heights + floor)

    def _least_rises(self, w: Floats) -> Floats | float:
        """Return the least that the pairs together can add to the rise of each segment."""
        return sum(
            (self.sign * pair.rises @ w[pair.features]).min(axis=1, initial=0 if pair.may_be_absent else np.inf)
            for pair in self.pairs
        )


def enforced(
    bounds: Sequence[Bound], w: Floats, precision: Floats | None = None, centre: Floats | None = None
) -> Floats:
    """Return a copy of one hyperplane's weights that meets the bounds exactly."""
    w = w.copy()
    for bound in bounds:
        bound.enforce(
            w, np.ones(len(w)) if precision is None else precision, np.zeros(len(w)) if centre is None else centre
        )
    return w


def are_crossed(bounds: Sequence[Bound], w: Floats) -> bool:
    """Return whether the weights are further outside the bounds than a projection leaves them."""
    return any((bound.crossed(w) @ w < -5 * _TOLERANCE).any() for bound in bounds)


def projected(
    bounds: Sequence[Bound], prior: Prior, solve: Callable[[Floats], Floats], U: Floats
) -> tuple[Floats, Floats]:
    """Return the coordinates within the bounds that are nearest to U, and the force F that moves it there.

    Distance is measured by the curvature H, and `solve` multiplies by its inverse, so they are U + H⁻¹·F. The force is
    a mix of the crossed planes, whose multipliers solve a nonnegative least squares problem.
    """
    from scipy.optimize import nnls

    planes = moves = np.empty((0, U.shape[1]))
    multipliers = np.empty(0)
    nearest = U
    for _ in range(_MOST_ROUNDS):
        [w] = prior.weights(nearest)
        crossed = np.vstack([bound.crossed(w) for bound in bounds])
        if not len(crossed) or (len(planes) and (crossed @ w).min() > -_TOLERANCE):
            break
        new = prior.coordinates(crossed)
        new_moves = solve(new)
        lengths = np.sqrt(np.vecdot(new, new_moves))[:, None]
        planes = np.vstack([planes[multipliers > 0], new / lengths])
        moves = np.vstack([moves[multipliers > 0], new_moves / lengths])
        root = np.linalg.cholesky(planes @ moves.T + _RIDGE * np.eye(len(planes)))
        multipliers, _ = nnls(root.T, np.linalg.solve(root, -planes @ U[0]), maxiter=50 * len(planes))
        nearest = U + multipliers @ moves
    return nearest, (multipliers @ planes)[None]
