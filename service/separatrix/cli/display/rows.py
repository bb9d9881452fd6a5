"""Answers that have a line for each row or step."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from separatrix.cli.display.terminal import printable, shown_value, table, warn

if TYPE_CHECKING:
    from separatrix.client.answers import Label, Prediction, Predictions, Reason

_LONGEST_CELL = 40


def predictions(answer: Predictions, positives: list[Label]) -> None:
    """Print a line for each row. Reasons need the `positives`, which are the labels that have a hyperplane."""
    rows: list[Any] = answer["predictions"]
    names = [name for name in ("label", "score", "probability") if name in rows[0]]
    header = ["Row", *map(str.title, names), *rows[0].get("inputs", {})]
    columns = [range(len(rows)), *([row[name] for row in rows] for name in names)]
    columns += ([row["inputs"][name] for row in rows] for name in rows[0].get("inputs", {}))
    if "reasons" in rows[0]:
        header.append("Reasons")
        columns.append(["; ".join(_leading_reasons(row, positives)) for row in rows])
    table(header, zip(*columns, strict=True))
    warn(answer["warnings"])


def _leading_reasons(row: Prediction, positives: list[Label]) -> list[str]:
    """Return the three reasons that most favour the row's label, as the CSV has them."""
    sign = 1 if row["label"] in positives else -1
    reasons = [each for each in row["reasons"] or [] if each["column"] is not None and sign * each["effect"] > 0]
    return [f"{each['column']} = {_cell(each, sign)} ({each['effect']:+.2g})" for each in reasons[:3]]


def _cell(reason: Reason, sign: int) -> str:
    """
    >>> _cell({"value": "win a car", "words": [{"word": "win", "effect": 2}, {"word": "a", "effect": -1}]}, 1)
    'win'
    """
    if words := [each["word"] for each in reason.get("words", []) if sign * each["effect"] > 0]:
        return ", ".join(words)
    return "(empty)" if reason["value"] is None else shown_value(reason["value"])[:_LONGEST_CELL]


def trace(page: dict[str, Any]) -> None:
    steps = page["steps"]
    shown = f"Steps {steps[0]['step']:,} to {steps[-1]['step']:,}" if steps else "No steps here,"
    print(printable(f"{shown} of {page['total']:,}, for the hyperplane of {page['label']}"))
    names = ["step", "epoch", "rows", "weights", "bias", "alpha", "margins", "errors", "loss", "mistakes"]
    if names := [name for name in names if any(step.get(name) not in (None, []) for step in steps)]:
        table([name.title() for name in names], ([step[name] for name in names] for step in steps))
