"""Columns to features: fitted on the training rows, stored with the model, and applied to every later table."""

from __future__ import annotations

import heapq
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, NotRequired, Self

import numpy as np
from pydantic import Field, model_validator
from scipy import sparse
from typing_extensions import TypedDict

from separatrix.errors import listed
from separatrix.limits import Limits
from separatrix.schema import Floats, Integers, Matrix, Notice, Schema
from separatrix.tables import cells
from separatrix.tables.labels import coded, commonest_spellings
from separatrix.tables.libraries import pl
from separatrix.tables.sparse_columns import including
from separatrix.tables.table import ColumnType, DateOrder, Table
from separatrix.tables.tally import Tally
from separatrix.tables.words import words

MOST_CATEGORIES = 10_000
MOST_WORDS = 20_000


class Categories(Schema):
    """One feature for each value. An empty cell or an unknown value sets none of them."""

    type: Literal["category"] = "category"
    values: list[str]

    @classmethod
    def fit(cls, counts: Counter[str]) -> Self:
        spelling, totals = commonest_spellings(counts), Counter[str]()
        for text, count in counts.items():
            totals[cells.key(text)] += count
        return cls(values=[spelling[key] for key in _commonest(totals, MOST_CATEGORIES)])

    @cached_property
    def positions(self) -> dict[str, int]:
        return {cells.key(value): position for position, value in enumerate(self.values)}

    def codes(self, texts: pl.Series) -> Integers:
        return coded(texts, {text: self.positions.get(cells.key(text), -1) for text in texts.drop_nulls().unique()})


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


class Encoding(Schema):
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
    def fit(cls, tally: Tally) -> Self:
        special: dict[str, Special] = {}
        for name, kind in tally.types.items():
            if kind == "date":
                special[name] = Days(order=tally.date_order)
            elif kind != "number":
                special[name] = (Categories if kind == "category" else Vocabulary).fit(tally.counts[name])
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
            X = table.matrix if same else table.matrix[:, [table.positions[name] for name in self.columns]]
            return Encoded(X.sorted_indices() if sparse.issparse(X) and not same else _c_order(X), [])
        n, d = len(table), len(self.features)
        stays_sparse = d > 8 * len(self.columns)
        limits.check("max_cells", n * (len(self.columns) if stays_sparse else d), "Cells after encoding")
        missing, unseen = Counter[str](), Counter[str]()
        parts = [self._encode(table, *column, missing, unseen) for column in zip(self.columns, self.fills, strict=True)]
        if self.is_measure.all() and d == len(parts):
            X = _side_by_side(parts)
        else:
            blocks = [part if sparse.issparse(part) else sparse.csr_array(part[:, None]) for part in parts]
            X = sparse.hstack(blocks, format="csr", dtype=np.float64)
            X = X if stays_sparse else X.toarray()
        return Encoded(X, gap_warnings(missing, unseen))

    def _encode(self, table: Table, name: str, fill: float, missing: Counter[str], unseen: Counter[str]) -> Matrix:
        special = self.special.get(name)
        if special is None or isinstance(special, Days):
            values = cells.days(table, name, special.order) if special else cells.numbers(table, name)
            missing[name] = values.null_count()
            return (values.fill_null(fill) if missing[name] else values).to_numpy()
        texts = cells.texts(table, name)
        missing[name] = texts.null_count()
        if isinstance(special, Categories):
            rows, codes = np.arange(len(table)), special.codes(texts)
            unseen[name] = int((codes < 0).sum()) - missing[name]
        else:
            found = words(texts)
            rows, codes = found["row"].to_numpy(), coded(found["word"], special.positions)
        known = codes >= 0
        entries = (np.ones(known.sum()), (rows[known].astype(np.int32), codes[known]))
        return sparse.csr_array(entries, shape=(len(table), len(special.values)))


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


def _commonest(counts: Counter[str], most: int) -> list[str]:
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
