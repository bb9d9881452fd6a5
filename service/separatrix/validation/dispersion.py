"""How far weights and groups make the rows seem to say more than they do.

A row of weight 100 is still one observation, and so are a hundred near copies. Dividing the weights by the dispersion
puts the loss on the scale of independent rows, which is the scale that variances and intervals assume.

Rao and Scott, The analysis of categorical data from complex sample surveys (1981).
"""

import numpy as np
from scipy import sparse

from separatrix.common.schema import Floats
from separatrix.datasets.sample import Sample
from separatrix.learning.options import Options
from separatrix.validation.folds import Folds

_MOST_COLUMNS = 50


def dispersion(folds: Folds, options: Options, *, of_sample: bool = False) -> float:
    """Return the variance of the loss's gradient, over what it would be for independent rows of weight 1.

    It is that of the whole dataset or, with `of_sample`, that of the folds' sample, whose weights may be larger.
    """
    sample = folds.sample
    weights = options.weigh(sample.labels).sample_weight
    own_weights = weights / folds.copies / (1 if of_sample else folds.factors)
    if folds.groups is None and not np.ptp(own_weights):
        return float(own_weights[0])
    shares = weights / weights.sum()
    pulls = _pulls(sample, shares)
    squares = shares * (1e-100 + (pulls**2).sum(axis=1))
    by_weights = float(np.average(own_weights, weights=squares))
    if folds.groups is None:
        return by_weights
    # A group's rows pull the same way if both their errors and their cells are alike.
    sums = sparse.csr_array((shares, (folds.groups, np.arange(len(shares))))) @ pulls
    return by_weights * max(1.0, float((sums**2).sum() / (shares @ squares)))


def _pulls(sample: Sample, shares: Floats) -> Floats:
    """Return roughly each row's gradient under a constant model, less the mean gradient, which is signal."""
    directions = np.zeros((len(shares), 1))
    if not sparse.issparse(sample.cells.values):
        some = np.nan_to_num(sample.cells.values[:, :_MOST_COLUMNS])
        some = some / (1e-300 + np.abs(some).max(axis=0))
        some -= shares @ some
        directions = some / (1e-9 + np.sqrt(shares @ some**2))
    directions = np.column_stack([directions, np.full(len(shares), 0.01)])  # Text has only this direction.
    is_commonest = sample.classes == sample.labels.class_totals.argmax()
    pulls = directions * ((is_commonest - shares @ is_commonest) / np.linalg.norm(directions, axis=1))[:, None]
    return np.asarray(pulls - shares @ pulls)
