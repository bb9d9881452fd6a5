"""The figures that compare predictions with known labels."""

import numpy as np

from separatrix.features.preprocessor import Preprocessor
from separatrix.schema import Flags, Floats, Integers, Label, Notice, Schema


class ClassReport(Schema):
    label: Label
    rows: int
    precision: float | None
    """Null if the class was never predicted."""
    recall: float | None
    """Null if the data has no row of the class."""
    f1: float | None


class Metrics(Schema):
    rows: int
    accuracy: float
    baseline: float
    """The accuracy of always answering this data's most common class."""
    roc_auc: float | None
    """For two classes, if both are in the data."""
    classes: list[Label]
    confusion: list[list[int]]
    """A row for each true class, and a column for each predicted one."""
    per_class: list[ClassReport]
    warnings: list[Notice]


def metrics_of(
    preprocessor: Preprocessor, classes: Integers, predictions: Integers, scores: Floats, warnings: list[Notice]
) -> Metrics:
    size = len(preprocessor.classes)
    counts = np.bincount(classes * size + predictions, minlength=size**2).reshape(size, size)
    right = counts.diagonal().tolist()
    actual = counts.sum(axis=1).tolist()
    predicted = counts.sum(axis=0).tolist()
    return Metrics(
        rows=sum(actual),
        accuracy=sum(right) / sum(actual),
        baseline=max(actual) / sum(actual),
        roc_auc=roc_auc(classes == preprocessor.positive, scores) if size == 2 else None,
        classes=preprocessor.classes,
        confusion=counts.tolist(),
        per_class=[
            ClassReport(label=label, rows=a, precision=_share(r, p), recall=_share(r, a), f1=_share(2 * r, a + p))
            for label, r, a, p in zip(preprocessor.classes, right, actual, predicted, strict=True)
        ],
        warnings=warnings,
    )


def roc_auc(positive: Flags, scores: Floats) -> float | None:
    """Return the chance that a positive row outscores a negative one, with a tie as half.

    >>> roc_auc(np.array([True, True, False]), np.array([2.0, 1.0, 1.0]))
    0.75
    """
    negatives, positives = np.sort(scores[~positive]), scores[positive]
    if not len(negatives) or not len(positives):
        return None
    beaten = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return float(beaten.mean() / (2 * len(negatives)))


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
