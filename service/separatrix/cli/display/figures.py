"""An evaluation's figures."""

from __future__ import annotations

from typing import TYPE_CHECKING

from separatrix.cli.display.terminal import complain, printable, table, warn

if TYPE_CHECKING:
    from separatrix.client.answers import CrossValidation, Estimate, Evaluation, Slice, ThresholdReport

_RECALLS = (0.25, 0.5, 0.7, 0.8, 0.9, 0.95)


def evaluation(report: Evaluation, name: str, other: str | None) -> None:
    """Print the figures of the model `name`, and any comparison with the `other`."""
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
    if other is not None:
        _comparison(report, name, other)
    if "slices" in report:
        _slices(report["by"], report["slices"])
    warn(report["warnings"])
    for warning in report["against"]["warnings"] if "against" in report else []:
        complain(f"Warning about {other}: {warning['message']}")


def _comparison(report: Evaluation, name: str, other: str) -> None:
    against = report["against"]
    difference = against["difference"]
    accuracy = difference["accuracy"]
    rows = [
        ["Accuracy", report["accuracy"], against["accuracy"], _difference(accuracy), _verdict(accuracy, name, other)]
    ]
    if loss := difference.get("log_loss"):
        rows.append(
            ["Log loss", report["log_loss"], against["log_loss"], _difference(loss), _verdict(loss, other, name)]
        )
    if report["roc_auc"] is not None:
        rows.append(["ROC AUC", report["roc_auc"], against["roc_auc"], None, None])
    if "threshold" in report or "threshold" in against:
        rows.append(["Threshold", report.get("threshold"), against.get("threshold"), None, None])
    table(["Comparison", name, other, "Difference (95% interval)", "Better"], rows)
    print(f"\nThe labels differ on {against['changed']:,} of {report['rows']:,} rows.")


def _difference(estimate: Estimate) -> str:
    return f"{estimate['estimate']:+.3f} ({estimate['lower']:+.3f} to {estimate['upper']:+.3f})"


def _verdict(estimate: Estimate, if_above_zero: str, if_below_zero: str) -> str:
    return if_above_zero if estimate["lower"] > 0 else if_below_zero if estimate["upper"] < 0 else "not clear"


def _slices(column: str, slices: list[Slice]) -> None:
    lines = list(map(_slice_row, slices))
    names = [name for name in lines[0] if any(line[name] is not None for line in lines)]
    pairs = zip(slices, lines, strict=True)
    table([column, *names], ([_slice_name(each), *(line[name] for name in names)] for each, line in pairs))


def _slice_name(figures: Slice) -> str:
    return "(empty)" if figures["value"] is None else str(figures["value"])


def _slice_row(figures: Slice) -> dict[str, object]:
    interval = figures["accuracy_interval"]
    row: dict[str, object] = {
        "Rows": figures["rows"],
        "Accuracy": figures["accuracy"],
        "95% interval": f"{interval['lower']:.3f} to {interval['upper']:.3f}",
        "Baseline": figures["baseline"],
        "Log loss": figures.get("log_loss"),
        "ROC AUC": figures["roc_auc"],
        "Flagged": figures.get("flagged"),
    }
    if against := figures.get("against"):
        row["Accuracy less the other's"] = _difference(against["difference"]["accuracy"])
    return row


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
