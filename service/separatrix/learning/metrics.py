"""How good predictions are."""

import numpy as np

from separatrix.schema import Flags, Floats, Integers


def confusion(actual: Integers, predicted: Integers, classes: int) -> Integers:
    """The matrix has a row for each true class, and a column for each predicted one."""
    return np.bincount(actual * classes + predicted, minlength=classes**2).reshape(classes, classes)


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
