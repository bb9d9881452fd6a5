"""The figures that compare predictions with known labels. `/evaluate` and cross-validation both give them.

In every figure, a row counts as many times as its weight says.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from separatrix.common.schema import Count, Flags, Floats, Integers, Label, Notice, Omissible, Schema
from separatrix.features.preprocessor import Preprocessor
from separatrix.learning.run import Algorithm
from separatrix.validation.probabilities import class_probabilities, decide_at

_THRESHOLDS = np.arange(101) / 100
_CALIBRATION_EDGES = np.linspace(0, 1, 11)[1:-1]
_EPSILON = float(np.finfo(float).eps)

Scheme = Literal["random", "groups", "forward", "blocks"]


class ClassReport(Schema):
    label: Label
    rows: Count
    precision: float | None
    """Null if the class was never predicted."""
    recall: float | None
    """Null if the data has no row of the class."""
    f1: float | None


class ThresholdReport(Schema):
    """What happens if every row that reaches a threshold is given the positive class."""

    threshold: float
    """A probability of the positive class, or a score if the model gives no probabilities."""
    precision: float
    recall: float | None
    """Null if the data has no row of the positive class."""
    flagged: Count
    """The number of rows that reach it."""


class CalibrationBin(Schema):
    """The rows whose probability of the positive class lies in one tenth of the range."""

    predicted: float
    """Their mean probability."""
    observed: float
    """The share of them that are positive."""
    rows: Count


class BriefFigures(Schema):
    rows: Count
    accuracy: float
    baseline: float
    """The accuracy of always answering this data's most common class."""
    rare_class: Omissible[ClassReport] = None
    """The rarest class, if it has less than half of an even share of the rows."""
    log_loss: Omissible[float] = None
    """If the model gives probabilities."""
    roc_auc: float | None
    """For two classes, if both are in the data."""
    average_precision: Omissible[float] = None
    """For two classes, if the positive one is in the data."""
    classes: list[Label]
    per_class: list[ClassReport]


class Figures(BriefFigures):
    confusion: list[list[Count]]
    """A row for each true class, and a column for each predicted one."""
    thresholds: Omissible[list[ThresholdReport]] = None
    """For two classes."""
    calibration: Omissible[list[CalibrationBin]] = None
    """For two classes, if the model gives probabilities."""


class Metrics(Figures):
    threshold: Omissible[float] = None
    """The one that gave the labels, if the model or the request has one."""
    warnings: list[Notice]


class Span(Schema):
    """What one forward fold held out. It trained on the rows before `start`."""

    start: float | str
    end: float | str
    rows: Count
    accuracy: float
    baseline: float
    """The accuracy of always answering this span's most common class."""
    log_loss: Omissible[float] = None


class CrossValidationSummary(Schema):
    """What to expect on new rows. A model stored by an earlier release has only the fields that are required."""

    accuracy: float
    """The share of held-out rows that got the right label."""
    standard_error: float
    """Of `accuracy`. It allows for groups and, with forward folds, for the spread between spans."""
    folds: int
    scheme: Omissible[Scheme] = None
    """How rows were held out: at random, in groups, by training on the past, or in blocks of neighbours."""
    rows: Count
    """Each counts by its weight. They are fewer than the training rows if it ran on a sample, or forward."""
    baseline: Omissible[float] = None
    """The accuracy of always answering the most common class."""
    rare_class: Omissible[ClassReport] = None
    """The rarest class, if it has less than half of an even share of the rows."""


class CrossValidation(CrossValidationSummary):
    """The figures that `/evaluate` gives, for the rows that the folds held out."""

    groups: Omissible[int] = None
    """If rows were kept together, the number of their groups."""
    spans: Omissible[list[Span]] = None
    """The figures of each forward fold, earliest first."""
    log_loss: Omissible[float] = None
    roc_auc: Omissible[float] = None
    average_precision: Omissible[float] = None
    classes: Omissible[list[Label]] = None
    confusion: Omissible[list[list[Count]]] = None
    per_class: Omissible[list[ClassReport]] = None
    thresholds: Omissible[list[ThresholdReport]] = None
    calibration: Omissible[list[CalibrationBin]] = None


@dataclass(frozen=True, eq=False)
class Outcomes:
    """A model's predictions for labelled rows. Each array has an entry per row, or is empty if it does not apply."""

    classes: Integers
    weights: Floats
    predictions: Integers
    scores: Floats  # The score of the only hyperplane, or of the winning one.
    true_probabilities: Floats  # The model gave each row's own class this probability.
    positive_probabilities: Floats  # Empty unless the model has two classes.

    @classmethod
    def of(
        cls,
        preprocessor: Preprocessor,
        algorithm: Algorithm,
        classes: Integers,
        weights: Floats,
        scores: Floats,
        cutoff: float = 0.0,
        rows: Integers | None = None,
    ) -> Self:
        """Derive outcomes from scores, which have a column per hyperplane. `rows` numbers the rows in errors."""
        decisions = decide_at(cutoff, scores, preprocessor.positive_classes, rows)
        true = positive = np.empty(0)
        probabilities = class_probabilities(algorithm, scores, preprocessor.positive)
        if probabilities is not None:
            true = probabilities[np.arange(len(classes)), classes]
            positive = probabilities[:, preprocessor.positive] if len(preprocessor.classes) == 2 else positive
        return cls(classes, weights, decisions.classes, decisions.scores, true, positive)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(each).values() for each in parts), strict=True)))

    def at(self, rows: Integers) -> Self:
        return type(self)(*(each[rows] if len(each) else each for each in vars(self).values()))

    @property
    def is_right(self) -> Flags:
        return np.asarray(self.classes == self.predictions)


