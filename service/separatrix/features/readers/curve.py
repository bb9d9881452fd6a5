"""A curve is piecewise linear in a number or a date. Its features are hat functions, one for each knot.

A hat is 1 at its knot and falls to 0 at the knots on either side. So at most two are nonzero in a row, and the weight
of each is the height of the curve at its knot. Beyond the first and the last knot, the curve is flat.
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, Field

from separatrix.common.schema import Floats
from separatrix.features.design_matrix import HATS, Axis
from separatrix.features.readers.base import DerivedTerm, Reader


def _ascending(knots: list[float]) -> list[float]:
    if any(not 0 < b - a < np.inf for a, b in pairwise(knots)):
        raise ValueError("knots must ascend")
    return knots


Knots = Annotated[list[float], Field(min_length=1), AfterValidator(_ascending)]


class Curve(DerivedTerm):
    """One feature for each knot, such as `age@37`. It takes the place of its column's number."""

    basis = HATS

    type: Literal["curve"] = "curve"
    column: str
    knots: Knots

    def axes(self, terms: Mapping[str, Reader]) -> list[Axis]:
        return [Axis(self.column, self.knots)]

    def feature_names(self, terms: Mapping[str, Reader]) -> list[str]:
        return knot_names(terms[self.column], self.knots)


def knot_names(term: Reader, knots: list[float]) -> list[str]:
    return [f"{term.column}@{term.describe(knot)}" for knot in knots]


def place_knots(values: Floats, weights: Floats, count: int) -> list[float]:
    """Place knots at weighted quantiles of the sorted `values`. Knots lost to ties are placed among the other values.

    >>> place_knots(np.arange(11.0), np.array([90.0] + [1.0] * 10), 4)
    [0.0, 3.0, 6.0, 10.0]
    """
    distinct = values[np.append(True, values[1:] > values[:-1])] if len(values) else np.zeros(1)
    if len(distinct) <= count:
        return list(distinct.tolist())
    knots = np.unique(_quantiles(values, weights, count))
    if spare := count - len(knots):
        is_other = knots[knots.searchsorted(values)] != values
        knots = np.union1d(knots, _quantiles(values[is_other], weights[is_other], spare + 2)[1:-1])
    return list(knots.tolist())


def _quantiles(values: Floats, weights: Floats, count: int) -> Floats:
    """Return evenly spaced quantiles without interpolating, so that a knot's name is as short as a data value."""
    totals = np.cumsum(weights)
    return np.append(values[totals.searchsorted(np.arange(count - 1) / (count - 1) * totals[-1])], values[-1])
