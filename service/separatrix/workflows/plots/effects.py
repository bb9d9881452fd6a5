"""What the model does with its leading terms, or with one column: a panel for each term, with its intervals."""

import math
import statistics
import textwrap
from itertools import compress

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from separatrix.additive.axes import Calendar, Period
from separatrix.common.schema import Floats
from separatrix.export.scales import limits
from separatrix.model.effects import Point, TermEffects
from separatrix.runtime.registry import StoredModel
from separatrix.runtime.service import Service
from separatrix.workflows.explanations import effects
from separatrix.workflows.plots.scales import compress_tails
from separatrix.workflows.plots.style import COLOURS, INK, caption

MOST_PANELS = 9
_MOST_BARS_ALONE = 20
_MOST_BARS = 8
_MOST_SIDE_LABELS = 13
# A term gets its own scale if its largest effect is this many times that of the median term, and its own importance.
_BEYOND_OTHERS = 2
_BEYOND_ITSELF = 8
_DIVERGING = LinearSegmentedColormap.from_list("effects", [COLOURS[1], "white", COLOURS[0]])
_CALENDAR_TICKS: dict[Period, dict[int, str]] = {
    "day": {hour: f"{hour}:00" for hour in range(0, 25, 6)},
    "week": dict(enumerate(["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"])),
    "year": {0: "Jan", 59: "Mar", 120: "May", 181: "Jul", 243: "Sep", 304: "Nov"},
}


def draw(figure: Figure, service: Service, model: StoredModel, k: int, column: str | None) -> None:
    found = effects(service, model, k, column)
    terms = found.terms if column is None else sorted(found.terms, key=lambda term: len(term.columns))
    terms = terms[:MOST_PANELS]
    title = f"Effects on the score for {caption(model.preprocessor.target)} = {caption(found.label)}"
    if len(terms) < len(found.terms):
        title += f": the {len(terms)} most important terms"
    if any(point.lower is not None for term in terms for point in term.points):
        title += "\nBands and whiskers are 95% intervals"
    figure.suptitle(title, x=0.01, horizontalalignment="left")
    if terms:
        _draw_panels(figure, terms)
    else:
        figure.text(0.5, 0.5, "No column has an effect: every row gets the same score.", horizontalalignment="center")


def _draw_panels(figure: Figure, terms: list[TermEffects]) -> None:
    across = math.ceil(math.sqrt(len(terms)))
    down = math.ceil(len(terms) / across)
    if len(terms) > 1:
        figure.set_size_inches(3.9 * across, 2.7 * down + 0.4)
    most_bars = _MOST_BARS if len(terms) > 1 else _MOST_BARS_ALONE
    shown = [_shown(term, most_bars) for term in terms]
    sharing = _sharing_a_scale(terms, shown)
    shared = _limits([point for at in sharing for point in shown[at]])
    for at, term in enumerate(terms):
        axes = figure.add_subplot(down, across, at + 1)
        names = textwrap.fill(" × ".join(caption(name, 64) for name in _sides(term)), 36)
        remark = ", on its own scale" if sharing and at not in sharing and term.kind != "pair" else ""
        axes.set_title(f"{names}\nimportance {term.importance:.3g}{remark}", fontsize=9)
        scale = shared if at in sharing else _limits(shown[at])
        if term.kind == "pair":
            _draw_pair(axes, term, least_reach=max(each.importance for each in terms) / 2)
        elif term.kind in ("line", "curve", "calendar"):
            _draw_curve(axes, term)
            axes.set_ylim(scale)
        else:
            _draw_bars(axes, term, shown[at], most_bars)
            axes.set_xlim(scale)


def _sides(term: TermEffects) -> list[str]:
    """Return a name for each of the term's axes. These tell one column's terms apart."""
    return [Calendar(column=term.columns[0], period=term.period).name] if term.period else term.sides or term.columns


def _shown(term: TermEffects, most_bars: int) -> list[Point]:
    """Return the points that a panel draws, and one for empty cells if training had any."""
    points = term.points[:most_bars] if term.kind in ("categories", "words") else term.points
    if term.empty and term.empty.rows:
        return [*points, Point(value="empty", effect=term.empty.effect, rows=term.empty.rows)]
    return points


def _sharing_a_scale(terms: list[TermEffects], shown: list[list[Point]]) -> list[int]:
    """Return the lines, curves and categories by position, except those whose rare extremes would flatten the rest."""
    reaches = {
        at: max((abs(point.effect) for point in shown[at]), default=0)
        for at, term in enumerate(terms)
        if term.kind not in ("pair", "words")
    }
    if not reaches:
        return []
    usual = _BEYOND_OTHERS * statistics.median_low(reaches.values())
    return [at for at, reach in reaches.items() if reach <= max(usual, _BEYOND_ITSELF * terms[at].importance)]


def _intervals(points: list[Point]) -> Floats:
    """Return the lower bounds and the upper ones, with NaN where a point has none."""
    return np.array([[point.lower for point in points], [point.upper for point in points]], float)


def _limits(points: list[Point]) -> tuple[float, float]:
    bounds = _intervals(points)
    return limits(np.array([point.effect for point in points]), bounds[~np.isnan(bounds)])


