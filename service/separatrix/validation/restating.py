"""Cross-validated figures at another threshold: from the held-out scores, or else from the table of thresholds."""

from dataclasses import replace

import numpy as np

from separatrix.common.schema import Notice
from separatrix.features.preprocessor import Preprocessor
from separatrix.learning.run import Algorithm
from separatrix.validation.baseline import baseline_warnings
from separatrix.validation.cross_validation import OutOfFold
from separatrix.validation.figures import CrossValidation
from separatrix.validation.probabilities import cutoff_of

Restated = tuple[CrossValidation | None, list[Notice]]

_WHY_ROUGH = "This model was imported, or trained by an earlier release, so its held-out scores are not stored."
_REMEDY = "Train it again for exact figures."


def restated(validation: CrossValidation, held_out: OutOfFold, threshold: float | None) -> Restated:
    """Return the figures at this threshold, and the warnings about them."""
    held_out = replace(held_out, cutoff=cutoff_of(threshold))
    summary = held_out.summary()
    names = ("accuracy", "standard_error", "confusion", "per_class", "rare_class", "spans")
    validation = validation.replaced(
        **{name: getattr(summary, name) for name in names}, baseline=validation.baseline or summary.baseline
    )
    return validation, baseline_warnings(validation, held_out)


def restated_from_table(validation: CrossValidation, from_table: OutOfFold | None, threshold: float | None) -> Restated:
    """Return the figures at the nearest hundredth. Close to 0 or 1, that would say nothing, and there are none."""
    if from_table is None or not (threshold is None or 0.01 <= threshold <= 0.99):
        message = f"{_WHY_ROUGH} cross_validation cannot be stated at this threshold, and is left out. {_REMEDY}"
        return None, [Notice(code="validation_not_exact", message=message)]
    nearest = None if threshold is None else round(threshold, 2)
    figures, warnings = restated(validation, from_table, nearest)
    message = (
        f"{_WHY_ROUGH} cross_validation is read from its table of thresholds, at {nearest or 0.5:g}. "
        f"Its standard error is an estimate{', and its spans are left out' if validation.spans else ''}. {_REMEDY}"
    )
    return figures, [*warnings, Notice(code="validation_not_exact", message=message)]


def held_out_from_table(
    validation: CrossValidation | None, preprocessor: Preprocessor, algorithm: Algorithm
) -> OutOfFold | None:
    """Return weighted rows that have this table of thresholds: one for each class and hundredth of probability."""
    if not (validation and validation.thresholds):
        return None
    table = validation.thresholds
    if not all(0 <= row.threshold <= 1 and 0 <= row.precision <= 1 and row.flagged < 1e100 for row in table):
        return None  # An imported snapshot may hold anything.
    reaching = np.array([[(1 - row.precision) * row.flagged, row.precision * row.flagged] for row in table])
    counts = (-np.diff(reaching, axis=0, append=0)).round(6)
    at, is_positive = np.nonzero(counts > 0)
    if len(set(is_positive)) < 2:
        return None
    weights = counts[at, is_positive]
    # The rows count as so many independent ones that the stated accuracy has the stated standard error.
    variance = validation.accuracy * (1 - validation.accuracy)
    is_known = variance > 0 and 1e-12 < validation.standard_error < 1
    independent = variance / validation.standard_error**2 if is_known else weights.sum()
    return OutOfFold(
        preprocessor,
        algorithm,
        scores=np.array([[cutoff_of(table[each].threshold)] for each in at]),
        classes=np.where(is_positive, preprocessor.positive, 1 - preprocessor.positive),
        weights=weights,
        copies=weights * independent / weights.sum(),
        factors=np.ones(len(at)),
        folds=np.zeros(len(at), int),
    )
