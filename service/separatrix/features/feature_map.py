"""The map φ from a row's columns to its features. It is fitted on the training rows and stored with the model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import model_validator
from scipy import sparse

from separatrix.errors import listed
from separatrix.features.design_matrix import ONE_HOT, UNKNOWN, VALUE, Bags, Design
from separatrix.features.sentinels import as_nan
from separatrix.features.statistics import ColumnStatistics
from separatrix.features.terms import Number, Quantity, StoredTerm, Term, Text
from separatrix.features.terms.base import CellReader, Input, read_columns
from separatrix.features.terms.text import texts_of
from separatrix.limits import Limits
from separatrix.memory import reserve
from separatrix.schema import Flags, Floats, Matrix, Notice, Omissible, Schema
from separatrix.tables.sparse_columns import including
from separatrix.tables.table import ColumnType, Conventions, Table


@dataclass(frozen=True)
class Encoded:
    X: Matrix
    warnings: list[Notice]


class FeatureMap(Schema):
    columns: list[str]
    fills: list[float]
    """For each column, the training mean that stands in for a missing number or date."""
    special: dict[str, StoredTerm] = {}
    """The terms of the columns that are not plain numbers."""
    came_sparse: bool = False
    conventions: Omissible[Conventions] = None
    """A model without them reads each column of a file in the light of all its cells."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        names = set(self.columns)
        if not 0 < len(names) == len(self.columns) == len(self.fills) or not names.issuperset(self.special):
            raise ValueError("columns must be distinct, with one fill each, and include every special column")
        return self

    @classmethod
    def fit(cls, statistics: ColumnStatistics) -> Self:
        special = {name: term.fitted(statistics.counts[name]) for name, term in statistics.terms.items()}
        return cls.model_validate(
            {
                "columns": statistics.columns,
                "fills": statistics.means.tolist(),
                "special": special,
                "came_sparse": statistics.is_sparse,
                "conventions": statistics.conventions,
            }
        )

    @cached_property
    def terms(self) -> list[Term]:
        """One for each column, in the order of their features."""
        return [
            self.special[name].model_copy(update={"column": name}) if name in self.special else Number(column=name)
            for name in self.columns
        ]

    @property
    def is_numeric(self) -> bool:
        """Whether every column is a plain number. Such a map may have too many columns to make a term for each."""
        return not self.special

    def type_of(self, name: str) -> ColumnType:
        return self.special[name].type if name in self.special else "number"

    @cached_property
    def features(self) -> list[str]:
        return self.columns if self.is_numeric else [name for term in self.terms for name in term.feature_names]

    @cached_property
    def inputs(self) -> list[Input]:
        if self.is_numeric:
            return [{"name": name, "type": "number"} for name in self.columns]
        return [term.input for term in self.terms]

    @cached_property
    def sentinels(self) -> list[float]:
        """The numbers that stand for an empty cell."""
        return self.conventions.missing.numbers if self.conventions else []

    @cached_property
    def design(self) -> Design:
        bases = np.full(len(self.columns), VALUE)
        widths = np.ones(len(self.columns), np.int64)
        if not self.is_numeric:
            bases[:] = [term.basis for term in self.terms]
            widths[:] = [len(term.feature_names) for term in self.terms]
        first_features = np.append(0, np.cumsum(widths))
        return Design(bases, first_features, np.array(self.fills), is_sparse=bool(widths.mean() > 8))

    @cached_property
    def is_measure(self) -> Flags:
        """For each feature, whether it is a number or a date."""
        return np.repeat(self.design.bases == VALUE, np.diff(self.design.first_features))

    @cached_property
    def cell_readers(self) -> list[CellReader]:
        return [term.cell_reader() for term in self.terms]

    @cached_property
    def text_terms(self) -> dict[int, Text]:
        """They are keyed by the position of their column."""
        return {} if self.is_numeric else {j: term for j, term in enumerate(self.terms) if isinstance(term, Text)}

    def encode(self, table: Table, limits: Limits) -> Encoded:
        """The table has every column, under its exact name."""
        if table.matrix_names != self.columns:
            table = including(table, self.columns)
        if table.matrix is not None and self.is_numeric:
            return self.encode_matrix(_matrix_columns(table, self.columns))
        table = table.under(self.conventions)
        self.admit(len(table), limits)
        values = _side_by_side(read_columns(table, self.terms))
        return self.expand(values, (texts_of(table, term.column) for term in self.text_terms.values()))

    def encode_matrix(self, X: Matrix) -> Encoded:
        """The features of a map of plain numbers, from finite values in the order of its columns."""
        if not self.sentinels:
            return Encoded(X, [])
        reserve("Encoding the rows", 24 * X.size)
        if not sparse.issparse(X):
            return self.expand(X)
        X = as_nan(X, self.sentinels)
        is_empty = np.isnan(X.data)
        X.data[is_empty] = self.design.fills[X.indices[is_empty]]
        message = f"Empty cells: {is_empty.sum()}. A number takes its training mean."
        return Encoded(X, [Notice(code="missing_values", message=message)] if is_empty.any() else [])

    def admit(self, rows: int, limits: Limits) -> None:
        """Check the limit on this many encoded rows, and reserve their memory."""
        width = len(self.columns) if self.design.is_sparse else len(self.features)
        limits.check("max_cells", rows * width, "Cells after encoding")
        reserve("Encoding the rows", rows * 8 * (2 * len(self.columns) + width))

    def expand(self, values: Floats, texts: Iterable[Iterable[str | None]] = ()) -> Encoded:
        """`values` holds what the terms have read, and `texts` the cells of each text column."""
        if self.sentinels:
            are_numbers = self.is_numeric or [isinstance(term, Number | Quantity) for term in self.terms]
            values = np.where(are_numbers, as_nan(values, self.sentinels), values)
        if self.is_numeric and not np.isnan(values).any():
            return Encoded(values, [])
        bags = Bags() if self.text_terms else None
        if bags:
            for term, cells in zip(self.text_terms.values(), texts, strict=True):
                term.add_bags(cells, bags)
        X, gaps = self.design.expand(values, bags)
        return Encoded(X, list(self._gap_warnings(values)) if gaps else [])

    def _gap_warnings(self, values: Floats) -> Iterator[Notice]:
        def described(marked: Flags) -> str:
            return f"{marked.sum()}, in {listed(self.columns[j] for j in np.flatnonzero(marked.any(axis=0)))}"

        if (empty := np.isnan(values)).any():
            effect = "A number or date takes its training mean; other cells add nothing."
            yield Notice(code="missing_values", message=f"Empty cells: {described(empty)}. {effect}")
        if (unknown := (values == UNKNOWN) & (self.design.bases == ONE_HOT)).any():
            message = f"Categories that the model does not know: {described(unknown)}. They add nothing to the score."
            yield Notice(code="unseen_categories", message=message)


def _matrix_columns(table: Table, names: list[str]) -> Matrix:
    """Some columns of a format that holds a matrix. Its values are all finite, and a sparse one stays sparse."""
    X = table.matrix
    assert X is not None
    if table.matrix_names != names:
        reserve("Encoding the rows", 2 * table.nbytes)
        X = X[:, [table.positions[name] for name in names]]
        X = X.sorted_indices() if sparse.issparse(X) else X
    return X if sparse.issparse(X) else np.ascontiguousarray(X)


def _side_by_side(columns: list[Floats]) -> Floats:
    """This is np.column_stack, in blocks of rows that fit the cache."""
    X = np.empty((len(columns[0]), len(columns)))
    for start in range(0, len(X), 4096):
        X[start : start + 4096] = np.array([column[start : start + 4096] for column in columns]).T
    return X
