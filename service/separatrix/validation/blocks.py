"""Finds a log without dates, in which each row is nearly a copy of the one before, and cuts it into blocks."""

import numpy as np

from separatrix.common.schema import Floats, Integers
from separatrix.datasets.sample import Sample
from separatrix.validation.timeline import one_way_share, sortedness

_BLOCKS_IN_A_FOLD = 3
_FEWEST_ROWS = 200
_PROBES = 400
_MOST_COLUMNS = 50
_FEWEST_VALUES = 20
_NEAR = 0.6  # In a log, neighbours differ by less than this share of what rows further apart do.
_LEAST_SHARE = 0.4  # That holds for at least this share of its numbers.


def find_blocks(sample: Sample, groups: Integers | None, folds: int) -> Integers | None:
    """Return each row's block, if the rows are a log. A group stays whole, in the block of its first row."""
    feature_map = sample.preprocessor.feature_map
    groups = np.arange(len(sample)) if groups is None else groups
    firsts = np.unique(groups, return_index=True)[1]
    if len(firsts) < _FEWEST_ROWS or not isinstance(sample.cells.values, np.ndarray):
        return None
    rows = np.sort(firsts)
    n = len(rows)
    # The rows further apart are still close, so that sorting by the label or by a column makes both pairs alike.
    lag = n // 30
    probes = np.unique(np.linspace(0, n - 1 - lag, _PROBES).astype(int))
    lags = np.random.default_rng(0).integers(lag // 2, lag + 1, len(probes))
    numbers = np.flatnonzero(~feature_map.design.is_category)[:_MOST_COLUMNS]
    here, near, far = (sample.cells.values[np.ix_(rows[at], numbers)].T for at in (probes, probes + 1, probes + lags))
    with np.errstate(over="ignore"):
        votes = [vote for vote in map(_is_smooth, here, near - here, far - here) if vote is not None]
    if not votes or np.mean(votes) < _LEAST_SHARE:
        return None
    return np.asarray(rows.searchsorted(firsts)[groups] * (_BLOCKS_IN_A_FOLD * folds) // n)


def _is_smooth(values: Floats, near: Floats, far: Floats) -> bool | None:
    """Return whether a column changes little from row to row, or None if it has few values or is sorted."""
    is_filled = ~np.isnan(near) & ~np.isnan(far)
    if len(np.unique(values[is_filled])) < _FEWEST_VALUES:
        return None
    if np.median(np.abs(near[is_filled])) >= _NEAR * np.median(np.abs(far[is_filled])):
        return False
    return None if one_way_share(near) > 0.9 or sortedness(values) > 0.95 else True
