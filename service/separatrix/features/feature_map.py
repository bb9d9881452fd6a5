"""The map φ from a row's columns to its features. It is fitted on the training rows and stored with the model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Annotated, Self

import numpy as np
from pydantic import AliasChoices, BeforeValidator, Field, field_validator, model_validator
from scipy import sparse

from separatrix.additive.axes import Empty, Line
from separatrix.additive.cells import Bags, Cells
from separatrix.additive.design import Design
from separatrix.additive.positions import has_gaps
from separatrix.additive.terms import Term, converted
from separatrix.common.memory import cell_bytes, reserve
from separatrix.common.schema import Flags, Floats, Matrix, Notice, Omissible, Schema
from separatrix.features.cell_warnings import Texts, check_cells, gap_warnings, out_of_range, word_warnings
from separatrix.features.encoded import Encoded
from separatrix.features.ranges import Range
from separatrix.features.readers import Number, Quantity, Reader, StoredReader, Text
from separatrix.features.readers.base import CellReader, Input, read_columns, side_by_side
from separatrix.features.sentinels import as_nan
from separatrix.features.sparse_matching import including
from separatrix.features.statistics import ColumnStatistics
from separatrix.limits import Limits
from separatrix.tables.parsing.cells import texts
from separatrix.tables.table import ColumnType, Conventions, Table


class FeatureMap(Schema):
    columns: list[str]
    fills: list[float]
    """For each column, the training mean that stands in for a missing number or date."""
    special: dict[str, StoredReader] = {}
    """The readers of the columns that are not plain numbers."""
    came_sparse: bool = False
    conventions: Omissible[Conventions] = None
    """How the training file was written. If absent, the format of each column is inferred from its cells."""
    terms: list[Annotated[Term, BeforeValidator(converted)]] = Field(
        [], exclude_if=lambda terms: not terms, validation_alias=AliasChoices("terms", "derived")
    )
    """Curves, pairs and the like. A column that has no term here has a line, one-hot categories or counts of words."""
    ranges: dict[str, Range] = Field({}, exclude_if=lambda ranges: not ranges)
    """The training range of each number and date. Sparse and very wide data has none."""

    @field_validator("special")
    @classmethod
    def _with_columns(cls, special: dict[str, Reader]) -> dict[str, Reader]:
        """Tell each reader its column, which a snapshot stores only as the key."""
        return {name: reader.replaced(column=name) for name, reader in special.items()}

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        names = set(self.columns)
        if not 0 < len(names) == len(self.columns) == len(self.fills) or not names.issuperset(self.special):
            raise ValueError("columns must be distinct, with one fill each, and include every special column")
        if not names.issuperset(self.ranges):
            raise ValueError("each range must be that of a column")
        # The compiled loop does not check bounds, and a snapshot may come from anywhere.
        alone = {
            term.name: term.axes[0] for term in self.terms if not (term.is_pair or isinstance(term.axes[0], Empty))
        }
        for term in self.terms:
            if not term.fits(self.reader_of, alone):
                raise ValueError(f"the term of {term.name} does not match its columns")
        return self

    @classmethod
    def fit(cls, statistics: ColumnStatistics) -> Self:
        special = {name: reader.fitted(statistics.counts[name]) for name, reader in statistics.readers.items()}
        return cls.model_validate(
            {
                "columns": statistics.columns,
                "fills": statistics.means.tolist(),
                "special": special,
                "came_sparse": statistics.is_sparse,
                "conventions": statistics.conventions,
                "ranges": statistics.ranges,
            }
        )

    def with_terms(self, terms: Sequence[Term]) -> Self:
        return self.replaced(terms=list(terms))

    def only(self, columns: list[str]) -> Self:
        """Return a map of just these columns, in their current order and with plain terms."""
        kept = self._positions_of(columns)
        names = [self.columns[j] for j in kept]
        special = {name: self.special[name] for name in names if name in self.special}
        ranges = {name: self.ranges[name] for name in names if name in self.ranges}
        fills = [self.fills[j] for j in kept]
        return self.replaced(columns=names, fills=fills, special=special, terms=[], ranges=ranges)

    def ranges_over(self, X: Matrix) -> dict[str, Range]:
        """Return the training ranges, widened to cover the rows of the feature matrix `X`."""
        ranges = dict(self.ranges)
        for term, span in zip(self.design.terms, self.design.spans, strict=True):
            if term.name in ranges and term.axes == [Line(column=term.name)]:
                values = X[:, span]
                reader = self.reader_of[term.name]
                ranges[term.name] = ranges[term.name].including(reader, float(values.min()), float(values.max()))
        return ranges

    def cells_of(self, columns: list[str], cells: Cells) -> Cells:
        """Return the part of `cells` that the map `self.only(columns)` would have read."""
        kept = self._positions_of(columns)
        values = cells.values[:, kept] if sparse.issparse(cells.values) else cells.values.take(kept, axis=1)
        return Cells(values, [bags for j, bags in zip(self.text_readers, cells.bags, strict=True) if j in kept])

    def _positions_of(self, columns: list[str]) -> list[int]:
        wanted = set(columns)
        return [j for j, name in enumerate(self.columns) if name in wanted]

    @cached_property
    def readers(self) -> list[Reader]:
        """The reader of each column."""
        return [self.special.get(name) or Number(column=name) for name in self.columns]

    @property
    def is_numeric(self) -> bool:
        """Whether every column is a plain number. Such a map may have too many columns to make a reader for each."""
        return not self.special

    @cached_property
    def is_identity(self) -> bool:
        """Whether the features are the columns themselves."""
        return self.is_numeric and not self.terms

    @cached_property
    def reader_of(self) -> Mapping[str, Reader]:
        return _Numbers(self.columns) if self.is_numeric else dict(zip(self.columns, self.readers, strict=True))

    @cached_property
    def means_are_fills(self) -> bool:
        """Whether each column is one feature, whose training mean is the column's fill."""
        return not self.terms and all(reader.holds == "numbers" for reader in self.special.values())

    @cached_property
    def learned_empties(self) -> frozenset[str]:
        """The columns in which an empty cell has an effect of its own, and so does not score as the mean does."""
        return frozenset(term.name for term in self.terms if isinstance(term.axes[0], Empty))

    def is_number(self, name: str) -> bool:
        """Return whether it has a column of this name, whose cells are read as numbers. Dates are."""
        return name in self.reader_of and self.reader_of[name].holds == "numbers"

    def type_of(self, name: str) -> ColumnType:
        return self.special[name].type if name in self.special else "number"

    @cached_property
    def features(self) -> list[str]:
        if self.is_identity:
            return self.columns
        return [name for term in self.design.terms for name in term.names(self.reader_of)]

    @property
    def width(self) -> int:
        """The number of features, computed without building their names."""
        return len(self.columns) if self.is_identity else self.design.width

    @cached_property
    def inputs(self) -> list[Input]:
        inputs: list[Input] = (
            [{"name": name, "type": "number"} for name in self.columns]
            if self.is_numeric
            else [reader.input for reader in self.readers]
        )
        if self.conventions and "," in (self.conventions.reading.decimal, *self.conventions.decimals.values()):
            for column in inputs:
                if column["type"] == "number" and self.conventions.decimal_of(column["name"]) == ",":
                    column["decimal"] = ","
        return inputs

    @cached_property
    def sentinels(self) -> list[float]:
        """The numbers that stand for an empty cell."""
        return self.conventions.missing.numbers if self.conventions else []

    @cached_property
    def design(self) -> Design:
        return Design(self.reader_of, np.array(self.fills), self.terms, self.is_numeric)

    @cached_property
    def _bounds(self) -> tuple[Floats, Floats]:
        """The floor and the ceiling of each column."""
        ranges = [self.ranges.get(name) for name in self.columns]
        floors = np.array([each.floor if each else -np.inf for each in ranges])
        return floors, np.array([each.ceiling if each else np.inf for each in ranges])

    @cached_property
    def is_measure(self) -> Flags:
        """For each feature, whether it is a number or a date in its own units."""
        return self.design.features_of(Line)

    @cached_property
    def cell_readers(self) -> list[CellReader]:
        return [reader.cell_reader() for reader in self.readers]

    @cached_property
    def text_readers(self) -> dict[int, Text]:
        """The readers of text, keyed by the position of their column."""
        return (
            {} if self.is_numeric else {j: reader for j, reader in enumerate(self.readers) if isinstance(reader, Text)}
        )

    def encode(self, table: Table, limits: Limits, *, quote: bool = True) -> Encoded:
        """Encode a table that has every column of this map, under its exact name.

        Warnings that will be stored with a model must not `quote` the cells.
        """
        texts = partial(self._texts, table) if quote and not self.is_numeric else None
        return self.expand(self.read(table, limits), texts=texts)

    def _texts(self, table: Table, j: int, rows: slice) -> list[str | None]:
        return texts(including(table, [self.columns[j]]), self.columns[j])[rows].to_list()

    def read(self, table: Table, limits: Limits) -> Cells:
        if table.matrix_names != self.columns:
            table = including(table, self.columns)
        if table.matrix is not None and self.is_numeric:
            return self.read_matrix(_matrix_columns(table, self.columns), limits)
        table = table.under(self.conventions)
        self.admit(len(table), limits)
        values = side_by_side(read_columns(table, self.readers), len(table), len(self.columns))
        return self.cells(values, Text.read_bags(table, list(self.text_readers.values())))

    def read_matrix(self, X: Matrix, limits: Limits) -> Cells:
        """Return the cells of `X`, whose columns are in this map's order. The map must have only plain numbers."""
        if self.terms:
            self.admit(X.shape[0], limits)
            X = X.toarray() if sparse.issparse(X) else X
        return self.cells(X)

    def cells(self, values: Matrix, bags: Sequence[Bags] = ()) -> Cells:
        """Wrap the values that the readers have read as `Cells`, replacing sentinels such as -999 with NaN."""
        if self.sentinels:
            reserve("Encoding the rows", 2 * cell_bytes(values.size))
            marked = as_nan(values, self.sentinels)
            if self.is_numeric:
                return Cells(marked)
            values = np.where([isinstance(reader, Number | Quantity) for reader in self.readers], marked, values)
        return Cells(values, bags)

    def admit(self, rows: int, limits: Limits) -> None:
        """Check the limit on this many encoded rows, and reserve their memory."""
        width = self.design.values_per_row
        limits.check("max_cells", rows * max(width, len(self.columns)), "Cells after encoding")
        reserve("Encoding the rows", cell_bytes(rows * len(self.columns)))

    def expand(self, cells: Cells, *, warn: bool = True, texts: Texts | None = None) -> Encoded:
        """Turn the cells into features. With `texts`, the warnings quote the values that the model does not know."""
        values, bags = cells
        if isinstance(values, np.ndarray):
            is_outside, has_empty = check_cells(values, *self._bounds)
            is_plain = self.is_identity and not has_empty
            encoded = Encoded(values, []) if is_plain else self._expanded(values, bags, warn, texts)
        else:
            is_outside = bool(self.ranges)
            encoded = self._expanded(values, bags, warn) if self.sentinels else Encoded(values, [])
        if warn and is_outside:
            rows, warnings = out_of_range(values, self.readers, self.ranges, *self._bounds)
            return replace(encoded, warnings=encoded.warnings + warnings, rows_out_of_range=rows)
        return encoded

    def _expanded(self, values: Matrix, bags: Sequence[Bags], warn: bool, texts: Texts | None = None) -> Encoded:
        warnings: list[Notice] = []
        if warn and (not isinstance(values, np.ndarray) or has_gaps(values, self.design.is_category)):
            warnings += gap_warnings(values, self.columns, self.design.is_category, self.learned_empties, texts)
        if bags and texts:
            warnings += word_warnings(values, self.columns, dict(zip(self.text_readers, bags, strict=True)), texts)
        return Encoded(values, warnings, design=self.design, texts=texts, bags=bags)

    def with_first_words(self, encoded: Encoded, sizes: Sequence[int]) -> Encoded:
        """Encode the rows again with only the first `sizes` words of each vocabulary.

        Words that were added later would change the norm of a tf-idf row.
        """
        if not encoded.bags:
            return encoded
        bags = []
        for (ends, words, counts), size in zip(encoded.bags, sizes, strict=True):
            kept = np.flatnonzero(words < size)
            bags.append(Bags(np.searchsorted(kept, ends), words[kept], counts[kept]))
        return replace(encoded, bags=bags)


class _Numbers(Mapping[str, Reader]):
    """The readers of columns that are all plain numbers. There may be millions, so each is made when it is needed."""

    def __init__(self, names: list[str]) -> None:
        self._names = names

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self._names)

    def __getitem__(self, name: str) -> Reader:
        if name not in self._known:
            raise KeyError(name)
        return Number(column=name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def _matrix_columns(table: Table, names: list[str]) -> Matrix:
    """Return the named columns of the table's matrix. The values are all finite, and a sparse matrix stays sparse."""
    X = table.matrix
    assert X is not None
    if table.matrix_names != names:
        reserve("Encoding the rows", 2 * table.nbytes)
        X = X[:, [table.positions[name] for name in names]]
        X = X.sorted_indices() if sparse.issparse(X) else X
    return X if sparse.issparse(X) else np.ascontiguousarray(X)
