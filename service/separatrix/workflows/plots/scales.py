"""An axis that stays readable when a few values are extreme."""

from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from separatrix.common.schema import Floats
from separatrix.export.scales import CompressedTails


def compress_tails(axes: Axes, knots: Floats) -> bool:
    """Give a heavy-tailed column an axis that is linear near its median knot and logarithmic far from it."""
    tails = CompressedTails.of(knots)
    if tails is None:
        return False
    axes.set_xscale("function", functions=(tails.place, tails.value))
    axes.set_xticks(tails.ticks(knots))
    axes.xaxis.set_major_formatter(EngFormatter(sep="") if tails.width >= 1000 else "{x:g}")
    return True