def figures_of(preprocessor: Preprocessor, outcomes: Outcomes) -> Figures:
    size = len(preprocessor.classes)
    counts = confusion_of(outcomes, size)
    is_positive = outcomes.classes == preprocessor.positive
    probabilities = outcomes.positive_probabilities
    return Figures(
        **dict(brief_figures(preprocessor, outcomes, counts)),
        confusion=counts.tolist(),
        thresholds=_thresholds(is_positive, outcomes) if size == 2 else None,
        calibration=_calibration(is_positive, probabilities, outcomes.weights) if len(probabilities) else None,
    )


def confusion_of(outcomes: Outcomes, size: int) -> Floats:
    counts = np.bincount(outcomes.classes * size + outcomes.predictions, outcomes.weights, size**2)
    return np.asarray(counts, float).reshape(size, size)


def brief_figures(preprocessor: Preprocessor, outcomes: Outcomes, counts: Floats) -> BriefFigures:
    """Return the figures that take little room. `counts` is the confusion matrix."""
    size = len(preprocessor.classes)
    weights = outcomes.weights
    right = counts.diagonal().tolist()
    actual = counts.sum(axis=1).tolist()
    predicted = counts.sum(axis=0).tolist()
    per_class = [
        ClassReport(label=label, rows=a, precision=_share(r, p), recall=_share(r, a), f1=_share(2 * r, a + p))
        for label, r, a, p in zip(preprocessor.classes, right, actual, predicted, strict=True)
    ]
    is_positive = outcomes.classes == preprocessor.positive
    return BriefFigures(
        rows=sum(actual),
        accuracy=sum(right) / sum(actual),
        baseline=max(actual) / sum(actual),
        rare_class=_rare_class(per_class),
        log_loss=log_loss(outcomes.true_probabilities, weights),
        roc_auc=roc_auc(is_positive, outcomes.scores, weights) if size == 2 else None,
        average_precision=_average_precision(is_positive, outcomes.scores, weights) if size == 2 else None,
        classes=preprocessor.classes,
        per_class=per_class,
    )


def roc_auc(positive: Flags, scores: Floats, weights: Floats) -> float | None:
    """Return the chance that a positive row outscores a negative one, with a tie as half.

    >>> roc_auc(np.array([True, True, False]), np.array([2.0, 1.0, 1.0]), np.ones(3))
    0.75
    """
    if positive.all() or not positive.any():
        return None
    _, ranks = np.unique(scores, return_inverse=True)
    positives = np.bincount(ranks, weights * positive)
    negatives = np.bincount(ranks, weights * ~positive)
    beaten = np.cumsum(negatives) - negatives / 2
    return float(np.average(beaten, weights=positives) / negatives.sum())


def _rare_class(per_class: list[ClassReport]) -> ClassReport | None:
    present = [each for each in per_class if each.rows]
    rarest = min(present, key=lambda each: each.rows)
    return rarest if 2 * len(present) * rarest.rows < sum(each.rows for each in present) else None


def log_loss(true_probabilities: Floats, weights: Floats) -> float | None:
    """Return the mean over the rows that have a probability. Any that have none come last."""
    if not len(true_probabilities):
        return None
    return float(np.average(losses(true_probabilities), weights=weights[: len(true_probabilities)]))


def losses(true_probabilities: Floats) -> Floats:
    return np.asarray(-np.log(np.clip(true_probabilities, _EPSILON, 1 - _EPSILON)))


def _average_precision(positive: Flags, scores: Floats, weights: Floats) -> float | None:
    """Return the mean, over the positive rows, of the precision with that row's score as the threshold."""
    if not positive.any():
        return None
    _, ranks = np.unique(-scores, return_inverse=True)
    positives = np.bincount(ranks, weights * positive)
    return float(np.average(np.cumsum(positives) / np.cumsum(np.bincount(ranks, weights)), weights=positives))


def _thresholds(positive: Flags, outcomes: Outcomes) -> list[ThresholdReport]:
    """Report on each hundredth of probability, or each percentile of score. Omit thresholds that no row reaches."""
    weights = outcomes.weights
    if len(outcomes.positive_probabilities):
        values = outcomes.positive_probabilities
        thresholds = _THRESHOLDS
    else:
        values = outcomes.scores
        thresholds = np.unique(np.quantile(values, _THRESHOLDS, method="inverted_cdf", weights=weights))
    found, flagged = (each.tolist() for each in reaching(positive, values, weights, thresholds))
    return [
        ThresholdReport(threshold=threshold, precision=right / count, recall=_share(right, found[0]), flagged=count)
        for threshold, right, count in zip(thresholds.tolist(), found, flagged, strict=True)
        if count
    ]


def reaching(positive: Flags, values: Floats, weights: Floats, thresholds: Floats) -> tuple[Floats, Floats]:
    """Return the weight of the positive rows, and of all rows, whose values are at least each threshold."""
    order = np.argsort(values)
    counts = len(values) - np.searchsorted(values[order], thresholds)
    found = np.append(0.0, np.cumsum((weights * positive)[order[::-1]]))
    flagged = np.append(0.0, np.cumsum(weights[order[::-1]]))
    return found[counts], flagged[counts]


def _calibration(positive: Flags, probabilities: Floats, weights: Floats) -> list[CalibrationBin]:
    bins = np.searchsorted(_CALIBRATION_EDGES, probabilities)
    sums = zip(*(np.bincount(bins, weights * each).tolist() for each in (probabilities, positive, 1)), strict=True)
    return [
        CalibrationBin(predicted=predicted / rows, observed=observed / rows, rows=rows)
        for predicted, observed, rows in sums
        if rows
    ]


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None
