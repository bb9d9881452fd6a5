"""Axes for effects that stay readable when a few values are extreme."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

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


def compress_tails(axes: Axes, knots: Floats) -> bool:
    """Give a heavy-tailed column an axis that is linear near its median knot and logarithmic far from it."""
    first, median, third = np.quantile(knots, [0.25, 0.5, 0.75])
    if len(knots) < _FEWEST_KNOTS or np.ptp(knots) <= _LONGEST_RANGE * (third - first):
        return False
    width = (third - first) / 2
    axes.set_xscale(
        "function",
        functions=(lambda x: np.arcsinh((x - median) / width), lambda place: median + width * np.sinh(place)),
    )
    ends = np.arcsinh((knots[[0, -1]] - median) / width)
    places, gap = np.linspace(ends[0], ends[1], _TICKS, retstep=True)
    # Each tick is rounded as coarsely as the distance to its neighbours allows.
    units = 10 ** np.floor(np.log10(width * np.cosh(places) * min(gap, 1) / 2))
    axes.set_xticks(np.round((median + width * np.sinh(places)) / units) * units + 0.0)  # Adding 0 turns −0 into 0.
    axes.xaxis.set_major_formatter(EngFormatter(sep="") if width >= 1000 else "{x:g}")
    return True
