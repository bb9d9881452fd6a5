"""How a query places a cell on an axis. Each rule of `additive.positions` has one function here."""

from collections.abc import Callable
from itertools import pairwise
from math import isfinite
from typing import NamedTuple

import sqlalchemy as sa

from separatrix.additive import positions
from separatrix.export.exportable import Placement
from separatrix.export.sql_quoting import Expression, number


class Cell(NamedTuple):
    value: Expression  # An empty number has its fill. A category is its position, or NULL if it has none.
    is_empty: Expression  # This is 1 or 0.


class Position(NamedTuple):
    """The features that a cell sets. A rule leaves out the parts that it does not need."""

    feature: Expression | None = None  # This is its index, by default 0. NULL sets none.
    share: Expression | None = None  # The next feature gets this much of it.
    scale: Expression | None = None  # This is the feature's value, by default 1.


def _value(cell: Cell, axis: Placement) -> Position:
    x = cell.value
    low, high = axis.knots
    bounds = [(is_beyond, number(at)) for is_beyond, at in [(x < low, low), (x > high, high)] if isfinite(at)]
    return Position(scale=sa.case(*bounds, else_=x) if bounds else x)


def _is_empty(cell: Cell, axis: Placement) -> Position:
    return Position(scale=cell.is_empty)


def _one_hot(cell: Cell, axis: Placement) -> Position:
    return Position(feature=cell.value)


def _listed(cell: Cell, axis: Placement) -> Position:
    indices = {int(knot): j for j, knot in enumerate(axis.knots)}
    others = len(axis.knots) if axis.size > len(axis.knots) else None
    return Position(feature=sa.case(indices, value=cell.value, else_=others))


def _hats(cell: Cell, axis: Placement) -> Position:
    if axis.size == 1:
        return Position()
    x = cell.value
    indices = []
    shares: list[tuple[Expression, Expression]] = [(x <= number(axis.knots[0]), number(0.0))]
    for j, (start, stop) in enumerate(pairwise(axis.knots)):
        is_before = x < number(stop)
        indices.append((is_before, number(j)))
        shares.append((is_before, (x - number(start)).self_group().op("/")(number(stop - start))))
    return Position(feature=sa.case(*indices, else_=axis.size - 2), share=sa.case(*shares, else_=1.0))


def _cycle_steps(cell: Cell, axis: Placement) -> Position:
    return Position(feature=_on_cycle(cell, axis, int(axis.knots[2]))[0])


def _cycle_hats(cell: Cell, axis: Placement) -> Position:
    steps = int(axis.knots[2])
    step, share = _on_cycle(cell, axis, steps + 1)
    # The feature of an empty cell is the last, so it is reached from the one before it.
    is_empty = cell.is_empty == number(1)
    return Position(feature=step - cell.is_empty, share=sa.case((is_empty, number(1.0)), else_=share))


def _on_cycle(cell: Cell, axis: Placement, if_empty: int) -> tuple[Expression, Expression]:
    """Return the cell's step, and how much of that step has passed."""
    start, period, steps = axis.knots
    days = (cell.value - number(start)).self_group()
    cycles = sa.func.floor(days.op("/")(number(float(period))), type_=sa.Double)
    passed = (days - number(float(period)) * cycles) * number(steps / period)
    step = sa.case((passed < 0, 0), (passed >= steps, int(steps) - 1), else_=sa.cast(sa.func.floor(passed), sa.Integer))
    other = if_empty if if_empty < axis.size else None
    return sa.case((cell.is_empty == number(1), other), else_=step), passed - step


RULES: dict[positions.Rule, Callable[[Cell, Placement], Position]] = {
    positions.VALUE: _value,
    positions.IS_EMPTY: _is_empty,
    positions.ONE_HOT: _one_hot,
    positions.LISTED: _listed,
    positions.HATS: _hats,
    positions.CYCLE_STEPS: _cycle_steps,
    positions.CYCLE_HATS: _cycle_hats,
}
