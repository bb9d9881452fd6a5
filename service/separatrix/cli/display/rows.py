"""Answers that have a line for each row or step."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from separatrix.cli.display.terminal import printable, table, warn

if TYPE_CHECKING:
    from separatrix.client.answers import Predictions


def predictions(answer: Predictions) -> None:
    rows: list[Any] = answer["predictions"]
    names = [name for name in ("label", "score", "probability") if name in rows[0]]
    lines = ([at, *(row[name] for name in names), *row.get("inputs", {}).values()] for at, row in enumerate(rows))
    table(["Row", *map(str.title, names), *rows[0].get("inputs", {})], lines)
    warn(answer["warnings"])


def trace(page: dict[str, Any]) -> None:
    steps = page["steps"]
    shown = f"Steps {steps[0]['step']:,} to {steps[-1]['step']:,}" if steps else "No steps here,"
    print(printable(f"{shown} of {page['total']:,}, for the hyperplane of {page['label']}"))
    names = ["step", "epoch", "rows", "weights", "bias", "alpha", "loss", "mistakes"]
    if names := [name for name in names if any(step.get(name) not in (None, []) for step in steps)]:
        table([name.title() for name in names], ([step[name] for name in names] for step in steps))
