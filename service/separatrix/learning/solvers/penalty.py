"""The penalty ½·wᵀ·P·w of logistic regression. P is the inverse of the variance that the weights are expected to have.

A plain feature has the variance c, and a cell of a pair has `pair_variance`. A curve is a straight line, whose slope
has the variance c, plus a random walk from knot to knot, whose steps have `curve_variance` in all. So a small
`curve_variance` gives back the straight line.

Eilers and Marx, Flexible smoothing with B-splines and penalties (1996).
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from separatrix.learning.problem import TrainingSet
from separatrix.learning.scaling import Role
from separatrix.schema import Floats


@dataclass(frozen=True)
class Penalty:
    diagonal: Floats  # (d,) It is zero for the features of curves.
    blocks: dict[int, Floats]  # Each curve has a square matrix, under the position of its first feature.

    @classmethod
    def of(cls, problem: TrainingSet, c: float, curve_variance: float, pair_variance: float) -> Self:
        diagonal = np.where(problem.roles == Role.PAIR, 1 / pair_variance, 1 / c)
        blocks = {}
        for first, knots in problem.curves.items():
            features = slice(first, first + len(knots))
            diagonal[features] = 0
            blocks[first] = _curve(knots, problem.moments.mean[features], c, curve_variance)
        return cls(diagonal, blocks)

    @property
    def precisions(self) -> Floats:
        """Return the diagonal of P."""
        diagonal = self.diagonal.copy()
        for first, block in self.blocks.items():
            diagonal[first : first + len(block)] = block.diagonal()
        return diagonal

    def gradient(self, weights: Floats) -> Floats:
        """Return P·w for each row of `weights`."""
        product = weights * self.diagonal
        for first, block in self.blocks.items():
            features = slice(first, first + len(block))
            product[:, features] = weights[:, features] @ block
        return product


def _curve(knots: Floats, shares: Floats, c: float, variance: float) -> Floats:
    """`shares` holds the mean of each knot's hat over the rows.

    The line's slope is minimised out. The last term holds the curve's mean over the rows at zero, which costs nothing,
    since the bias is free.
    """
    walk = _squared_steps(len(knots)) * ((len(knots) - 1) / variance)
    line = _standardised(knots, shares)
    along = walk @ line
    return np.asarray(walk - np.outer(along, along) / (1 / c + line @ along) + np.outer(shares, shares))


@cache
def _squared_steps(count: int) -> Floats:
    """Return the matrix of the sum of squared differences between neighbouring weights."""
    steps = np.diff(np.eye(count), axis=0)
    return steps.T @ steps


def _standardised(knots: Floats, shares: Floats) -> Floats:
    """An end knot may be a stray value or a code such as −999, so it is drawn in to the width of the other knots."""
    if len(knots) > 4:
        width = knots[-2] - knots[1]
        knots = knots.clip(knots[1] - width, knots[-2] + width)
    centred = knots - shares @ knots
    centred /= np.abs(centred).max() or 1
    return np.asarray(centred / (np.sqrt(shares @ centred**2) or 1))
