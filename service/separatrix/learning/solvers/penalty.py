"""The penalty ½·wᵀ·P·w of logistic regression. P is the inverse of the weights' prior covariance.

A plain feature has the variance c, and a cell of a pair has `pair_variance`. A curve is a straight line, whose slope
has the variance c, plus a random walk from knot to knot, whose steps have `curve_variance` in all. So a small
`curve_variance` gives back the straight line.

Eilers and Marx, Flexible smoothing with B-splines and penalties (1996).
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from separatrix.common.schema import Flags, Floats, Integers
from separatrix.jit import compiled
from separatrix.learning.problem import TrainingSet
from separatrix.learning.scaling import Role


class Penalty(NamedTuple):
    diagonal: Floats  # (d,) The diagonal of P, with zeros for the features of curves.
    spans: Integers  # (curves, 2) Each curve's features start and stop here.
    blocks: Floats  # (curves, knots, knots) Each curve's square block of P, padded with zeros.

    def precisions(self) -> Floats:
        """Return the diagonal of P."""
        diagonal = self.diagonal.copy()
        for (start, stop), block in zip(self.spans, self.blocks, strict=True):
            diagonal[start:stop] = block.diagonal()[: stop - start]
        return diagonal


@compiled
def multiply(penalty: Penalty, W: Floats, product: Floats) -> None:
    """Fill `product` with P·w for each hyperplane w. The biases get zero."""
    for k in range(len(W)):
        for j in range(len(penalty.diagonal)):
            product[k, j] = W[k, j] * penalty.diagonal[j]
        product[k, -1] = 0.0
        for curve in range(len(penalty.spans)):
            start, stop = penalty.spans[curve]
            own = product[k, start:stop]
            for a in range(len(own)):
                weight = W[k, start + a]
                for b in range(len(own)):
                    own[b] += weight * penalty.blocks[curve, a, b]


@dataclass(frozen=True)
class Prior:
    """The parts of the penalty that depend on the rows, and not on the variances."""

    is_pair: Flags  # (d,)
    spans: Integers
    steps: Floats  # (curves, knots, knots) Quadratic forms: the sum of squared steps between knots, times their count.
    lines: Floats  # (curves, knots) These are the heights of a straight line of unit variance.
    shares: Floats  # (curves, knots) The mean of each knot's hat function over the rows.

    @classmethod
    def of(cls, problem: TrainingSet) -> Self:
        spans = np.array([(start, start + len(knots)) for start, knots in problem.curves.items()], int).reshape(-1, 2)
        most = max(map(len, problem.curves.values()), default=0)
        steps = np.zeros((len(spans), most, most))
        lines, shares = np.zeros((2, len(spans), most))
        for at, (start, knots) in enumerate(problem.curves.items()):
            count = len(knots)
            steps[at, :count, :count] = _squared_steps(count)
            shares[at, :count] = problem.moments.mean[start : start + count]
            lines[at, :count] = straight_line(knots, shares[at, :count])
        return cls(problem.roles == Role.PAIR, spans, steps, lines, shares)

    def penalty(self, c: float, curve_variance: float, pair_variance: float) -> Penalty:
        """Return the penalty for these variances. The slope of each curve's line is eliminated by minimising over it.

        The last term holds the curve's mean over the rows at zero, which costs nothing, since the bias is free.
        """
        diagonal = np.where(self.is_pair, 1 / pair_variance, 1 / c)
        for start, stop in self.spans.tolist():
            diagonal[start:stop] = 0
        blocks = self.steps / curve_variance
        along = np.einsum("cab,cb->ca", blocks, self.lines)
        slope_precisions = 1 / c + (along * self.lines).sum(axis=1, keepdims=True)
        blocks -= along[:, :, None] * (along / slope_precisions)[:, None]
        blocks += self.shares[:, :, None] * self.shares[:, None]
        return Penalty(diagonal, self.spans, blocks)


@cache
def _squared_steps(count: int) -> Floats:
    steps = np.diff(np.eye(count), axis=0)
    return (count - 1) * steps.T @ steps


def straight_line(knots: Floats, shares: Floats) -> Floats:
    """Return the heights of a line whose mean is 0 and whose variance is 1, if the knots have these shares of the rows.

    An end knot may be an outlier or a code such as −999, so it is clipped to within one span of the inner knots.
    """
    if len(knots) > 4:
        width = knots[-2] - knots[1]
        knots = knots.clip(knots[1] - width, knots[-2] + width)
    centred = knots - shares @ knots
    centred /= np.abs(centred).max() or 1
    return np.asarray(centred / (np.sqrt(shares @ centred**2) or 1))
