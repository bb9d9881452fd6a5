"""Answers as text for a terminal. Results go to standard output, and everything else to standard error."""

from __future__ import annotations

import json
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from separatrix.client.answers import (
        CrossValidation,
        Evaluation,
        ModelSummary,
        ModelView,
        Notice,
        Predictions,
        Trial,
    )

LARGEST_WEIGHTS, LONGEST_VECTOR = 10, 6


def raw(answer: object) -> None:
    print(json.dumps(answer, indent=2))


def complain(message: str) -> None:
    print(_text(message), file=sys.stderr)


@contextmanager
def progress(title: str) -> Iterator[Callable[[float], None]]:
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    console, columns = Console(stderr=True), (*Progress.get_default_columns()[:3], TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done: bar.update(task, completed=done, total=1 if done else None)


def model(answer: ModelView) -> None:
    training, planes, features = answer["training"], answer["hyperplanes"], answer["features"]
    assert training
    print(_text(f"Model {answer['name'] or answer['id']}: {answer['algorithm']} on {training['rows']:,} rows"))
    if validation := answer.get("cross_validation"):
        accuracy = f"{validation['accuracy']:.1%} ± {validation['standard_error']:.1%}"
        _figures(f"Cross-validated accuracy, to expect on new rows: {accuracy}", validation)
    else:
        print("The accuracy on new rows was not measured. auto and --cross-validate measure it.")
    print(f"Accuracy on the training rows: {training['accuracy']:.1%}")
    print(
        f"Stopped as {training['stop_reason']} after {training['epochs']:,} epochs and {training['updates']:,} updates"
    )
    if validation and "selection" in answer:
        _table(["Candidate", "Penalty", "Log loss", "Accuracy", ""], map(_trial_row, answer["selection"]))
    if weights := [plane["weights"] for plane in planes if plane["weights"]]:
        scales = answer["scaling"]["scale"] if answer["scaling"] else [1.0] * len(features)
        pairs = zip(scales, zip(features, *weights, strict=True), strict=True)
        rows = [row for scale, row in sorted(pairs, key=lambda pair: -pair[0] * max(map(abs, pair[1][1:])))]
        title = "Feature" if len(rows) <= LARGEST_WEIGHTS else f"Strongest {LARGEST_WEIGHTS} of {len(rows):,} features"
        bias = ["(bias)", *(plane["bias"] for plane in planes)]
        _table([title, *(plane["label"] for plane in planes)], [*rows[:LARGEST_WEIGHTS], bias])
    _warn(answer["warnings"])


def predictions(answer: Predictions) -> None:
    rows: list[Any] = answer["predictions"]
    names = [name for name in ("label", "score", "probability") if name in rows[0]]
    _table(["Row", *map(str.title, names)], ([at, *(row[name] for name in names)] for at, row in enumerate(rows)))
    _warn(answer["warnings"])


def trace(page: dict[str, Any]) -> None:
    steps = page["steps"]
    shown = f"Steps {steps[0]['step']:,} to {steps[-1]['step']:,}" if steps else "No steps here,"
    print(_text(f"{shown} of {page['total']:,}, for the hyperplane of {page['label']}"))
    names = ["step", "epoch", "rows", "weights", "bias", "alpha", "loss", "mistakes"]
    if names := [name for name in names if any(step.get(name) not in (None, []) for step in steps)]:
        _table([name.title() for name in names], ([step[name] for name in names] for step in steps))


def evaluation(report: Evaluation) -> None:
    _figures(f"Accuracy {report['accuracy']:.1%} on {report['rows']:,} rows", report)
    _table(
        ["Class", "Rows", "Precision", "Recall", "F1"],
        ([each["label"], each["rows"], each["precision"], each["recall"], each["f1"]] for each in report["per_class"]),
    )
    rows = ([label, *counts] for label, counts in zip(report["classes"], report["confusion"], strict=True))
    _table(["True \\ predicted", *report["classes"]], rows)
    _warn(report["warnings"])


def _figures(accuracy: str, figures: CrossValidation | Evaluation) -> None:
    baseline = figures.get("baseline")
    print(f"{accuracy}; always giving the commonest class gets {baseline:.1%}" if baseline else accuracy)
    if rare := figures.get("rare_class"):
        print(_text(f"Recall of the rare class {rare['label']}: {rare['recall']:.1%} of {rare['rows']:,} rows"))
    others = {
        "Log loss": figures.get("log_loss"),
        "ROC AUC": figures.get("roc_auc"),
        "Average precision": figures.get("average_precision"),
    }
    if known := [f"{name} {value:.3f}" for name, value in others.items() if value is not None]:
        print(". ".join(known))


def models(items: list[ModelSummary]) -> None:
    accuracies = ["Cross-validated", "Baseline", "Rare recall", "Training accuracy"]
    _table(["Id", "Name", "Algorithm", "Status", *accuracies, "Created (UTC)"], map(_summary_row, items))


def _summary_row(summary: ModelSummary) -> list[object]:
    expected: list[float | None] = [None, None, None]
    if validation := summary.get("cross_validation"):
        rare = validation.get("rare_class")
        expected = [validation["accuracy"], validation.get("baseline"), rare["recall"] if rare else None]
    seen = summary["training"] and summary["training"]["accuracy"]
    created = summary["created_at"][:16].replace("T", " ")
    return [summary["id"], summary["name"], summary["algorithm"], summary["status"], *expected, seen, created]


def _trial_row(trial: Trial) -> list[object]:
    options = trial["options"]
    terms = options.get("terms", trial["algorithm"])
    name = {"curves": "curve_variance", "pairs": "pair_variance"}.get(terms, "c")
    penalty = f"{name}={_text(options.get(name))}"
    return [terms, penalty, trial.get("log_loss"), trial["accuracy"], "chosen" if trial["chosen"] else ""]


def _warn(warnings: list[Notice]) -> None:
    for warning in warnings:
        complain(f"Warning: {warning['message']}")


def _table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """Cells are only padded, so nothing is cut or wrapped to fit, and a hundred thousand rows print at once."""
    from rich.cells import cell_len

    for column in (columns := list(map(list, zip(header, *rows, strict=True)))):
        is_numeric = any(type(value) in (int, float) for value in column[1:])
        texts = list(map(_text, column))
        width = max(map(cell_len, texts))
        padded = [" " * (width - cell_len(t)) + t if is_numeric else t + " " * (width - cell_len(t)) for t in texts]
        column[:] = [padded[0], "-" * width * bool(texts[0]) or " " * width, *padded[1:]]
    print("", *("  ".join(line).rstrip() for line in zip(*columns, strict=True)), sep="\n")


def _text(value: object) -> str:
    """
    >>> _text([0.123456, 2.0]), _text("a\\x1b[2J")
    ('0.1235, 2', 'a\ufffd[2J')
    """
    if isinstance(value, list):
        return ", ".join(map(_text, value[:LONGEST_VECTOR])) + ", …" * (len(value) > LONGEST_VECTOR)
    text = "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
    return text if text.isprintable() else "".join("\ufffd" if unicodedata.category(c) == "Cc" else c for c in text)
