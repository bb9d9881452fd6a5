"""ROC, precision-recall and calibration plots, drawn from the held-out rows of the cross-validation."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from matplotlib.axes import Axes

from separatrix.common.errors import Invalid
from separatrix.common.schema import Floats
from separatrix.model.model import Model
from separatrix.validation.figures import CrossValidation, Scheme
from separatrix.workflows.plots.style import COLOURS, INK, caption

_EDGES = (-0.02, 1.02)
_SCHEMES: dict[Scheme, str] = {
    "random": "in random folds",
    "groups": "with groups kept together",
    "forward": "forward in time",
    "blocks": "in blocks of neighbouring rows",
}


@dataclass(frozen=True)
class _Counts:
    """Counts of true (`right`) and false (`wrong`) positives, at each listed threshold and at the model's own."""

    positives: float
    negatives: float
    right: Floats
    wrong: Floats
    own_right: float
    own_wrong: float

    @classmethod
    def of(cls, model: Model, validation: CrossValidation) -> Self:
        assert validation.confusion is not None
        assert validation.thresholds is not None
        positive = model.preprocessor.positive
        of_positives = validation.confusion[positive]
        of_negatives = validation.confusion[1 - positive]
        if not (sum(of_positives) and sum(of_negatives)):
            raise Invalid("not_validated", "The held-out rows were all of one class. Train on more rows of the other.")
        own = (of_positives[positive] + of_negatives[positive], of_positives[positive])
        table = {(row.flagged, row.flagged * row.precision) for row in validation.thresholds}
        flagged, right = np.array(sorted(table | {own, (0, 0)}), float).T
        return cls(sum(of_positives), sum(of_negatives), right, flagged - right, own[1], of_negatives[positive])


def draw_roc(axes: Axes, model: Model) -> None:
    validation = _validation(model)
    counts = _Counts.of(model, validation)
    label = "Model" if validation.roc_auc is None else f"Model: area {validation.roc_auc:.3f}"
    axes.plot(counts.wrong / counts.negatives, counts.right / counts.positives, color=COLOURS[0], label=label)
    axes.plot([0, 1], [0, 1], color=INK, linestyle=":", linewidth=1, label="Chance")
    _mark_threshold(axes, model, counts.own_wrong / counts.negatives, counts.own_right / counts.positives)
    axes.set(xlabel="False positive rate", ylabel="Recall")
    _finish(axes, model, validation, "ROC curve")


def draw_precision_recall(axes: Axes, model: Model) -> None:
    validation = _validation(model)
    counts = _Counts.of(model, validation)
    average = validation.average_precision
    label = "Model" if average is None else f"Model: average precision {average:.3f}"
    precision = counts.right[1:] / (counts.right + counts.wrong)[1:]  # The first entry flags no row.
    axes.plot(counts.right[1:] / counts.positives, precision, color=COLOURS[0], label=label)
    chance = counts.positives / (counts.positives + counts.negatives)
    axes.axhline(chance, color=INK, linestyle=":", linewidth=1, label="Chance")
    if flagged := counts.own_right + counts.own_wrong:
        _mark_threshold(axes, model, counts.own_right / counts.positives, counts.own_right / flagged)
    axes.set(xlabel="Recall", ylabel="Precision")
    _finish(axes, model, validation, "Precision and recall")


def draw_calibration(axes: Axes, model: Model) -> None:
    validation = _validation(model)
    if not validation.calibration:
        message = f"{model.snapshot.algorithm} gives no probabilities to calibrate. Train logistic or auto."
        raise Invalid("no_probabilities", message)
    predicted, observed, rows = np.array([[bin.predicted, bin.observed, bin.rows] for bin in validation.calibration]).T
    axes.plot(predicted, observed, color=COLOURS[0], label="Model (a dot's area shows its rows)")
    axes.scatter(predicted, observed, 6 + 150 * rows / rows.max(), COLOURS[0], linewidths=0, zorder=3)
    axes.plot([0, 1], [0, 1], color=INK, linestyle=":", linewidth=1, label="Perfect calibration")
    axes.axvline(_threshold(model), color=COLOURS[1], linestyle="--", linewidth=1, label=_threshold_name(model))
    axes.set(xlabel="Predicted probability", ylabel="Observed share")
    _finish(axes, model, validation, "Calibration")


def _validation(model: Model) -> CrossValidation:
    if (classes := len(model.preprocessor.classes)) > 2:
        message = f"This plot is for two classes, and the model has {classes}. See per_class in its cross_validation."
        raise Invalid("not_two_classes", message)
    validation = model.snapshot.cross_validation
    if not (validation and validation.thresholds and validation.confusion):
        raise Invalid(
            "not_validated",
            "This plot is drawn from the figures of a cross-validation, which the model lacks. "
            "Train it again, with auto or with cross_validate.",
        )
    return validation


def _threshold(model: Model) -> float:
    return 0.5 if model.snapshot.threshold is None else model.snapshot.threshold


def _threshold_name(model: Model) -> str:
    return f"Threshold {_threshold(model):.3g}" if model.algorithm.probabilities else "Score 0"


def _mark_threshold(axes: Axes, model: Model, x: float, y: float) -> None:
    axes.scatter([x], [y], 45, COLOURS[1], marker="D", zorder=3, label=_threshold_name(model))


def _finish(axes: Axes, model: Model, validation: CrossValidation, title: str) -> None:
    axes.set(xlim=_EDGES, ylim=_EDGES)
    axes.grid(alpha=0.25)
    axes.legend(loc="best")
    title += f" for {caption(model.snapshot.hyperplanes[0].label)}, on {validation.rows:,.0f} held-out rows"
    if validation.scheme:
        title += f"\nValidated {_SCHEMES[validation.scheme]}"
    if validation.spans:
        title += f", from {caption(validation.spans[0].start).replace('T', ' ')} on"
    axes.set_title(title)
