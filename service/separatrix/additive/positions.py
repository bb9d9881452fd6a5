"""The compiled loop that turns cells into features. Tables and requests both go through it, so they agree exactly."""

from typing import NamedTuple, NewType

import numpy as np

from separatrix.common.schema import Flags, Floats, Integers
from separatrix.jit import compiled, inline

# A rule says how an axis places a cell among its features.
Rule = NewType("Rule", int)
VALUE = Rule(0)  # The one feature is the number, kept between two knots.
IS_EMPTY = Rule(1)  # The one feature is 1 if the cell is empty.
ONE_HOT = Rule(2)  # The cell is the position of the feature that is 1.
LISTED = Rule(3)  # The feature that is 1 is that of the knot which equals the cell, or else the one after them.
HATS = Rule(4)  # The two knots around the number share a 1, and the nearer gets more of it.
WORDS = Rule(5)  # The features are in the row's bag of words.
CYCLE_STEPS = Rule(6)  # The knots are a cycle's start, its period and its number of steps. The cell's step is 1.
CYCLE_HATS = Rule(7)  # Likewise, but the two ends of the step share the 1. Under both, an empty cell is an "other".

UNKNOWN = -1  # This is the cell of a category that the model does not have.


class Layout(NamedTuple):
    """A model's terms, as the compiled loop sees them."""

    first_features: Integers  # (terms + 1,) Each term's features start here, and the last entry counts them all.
    term_axes: Integers  # (terms, 2) A term of one axis has −1 for its second.
    axes: Integers  # (axes, 5) Each has a rule, a column, a count of features, and where its knots start and stop.
    knots: Floats
    fills: Floats  # (columns,) Each column's empty cells take this value.


@compiled
def expand(
    first_features: Integers,
    term_axes: Integers,
    axes: Integers,
    knots: Floats,
    fills: Floats,
    values: Floats,
    bag_ends: Integers,
    words: Integers,
    word_weights: Floats,
    places: Integers,
    shares: Floats,
    dense: Floats,
    starts: Integers,
    indices: Integers,
    data: Floats,
    W: Floats,
    scores: Floats,
) -> None:
    """Write the features to `dense` if it has rows, or else to the CSR arrays.

    If `scores` has rows, the CSR arrays hold only one row at a time, which is scored under the hyperplanes W. The sum
    runs from left to right with the bias last, so it has the same bits as the score of the whole matrix.

    A `Layout` and a `Bags` are passed field by field, since numba is slow to recognise a tuple's type. `places` and
    `shares` are scratch space for each axis.
    """
    out = (dense, indices, data)
    stored = 0
    for i in range(len(values)):
        for a in range(len(axes)):
            column = axes[a, 1]
            cell = values[i, column]
            own = knots[axes[a, 3] : axes[a, 4]]
            places[a], shares[a, 0], shares[a, 1] = _position(axes[a, 0], cell, fills[column], own, axes[a, 2])
        bag = i
        for t in range(len(term_axes)):
            first = first_features[t]
            a, b = term_axes[t, 0], term_axes[t, 1]
            if b >= 0:
                for j in range(2):
                    for k in range(2):
                        feature = first + (places[a] + j) * axes[b, 2] + places[b] + k
                        stored = _put(out, stored, i, feature, shares[a, j] * shares[b, k])
            elif axes[a, 0] == WORDS:
                for at in range(bag_ends[bag], bag_ends[bag + 1]):
                    stored = _put(out, stored, i, first + words[at], word_weights[at])
                bag += len(values)
            else:
                for j in range(2):
                    stored = _put(out, stored, i, first + places[a] + j, shares[a, j])
        if len(starts):
            starts[i + 1] = stored
        if len(scores):
            for k in range(len(W)):
                total = 0.0
                for at in range(stored):
                    total += data[at] * W[k, np.uint32(indices[at])]
                scores[i, k] = total + W[k, -1]
            stored = 0


@compiled
def has_gaps(values: Floats, is_category: Flags) -> bool:
    """Return whether any cell is empty, or is a category that the model does not have."""
    for i in range(len(values)):
        found = False
        for j in range(len(is_category)):
            found |= np.isnan(values[i, j]) | (is_category[j] & (values[i, j] == UNKNOWN))
        if found:
            return True
    return False


@inline
def _position(rule: int, cell: float, fill: float, knots: Floats, size: int) -> tuple[int, float, float]:
    """Return the position of one of an axis's features, and the values of it and the next. The others are zero."""
    value = fill if np.isnan(cell) else cell
    if rule == HATS:
        return _between(value, knots)
    if rule == VALUE:
        return 0, min(max(value, knots[0]), knots[1]), 0.0
    if rule == ONE_HOT:
        return int(value), 1.0 * (value != UNKNOWN), 0.0
    if rule == LISTED:
        place = len(knots)
        for j in range(len(knots)):
            place = j if knots[j] == value else place
        return place, 1.0 * (place < size), 0.0
    if rule == IS_EMPTY:
        return 0, 1.0 * np.isnan(cell), 0.0
    return _on_cycle(cell, knots, rule == CYCLE_HATS, size)


@inline
def _on_cycle(cell: float, knots: Floats, has_hats: bool, size: int) -> tuple[int, float, float]:
    start, period, steps = knots[0], knots[1], int(knots[2])
    if np.isnan(cell):
        return steps + has_hats, 1.0 * (steps + has_hats < size), 0.0
    passed = (cell - start - period * np.floor((cell - start) / period)) * (steps / period)
    step = min(max(int(passed), 0), steps - 1)
    share = (passed - step) * has_hats
    return step, 1 - share, share


@inline
def _between(value: float, knots: Floats) -> tuple[int, float, float]:
    low = 0
    high = len(knots) - 1
    if value <= knots[low] or value >= knots[high]:
        return low if value <= knots[low] else high, 1.0, 0.0
    while high - low > 1:
        middle = (low + high) // 2
        is_above = knots[middle] <= value
        low = middle if is_above else low
        high = high if is_above else middle
    share = (value - knots[low]) / (knots[high] - knots[low])
    return low, 1 - share, share


@inline
def _put(out: tuple[Floats, Integers, Floats], stored: int, i: int, j: int, value: float) -> int:
    """Set feature j of row i, unless `value` is zero. Return the new count of values in the sparse matrix."""
    dense, indices, data = out
    if not value:
        return stored
    if len(dense):
        dense[i, j] = value
        return stored
    indices[stored] = j
    data[stored] = value
    return stored + 1
