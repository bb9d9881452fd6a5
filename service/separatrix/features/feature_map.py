"""Columns to features: fitted on the training rows, stored with the model, and applied to every later table."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Annotated, Literal, NotRequired, Self

import numpy as np
from pydantic import Field, model_validator
from scipy import sparse
from typing_extensions import TypedDict

from separatrix.errors import listed
from separatrix.features.labels import commonest_spellings
from separatrix.features.stacks import measures, occurrences, stacked_texts, stacks
from separatrix.features.statistics import ColumnStatistics
from separatrix.limits import Limits
from separatrix.memory import reserve
from separatrix.schema import Floats, Integers, Matrix, Notice, Schema
from separatrix.tables.libraries import pl
from separatrix.tables.parsing import cells
from separatrix.tables.sparse_columns import including
from separatrix.tables.table import ColumnType, DateOrder, Table

MOST_CATEGORIES = 10_000
MOST_WORDS = 20_000
MOST_COLUMNS_MADE_DENSE = 32  # Of a sparse matrix in which `types` made some columns categories.

Entries = tuple[Integers, Integers, Floats]  # The row, the feature and the value of each entry of a sparse matrix.


class Categories(Schema):
    """One feature for each value. An empty cell or an unknown value sets none of them."""

    type: Literal["category"] = "category"
    values: list[str]

    @classmethod
    def fit(cls, counts: Counter[str]) -> Self:
        keys = list(map(cells.key, counts))
        totals: dict[str, int] = {}
        for key, count in zip(keys, counts.values(), strict=True):
            totals[key] = totals.get(key, 0) + count
        kept = set(_commonest(totals, MOST_CATEGORIES))
        spellings = Counter({text: counts[text] for text, key in zip(counts, keys, strict=True) if key in kept})
        return cls(values=[text for _, text in sorted(commonest_spellings(spellings).items())])

    @cached_property
    def positions(self) -> dict[str, int]:
        return {cells.key(value): position for position, value in enumerate(self.values)}

    def code(self, text: str) -> int:
        return self.positions.get(cells.key(text), -1)


class Vocabulary(Schema):
    """One feature for each word: how often it occurs. Unknown words are passed over."""

    type: Literal["text"] = "text"
    values: list[str]

    @classmethod
    def fit(cls, counts: Counter[str]) -> Self:
        return cls(values=_commonest(counts, MOST_WORDS))

    @cached_property
    def positions(self) -> dict[object, int]:
        return {word: position for position, word in enumerate(self.values)}

    def code(self, word: str) -> int:
        return self.positions.get(word, -1)


class Days(Schema):
    """One feature: days since 1970."""

    type: Literal["date"] = "date"
    order: DateOrder | None = None


Special = Annotated[Categories | Vocabulary | Days, Field(discriminator="type")]


class Input(TypedDict):
    name: str
    type: ColumnType
    categories: NotRequired[list[str]]


@dataclass(frozen=True)
class Encoded:
    X: Matrix
    warnings: list[Notice]


class FeatureMap(Schema):
    columns: list[str]
    fills: list[float]
    """For each column, the training mean that stands in for a missing number or date."""
    special: dict[str, Special] = {}
    """The columns that are not plain numbers."""
    came_sparse: bool = False

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        names = set(self.columns)
        if not 0 < len(names) == len(self.columns) == len(self.fills) or not names.issuperset(self.special):
            raise ValueError("columns must be distinct, with one fill each, and include every special column")
        return self

    @classmethod
    def fit(cls, tally: ColumnStatistics) -> Self:
        special: dict[str, Special] = {}
        counts = tally.counters(MOST_WORDS)
        for name, kind in tally.types.items():
            if kind == "date":
                special[name] = Days(order=tally.date_order)
            elif kind != "number":
                special[name] = (Categories if kind == "category" else Vocabulary).fit(counts[name])
        return cls(columns=list(tally.types), fills=tally.means.tolist(), special=special, came_sparse=tally.is_sparse)

    def type_of(self, name: str) -> ColumnType:
        return self.special[name].type if name in self.special else "number"

    def features_of(self, name: str) -> list[str]:
        special = self.special.get(name)
        if special is None or isinstance(special, Days):
            return [name]
        return [f"{name}{'=' if special.type == 'category' else ':'}{value}" for value in special.values]

    @cached_property
    def features(self) -> list[str]:
        return [f for name in self.columns for f in self.features_of(name)] if self.special else self.columns

    @cached_property
    def inputs(self) -> list[Input]:
        inputs: dict[str, Input] = {name: {"name": name, "type": "number"} for name in self.columns}
        for name, special in self.special.items():
            inputs[name]["type"] = special.type
            if special.type == "category":
                inputs[name]["categories"] = special.values
        return list(inputs.values())

    @cached_property
    def is_measure(self) -> np.ndarray:
        """For each feature, whether it is a number or a date."""
        if not self.special:
            return np.ones(len(self.columns), bool)
        measures = [self.type_of(name) in ("number", "date") for name in self.columns]
        return np.repeat(measures, [len(self.features_of(name)) for name in self.columns])

    def encode(self, table: Table, limits: Limits) -> Encoded:
        """`table` has every column, under its exact name."""
        if table.matrix_names != self.columns:
            table = including(table, self.columns)
        if table.matrix is not None and not self.special:
            same = table.matrix_names == self.columns
            if not same:
                reserve("Encoding the rows", 2 * table.nbytes)
            X = table.matrix if same else table.matrix[:, [table.positions[name] for name in self.columns]]
            return Encoded(X.sorted_indices() if sparse.issparse(X) and not same else _c_order(X), [])
        n, d = len(table), len(self.features)
        is_wide_and_sparse = sparse.issparse(table.matrix) and len(self.columns) > MOST_COLUMNS_MADE_DENSE
        stays_sparse = is_wide_and_sparse or d > 8 * len(self.columns)
        filled = n * len(self.special if is_wide_and_sparse else self.columns)
        limits.check("max_cells", filled if stays_sparse else n * d, "Cells after encoding")
        missing = Counter(dict.fromkeys(self.columns, 0))
        unseen = missing.copy()
        types = {name: self.type_of(name) for name in self.columns}
        if not stays_sparse and self.is_measure.all() and d == len(self.columns):
            reserve("Encoding the rows", 16 * filled)
            values: dict[str, Floats] = {}
            for _, names in stacks(table, types):
                values.update(zip(names, self._measures(table, names, missing), strict=True))
            return Encoded(_side_by_side([values[name] for name in self.columns]), gap_warnings(missing, unseen))
        blocks = self._blocks(table, types, missing, unseen)
        rows, features, entries = _joined(blocks, 0 if stays_sparse else 8 * n * d)
        X = sparse.csr_array((entries, (rows, features)), shape=(n, d))
        X.eliminate_zeros()
        return Encoded(X if stays_sparse else X.toarray(), gap_warnings(missing, unseen))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.columns)}

    @cached_property
    def _first_features(self) -> dict[str, int]:
        """Where each column's features start."""
        widths = (len(self.features_of(name)) for name in self.columns)
        return dict(zip(self.columns, accumulate(widths, initial=0), strict=False))

    def _blocks(
        self, table: Table, types: dict[str, ColumnType], missing: Counter[str], unseen: Counter[str]
    ) -> Iterator[Entries]:
        if table.matrix is not None:
            plain = [name for name in self.columns if name not in self.special]
            yield self._entries(table.matrix[:, [table.positions[name] for name in plain]], plain)
            types = {name: types[name] for name in self.special}
        for kind, names in stacks(table, types):
            if kind in ("number", "date"):
                yield self._entries(np.column_stack(self._measures(table, names, missing)), names)
            else:
                yield from self._indicators(table, names, kind, missing, unseen)

    def _entries(self, X: Matrix, names: list[str]) -> Entries:
        block = sparse.coo_array(X)
        return block.row, np.array([self._first_features[name] for name in names], np.int32)[block.col], block.data

    def _measures(self, table: Table, names: list[str], missing: Counter[str]) -> list[Floats]:
        orders = {name: special.order for name in names if isinstance(special := self.special.get(name), Days)}
        columns = []
        for name, values in zip(names, measures(table, names, orders), strict=True):
            missing[name] = values.null_count()
            column = values.to_numpy()
            fill = self.fills[self._positions[name]]
            columns.append(np.where(np.isnan(column), fill, column) if missing[name] else column)
        return columns

    def _indicators(
        self, table: Table, names: list[str], kind: ColumnType, missing: Counter[str], unseen: Counter[str]
    ) -> Iterator[Entries]:
        """A 1 for each known category, and for each occurrence of a known word."""
        texts = stacked_texts(table, names)
        gaps = texts.is_null().to_numpy().reshape(len(names), len(table)).sum(axis=1)
        missing.update(dict(zip(names, gaps.tolist(), strict=True)))
        specials = [special for name in names if not isinstance(special := self.special[name], Days)]
        starts = np.array([self._first_features[name] for name in names], np.int32)
        for cell, values in occurrences(texts, kind):
            columns, rows = np.divmod(cell, len(table))
            codes = _codes(specials, columns, values)
            known = codes >= 0
            if kind == "category":
                unknown = np.bincount(columns[~known], minlength=len(names))
                unseen.update(dict(zip(names, unknown.tolist(), strict=True)))
            yield rows[known], starts[columns[known]] + codes[known], np.ones(known.sum())


