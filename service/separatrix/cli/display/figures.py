"""An evaluation's figures."""

from __future__ import annotations

from typing import TYPE_CHECKING

from separatrix.cli.display.terminal import printable, table, warn

if TYPE_CHECKING:
    from separatrix.client.answers import CrossValidation, Evaluation, ThresholdReport

_RECALLS = (0.25, 0.5, 0.7, 0.8, 0.9, 0.95)


def evaluation(report: Evaluation) -> None:
    at = f" at threshold {report['threshold']:.4g}" if "threshold" in report else ""
    headline(f"Accuracy {report['accuracy']:.1%} on {report['rows']:,} rows{at}", report)
    table(
        ["Class", "Rows", "Precision", "Recall", "F1"],
        ([each["label"], each["rows"], each["precision"], each["recall"], each["f1"]] for each in report["per_class"]),
    )
    rows = ([label, *counts] for label, counts in zip(report["classes"], report["confusion"], strict=True))
    table(["True \\ predicted", *report["classes"]], rows)
    if thresholds := _leading_thresholds(report.get("thresholds", [])):
        table(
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


def headline(accuracy: str, figures: CrossValidation | Evaluation) -> None:
    baseline = figures.get("baseline")
    print(f"{accuracy}; always giving the commonest class gets {baseline:.1%}" if baseline else accuracy)
    if rare := figures.get("rare_class"):
        print(printable(f"Recall of the rare class {rare['label']}: {rare['recall']:.1%} of {rare['rows']:,} rows"))
    others = {
        "Log loss": figures.get("log_loss"),
        "ROC AUC": figures.get("roc_auc"),
        "Average precision": figures.get("average_precision"),
    }
    if known := [f"{name} {value:.3f}" for name, value in others.items() if value is not None]:
        print(". ".join(known))
