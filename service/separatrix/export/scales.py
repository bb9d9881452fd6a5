"""Scales that stay readable when a few values are extreme. The report and the plots share them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from separatrix.common.schema import Floats

_FEWEST_KNOTS = 8
_LONGEST_RANGE = 6  # A range of more interquartile ranges than this has its tails compressed.
_TICKS = 6


def limits(effects: Floats, bounds: Floats) -> tuple[float, float]:
    """Return a range that holds zero and every effect, and the intervals as far as they do not flatten the effects.

    >>> limits(np.array([-1.0, 3.0]), np.array([-1.5, 40.0]))
    (-1.7, 4.2)
    """
    low = effects.min(initial=0)
    high = effects.max(initial=0)
    span = high - low or 1
    low = max(bounds.min(initial=low), low - span / 4)
    high = min(bounds.max(initial=high), high + span / 4)
    return float(low - span / 20), float(high + span / 20)


def round_ticks(low: float, high: float) -> list[float]:
    """Return up to six round numbers in a range.

    >>> round_ticks(-1.7, 4.2)
    [0.0, 2.0, 4.0]
    """
    least = high / 5 - low / 5
    if least < 1e-300:
        return [low]
    unit = 10 ** np.floor(np.log10(least))
    step = next(unit * factor for factor in (1, 2, 5, 10, 20) if unit * factor >= least)
    first = np.ceil(low / step)
    return [float(tick) + 0.0 for tick in (first + np.arange(_TICKS)) * step if tick <= high + least / 1e6]


@dataclass(frozen=True)
class CompressedTails:
    """An axis that is linear near the median knot, and logarithmic far from it."""

    median: float
    width: float

    @classmethod
    def of(cls, knots: Floats) -> Self | None:
        """Return the axis for a heavy-tailed column, or None for any other."""
        first, median, third = np.quantile(knots, [0.25, 0.5, 0.75])
        if len(knots) < _FEWEST_KNOTS or np.ptp(knots) <= _LONGEST_RANGE * (third - first):
            return None
        return cls(median, (third - first) / 2)

    def place(self, values: Floats) -> Floats:
        return np.arcsinh((values - self.median) / self.width)

    def value(self, places: Floats) -> Floats:
        return self.median + self.width * np.sinh(places)

    def ticks(self, knots: Floats) -> Floats:
        """Return ticks, of which each is rounded as coarsely as the distance to its neighbours allows."""
        ends = self.place(knots[[0, -1]])
        places, gap = np.linspace(ends[0], ends[1], _TICKS, retstep=True)
        units = 10 ** np.floor(np.log10(self.width * np.cosh(places) * min(gap, 1) / 2))
        return np.asarray(np.round(self.value(places) / units) * units + 0.0)  # Adding 0 turns −0 into 0.
