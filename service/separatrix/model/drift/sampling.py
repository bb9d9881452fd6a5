"""Even samples of rows, in which a row comes up in proportion to its weight. They need no random generator."""

from functools import lru_cache

import numpy as np

from separatrix.common.schema import Floats, Integers

_GOLDEN = (5**0.5 - 1) / 2


@lru_cache(16)
def evenly(n: int, count: int) -> Integers:
    """Return one of n rows from each of `count` stretches. Its place in the stretch varies, as rows may run in cycles.

    >>> evenly(3, 5).tolist(), evenly(100, 4).tolist()
    ([0, 1, 2], [0, 40, 55, 96])
    """
    if n <= count:
        return np.arange(n)
    starts = np.arange(count + 1) * n // count
    return np.asarray(starts[:-1] + np.arange(count) * _GOLDEN % 1 * np.diff(starts), np.int64)


def by_weight(weights: Floats, count: int) -> tuple[Integers, float]:
    """Return about `count` rows, which may repeat, and how many independent rows they are worth (Kish's formula)."""
    if weights.min() == weights.max():
        rows = evenly(len(weights), count)
        return rows, len(rows)
    ends = np.cumsum(weights / weights.max())
    if weights.sum() <= count and not (weights % 1).any():
        rows = np.repeat(np.arange(len(weights)), weights.astype(np.int64))
    else:
        marks = (np.arange(count) + np.arange(count) * _GOLDEN % 1) * (ends[-1] / count)
        rows = ends.searchsorted(marks, "right").clip(max=len(weights) - 1)
    return rows, len(rows) ** 2 / float((np.bincount(rows) ** 2).sum())