def _draw_curve(axes: Axes, term: TermEffects) -> None:
    places = np.array([point.value if point.position is None else point.position for point in term.points], float)
    heights = [point.effect for point in term.points]
    axes.axhline(0, color=INK, linewidth=0.6)
    along, (middle, lower, upper) = _outline(term, places)
    if term.points[0].lower is not None:
        axes.fill_between(along, lower, upper, color=COLOURS[0], alpha=0.18, linewidth=0, gid="band")
    axes.plot(along, middle, color=COLOURS[0], linewidth=1.2)
    if term.kind != "line":
        rows = np.array([point.rows for point in term.points])
        areas = rows * min(40 / (rows.max() or 1), 300 / (rows.sum() or 1))
        axes.scatter(places, heights, areas, COLOURS[0], linewidths=0, zorder=3)
    if term.empty and term.empty.rows:
        label = f"empty ({term.empty.rows:,.0f})"
        axes.axhline(term.empty.effect, color=COLOURS[1], linestyle="--", linewidth=1, label=label)
        axes.legend(fontsize=8)
    _mark_places(axes, term, places)
    axes.set_ylabel("Effect")


def _mark_places(axes: Axes, term: TermEffects, places: Floats) -> None:
    if term.period:
        marks = _CALENDAR_TICKS[term.period]
        axes.set_xticks(list(marks), list(marks.values()))
    elif term.points[0].position is not None:
        # Dates and times get tick labels at the first knot, the last, and one between them if there is room.
        middle = int(np.abs(places - (places[0] + places[-1]) / 2).argmin())
        has_room = 0.4 * np.ptp(places) < places[middle] - places[0] < 0.6 * np.ptp(places)
        ticks = sorted({0, middle if has_room else 0, len(places) - 1})
        axes.set_xticks(places[ticks], [caption(term.points[at].value).replace("T", "\n") for at in ticks])
    elif compress_tails(axes, places):
        axes.set_xlabel("The axis is compressed in the tails")
    else:
        axes.locator_params(axis="x", nbins=5)


def _outline(term: TermEffects, places: Floats) -> tuple[Floats, Floats]:
    """Return the places of the corners, and the effect and its two bounds at each.

    A weekday's effect holds for the whole day. A line turns about the mean, so its band closes where it crosses zero.
    """
    heights = np.vstack([[point.effect for point in term.points], _intervals(term.points)])
    if term.period == "week":
        return np.add.outer(places, [-0.5, 0.5]).ravel(), heights.repeat(2, axis=1)
    first, last = heights[0, [0, -1]]
    if term.kind != "line" or first * last >= 0:
        return places, heights
    mean = places[0] + np.ptp(places) * first / (first - last)
    return np.insert(places, 1, mean), np.insert(heights, 1, 0, axis=1)


def _draw_bars(axes: Axes, term: TermEffects, points: list[Point], most: int) -> None:
    points = sorted(points, key=lambda point: point.effect)
    widths = [point.effect for point in points]
    places = np.arange(len(points))
    axes.barh(places, widths, 0.7, color=[COLOURS[width < 0] for width in widths], alpha=0.75)
    if any(point.lower is not None for point in points):
        lower, upper = _intervals(points)
        axes.hlines(places, lower, upper, color=INK, linewidth=1, gid="whiskers")
    axes.set_yticks(places, [f"{_name(point.value)} ({point.rows:,.0f})" for point in points], fontsize=8)
    margin = max(0.6, 3 - len(points) / 2)  # It keeps a few bars from filling the panel.
    axes.set_ylim(-margin, len(points) - 1 + margin)
    axes.axvline(0, color=INK, linewidth=0.6)
    if term.kind == "words":
        axes.set_xlabel("Weight of the word (rows in brackets)")
    elif len(term.points) > most:
        axes.set_xlabel(f"Effect, for {most} of {len(term.points):,} values")
    else:
        axes.set_xlabel("Effect (rows in brackets)")


def _draw_pair(axes: Axes, term: TermEffects, least_reach: float) -> None:
    """Draw a table of colours, in which a cell without rows is blank and one whose interval covers zero is small."""
    firsts = _side(term.points, 0)
    seconds = _side(term.points, 1)
    heights = np.array([point.effect for point in term.points])
    has_rows = np.array([point.rows > 0 for point in term.points])
    lower, upper = _intervals(term.points)
    is_unsure = (lower <= 0) & (upper >= 0)
    sizes = np.where(is_unsure, 0.4, 0.96)
    xs, ys = np.divmod(np.arange(len(heights)), len(seconds))
    cells = [Rectangle((x - size / 2, y - size / 2), size, size) for x, y, size in zip(xs, ys, sizes, strict=True)]
    reach = np.abs(heights[has_rows]).max(initial=least_reach) or 1
    table = PatchCollection(
        list(compress(cells, has_rows)), cmap=_DIVERGING, edgecolor="0.8", linewidth=0.3, gid="cells"
    )
    table.set_array(heights[has_rows])
    table.set_clim(-reach, reach)
    axes.add_collection(table)
    axes.figure.colorbar(table, ax=axes, label="Effect (small cells may be 0)" if is_unsure.any() else "Effect")
    axes.set_xticks(*_thinned(firsts), rotation=35, horizontalalignment="right", fontsize=7)
    axes.set_yticks(*_thinned(seconds), fontsize=7)
    axes.set(xlim=(-0.5, len(firsts) - 0.5), ylim=(-0.5, len(seconds) - 0.5))
    across, up = _sides(term)
    axes.set(xlabel=caption(across), ylabel=caption(up))


def _thinned(labels: list[str]) -> tuple[list[int], list[str]]:
    """Return the places and labels of as many ticks as fit. The last is kept, since it may stand for empty cells."""
    step = math.ceil(len(labels) / _MOST_SIDE_LABELS)
    places = [*range(0, len(labels) - step, step), len(labels) - 1]
    return places, [labels[at] for at in places]


def _side(points: list[Point], at: int) -> list[str]:
    values = dict.fromkeys(point.value[at] for point in points if isinstance(point.value, list))
    return list(map(_name, values))


def _name(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else caption(value, 22)