def _codes(specials: list[Categories | Vocabulary], columns: Integers, values: pl.Series) -> Integers:
    """Where each value stands among those of its column, or -1. Of many values, each is looked up only once."""

    def look_up(pairs: Iterable[tuple[int, str]]) -> Integers:
        return np.fromiter((specials[column].code(value) for column, value in pairs), np.int32)

    if len(values) <= 1_000:
        return look_up(zip(columns.tolist(), values.to_list(), strict=True))
    found = pl.DataFrame({"column": columns, "value": values})
    vocabulary = [word for special in specials if special.type == "text" for word in special.values]
    distinct = (found.filter(pl.col("value").is_in(vocabulary)) if vocabulary else found).unique()
    coded = distinct.with_columns(code=look_up(distinct.iter_rows()))
    return found.join(coded, on=["column", "value"], how="left", maintain_order="left")["code"].fill_null(-1).to_numpy()


def _joined(blocks: Iterator[Entries], dense_bytes: int) -> list[np.ndarray]:
    """Each entry takes 16 bytes in its block, as many once joined, and 12 in the sparse matrix."""
    kept = []
    count = 0
    for block in blocks:
        kept.append(block)
        count += len(block[0])
        reserve("Encoding the rows", max(32 * count, 28 * count + dense_bytes))
    return [np.concatenate(arrays) for arrays in zip(*kept, strict=True)]


def gap_warnings(missing: Counter[str], unseen: Counter[str]) -> list[Notice]:
    messages = {
        "missing_values": (
            missing,
            "Empty cells",
            "A number or date takes its training mean; other cells add nothing.",
        ),
        "unseen_categories": (
            unseen,
            "Categories that the model does not know",
            "They add nothing to the score.",
        ),
    }
    return [
        Notice(code=code, message=f"{what}: {counts.total()}, in {listed(+counts)}. {effect}")
        for code, (counts, what, effect) in messages.items()
        if counts.total()
    ]


def _commonest(counts: dict[str, int], most: int) -> list[str]:
    """In sort order, which also settles ties."""
    return sorted(heapq.nsmallest(most, counts, key=lambda value: (-counts[value], value)))


def _c_order(X: Matrix) -> Matrix:
    return X if sparse.issparse(X) else np.ascontiguousarray(X)


def _side_by_side(columns: list[Floats]) -> Floats:
    """As np.column_stack, in bands of rows that fit the cache."""
    X = np.empty((len(columns[0]), len(columns)))
    for start in range(0, len(X), 4096):
        X[start : start + 4096] = np.array([column[start : start + 4096] for column in columns]).T
    return X
