"""What the held-out rows of the folds say about a model."""

import numpy as np

from separatrix.learning.hyperplanes import decide
from separatrix.learning.options import Options
from separatrix.model.folds import Folds
from separatrix.model.snapshot import CrossValidation
from separatrix.schema import Floats


def summarise(folds: Folds, scores: list[Floats], options: Options) -> CrossValidation:
    """`scores` holds each fold's scores of its held-out rows. A row that was never held out counts as missed."""
    labels = options.weigh(folds.labels)
    is_right = np.zeros(len(folds.sample), bool)
    for fold, held_out in enumerate(scores):
        rows = folds.of_rows == fold
        is_right[rows] = decide(held_out, labels.positive_classes).classes == labels.classes[rows]
    shares = labels.sample_weight / labels.sample_weight.sum()
    accuracy = min(1.0, float(is_right @ shares))
    error = float(np.sqrt(accuracy * (1 - accuracy) * (shares @ shares)))
    return CrossValidation(accuracy=accuracy, standard_error=error, folds=len(scores), rows=len(is_right))
