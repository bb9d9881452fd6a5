"""Summarising the training rows, from a sample whose size is bounded."""

import math
import sys

import numpy as np
from scipy import sparse

from separatrix.additive.cells import Bags
from separatrix.additive.positions import UNKNOWN
from separatrix.common.schema import Floats, Integers
from separatrix.datasets.dataset import EncodedDataset
from separatrix.learning.hyperplanes import Hyperplanes
from separatrix.model.drift.loops import MOST_EDGES, RARE_GROUPS
from separatrix.model.drift.sampling import by_weight, evenly
from separatrix.model.drift.summary import (
    MOST_CATEGORIES,
    MOST_COLUMNS,
    CategoryCounts,
    Histogram,
    Summary,
)

_MOST_ROWS = 10_000
_FEWEST_ROWS = 1_000
_MOST_CELLS = 400_000
_SCORE_QUANTILES = 500
_BINS = 10
_ROUNDING = 1 + 1e-9


def sampled_values(data: EncodedDataset) -> int:
    """Return how many values the summary is made from."""
    count, row_size = _sample_shape(data)
    return min(count, data.problem.n) * row_size


def _sample_shape(data: EncodedDataset) -> tuple[int, int]:
    columns = min(len(data.preprocessor.feature_map.columns), MOST_COLUMNS)
    row_size = max(data.sizes.values // data.problem.n + data.problem.K, columns)
    return min(_MOST_ROWS, max(_FEWEST_ROWS, _MOST_CELLS // row_size)), row_size


def summarise(data: EncodedDataset, W: Floats) -> Summary:
    feature_map = data.preprocessor.feature_map
    n = data.problem.n
    count = _sample_shape(data)[0]
    sample = data.at(evenly(n, count))
    rows, effective_rows = by_weight(sample.weights, count)
    if len(sample.rows) == n and feature_map.design.is_category.all() and not (sample.weights % 1).any():
        effective_rows = min(sample.weights.sum(), len(rows))  # This is a table of counts.
    kept = _important_columns(data, W)
    values = sample.cells.values[:, kept]
    by_column = (values.toarray() if sparse.issparse(values) else values).T
    bags = dict(zip(feature_map.text_readers, sample.cells.bags, strict=True))
    numbers = {}
    categories = {}
    for j, cells in zip(kept.tolist(), by_column, strict=True):
        name = feature_map.columns[j]
        if feature_map.is_number(name):
            numbers[name] = _histogram(cells[rows])
            continue
        # A word or a category that only one row has would be unknown, had that row not been trained on.
        totals = data.matrix.totals.nonzero[feature_map.design.spans[j]]
        if j in bags:
            known = np.where(np.isnan(cells), np.nan, _shared_words(bags[j], totals, sample.weights))
            numbers[name] = _histogram(known[rows]).replaced(words=len(np.trim_zeros(totals, "b")))
        else:
            categories[name] = _category_counts(cells[rows], totals, sample.weights[rows])
    summary = Summary(effective_rows=effective_rows, numbers=numbers, categories=categories)
    scores = Hyperplanes(W).scores(sample.X)
    if len(W) > 1:
        labels = scores.argmax(axis=1)[rows]
        return summary.replaced(label_shares=(np.bincount(labels, minlength=len(W)) / len(rows)).tolist())
    return summary.replaced(scores=_quantiles(np.sort(scores[rows, 0]), min(len(rows), _SCORE_QUANTILES)))


def _important_columns(data: EncodedDataset, W: Floats) -> Integers:
    design = data.preprocessor.feature_map.design
    if len(design.fills) <= MOST_COLUMNS:
        return np.arange(len(design.fills))
    totals = data.matrix.totals
    sizes = np.where(data.preprocessor.feature_map.is_measure, totals.deviations, totals.means)
    importances = np.bincount(design.feature_columns, np.abs(W[:, :-1]).max(axis=0) * sizes, len(design.fills))
    return np.sort(np.argpartition(-importances, MOST_COLUMNS)[:MOST_COLUMNS])


def _quantiles(ordered: Floats, count: int) -> list[float]:
    return list(ordered[(2 * np.arange(count) + 1) * len(ordered) // (2 * count)].tolist())


def _histogram(cells: Floats) -> Histogram:
    ordered = np.sort(cells)
    n = int(ordered.searchsorted(np.nan))
    if not n:
        return Histogram(edges=[0, 1], counts=[0], means=[0], quartiles=[0, 0, 0], empty=len(cells))
    ordered = ordered[:n]
    starts = _bin_starts(ordered)
    counts = np.diff(starts, append=n)
    floor, ceiling = _round_ends(float(ordered[0]), float(ordered[-1]))
    above = ordered[starts[1:]]
    below = ordered[starts[1:] - 1]
    inner = np.maximum(below / 2 + above / 2, np.nextafter(below, above))
    return Histogram(
        edges=[floor, *inner.tolist(), ceiling],
        counts=counts.tolist(),
        means=(np.add.reduceat(ordered / (2 * n), starts) / counts * (2 * n)).clip(floor, ceiling).tolist(),
        quartiles=ordered[[n // 4, n // 2, 3 * n // 4]].tolist(),
        empty=len(cells) - n,
    )


def _bin_starts(ordered: Floats) -> Integers:
    """Cut sorted values into bins of about equal counts. A common value gets its own, and the rest share the others.

    >>> _bin_starts(np.array([0.0] * 90 + [1, 1, 1, 2, 2, 2, 3, 3, 3, 3])).tolist()
    [0, 90, 93, 96]
    """
    runs = np.append(0, np.flatnonzero(ordered[1:] != ordered[:-1]) + 1)
    if len(runs) < MOST_EDGES:
        return runs
    sizes = np.diff(runs, append=len(ordered))
    is_common = sizes * _BINS >= len(ordered)
    # A common value counts as one bin's worth of the other rows, which sets it apart however many rows it has.
    room = max(1, _BINS - is_common.sum())
    widths = np.where(is_common, 1, sizes * room / sizes[~is_common].sum())
    bins = np.floor(np.cumsum(widths) - widths / 2)
    is_start = (bins[1:] != bins[:-1]) | is_common[1:] | is_common[:-1]
    return np.append(0, runs[1:][is_start][: MOST_EDGES - 2])


def _round_ends(low: float, high: float) -> tuple[float, float]:
    """Return round numbers a little outside a range. A caller who probes the warning then learns only its scale.

    >>> _round_ends(18.25, 118.75)
    (8.0, 128.0)
    """
    _, exponent = math.frexp(max(high / 2 - low / 2, abs(high) * 1e-12) if high > low else abs(high) or 1)
    step = math.ldexp(1, max(exponent - 3, -1000))
    largest = sys.float_info.max
    return max(low - low % step - step, -largest), min(high - high % step + 2 * step, largest)


def _shared_words(bags: Bags, totals: Floats, weights: Floats) -> Floats:
    """Count the words of each row that some other row has too."""
    owners = np.repeat(np.arange(len(weights)), np.diff(bags.ends))
    return np.bincount(owners, totals[bags.words] > _ROUNDING * weights[owners], len(weights)).astype(float)


def _category_counts(cells: Floats, totals: Floats, weights: Floats) -> CategoryCounts:
    is_written = ~np.isnan(cells)
    positions = cells[is_written].astype(np.int64)
    is_known = positions != UNKNOWN
    counts = np.bincount(positions[is_known], minlength=len(totals))
    lone = 0
    if len(totals) > MOST_CATEGORIES or (weights == 1).all():
        lone = int((totals[positions[is_known]] <= _ROUNDING * weights[is_written][is_known]).sum())
    # Among many categories, some lead by luck alone. They would be rarer in new rows, so a common one must stand out.
    runner_up = max(np.sort(counts)[-MOST_CATEGORIES - 1] if len(counts) > MOST_CATEGORIES else 0, lone > 0)
    is_common = counts > runner_up + 3 * math.sqrt(runner_up)
    rare = np.bincount(np.arange(len(counts)) % RARE_GROUPS, counts * ~is_common, RARE_GROUPS)
    # As many new rows will have an unknown category as have a lone one here (Good and Turing). The rare ones give way.
    lone = min(lone, int(rare.sum()))
    return CategoryCounts(
        common=np.flatnonzero(is_common).tolist(),
        counts=counts[is_common].tolist(),
        rare=(rare * (1 - lone / (rare.sum() or 1))).tolist(),
        unknown=lone + int((~is_known).sum()),
        empty=len(cells) - len(positions),
        known=len(totals),
    )
