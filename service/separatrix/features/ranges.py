"""The range of each number and date in the training rows, and how far beyond it a new row may plausibly lie."""

import math
import sys
from typing import Self

from separatrix.common.schema import Schema
from separatrix.features.readers import Date, Reader, Time

MOST_RANGES = 1_000  # A model with more columns keeps no ranges.
FEWEST_VALUES = 20  # Fewer values say too little about the next one.
_WIDEST_MARGIN = 10


class Range(Schema):
    """The training values run from `low` to `high`. A value below `floor` or above `ceiling` is out of range."""

    low: float
    high: float
    floor: float
    ceiling: float

    @classmethod
    def fit(cls, reader: Reader, low: float, high: float, mean: float, count: float) -> Self:
        """Return the range with a margin on each side: one width of the range, or several beyond a long tail.

        >>> from separatrix.features.readers import Number
        >>> Range.fit(Number(), low=2700.0, high=6300.0, mean=4200.0, count=300)
        Range(low=2700.0, high=6300.0, floor=270.0, ceiling=9900.0)
        """
        floor = low - (high - low) * _margin(mean - low, high - mean)
        ceiling = high + (high - low) * _margin(high - mean, mean - low)
        # A value in too large a unit lands near zero, which may be well within one width of the range.
        if not isinstance(reader, Date | Time):
            if _avoids_zero(low, mean, count):
                floor = max(floor, low / 10)
            if _avoids_zero(-high, -mean, count):
                ceiling = min(ceiling, high / 10)
        return cls(low=low, high=high, floor=max(floor, -sys.float_info.max), ceiling=min(ceiling, sys.float_info.max))

    def including(self, reader: Reader, low: float, high: float) -> Self:
        """Return the range widened to cover new training values from `low` to `high`."""
        both = self.fit(reader, min(low, self.low), max(high, self.high), self.low / 2 + self.high / 2, FEWEST_VALUES)
        floor = min(self.floor, both.floor) if low < self.low else self.floor
        ceiling = max(self.ceiling, both.ceiling) if high > self.high else self.ceiling
        return both.replaced(floor=floor, ceiling=ceiling)

    def round_bounds(self) -> tuple[float, float]:
        """Return the floor and the ceiling, rounded outwards so far that they give only the scale of the values.

        >>> Range(low=2700.0, high=6300.0, floor=270.0, ceiling=9900.0).round_bounds()
        (256.0, 10240.0)
        """
        width = self.high - self.low
        return _rounded_down(self.floor, width), -_rounded_down(-self.ceiling, width)


def _rounded_down(bound: float, width: float) -> float:
    """Round down to a multiple of the largest power of two that is within both the bound's size and the width."""
    _, exponent = math.frexp(min(abs(bound), width or math.inf))
    return bound - bound % math.ldexp(1, exponent - 1)


def _margin(tail: float, other_tail: float) -> int:
    """Return the margin beyond `tail`, in widths of the range. A tail is the distance from the mean to one end."""
    if not 0 <= tail < 2 * _WIDEST_MARGIN * other_tail:
        return _WIDEST_MARGIN
    return max(1, math.ceil(tail / other_tail / 2))


def _avoids_zero(low: float, mean: float, count: float) -> bool:
    """Return whether positive values stay further from zero than chance explains.

    A minimum of 1 does not qualify, since it suggests a count that could also be 0.
    """
    return low > 0 and low != 1 and low > mean * min(0.5, max(0.01, 40 / count))
