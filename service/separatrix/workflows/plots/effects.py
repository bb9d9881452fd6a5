"""What the model does with its leading terms, or with one column: a panel for each term, all on one scale."""

import math
import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from separatrix.model.effects import Point, TermEffects
from separatrix.runtime.registry import StoredModel
from separatrix.runtime.service import Service
from separatrix.workflows.explanations import effects
from separatrix.workflows.plots.style import COLOURS, INK, caption

MOST_PANELS = 9
_MOST_BARS_ALONE = 20
_MOST_BARS = 8
_DIVERGING = LinearSegmentedColormap.from_list("effects", [COLOURS[1], "white", COLOURS[0]])


def draw(figure: Figure, service: Service, model: StoredModel, k: int, column: str | None) -> None:
    found = effects(service, model, k, column)
    terms = found.terms if column is None else sorted(found.terms, key=lambda term: len(term.columns))
    terms = terms[:MOST_PANELS]
    across = math.ceil(math.sqrt(len(terms)))
    down = math.ceil(len(terms) / across)
    if len(terms) > 1:
        figure.set_size_inches(3.9 * across, 2.7 * down + 0.4)
    most_bars = _MOST_BARS if len(terms) > 1 else _MOST_BARS_ALONE
    # A word's weight is not comparable with a whole column's effect, so words are left out of the shared scale.
    scaled = [each for term in terms if term.kind != "words" for _, each in _bars(term, most_bars)]
    reach = max(map(abs, scaled), default=0) or 1
    limits = (min([0, *scaled]) - reach / 12, max([0, *scaled]) + reach / 12)
    for at, term in enumerate(terms):
        axes = figure.add_subplot(down, across, at + 1)
        names = textwrap.fill(" × ".join(caption(name, 64) for name in term.columns), 36)
        axes.set_title(f"{names}\nimportance {term.importance:.3g}", fontsize=9)
        if term.kind == "pair":
            _draw_pair(axes, term)
        elif term.kind in ("line", "curve"):
            _draw_curve(axes, term)
            axes.set_ylim(limits)
        else:
            _draw_bars(axes, term, most_bars)
            if term.kind == "categories":
                axes.set_xlim(limits)
    title = f"Effects on the score for {caption(model.preprocessor.target)} = {caption(found.label)}"
    if len(terms) < len(found.terms):
        title += f": the {len(terms)} most important terms"
    figure.suptitle(title, x=0.01, horizontalalignment="left")


def _draw_curve(axes: Axes, term: TermEffects) -> None:
    places = np.array([point.value if point.position is None else point.position for point in term.points], float)
    heights = [point.effect for point in term.points]
    axes.axhline(0, color=INK, linewidth=0.6)
    axes.plot(places, heights, color=COLOURS[0])
    if term.kind == "curve":
        rows = np.array([point.rows for point in term.points])
        axes.scatter(places, heights, 3 + 30 * rows / (rows.max() or 1), COLOURS[0], linewidths=0, zorder=3)
    if term.empty and term.empty.rows:
        label = f"empty ({term.empty.rows:,.0f})"
        axes.axhline(term.empty.effect, color=COLOURS[1], linestyle="--", linewidth=1, label=label)
        axes.legend(fontsize=8)
    if term.points[0].position is None:
        axes.locator_params(axis="x", nbins=5)
    else:  # Dates and times get tick labels at the first knot, the last, and one between them if there is room.
        middle = int(np.abs(places - (places[0] + places[-1]) / 2).argmin())
        has_room = 0.4 * np.ptp(places) < places[middle] - places[0] < 0.6 * np.ptp(places)
        ticks = sorted({0, middle if has_room else 0, len(places) - 1})
        axes.set_xticks(places[ticks], [caption(term.points[at].value).replace("T", "\n") for at in ticks])
    axes.set_ylabel("Effect")


def _bars(term: TermEffects, most: int) -> list[tuple[str, float]]:
    """Return the label and effect of the leading points, and of empty cells if training had any."""
    bars = [(f"{_name(point.value)} ({point.rows:,.0f})", point.effect) for point in term.points[:most]]
    if term.empty and term.empty.rows:
        bars.append((f"empty ({term.empty.rows:,.0f})", term.empty.effect))
    return bars


def _draw_bars(axes: Axes, term: TermEffects, most: int) -> None:
    bars = sorted(_bars(term, most), key=lambda bar: bar[1])
    widths = [width for _, width in bars]
    axes.barh(range(len(bars)), widths, 0.7, color=[COLOURS[width < 0] for width in widths])
    axes.set_yticks(range(len(bars)), [name for name, _ in bars], fontsize=8)
    axes.axvline(0, color=INK, linewidth=0.6)
    if term.kind == "words":
        axes.set_xlabel("Weight of the word (rows in brackets)")
    elif len(term.points) > most:
        axes.set_xlabel(f"Effect, for {most} of {len(term.points):,} values")
    else:
        axes.set_xlabel("Effect (rows in brackets)")


def _draw_pair(axes: Axes, term: TermEffects) -> None:
    firsts = _side(term.points, 0)
    seconds = _side(term.points, 1)
    table = np.reshape([point.effect for point in term.points], (len(firsts), len(seconds)))
    reach = np.abs(table).max() or 1
    mesh = axes.pcolormesh(table.T, cmap=_DIVERGING, vmin=-reach, vmax=reach)
    axes.figure.colorbar(mesh, ax=axes, label="Effect")
    axes.set_xticks(np.arange(len(firsts)) + 0.5, firsts, rotation=35, horizontalalignment="right", fontsize=7)
    axes.set_yticks(np.arange(len(seconds)) + 0.5, seconds, fontsize=7)
    axes.set(xlabel=caption(term.columns[0]), ylabel=caption(term.columns[1]))


def _side(points: list[Point], at: int) -> list[str]:
    values = dict.fromkeys(point.value[at] for point in points if isinstance(point.value, list))
    return list(map(_name, values))


def _name(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else caption(value, 22)
