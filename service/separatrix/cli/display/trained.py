"""A model, what has changed in it, and the list of models."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from separatrix.cli.display.figures import headline
from separatrix.cli.display.terminal import MOST_ROWS, printable, table, warn
from separatrix.cli.display.terms import effects

if TYPE_CHECKING:
    from separatrix.client import Learned
    from separatrix.client.answers import CrossValidation, Effects, ModelSummary, ModelView, Span, Trial


_ABOUT_THE_THRESHOLD = {
    "class_never_predicted",
    "no_better_than_baseline",
    "training_not_restated",
    "validation_not_exact",
}
_SCHEMES = {
    "random": "each holds out rows at random",
    "groups": "each holds out whole groups of rows",
    "forward": "each trains on the past, and holds out the span of time that comes next",
    "blocks": "each holds out blocks of neighbouring rows",
}


def model(answer: ModelView, column_effects: Effects | None = None) -> None:
    """Print a model's summary, with its column effects if they are given, or else its weights."""
    training = answer["training"]
    assert training
    print(printable(f"Model {answer['name'] or answer['id']}: {answer['algorithm']} on {training['rows']:,} rows"))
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
        print(printable(f"Request: {json.dumps(request, ensure_ascii=False)}"))
    if validation and (spans := validation.get("spans")):
        table(["Held out from", "To", "Rows", "Accuracy", "Baseline", "Log loss"], map(_span_row, spans))
    if validation and "selection" in answer:
        accuracy = "Accuracy at 0.5" if "threshold" in answer else "Accuracy"
        table(["Candidate", "Options", "Log loss", accuracy, ""], map(_trial_row, answer["selection"]))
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
    headline(f"Cross-validated accuracy, to expect on {rows}: {accuracy}", validation)
    if scheme:
        by = f" by {time_column}" if scheme == "forward" else ""
        print(printable(f"Validated in {validation['folds']} folds{by}: {_SCHEMES[scheme]}"))


def _span_row(span: Span) -> list[object]:
    ends = [f"{end:.15g}" if isinstance(end, float) else end for end in (span["start"], span["end"])]
    return [*ends, round(span["rows"]), span["accuracy"], span["baseline"], span.get("log_loss")]


def _threshold(answer: ModelView) -> None:
    threshold = answer.get("threshold")
    if threshold is None:
        return
    positive = answer["hyperplanes"][0]["label"]
    print(printable(f"Threshold {threshold:.4g}: a row with at least this probability of {positive} gets that label"))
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
        table([title, *(plane["label"] for plane in planes)], [*rows[:MOST_ROWS], bias])


def learned(answer: Learned) -> None:
    print(printable(f"Model {answer['id']} is at version {answer['version']}."))
    warn(answer["warnings"])


def new_threshold(answer: ModelView) -> None:
    print(printable(f"Model {answer['name'] or answer['id']} is at version {answer['version']}."))
    if "threshold" not in answer:
        print("It has no threshold of its own: a row gets the likelier class")
    _threshold(answer)
    if validation := answer.get("cross_validation"):
        _validation(validation, answer["time_column"])
    warn([warning for warning in answer["warnings"] if warning["code"] in _ABOUT_THE_THRESHOLD])


def renamed(answer: ModelView) -> None:
    print(printable(f"{answer['name']} is now model {answer['id']}, at version {answer['version']}."))
    if answer["replaced_id"]:
        print(printable(f"Model {answer['replaced_id']} is kept, and a rollback returns to it."))
    warn([warning for warning in answer.get("warnings", []) if warning["code"].endswith("_changed")])


def models(items: list[ModelSummary]) -> None:
    accuracies = ["Cross-validated", "Folds", "Baseline", "Rare recall", "Training accuracy"]
    table(["Id", "Name", "Algorithm", "Status", *accuracies, "Created (UTC)"], map(_summary_row, items))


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
    others = ", ".join(f"{name}={printable(value)}" for name, value in options.items() if name != "terms")
    return [terms, others, trial.get("log_loss"), trial["accuracy"], "chosen" if trial["chosen"] else ""]
