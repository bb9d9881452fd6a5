"""The warning for a model whose labels are no better than always giving the commonest class."""

import math

import numpy as np

from separatrix.common.errors import quoted
from separatrix.common.schema import Notice
from separatrix.validation.cross_validation import OutOfFold
from separatrix.validation.figures import CrossValidation, ThresholdReport, roc_auc

# A ranking counts as useful if its ROC AUC exceeds 0.5 by both of these margins.
_LEAST_AUC_GAIN = 0.05
_STANDARD_ERRORS = 2.5


def baseline_warnings(validation: CrossValidation, held_out: OutOfFold) -> list[Notice]:
    """Warn unless the cross-validated accuracy beats the baseline by more than one standard error."""
    assert validation.baseline is not None
    error = held_out.error_of_gain() if validation.spans else validation.standard_error
    if validation.accuracy - validation.baseline > error:
        return []
    message = (
        f"The cross-validated accuracy of {validation.accuracy:.1%} ± {validation.standard_error:.1%} is no better "
        f"than the {validation.baseline:.1%} of always giving the commonest class."
    )
    if rare := validation.rare_class:
        message += f" The model finds {rare.recall:.0%} of the rows of {quoted(rare.label)}."
    auc, error = _ranking(held_out)
    error *= math.sqrt(len(held_out.scores) / (validation.groups or len(held_out.scores)))
    if auc - 0.5 > max(_LEAST_AUC_GAIN, _STANDARD_ERRORS * error):
        if held_out.cutoff:  # Whoever sets a threshold gives up accuracy on purpose.
            return []
        message += f" Its ranking is of use (ROC AUC {auc:.2f}). {_remedy(validation, held_out)}"
    else:
        message += (
            f" Its ranking shows no clear skill either (ROC AUC {auc:.2f}), so no threshold will help. "
            "Add rows, or columns that say more about the label."
        )
    return [Notice(code="no_better_than_baseline", message=message)]


def _ranking(held_out: OutOfFold) -> tuple[float, float]:
    """Return the mean one-vs-rest ROC AUC, and the standard error that it would have for random scores."""
    scores = held_out.scores
    if held_out.algorithm.probabilities and scores.shape[1] > 1:
        scores = held_out.algorithm.probabilities(scores)
    weights = held_out.outcomes.weights
    spreads = weights**2 / held_out.copies[: len(scores)]
    areas = []
    variance = 0.0
    for k, own in enumerate(held_out.preprocessor.positive_classes):
        is_own = held_out.outcomes.classes == own
        if (area := roc_auc(is_own, scores[:, k], weights)) is not None:
            areas.append(area)
            variance += sum(spreads[side].sum() / weights[side].sum() ** 2 for side in (is_own, ~is_own)) / 12
    return (float(np.mean(areas)), math.sqrt(variance) / len(areas)) if areas else (0.5, 0.0)


def _remedy(validation: CrossValidation, held_out: OutOfFold) -> str:
    if not validation.thresholds:
        return 'Sort rows by their scores, or set options.class_weight to "balanced" to find more of the rare classes.'
    if not held_out.algorithm.probabilities:
        return "Sort rows by their scores, or use the algorithm auto, whose probabilities can be given a threshold."
    preprocessor = held_out.preprocessor
    is_positive = held_out.outcomes.classes == preprocessor.positive
    negatives, positives = np.bincount(is_positive, held_out.outcomes.weights, 2).tolist()
    sought = preprocessor.positive if positives <= negatives else 1 - preprocessor.positive
    rows: float = min(positives, negatives)

    def found_and_given(row: ThresholdReport) -> tuple[float, float]:
        """Return the rarer class's true positives at a threshold, and the number of rows predicted as that class."""
        true_positives = row.precision * row.flagged
        if sought == preprocessor.positive:
            return true_positives, row.flagged
        return negatives - (row.flagged - true_positives), positives + negatives - row.flagged

    def f1(row: ThresholdReport) -> float:
        found, given = found_and_given(row)
        return 2 * found / (rows + given)

    best = max(validation.thresholds, key=f1)
    found, given = found_and_given(best)
    return (
        f"Try threshold {best.threshold:g}, which finds {found / rows:.0%} of the rows of "
        f"{quoted(preprocessor.classes[sought])} with a precision of {found / (given or 1):.0%}."
    )
