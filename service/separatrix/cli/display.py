"""Answers as text for a terminal. Results go to standard output, and everything else to standard error."""

from __future__ import annotations

import json
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from separatrix.client import Learned
    from separatrix.client.answers import (
        CrossValidation,
        Effects,
        Evaluation,
        ModelSummary,
        ModelView,
        Notice,
        Point,
        Predictions,
        Span,
        TermEffects,
        ThresholdReport,
        Trial,
    )

MOST_ROWS = 10
LONGEST_VECTOR = 6
_RECALLS = (0.25, 0.5, 0.7, 0.8, 0.9, 0.95)
_SCHEMES = {
    "random": "each holds out rows at random",
    "groups": "each holds out whole groups of rows",
    "forward": "each trains on the past, and holds out the span of time that comes next",
    "blocks": "each holds out blocks of neighbouring rows",
}
_CYCLES = {"day": "hour", "week": "weekday", "year": "time of year"}


def raw(answer: object) -> None:
    print(json.dumps(answer, indent=2))


def document(content: bytes) -> None:
    """Write content to standard output: unchanged to a pipe, and with control characters replaced on a terminal."""
    if sys.stdout.isatty():
        print(*map(_text, content.decode().splitlines()), sep="\n")
    else:
        sys.stdout.buffer.write(content)


def complain(message: str) -> None:
    print(_text(message), file=sys.stderr)


@contextmanager
def progress(title: str) -> Iterator[Callable[[float], None]]:
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done: bar.update(task, completed=done, total=1 if done else None)


def model(answer: ModelView, column_effects: Effects | None = None) -> None:
    """Print a model's summary, with its column effects if they are given, or else its weights."""
    training = answer["training"]
    assert training
    print(_text(f"Model {answer['name'] or answer['id']}: {answer['algorithm']} on {training['rows']:,} rows"))
    if validation := answer.get("cross_validation"):
        _validation(validation, answer.get("time_column"))
    else:
        print("The accuracy on new rows was not measured. auto and --cross-validate measure it.")
    _threshold(answer)
    print(f"Accuracy on the training rows: {training['accuracy']:.1%}")
    print(
        f"Stopped as {training['stop_reason']} after {training['epochs']:,} epochs and {training['updates']:,} updates"
    )
    if request := answer.get("request"):
        print(_text(f"Request: {json.dumps(request, ensure_ascii=False)}"))
    if validation and (spans := validation.get("spans")):
        _table(["Held out from", "To", "Rows", "Accuracy", "Baseline", "Log loss"], map(_span_row, spans))
    if validation and "selection" in answer:
        accuracy = "Accuracy at 0.5" if "threshold" in answer else "Accuracy"
        _table(["Candidate", "Options", "Log loss", accuracy, ""], map(_trial_row, answer["selection"]))
    if column_effects:
        print()
        effects(column_effects, MOST_ROWS)
        if len(answer["hyperplanes"]) > 1:
            print("\n`separatrix effects` shows the other classes, with --label.")
    else:
        _weights(answer)
    warn(answer["warnings"])


def _validation(validation: CrossValidation, time_column: str | None) -> None:
    scheme = validation.get("scheme")
    accuracy = f"{validation['accuracy']:.1%} ± {validation['standard_error']:.1%}"
    rows = "later rows" if scheme == "forward" else "new rows"
    _figures(f"Cross-validated accuracy, to expect on {rows}: {accuracy}", validation)
    if scheme:
        by = f" by {time_column}" if scheme == "forward" else ""
        print(_text(f"Validated in {validation['folds']} folds{by}: {_SCHEMES[scheme]}"))


def _span_row(span: Span) -> list[object]:
    ends = [f"{end:.15g}" if isinstance(end, float) else end for end in (span["start"], span["end"])]
    return [*ends, round(span["rows"]), span["accuracy"], span["baseline"], span.get("log_loss")]


def _threshold(answer: ModelView) -> None:
    threshold = answer.get("threshold")
    if threshold is None:
        return
    positive = answer["hyperplanes"][0]["label"]
    print(_text(f"Threshold {threshold:.4g}: a row with at least this probability of {positive} gets that label"))
    validation = answer.get("cross_validation")
    for report in validation.get("per_class", []) if validation else []:
        if report["label"] == positive and report["precision"] is not None:
            print(f"Cross-validated, it gives recall {report['recall']:.1%} and precision {report['precision']:.1%}")


