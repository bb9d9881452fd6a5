"""A term is one part of the score: a table of weights over one axis, or over two for a pair of columns.

A curve, a category and a pair differ only in their axes. The term builds its features' names and its prior from them.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, Self

import numpy as np
from pydantic import Field

from separatrix.additive.axes import AnyAxis, CommonCategories, Curve, Line, hats
from separatrix.additive.cells import Column
from separatrix.common.schema import Floats, Integers, Schema
from separatrix.learning.options import Kind
from separatrix.learning.solvers.bounds import Bound, PairBound

Columns = Mapping[str, Column]
_FINEST = 20


def converted(stored: Any) -> Any:
    """Convert a term of an earlier snapshot, which named its kind and not its axes. Its features stay the same."""
    match stored:
        case {"type": "pair", "sides": [dict(), dict()] as sides}:
            return {"axes": [side | {"type": "curve" if "knots" in side else "common_categories"} for side in sides]}
        case {"type": str(kind)}:
            return {"axes": [stored | {"type": {"clipped": "line", "weighted_text": "words"}.get(kind, kind)}]}
    return stored


class Term(Schema):
    axes: list[AnyAxis] = Field(min_length=1, max_length=2)

    @classmethod
    def of(cls, *axes: AnyAxis) -> Self:
        return cls(axes=list(axes))

    @property
    def columns(self) -> list[str]:
        return [axis.column for axis in self.axes]

    @property
    def sides(self) -> list[str]:
        return [axis.name for axis in self.axes]

    @property
    def name(self) -> str:
        return " × ".join(self.sides)

    @property
    def is_pair(self) -> bool:
        return len(self.axes) == 2

    @property
    def is_extra(self) -> bool:
        """Return whether it stands beside its columns' own terms. Each column has exactly one of those."""
        return self.is_pair or self.axes[0].is_extra

    def fits(self, columns: Columns, alone: Mapping[str, AnyAxis]) -> bool:
        """Return whether its axes can read their columns. A pair needs the axes that stand `alone` to suit its own."""
        sides = (axis.fits_pair(alone.get(axis.name)) for axis in self.axes)
        is_allowed = all(sides) if self.is_pair else not isinstance(self.axes[0], CommonCategories)
        return is_allowed and all(axis.column in columns and axis.fits(columns[axis.column]) for axis in self.axes)

    def shape(self, columns: Columns) -> list[int]:
        return [axis.size(columns[axis.column]) for axis in self.axes]

    def size(self, columns: Columns) -> int:
        return math.prod(self.shape(columns))

    def names(self, columns: Columns) -> list[str]:
        """Name each feature. That of a pair, such as `age@37 × job=Clerk`, is the product of two features."""
        names = [axis.names(columns[axis.column]) for axis in self.axes]
        return list(map(" × ".join, product(*names))) if self.is_pair else names[0]

    def bound(self, columns: Columns, features: Integers, pairs: Sequence[tuple[Self, Integers]]) -> Bound | None:
        """Return what keeps the score monotone in its column, if it must be. Each term comes with its features."""
        axis = self.axes[0]
        if self.is_pair or not isinstance(axis, Line | Curve) or not axis.monotone:
            return None
        knots = axis.points(columns[axis.column])
        bounds = []
        for pair, own in pairs:
            table = own.reshape(pair.shape(columns))
            for side, other, cells in zip(pair.axes, pair.axes[::-1], (table, table.T), strict=True):
                if side.name == axis.name and len(knots) > 1:
                    rises = np.diff(hats(knots, side.points(columns[side.column])), axis=0)
                    bounds.append(PairBound(rises, cells, other.with_others() != other))
        return Bound(1.0 if axis.monotone == "increasing" else -1.0, features, bounds)

    def shapes(self, columns: Columns, means: Floats, deviations: Floats) -> dict[Kind, Floats]:
        """Return the directions of the prior, as `Axis.shapes` does.

        A pair's are the products of its sides' contrasts, so it cannot take over the effect of either column.
        """
        if not self.is_pair:
            return self.axes[0].shapes(means, deviations)
        table = means.reshape(self.shape(columns))
        first = self.axes[0].contrasts(table.sum(axis=1))
        second = self.axes[1].contrasts(table.sum(axis=0))
        ranks = np.outer(np.arange(1, first.shape[1] + 1), np.arange(1, second.shape[1] + 1))
        # A number's contrasts get ever finer and smaller, so the products of two fine ones are negligible.
        i, j = np.nonzero((ranks <= _FINEST) | any(axis.reads != "numbers" for axis in self.axes))
        return {"pair": (first[:, None, i] * second[:, j]).reshape(table.size, -1)}
