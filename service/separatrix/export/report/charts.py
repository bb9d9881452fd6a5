"""Charts as lists of SVG marks. The template writes them, so it alone escapes their text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from separatrix.common.schema import Floats
from separatrix.export.report.formats import cell, number, signed
from separatrix.export.scales import CompressedTails, limits, round_ticks
from separatrix.model.effects import Point, TermEffects
from separatrix.validation.figures import CalibrationBin, ThresholdReport

_WIDTH = 330
_LEFT = 44
_RIGHT = _WIDTH - 12
_TOP = 8
_BOTTOM = 140
_LETTER = 5.6  # A character of a label is about this wide.
_LONGEST_LABEL = 20
_BAR_WIDTH = 100

Tick = tuple[float, str]


class Mark(NamedTuple):
    tag: str
    attributes: dict[str, str]
    text: str


@dataclass
class Chart:
    width: float
    height: float
    marks: list[Mark] = field(default_factory=list)

    def add(self, tag: str, style: str, text: str = "", **attributes: float | str) -> None:
        written = {name: value if isinstance(value, str) else f"{value:.1f}" for name, value in attributes.items()}
        self.marks.append(Mark(tag, {"class": style, **written}, text))


class _Plot(Chart):
    """A chart with two axes. What lies beyond their ranges is drawn at the edge."""

    def __init__(self, x_range: Sequence[float], y_range: Sequence[float], x_name: str, y_name: str) -> None:
        super().__init__(_WIDTH, _BOTTOM + 36)
        self._x_range = x_range
        self._y_range = y_range
        self.add("text", "middle", x_name, x=(_LEFT + _RIGHT) / 2, y=_BOTTOM + 32)
        self.add("text", "middle", y_name, transform=f"translate(9 {(_TOP + _BOTTOM) / 2}) rotate(-90)")

    def x(self, value: float) -> float:
        return float(np.interp(value, self._x_range, [_LEFT, _RIGHT]))

    def y(self, value: float) -> float:
        return float(np.interp(value, self._y_range, [_BOTTOM, _TOP]))

    def grid(self, x_ticks: Iterable[Tick], y_ticks: Iterable[Tick]) -> None:
        """Draw the ticks. One whose label would touch the one before is left out."""
        taken = 0.0
        for value, label in x_ticks:
            x = self.x(value)
            half = len(label) * _LETTER / 2
            middle = min(max(x, half), _WIDTH - half)
            if middle - half >= taken:
                self.add("line", "grid", x1=x, x2=x, y1=_TOP, y2=_BOTTOM + 4)
                self.add("text", "middle", label, x=middle, y=_BOTTOM + 16)
                taken = middle + half + 12
        for value, label in y_ticks:
            y = self.y(value)
            self.add("line", "grid" if value else "zero", x1=_LEFT, x2=_RIGHT, y1=y, y2=y)
            self.add("text", "end", label, x=_LEFT - 4, y=y + 3)

    def path(self, style: str, xs: Iterable[float], ys: Iterable[float]) -> None:
        """Draw a line through the points. It gains a corner where it crosses an edge, so that its slope stays true."""
        given = list(zip(xs, ys, strict=True))
        corners = given[:1]
        for (x0, y0), (x1, y1) in pairwise(given):
            edges = sorted((edge for edge in self._y_range if min(y0, y1) < edge < max(y0, y1)), reverse=y1 < y0)
            corners += [*((x0 + (x1 - x0) * (edge - y0) / (y1 - y0), edge) for edge in edges), (x1, y1)]
        points = " ".join(f"{self.x(x):.1f},{self.y(y):.1f}" for x, y in corners)
        self.add("polyline", style, points=points)

    def dots(self, xs: Iterable[float], ys: Iterable[float], rows: Sequence[float], radius: float) -> None:
        """Draw dots whose areas show their rows."""
        most = max(rows) or 1
        for x, y, count in zip(xs, ys, rows, strict=True):
            self.add("circle", "dot", cx=self.x(x), cy=self.y(y), r=max(0.8, radius * (count / most) ** 0.5))


def _effect_range(points: Sequence[Point], reach: float) -> tuple[float, float]:
    """Return a range for these effects that spans at least `reach` to each side, so that a weak effect looks weak."""
    bounds = [bound for point in points for bound in (point.lower, point.upper) if bound is not None]
    return limits(np.array([-reach, reach, *(point.effect for point in points)]), np.array(bounds))


def curve(term: TermEffects, reach: float) -> Chart:
    """Draw the effect of a number or a date, with its band."""
    points = term.points
    knots = np.array([point.value if point.position is None else point.position for point in points], float)
    tails = CompressedTails.of(knots)
    places = tails.place(knots) if tails else knots
    y_range = _effect_range(points, reach)
    name = "Hour of the day" if term.period == "day" else "Time of year" if term.period else "Value"
    plot = _Plot(places[[0, -1]].tolist(), y_range, name + " (the tails are compressed)" * bool(tails), "Effect")
    plot.grid(_curve_ticks(term, knots, places, tails), [(tick, number(tick)) for tick in round_ticks(*y_range)])
    lower = [point.lower for point in points if point.lower is not None]
    upper = [point.upper for point in points if point.upper is not None]
    is_plain_line = term.kind == "line" and not (term.empty and term.empty.rows)
    if is_plain_line and lower and points[0].effect * points[1].effect < 0:
        # A line turns about the training mean, so its band narrows to nothing there.
        pivot = places[0] + (places[1] - places[0]) * points[0].effect / (points[0].effect - points[1].effect)
        xs = [places[0], pivot, places[1]]
        plot.path("band", [*xs, *xs[::-1]], [lower[0], 0, lower[1], upper[1], 0, upper[0]])
    elif lower:
        plot.path("band", [*places, *places[::-1]], [*lower, *upper[::-1]])
    effects = [point.effect for point in points]
    plot.path("line", places, effects)
    if term.kind != "line":
        plot.dots(places, effects, [point.rows for point in points], 2.8)
    return plot


def _curve_ticks(term: TermEffects, knots: Floats, places: Floats, tails: CompressedTails | None) -> list[Tick]:
    if term.points[0].position is not None:
        labels = [cell(str(point.value)) for point in term.points]
        is_long_time = knots[-1] - knots[0] > 10 and all(label[4:5] == "-" for label in labels)
        return [(place, label[:10] if is_long_time else label) for place, label in zip(places, labels, strict=True)]
    if tails:
        ticks = np.array([tick for tick in tails.ticks(knots) if knots[0] <= tick <= knots[-1]])
        return list(zip(tails.place(ticks).tolist(), map(cell, ticks.tolist()), strict=True))
    values = [0.0, 6.0, 12.0, 18.0, 24.0] if term.period == "day" else round_ticks(knots[0], knots[-1])
    return [(value, cell(value, 10)) for value in values]


def bars(points: Sequence[Point], reach: float) -> list[Chart]:
    """Draw a bar for each point, on one scale, with its interval as a whisker."""
    span = _effect_range(points, reach)

    def x(effect: float) -> float:
        return float(np.interp(effect, span, [0, _BAR_WIDTH]))

    charts = [Chart(_BAR_WIDTH, 14) for _ in points]
    for chart, point in zip(charts, points, strict=True):
        start, end = sorted([x(0), x(point.effect)])
        chart.add("rect", "up" if point.effect > 0 else "down", x=start, y=2, width=end - start, height=10)
        chart.add("line", "zero", x1=x(0), x2=x(0), y1=0, y2=14)
        if point.lower is not None and point.upper is not None:
            chart.add("line", "whisker", x1=x(point.lower), x2=x(point.upper), y1=7, y2=7)
    return charts


def grid(term: TermEffects, reach: float) -> Chart:
    """Draw a pair's table, with its first side down and its second across. Signs make it readable in grey."""
    cells = [(point.value[0], point.value[1], point) for point in term.points if isinstance(point.value, list)]
    rows = {value: at for at, value in enumerate(dict.fromkeys(first for first, _, _ in cells))}
    columns = {value: at for at, value in enumerate(dict.fromkeys(second for _, second, _ in cells))}
    left, below = (6 + _LETTER * max(len(_label(value)) for value in side) for side in (rows, columns))
    width = (_RIGHT - left) / len(columns)
    height = max(11, min(22, 130 / len(rows)))
    bottom = height * len(rows)
    is_slanted = below > width
    chart = Chart(_WIDTH, bottom + 14 + is_slanted * below * 0.87)
    for value, at in rows.items():
        chart.add("text", "end", _label(value), x=left - 4, y=height * (at + 0.5) + 3)
    for value, at in list(columns.items())[:: 1 if width >= 11 else 2]:
        turn = f"translate({left + width * (at + 0.5):.1f} {bottom + 11:.1f}) rotate({-60 * is_slanted})"
        chart.add("text", "end" if is_slanted else "middle", _label(value), transform=turn)
    largest = max([reach, *(abs(point.effect) for point in term.points if point.rows)]) or 1
    for first, second, point in cells:
        if not point.rows:
            continue
        x = left + width * columns[second]
        y = height * rows[first]
        is_sure = point.lower is None or point.upper is None or point.lower * point.upper > 0
        style = "up" if point.effect > 0 else "down"
        shade = f"{abs(point.effect) / largest:.2f}"
        chart.add("rect", style, x=x, y=y, width=width - 1, height=height - 1, opacity=shade)
        if is_sure or width >= 30:
            text = signed(point.effect, largest) if width >= 30 else "+" if point.effect > 0 else "−"
            chart.add("text", "middle sure" if is_sure else "middle", text, x=x + width / 2, y=y + height / 2 + 3)
    return chart


def _label(value: float | str) -> str:
    text = cell(value, 4)
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 7]}…{text[-6:]}"


def _shares(x_name: str, y_name: str) -> _Plot:
    plot = _Plot([0, 1], [0, 1], x_name, y_name)
    ticks = [(at / 4, f"{at / 4:.0%}") for at in range(5)]
    plot.grid(ticks, ticks)
    return plot


def calibration(bins: Sequence[CalibrationBin]) -> Chart:
    plot = _shares("Predicted probability", "Observed share")
    predicted = [each.predicted for each in bins]
    observed = [each.observed for each in bins]
    plot.path("guide", [0, 1], [0, 1])
    plot.path("line", predicted, observed)
    plot.dots(predicted, observed, [each.rows for each in bins], 6)
    return plot


def precision_and_recall(table: Sequence[ThresholdReport], precision: float | None, recall: float | None) -> Chart:
    """Draw what each threshold gives, and ring the model's own."""
    plot = _shares("Recall", "Precision")
    plot.path("line", [each.recall or 0 for each in table], [each.precision for each in table])
    if precision is not None and recall is not None:
        plot.add("circle", "ring", cx=plot.x(recall), cy=plot.y(precision), r=4.5)
    return plot