def _weights(answer: ModelView) -> None:
    planes = answer["hyperplanes"]
    features = answer["features"]
    if weights := [plane["weights"] for plane in planes if plane["weights"]]:
        scales = answer["scaling"]["scale"] if answer["scaling"] else [1.0] * len(features)
        pairs = zip(scales, zip(features, *weights, strict=True), strict=True)
        rows = [row for scale, row in sorted(pairs, key=lambda pair: -pair[0] * max(map(abs, pair[1][1:])))]
        title = "Feature" if len(rows) <= MOST_ROWS else f"Strongest {MOST_ROWS} of {len(rows):,} features"
        bias = ["(bias)", *(plane["bias"] for plane in planes)]
        _table([title, *(plane["label"] for plane in planes)], [*rows[:MOST_ROWS], bias])


def effects(answer: Effects, limit: int | None = None) -> None:
    """Print a line for each term, with the values at which its effect is lowest and highest."""
    _effects_heading(answer)
    terms = answer["terms"][:limit]
    if not terms:
        return
    title = "Column" if len(terms) == len(answer["terms"]) else f"Strongest {limit} of {len(answer['terms']):,}"
    _table([title, "Importance", "Lowest", "Highest"], map(_term_row, terms))


def shapes(answer: Effects) -> None:
    """Print a table for each term, with its effect at each knot, category or word."""
    _effects_heading(answer)
    for term in answer["terms"]:
        points = term["points"]
        bounds = ["95% from", "to"] if any("lower" in point for point in points) else []
        rows = [[_value(each["value"]), *map(_rounded, _estimates(each)), each["rows"]] for each in points]
        if empty := term.get("empty"):
            rows.append(["(empty)", _rounded(empty["effect"]), *[None] * len(bounds), empty.get("rows")])
        _table([_term_name(term), "Effect", *bounds, "Rows"], rows)


def _term_name(term: TermEffects) -> str:
    name = " × ".join(term.get("sides", term["columns"]))
    return f"{name} ({_CYCLES[term['period']]})" if "period" in term else name


def _estimates(point: Point) -> list[float]:
    return [point["effect"], point["lower"], point["upper"]] if "lower" in point else [point["effect"]]


def _effects_heading(answer: Effects) -> None:
    if not answer["terms"]:
        print("No column has an effect: every row gets the same score.")
        return
    print(_text(f"Effects on the score, against the average training row. A positive one favours {answer['label']}."))
    if any("lower" in point for term in answer["terms"] for point in term["points"]):
        print("Intervals are 95%.")


def _term_row(term: TermEffects) -> list[object]:
    # A pair's table has cells that no training row is near.
    points = [point for point in term["points"] if point["rows"] or term["kind"] != "pair"]
    points.sort(key=lambda point: point["effect"])
    extremes = list(map(_extreme, points[:1] + points[-1:]))
    return [_term_name(term), _rounded(term["importance"]), *(extremes or ["", ""])]


def _extreme(point: Point) -> str:
    """
    >>> _extreme({"value": "red", "effect": 1.5, "lower": 1.25, "upper": 1.75, "rows": 9})
    '+1.5±0.25 at red'
    """
    margin = f"±{_rounded(point['upper'] - point['effect'], 2):g}" if "upper" in point else ""
    return f"{point['effect']:+.3g}{margin} at {_value(point['value'])}"


def _rounded(effect: float, digits: int = 3) -> float:
    """Keep significant digits. Fixed decimals would hide the small scores of some algorithms."""
    return float(f"{effect:.{digits}g}")


def _value(value: float | str | list[float | str]) -> str:
    """
    >>> _value([125000.4, 0.123456, "red"])
    '125000, 0.1235, red'
    """
    if isinstance(value, list):
        return ", ".join(map(_value, value))
    return f"{value:.0f}" if isinstance(value, float) and 1e4 <= abs(value) < 1e15 else _text(value)


