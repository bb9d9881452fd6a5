"""How new rows differ from the training rows."""

from __future__ import annotations

from typing import TYPE_CHECKING

from separatrix.cli.display.terminal import MOST_ROWS, printable, table, warn

if TYPE_CHECKING:
    from separatrix.client.answers import ModelDrift


def drift(answer: ModelDrift) -> None:
    """Print the verdict, every column that has drifted with the worst of the others, and the labels' shares."""
    columns = answer["columns"]
    drifted = [each["column"] for each in columns if each["drifted"]]
    verdict = "have drifted" if answer["drifted"] else "show no drift that moves the scores"
    print(printable(f"The {answer['rows']:,} rows {verdict}{': ' * bool(drifted)}{', '.join(drifted)}"))
    shown = [each for at, each in enumerate(columns) if each["drifted"] or at < MOST_ROWS]
    title = "Column" if len(shown) == len(columns) else f"Worst {len(shown)} of {len(columns):,}"
    rows = (
        [each["column"], "yes" * each["drifted"], round(each["psi"], 3), round(each["shift"], 3), each["message"]]
        for each in shown
    )
    table([title, "Drifted", "PSI", "Score shift", "What changed"], rows)
    shares = ([each["label"], each["share"], each["training_share"]] for each in answer["labels"])
    table(["Predicted label", "Share", "In training"], shares)
    warn(answer["warnings"])
