"""A model's effects."""

from __future__ import annotations

from typing import TYPE_CHECKING

from separatrix.cli.display.terminal import printable, rounded, shown_value, table

if TYPE_CHECKING:
    from separatrix.client.answers import Effects, Point, TermEffects

_CYCLES = {"day": "hour", "week": "weekday", "year": "time of year"}


def effects(answer: Effects, limit: int | None = None) -> None:
    """Print a line for each term, with the values at which its effect is lowest and highest."""
    _effects_heading(answer)
    terms = answer["terms"][:limit]
    if not terms:
        return
    title = "Column" if len(terms) == len(answer["terms"]) else f"Strongest {limit} of {len(answer['terms']):,}"
    table([title, "Importance", "Lowest", "Highest"], map(_term_row, terms))


def shapes(answer: Effects) -> None:
    """Print a table for each term, with its effect at each knot, category or word."""
    _effects_heading(answer)
    for term in answer["terms"]:
        points = term["points"]
        bounds = ["95% from", "to"] if any("lower" in point for point in points) else []
        rows = [[shown_value(each["value"]), *map(rounded, _estimates(each)), each["rows"]] for each in points]
        if empty := term.get("empty"):
            rows.append(["(empty)", rounded(empty["effect"]), *[None] * len(bounds), empty.get("rows")])
        table([_term_name(term), "Effect", *bounds, "Rows"], rows)


def _term_name(term: TermEffects) -> str:
    name = " × ".join(term.get("sides", term["columns"]))
    return f"{name} ({_CYCLES[term['period']]})" if "period" in term else name


def _estimates(point: Point) -> list[float]:
    return [point["effect"], point["lower"], point["upper"]] if "lower" in point else [point["effect"]]


def _effects_heading(answer: Effects) -> None:
    if not answer["terms"]:
        print("No column has an effect: every row gets the same score.")
        return
    print(
        printable(f"Effects on the score, against the average training row. A positive one favours {answer['label']}.")
    )
    if any("lower" in point for term in answer["terms"] for point in term["points"]):
        print("Intervals are 95%.")


def _term_row(term: TermEffects) -> list[object]:
    # A pair's table has cells that no training row is near.
    points = [point for point in term["points"] if point["rows"] or term["kind"] != "pair"]
    points.sort(key=lambda point: point["effect"])
    extremes = list(map(_extreme, points[:1] + points[-1:]))
    return [_term_name(term), rounded(term["importance"]), *(extremes or ["", ""])]


def _extreme(point: Point) -> str:
    """
    >>> _extreme({"value": "red", "effect": 1.5, "lower": 1.25, "upper": 1.75, "rows": 9})
    '+1.5±0.25 at red'
    """
    margin = f"±{rounded(point['upper'] - point['effect'], 2):g}" if "upper" in point else ""
    return f"{point['effect']:+.3g}{margin} at {shown_value(point['value'])}"
