"""A dataset as it was read: named, typed columns, and where each row stood in its file."""

from __future__ import annotations

import copy
import unicodedata
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any, Literal, NotRequired, Self

import numpy as np
from pydantic import Field
from scipy import sparse
from typing_extensions import TypedDict

from separatrix.common.errors import Invalid, listed, quoted
from separatrix.common.schema import Integers, Matrix, Notice, Schema
from separatrix.tables.libraries import pl
from separatrix.tables.parsing.distinct import Distinct
from separatrix.tables.parsing.missing import MissingValues
from separatrix.tables.parsing.vocabulary import Words

BasicType = Literal["number", "category", "text", "date"]
# These refine a basic type. The API shows the basic one as a column's `type`, and the finer one as its `kind`.
Kind = Literal["truth", "time", "duration", "quantity", "choices"]
ColumnType = Literal[BasicType, Kind]
Decimal = Literal[".", ","]
DateOrder = Literal["day_first", "month_first"]
Format = Literal["inline", "delimited", "xlsx", "xls", "ods", "parquet", "arff", "json", "jsonl", "libsvm", "npz"]

SPREADSHEETS = ("xlsx", "xls", "ods")


class ReadOptions(Schema):
    """Options for reading a file. Each is detected from the file unless it is given."""

    delimiter: Annotated[str, Field(pattern=r"^([\t !#-~]|tab|whitespace|none)$")] | None = None
    """One character, `tab`, `whitespace` for runs of spaces and tabs, or `none` for a single column."""
    decimal: Decimal | None = None
    date_order: DateOrder | None = None
    """How to read 01/02/2024."""
    header: bool | None = None
    skip_rows: Annotated[int, Field(ge=0, le=10**6)] | None = None
    """Lines above the header, or above the data if there is none."""
    header_rows: Annotated[int, Field(ge=0, le=30)] | None = None
    """Lines in the header. The names come from as many of them as it takes to tell the columns apart."""
    skip_footer: Annotated[int, Field(ge=0, le=10**6)] | None = None
    """Lines under the table, up to the last that is not blank. With 0, rows of totals are data too."""
    encoding: Annotated[str, Field(max_length=40)] | None = None
    sheet: str | None = None
    """A worksheet's name, or its number from 1."""
    zero_based: bool | None = None
    """Whether the indices of a LIBSVM file count from 0, as scikit-learn writes them, and not from 1."""

    @property
    def has_header(self) -> bool | None:
        return self.header if self.header_rows is None else self.header_rows > 0


class Reading(ReadOptions):
    """How a file was read."""

    format: Format
    gzip: bool = False
    checksums: list[int] = []
    """Those of the header's further lines and the footer's first, by which later files are seen to have them too."""

    @property
    def has_decimal_points(self) -> bool:
        """Whether 1.234 is a fraction. Files with semicolons come from countries where it may be a thousand."""
        return self.decimal == "." or (not self.decimal and self.delimiter != ";")


class Conventions(Schema):
    """How a model's training file was written. Later rows are read the same way, whatever rows they are sent with."""

    reading: Reading
    overrides: ReadOptions = ReadOptions()
    """The part of `reading` that the request gave."""
    decimals: dict[str, Decimal] = {}
    """The decimal mark of each column whose mark differs from the file's, or in which commas group digits."""
    truths: list[str] = []
    """The columns of numbers that hold just 0 and 1, and so take the spellings of truth values."""
    missing_values: list[str] = []

    @cached_property
    def missing(self) -> MissingValues:
        return MissingValues(self.missing_values)

    @cached_property
    def truth_columns(self) -> frozenset[str]:
        return frozenset(self.truths)

    def decimal_of(self, name: str) -> Decimal | None:
        return self.decimals.get(name, self.reading.decimal)


class Column(TypedDict):  # Not a model, since sparse data has a hundred thousand of them.
    name: str
    type: BasicType
    missing: int
    kind: NotRequired[Kind]


def described(name: str, type: ColumnType, missing: int) -> Column:
    match type:
        case "truth":
            return Column(name=name, type="category", missing=missing, kind=type)
        case "choices":
            return Column(name=name, type="text", missing=missing, kind=type)
        case "time" | "duration" | "quantity":
            return Column(name=name, type="number", missing=missing, kind=type)
    return Column(name=name, type=type, missing=missing)


def column_type(column: Column) -> ColumnType:
    return column.get("kind") or column["type"]


def folded(name: str) -> str:
    """Normalise a name for comparison, ignoring case, spaces and underscores.

    >>> folded(" Sepal  Length") == folded("sepal_length")
    True
    """
    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def positional_names(count: int) -> list[str]:
    return [f"x{position}" for position in range(1, 1 + count)]


@dataclass(frozen=True)
class Part:
    """Where a table stands in a dataset of several files."""

    number: int  # From 1.
    first_row: int
    types: dict[str, ColumnType]  # The dataset's type for each column that has a value in any part.


