"""Which effects the report draws, and what each of their panels holds."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from separatrix.additive.axes import CYCLES
from separatrix.common.interruption import poll
from separatrix.export.report import charts
from separatrix.model.effects import Effects, Point, TermEffects

MOST_CLASSES = 40
MOST_BARS = 30
FEWEST_WORD_ROWS = 5  # A rarer word may be one person's name or number.
_MOST_PANELS = 120


@dataclass(frozen=True)
class Panel:
    term: TermEffects
    name: str
    chart: charts.Chart | None = None
    bars: list[tuple[Point, charts.Chart]] = field(default_factory=list)


class Importance(NamedTuple):
    name: str
    kind: str
    mean: float
    label: object  # The term matters most for this class.


def terms_per_class(classes: int) -> int:
    return _MOST_PANELS // classes


def panels(effects: Effects) -> list[Panel]:
    """Return a panel for each term that has its points."""
    reach = max((term.importance for term in effects.terms), default=0) / 2
    return [_panel(term, reach) for term in effects.terms if term.points]


def importances(by_class: list[Effects]) -> list[Importance]:
    """Return each term's mean importance over the classes, largest first."""
    found: dict[tuple[str, str], list[tuple[float, object]]] = defaultdict(list)
    for effects in by_class:
        for term in effects.terms:
            found[_name(term), term.kind].append((term.importance, effects.label))
    means = [
        Importance(*key, sum(size for size, _ in own) / len(by_class), max(own, key=lambda each: each[0])[1])
        for key, own in found.items()
    ]
    return sorted(means, key=lambda each: -each.mean)


def _name(term: TermEffects) -> str:
    if term.period:
        return f"{term.columns[0]} ({CYCLES[term.period].name})"
    return " × ".join(term.sides or term.columns)


def _panel(term: TermEffects, reach: float) -> Panel:
    poll()
    if term.kind == "pair":
        return Panel(term, _name(term), charts.grid(term, reach))
    if term.kind not in ("categories", "words") and term.period != "week" and len(term.points) > 1:
        return Panel(term, _name(term), charts.curve(term, reach))
    points = [point for point in term.points if term.kind != "words" or point.rows >= FEWEST_WORD_ROWS][:MOST_BARS]
    if not term.period:
        points.sort(key=lambda point: -point.effect)
    return Panel(term, _name(term), bars=list(zip(points, charts.bars(points, reach), strict=True)))
