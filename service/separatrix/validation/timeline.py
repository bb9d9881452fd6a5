"""Finds the column that says when each row arose, unless the request names it.

A date is such a column if the rows come in its order, or if rows that are close in it have labels more alike than
chance explains. A date of birth is not, though the label may well change with age.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from separatrix.common.errors import Invalid
from separatrix.common.schema import Floats, Integers
from separatrix.datasets.parts import Parts, by_part
from separatrix.datasets.sample import Sample
from separatrix.features.readers import READERS, Reader
from separatrix.features.readers.base import read_columns
from separatrix.features.sparse_matching import including
from separatrix.learning.compiled.rows import dense
from separatrix.tables.table import Conventions, Table

_BIRTH = re.compile(r"(?i)birth|born|(?<![a-z])(dob|bday)(?![a-z])|geb(urt|oort)|naissance|nacimiento|nascita|出生")
# These dates describe a row, as an age does. A smooth effect of one is no sign that the rows arose over time.
_ATTRIBUTE = re.compile(r"(?i)last|first|since|sign.?up|join|regist|hire|member|expir|built|found|release|due")
# Nor is the smooth effect of a date that spans more than this, unless many rows share each date, as in a panel.
_LONGEST_DAYS = 12 * 365
_ROWS_OF_A_DATE = 10
_FEWEST_ROWS = 100
_FEWEST_TIMES = 5
_LEAST_FILLED = 0.95
_IN_ORDER = 0.9
_MOST_CLASSES = 5
_COARSE_BINS = 16
_BEYOND_CHANCE = 4.5  # This is in standard deviations.
_MOVES_WITH_TIME = 0.95
_MOST_NUMBERS = 200


@dataclass(frozen=True, eq=False)
class Timeline:
    reader: Reader
    times: Floats  # Each sample row has one, or NaN.
    evidence: str | None = None  # This completes "since …" in a warning, unless the request named the column.


def find_timeline(sample: Sample, tables: Parts[Table], groups: Integers | None) -> Timeline | None:
    """Return the times in the model's time column or, if it has none yet, in the date that most looks like one."""
    preprocessor = sample.preprocessor
    if preprocessor.time_column:
        return _read(sample, tables, preprocessor.time_column)
    if len(sample) < _FEWEST_ROWS or preprocessor.feature_map.came_sparse:
        return None
    found = []
    for name in _dates(sample, tables):
        with suppress(Invalid):  # A column that is no feature may have odd cells.
            timeline = _read(sample, tables, name)
            if not _BIRTH.search(name) and (judged := _judged(timeline, sample, groups)):
                found.append(judged)
    return max(found, key=lambda each: each[0])[1] if found else None