def predictions(answer: Predictions) -> None:
    rows: list[Any] = answer["predictions"]
    names = [name for name in ("label", "score", "probability") if name in rows[0]]
    lines = ([at, *(row[name] for name in names), *row.get("inputs", {}).values()] for at, row in enumerate(rows))
    _table(["Row", *map(str.title, names), *rows[0].get("inputs", {})], lines)
    warn(answer["warnings"])


def trace(page: dict[str, Any]) -> None:
    steps = page["steps"]
    shown = f"Steps {steps[0]['step']:,} to {steps[-1]['step']:,}" if steps else "No steps here,"
    print(_text(f"{shown} of {page['total']:,}, for the hyperplane of {page['label']}"))
    names = ["step", "epoch", "rows", "weights", "bias", "alpha", "loss", "mistakes"]
    if names := [name for name in names if any(step.get(name) not in (None, []) for step in steps)]:
        _table([name.title() for name in names], ([step[name] for name in names] for step in steps))


def evaluation(report: Evaluation) -> None:
    at = f" at threshold {report['threshold']:.4g}" if "threshold" in report else ""
    _figures(f"Accuracy {report['accuracy']:.1%} on {report['rows']:,} rows{at}", report)
    _table(
        ["Class", "Rows", "Precision", "Recall", "F1"],
        ([each["label"], each["rows"], each["precision"], each["recall"], each["f1"]] for each in report["per_class"]),
    )
    rows = ([label, *counts] for label, counts in zip(report["classes"], report["confusion"], strict=True))
    _table(["True \\ predicted", *report["classes"]], rows)
    if thresholds := _leading_thresholds(report.get("thresholds", [])):
        _table(
            ["Threshold" if "log_loss" in report else "Score from", "Precision", "Recall", "Flagged"],
            ([each["threshold"], each["precision"], each["recall"], each["flagged"]] for each in thresholds),
        )
    warn(report["warnings"])


def _leading_thresholds(reports: list[ThresholdReport]) -> list[ThresholdReport]:
    """Keep the highest threshold that reaches each of a few recalls. Evenly spaced ones would miss a rare class."""
    highest = {
        max((report["threshold"] for report in reports if (report["recall"] or 0) >= recall), default=None)
        for recall in _RECALLS
    }
    return [report for report in reports if report["threshold"] in highest]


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


def learned(answer: Learned) -> None:
    print(_text(f"Model {answer['id']} is at version {answer['version']}."))
    warn(answer["warnings"])


def rolled_back(answer: ModelView) -> None:
    print(_text(f"{answer['name']} is now model {answer['id']}, at version {answer['version']}."))
    print(_text(f"Model {answer['replaced_id']} is kept, and another rollback returns to it."))
    warn([warning for warning in answer["warnings"] if warning["code"].endswith("_changed")])


def models(items: list[ModelSummary]) -> None:
    accuracies = ["Cross-validated", "Folds", "Baseline", "Rare recall", "Training accuracy"]
    _table(["Id", "Name", "Algorithm", "Status", *accuracies, "Created (UTC)"], map(_summary_row, items))


def _summary_row(summary: ModelSummary) -> list[object]:
    expected: list[object] = [None] * 4
    if validation := summary.get("cross_validation"):
        rare = validation.get("rare_class")
        expected = [
            validation["accuracy"],
            validation.get("scheme"),
            validation.get("baseline"),
            rare and rare["recall"],
        ]
    seen = summary["training"] and summary["training"]["accuracy"]
    created = summary["created_at"][:16].replace("T", " ")
    return [summary["id"], summary["name"], summary["algorithm"], summary["status"], *expected, seen, created]


def _trial_row(trial: Trial) -> list[object]:
    options = trial["options"]
    terms = options.get("terms", trial["algorithm"])
    others = ", ".join(f"{name}={_text(value)}" for name, value in options.items() if name != "terms")
    return [terms, others, trial.get("log_loss"), trial["accuracy"], "chosen" if trial["chosen"] else ""]


def warn(warnings: list[Notice]) -> None:
    for warning in warnings:
        complain(f"Warning: {warning['message']}")


def _table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """Print a table. Cells are only padded, never cut or wrapped, so even a hundred thousand rows print quickly."""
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