@dataclass(frozen=True, eq=False)
class Table:
    """The rows of a file. A matrix format keeps its values in `matrix`, and only its labels in `frame`."""

    reading: Reading
    frame: pl.DataFrame  # Float64 where that loses nothing, else String. Inline labels keep their type.
    columns: list[Column]  # These describe the columns of `frame`.
    lines: Integers  # (n,) each row's number in its source
    matrix: Matrix | None = None
    matrix_names: list[str] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    part: Part | None = None
    overrides: ReadOptions = field(default_factory=ReadOptions)  # The part of `reading` that the request gave.
    decimals: dict[str, Decimal] = field(default_factory=dict)  # As in `Conventions`.
    declared: list[str] = field(default_factory=list)  # The columns whose type the file states.
    respelled: list[str] = field(default_factory=list)  # In these columns, a fraction such as 2.5 is kept as 25e-1.
    conventions: Conventions | None = None  # Those of the reading model. If None, formats are inferred from the cells.
    verbatim: dict[str, list[Any]] = field(default_factory=dict)  # The included columns, as they were written.
    distinct: dict[object, Distinct] = field(default_factory=dict, init=False)  # `cells.distinct_texts` fills this.
    words: dict[object, list[Words]] = field(default_factory=dict, init=False)  # Kept from counting until encoding.

    def under(self, conventions: Conventions | None) -> Self:
        """Return the table as it is read by these conventions. Unlike `replace`, this keeps the index of names."""
        if conventions is self.conventions:
            return self
        table = copy.copy(self)
        vars(table).update(conventions=conventions, names=self.names, positions=self.positions)
        return table

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def names(self) -> list[str]:
        return self.matrix_names + self.frame.columns

    @cached_property
    def positions(self) -> dict[str, int]:
        return dict(zip(self.names, range(len(self.names)), strict=True))

    @cached_property
    def _by_folded_name(self) -> dict[str, str | None]:
        found: dict[str, str | None] = {}
        for name in self.names:
            found[folded(name)] = None if folded(name) in found else name
        return found

    @property
    def fixed_target(self) -> str | None:
        return self.frame.columns[0] if self.matrix is not None and self.frame.width else None

    @property
    def nbytes(self) -> int:
        stored = 0 if self.matrix is None else self.matrix.size * (12 if sparse.issparse(self.matrix) else 8)
        return int(self.frame.estimated_size() + self.lines.nbytes + stored + 200 * len(self.names))

    def find(self, name: str) -> str | None:
        """Return the name that matches exactly, or else the only one that differs in case or spacing, or None."""
        return name if name in self.positions else self._by_folded_name.get(folded(name))

    def require(self, name: str, role: str) -> str:
        """Find a column as `find` does, also accepting `first` and `last`. Raise Invalid if there is none."""
        found = self.find(name) or {"first": self.names[0], "last": self.names[-1]}.get(name)
        if found is None:
            raise Invalid(
                "unknown_column",
                f"{role} names {quoted(name)}, which is not a column. The columns are {listed(self.names)}."
                + (" No header was found; send header=true if there is one." if self.is_headerless else ""),
            )
        return found

    @property
    def is_headerless(self) -> bool:
        return self.matrix is None and self.reading.header is False

    def type_of(self, name: str) -> ColumnType:
        if self.part and name in self.part.types:
            return self.part.types[name]
        position = self.positions[name] - len(self.matrix_names)
        return "number" if position < 0 else column_type(self.columns[position])

    def is_empty(self, name: str) -> bool:
        if self.part:
            return name not in self.part.types
        return self.columns[self.positions[name] - len(self.matrix_names)]["missing"] == len(self)

    def cells(self, name: str) -> pl.Series:
        cells = self._stored_cells(name)
        return self.conventions.missing.emptied(cells) if self.conventions else cells

    def _stored_cells(self, name: str) -> pl.Series:
        position = self.positions[name]
        if self.matrix is None or position >= len(self.matrix_names):
            return self.frame.to_series(position - len(self.matrix_names))
        column = self.matrix[:, [position]]
        return pl.Series(name, (column.toarray() if sparse.issparse(column) else column).ravel())

    def place(self, row: int, name: str) -> str:
        units = {"delimited": "Line", "jsonl": "Line", "libsvm": "Line", "arff": "Line", "json": "Record"}
        unit = units.get(self.reading.format, "Row")
        start = f"Part {self.part.number}, {unit.lower()}" if self.part else unit
        return f"{start} {self.lines[row]}, column {quoted(name)}"

    def take(self, rows: Integers) -> Self:
        """Return a table of these rows, which must be distinct and in ascending order."""
        if len(rows) == len(self):
            return self
        matrix = None if self.matrix is None else self.matrix[rows]
        frame = self.frame[np.asarray(rows)] if self.frame.width else self.frame
        verbatim = {name: [cells[row] for row in rows] for name, cells in self.verbatim.items()}
        return replace(self, frame=frame, lines=self.lines[rows], matrix=matrix, verbatim=verbatim)

    def renamed(self, names: list[str]) -> Self:
        if names == self.names:
            return self
        inside = names[len(self.matrix_names) :]
        return replace(
            self,
            frame=self.frame.rename(dict(zip(self.frame.columns, inside, strict=True))),
            columns=[c | {"name": name} for c, name in zip(self.columns, inside, strict=True)],
            matrix_names=names[: len(self.matrix_names)],
            respelled=[names[self.positions[name]] for name in self.respelled if name in self.positions],
            verbatim={names[self.positions[name]]: cells for name, cells in self.verbatim.items()},
        )
