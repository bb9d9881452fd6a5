"""How far weights and groups make the rows seem to say more than they do.

A row of weight 100 is still one observation, and so are a hundred near copies. Dividing the weights by the dispersion
puts the loss on the scale of independent rows, which is the scale that variances and intervals assume.

Rao and Scott, The analysis of categorical data from complex sample surveys (1981).
"""

import numpy as np
from scipy import sparse

from separatrix.common.schema import Floats, Integers, Matrix
from separatrix.learning.options import Options
from separatrix.validation.folds import Folds

_MOST_COLUMNS = 50


def dispersion(folds: Folds, options: Options, *, of_sample: bool = False) -> float:
    """Return the variance of the loss's gradient, over what it would be for independent rows of weight 1.

    It is that of the whole dataset or, with `of_sample`, that of the folds' sample, whose weights may be larger.
    """
    sample = folds.sample
    weights = options.weigh(sample.labels).sample_weight
    is_commonest = sample.classes == sample.labels.class_totals.argmax()
    residuals = is_commonest - np.average(is_commonest, weights=weights) if not is_commonest.all() else 1.0
    own_weights = weights / folds.copies / (1 if of_sample else folds.factors)
    by_weights = float(np.average(own_weights, weights=weights * residuals**2))
    if folds.groups is None:
        return by_weights
    return by_weights * _design_effect(folds.groups, weights / weights.mean(), residuals, sample.cells.values)


def _design_effect(groups: Integers, weights: Floats, residuals: Floats | float, values: Matrix) -> float:
    """Return how much a group's rows pull the same way. They do so if both their errors and their cells are alike."""
    errors = weights * residuals
    directions = np.zeros((len(errors), 1))
    if not sparse.issparse(values):
        some = np.nan_to_num(values[:, :_MOST_COLUMNS])
        some = some / (1e-300 + np.abs(some).max(axis=0))
        directions = (some - some.mean(axis=0)) / (1e-9 + some.std(axis=0))
    directions = np.column_stack([directions, np.full(len(errors), 0.01)])  # Text has only this direction.
    pulls = directions * (errors / np.linalg.norm(directions, axis=1))[:, None]
    pulls -= np.outer(weights, pulls.mean(axis=0))  # What pulls all the rows one way is signal.
    sums = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups))))) @ pulls
    return max(1.0, float((sums**2).sum() / (1e-300 + (pulls**2).sum())))