def moving_with(timeline: Timeline, sample: Sample) -> list[str]:
    """Return the model's columns that tell the time: the time column itself, and any such as a serial number."""
    feature_map = sample.preprocessor.feature_map
    if feature_map.came_sparse or feature_map.is_measure.sum() > _MOST_NUMBERS:
        return []
    order = np.argsort(timeline.times)[: np.count_nonzero(~np.isnan(timeline.times))]
    rows = sample.cells.values[order[:: 1 + len(order) // 1_000]]
    return [
        name
        for name, cells in zip(feature_map.columns, rows.T, strict=True)
        if feature_map.is_number(name) and (name == timeline.reader.column or sortedness(cells) > _MOVES_WITH_TIME)
    ]


def sortedness(values: Floats) -> float:
    """Return the magnitude of the rank correlation between the values and their positions. NaN is left out.

    >>> sortedness(np.array([9.0, 4.0, np.nan, 1.0])), sortedness(np.ones(3))
    (1.0, 0.0)
    """
    _, numbers, counts = np.unique(values[~np.isnan(values)], return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2)[numbers]
    return abs(float(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1])) if len(counts) > 1 else 0.0


def one_way_share(steps: Floats) -> float:
    """Return the share of the steps that go in their commoner direction, of those that go anywhere."""
    ups = int((steps > 0).sum())
    downs = int((steps < 0).sum())
    return max(ups, downs) / max(1, ups + downs)


def _judged(timeline: Timeline, sample: Sample, groups: Integers | None) -> tuple[tuple[bool, float], Timeline] | None:
    """Return how much a date looks like the time column, and why, or None if it does not."""
    rows = np.flatnonzero(~np.isnan(timeline.times))
    times = timeline.times[rows]
    distinct = len(np.unique(times))
    if len(rows) < _LEAST_FILLED * len(sample) or distinct < _FEWEST_TIMES:
        return None
    # A file may be in order of time within each shop, or within each label.
    is_in_order = sortedness(times) > _IN_ORDER or one_way_share(np.diff(times)) > _IN_ORDER
    if groups is not None:  # One group's rows are alike at any time, so each of its times counts once.
        rows = rows[np.unique(np.column_stack([groups[rows], times]), axis=0, return_index=True)[1]]
    rows = np.random.default_rng(0).permutation(rows)  # Equal times must not keep an order by label.
    smooth, rough = _dependence(sample.at(rows[np.argsort(timeline.times[rows], kind="stable")]))
    is_panel = len(times) >= _ROWS_OF_A_DATE * distinct
    is_like_an_age = _ATTRIBUTE.search(timeline.reader.column) or (np.ptp(times) > _LONGEST_DAYS and not is_panel)
    strength = rough if is_like_an_age else max(smooth, rough)
    if not is_in_order and strength < _BEYOND_CHANCE:
        return None
    evidence = "the rows come in its order" if is_in_order else "rows that are close in it have similar labels"
    return (is_in_order, strength), replace(timeline, evidence=evidence)


def _dependence(ordered: Sample) -> tuple[float, float]:
    """Return how alike the labels of nearby rows are: over long stretches, and within those stretches."""
    n = len(ordered)
    commonest = np.argsort(-ordered.labels.class_totals)[:_MOST_CLASSES]
    labels = np.equal.outer(ordered.classes, commonest[:1] if len(commonest) == 2 else commonest)
    weights = ordered.weights[:, None] / ordered.weights.max()

    def errors(bins: int) -> Floats:
        """Return the errors of a model that knows each label's share in so many stretches."""
        starts = np.unique(np.arange(bins) * n // bins)
        shares = np.add.reduceat(weights * labels, starts) / np.add.reduceat(weights, starts)
        return np.asarray(weights * (labels - np.repeat(shares, np.diff([*starts, n]), axis=0)))

    sizes = [size for size in (2, 8, 32, 128, 512) if size == 2 or 4 * size * _COARSE_BINS <= n]
    within = errors(_COARSE_BINS)
    return _alikeness(errors(1), max(2, n // _COARSE_BINS)), max(_alikeness(within, size) for size in sizes)


def _alikeness(errors: Floats, size: int) -> float:
    """Return the sum of the products of errors that share a bin of `size` rows, in standard deviations of chance."""
    sums, squares, fourths = (np.add.reduceat(errors**power, np.arange(0, len(errors), size)) for power in (1, 2, 4))
    deviations = np.sqrt(2 * (squares**2 - fourths).sum(axis=0).clip(0))
    return float(((sums**2 - squares).sum(axis=0) / (1e-150 + deviations)).max())


def _dates(sample: Sample, tables: Parts[Table]) -> list[str]:
    """Return the columns of dates, whether they are features or not."""
    preprocessor = sample.preprocessor
    feature_map = preprocessor.feature_map
    names = [name for name, reader in feature_map.special.items() if reader.type == "date"]
    used = {*feature_map.columns, preprocessor.target, preprocessor.weight_column}
    if others := [name for name in preprocessor.file_columns if name not in used]:
        names += next(tables.run({0: partial(_dates_among, others, feature_map.conventions)}))
    return names


def _dates_among(names: list[str], conventions: Conventions | None, table: Table) -> list[str]:
    table = table.under(conventions)
    return [] if table.matrix is not None else [name for name in names if table.type_of(name) == "date"]


def _read(sample: Sample, tables: Parts[Table], name: str) -> Timeline:
    feature_map = sample.preprocessor.feature_map
    if feature_map.is_number(name):
        cells = sample.cells.values[:, [feature_map.columns.index(name)]]
        return Timeline(feature_map.reader_of[name], dense(cells)[:, 0])
    [reader] = tables.run({0: partial(_reader, name, feature_map.conventions)})
    shares = by_part(sample.rows, [span.start for span in tables.rows])
    times = tables.run({at: partial(_times, reader, feature_map.conventions, rows) for at, rows in shares})
    return Timeline(reader, np.concatenate(list(times)))


def _reader(name: str, conventions: Conventions | None, table: Table) -> Reader:
    table = including(table, [name]).under(conventions)
    return READERS[table.type_of(name)].of(table, name)


def _times(reader: Reader, conventions: Conventions | None, rows: Integers, table: Table) -> Floats:
    return next(read_columns(including(table.take(rows), [reader.column]).under(conventions), [reader]))
