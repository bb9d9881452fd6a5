"""Adds new words, categories and sparse indices to a fitted preprocessor as the model goes on learning."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self, TypeVar

import numpy as np
from pydantic import Field
from scipy import sparse

from separatrix.additive.axes import Trend, Words
from separatrix.additive.terms import Term
from separatrix.common.errors import listed
from separatrix.common.schema import Floats, Integers, Matrix, Notice, Schema
from separatrix.features.feature_map import FeatureMap
from separatrix.features.matching import unknown_indices
from separatrix.features.preprocessor import Labelled, Preprocessor
from separatrix.features.readers import Category, Text
from separatrix.features.readers.base import commonest, read_columns
from separatrix.features.sparse_matching import including
from separatrix.limits import Limits
from separatrix.tables.sparse_columns import names_of
from separatrix.tables.table import Table

T = TypeVar("T")


class Growth(Schema):
    """The features to add. Words and categories are appended to their column's; sparse columns stay in index order."""

    values: dict[str, list[str]] = {}
    """The new words or categories of each column."""
    idf: dict[str, list[float]] = {}
    """For each column of weighted text, the idf of each of its new words, or one value for them all."""
    indices: list[int] = []
    latest: dict[str, float] = Field({}, exclude_if=lambda latest: not latest)
    """The new end of each trend that the rows carry forward. It adds no feature."""

    def __len__(self) -> int:
        return sum(map(len, self.values.values())) + len(self.indices)

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        joined = cls()
        for part in parts:
            for column, values in part.values.items():
                joined.values.setdefault(column, []).extend(values)
            for column in part.idf:
                joined.idf.setdefault(column, []).extend(part.idf_of(column).tolist())
            joined.indices.extend(part.indices)
            joined.latest.update(part.latest)
        joined.indices.sort()
        return joined

    def idf_of(self, column: str) -> Floats:
        return np.full(len(self.values[column]), self.idf[column])

    def places(self, preprocessor: Preprocessor) -> Integers:
        """Return the position of the old feature that each new one is inserted before, as `np.insert` expects."""
        if self.indices:
            return np.searchsorted(preprocessor.file_indices, self.indices)
        feature_map = preprocessor.feature_map
        ends = [feature_map.design.starts[feature_map.columns.index(column) + 1] for column in self.values]
        return np.sort(np.repeat(np.array(ends, int), np.array(list(map(len, self.values.values())), int)))

    def applied_to(self, preprocessor: Preprocessor) -> Preprocessor:
        if not self and not self.latest:
            return preprocessor
        feature_map = preprocessor.feature_map
        if self.indices:
            places = self.places(preprocessor)
            columns = inserted(feature_map.columns, places, names_of(self.indices))
            fills = inserted(feature_map.fills, places, [0.0] * len(places))
            return preprocessor.with_indices(columns, fills, np.insert(preprocessor.file_indices, places, self.indices))
        special = dict(feature_map.special)
        for column, reader in _vocabularies(feature_map).items():
            if column in self.values:
                special[column] = reader.extended(self.values[column])
        terms = list(map(self._grown, feature_map.terms))
        return preprocessor.replaced(feature_map=feature_map.replaced(special=special, terms=terms))

    def _grown(self, term: Term) -> Term:
        axis = term.axes[0]
        if isinstance(axis, Words) and axis.column in self.idf:
            return Term.of(axis.extended(self.idf_of(axis.column)))
        if isinstance(axis, Trend) and axis.column in self.latest:
            return Term.of(axis.replaced(high=self.latest[axis.column]))
        return term


