"""Forward folds: each trains on the past, and holds out the span of time that comes next."""

import numpy as np

from separatrix.common.schema import Floats, Integers
from separatrix.datasets.sample import Sample

_FIRST_SHARE = 0.4  # The earliest rows are only trained on.
_TURNS = 3  # A group with rows on both sides of a cut is held out in one fold out of this many.


def forward_splits(
    sample: Sample, times: Floats, groups: Integers | None, count: int, rng: np.random.Generator
) -> list[tuple[Integers, Integers]]:
    """Return the training rows and the held-out rows of up to `count` folds. A row without a time is only trained on.

    Equal times stay in one span, and no group is on both sides of a fold.
    """
    order = np.argsort(times)[: np.count_nonzero(~np.isnan(times))]
    totals = np.cumsum(sample.weights[order])
    shares = np.linspace(_FIRST_SHARE, 1, count + 1)[:-1]
    cuts = np.unique(times[order[totals.searchsorted(shares * totals[-1], "right")]]) if len(order) else np.empty(0)
    turns = np.empty(0, int) if groups is None else rng.permutation(int(groups.max()) + 1)[groups] % _TURNS
    splits: list[tuple[Integers, Integers]] = []
    for fold, (start, stop) in enumerate(zip(cuts, [*cuts[1:], np.inf], strict=False)):
        is_training = ~(times >= start)
        is_held_out = (times >= start) & (times < stop)
        if groups is not None:
            is_shared = np.isin(groups, np.intersect1d(groups[is_training], groups[is_held_out]))
            is_training &= ~is_shared | (turns != fold % _TURNS)
            is_held_out &= ~is_shared | (turns == fold % _TURNS)
        known = np.unique(sample.classes[is_training])
        if len(known) > 1 and np.isin(sample.classes[is_held_out], known).any():
            splits.append((np.flatnonzero(is_training), np.flatnonzero(is_held_out)))
    return splits