@dataclass(frozen=True)
class Novelty:
    """The words, categories or sparse indices in some labelled rows that a preprocessor does not know."""

    growth: Growth  # The new features that fit within the limits.
    is_full: bool  # Whether some did not fit.
    warnings: list[Notice]

    @classmethod
    def of_indices(
        cls, preprocessor: Preprocessor, tables: Iterable[Table], target: str | None, limits: Limits
    ) -> Self:
        """Find the new indices of a sparse file, keeping the most common if not all fit. The lower index wins a tie."""
        room = _room(preprocessor, limits)
        found = _unknown_indices(preprocessor, tables, target)
        return cls(Growth(indices=commonest(found, room) if room else []), len(found) > room, [])

    @classmethod
    def of_values(cls, preprocessor: Preprocessor, parts: Iterable[Labelled], limits: Limits, rows: float) -> Self:
        """Find the new words and categories, keeping the most common if not all fit.

        `rows` is the number of rows that the idf of the old words was fitted on.
        """
        feature_map = preprocessor.feature_map
        room = _room(preprocessor, limits)
        readers = _vocabularies(feature_map)
        values = {}
        unseen = {}
        for column, counts in _unknown_values(readers, parts).items():
            unknown = readers[column].merge_spellings(counts)
            most = min(room, readers[column].room)
            if unknown and most > 0:
                values[column] = commonest(unknown, most)
                room -= len(values[column])
            if excess := len(unknown) - len(values.get(column, [])):
                unseen[column] = excess
        weighted = [axis.column for axis in feature_map.design.words if axis.idf is not None]
        seen_once = 1 + math.log((1 + rows) / 2)
        idf = {column: [seen_once] for column in weighted if column in values}
        words = {column: count for column, count in unseen.items() if isinstance(readers[column], Text)}
        message = (
            f"Words that the model does not know were passed over: {sum(words.values())}, in {listed(words)}. "
            "Its vocabulary is full. Train a new model to choose the words afresh."
        )
        warnings = [Notice(code="unseen_words", message=message)] if words else []
        return cls(Growth(values=values, idf=idf, latest=_latest(feature_map, parts)), bool(unseen), warnings)


def _latest(feature_map: FeatureMap, parts: Iterable[Labelled]) -> dict[str, float]:
    """Return the new end of each trend that has later rows. A row more than a span ahead may be mistyped."""
    trends = feature_map.design.trends
    latest: dict[str, float] = {}
    for labelled in parts if trends else []:
        used = including(labelled.used, trends)
        columns = read_columns(used, [feature_map.reader_of[name] for name in trends])
        for (name, trend), values in zip(trends.items(), columns, strict=True):
            later = values[values > latest.get(name, trend.high)]
            if len(later := later[later <= 2 * trend.high - trend.low]):
                latest[name] = float(later.max())
    return latest


def _room(preprocessor: Preprocessor, limits: Limits) -> int:
    return max(0, limits.max_weights // len(preprocessor.positive_classes) - preprocessor.feature_map.width)


def _vocabularies(feature_map: FeatureMap) -> dict[str, Category | Text]:
    readers = [] if feature_map.is_numeric else feature_map.readers
    return {reader.column: reader for reader in readers if isinstance(reader, Category | Text)}


def _unknown_values(readers: dict[str, Category | Text], parts: Iterable[Labelled]) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for labelled in parts if readers else []:
        used = including(labelled.used, readers)
        for column, reader in readers.items():
            counts[column].update(reader.count_unknown(used))
    return counts


def _unknown_indices(preprocessor: Preprocessor, tables: Iterable[Table], target: str | None) -> Counter[int]:
    counts = Counter[int]()
    for table in tables:
        if sparse.issparse(table.matrix) and table.reading.header is False:
            used = table.take(preprocessor.labelled(table, target).rows)
            counts.update(unknown_indices(used, preprocessor.file_indices, preprocessor.expected.reading).tolist())
    return counts


def blank_rows(feature_map: FeatureMap, X: Matrix) -> Integers:
    """Return the rows with no known word, category or sparse value. A dense number counts as known even if zero."""
    if not feature_map.came_sparse and len(_vocabularies(feature_map)) < len(feature_map.columns):
        return np.empty(0, np.int64)
    return np.flatnonzero(abs(X).sum(axis=1) == 0)


def inserted(items: list[T], places: Integers, new: Sequence[T]) -> list[T]:
    """Insert into a list as `np.insert` does, copying a slice at a time. `places` must be ascending.

    >>> inserted(["a", "b"], np.array([1, 1, 2]), "xyz")
    ['a', 'x', 'y', 'b', 'z']
    """
    if not new:
        return items
    starts = np.flatnonzero(np.diff(places, prepend=-1)).tolist()
    cuts = [*places[starts].tolist(), len(items)]
    result = items[: cuts[0]]
    for (first, last), (start, stop) in zip(pairwise([*starts, len(new)]), pairwise(cuts), strict=True):
        result += new[first:last]
        result += items[start:stop]
    return result


def widened(X: Matrix, positions: Integers, width: int) -> Matrix:
    """Return `X` as a sparse matrix of `width` columns, with its own columns moved to `positions`."""
    X = sparse.csr_array(X)
    return sparse.csr_array((X.data, positions[X.indices].astype(X.indices.dtype), X.indptr), (X.shape[0], width))
