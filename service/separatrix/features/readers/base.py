"""The base class of all readers.

A reader reads each cell of its column as one float: the number itself, the position of a category, or NaN for an empty
cell. It does so for a table and for the rows of a request, and both ways give exactly the same float.
"""

import heapq
from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, ClassVar, NotRequired, Self, TypeVar

import numpy as np
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import TypedDict

from separatrix.additive.cells import Content
from separatrix.common.schema import Floats, Schema
from separatrix.jit import compiled
from separatrix.tables.libraries import pl
from separatrix.tables.table import BasicType, ColumnType, Kind, Table, described

_LINE = 8  # A cache line holds this many floats.

Value = TypeVar("Value", str, int)
# It raises TypeError for a JSON type that the column cannot hold, and ValueError for text that it cannot read.
CellReader = Callable[[Any], float]


class Input(TypedDict):
    name: str
    type: BasicType
    kind: NotRequired[Kind]
    unit: NotRequired[str]
    """The unit of a JSON number in this column."""
    decimal: NotRequired[str]
    """A comma, if the training file wrote this column's numbers with decimal commas."""
    categories: NotRequired[list[str]]
    choices: NotRequired[list[str]]


class Reader(Schema):
    holds: ClassVar[Content]
    json_type: ClassVar[str] = "text"  # What a request must send, as an error message names it.

    type: ColumnType
    column: SkipJsonSchema[str] = Field("", exclude=True)  # A snapshot keeps each reader under the name of its column.

    @classmethod
    def of(cls, table: Table, column: str) -> Self:
        """Return the unfitted reader, with what it needs to read the column, such as a unit."""
        return cls.model_validate({"column": column})

    def count_values(self, table: Table, column: str) -> Counter[str]:
        """Count the rows that have each category or word. Other kinds of reader count nothing."""
        return Counter()

    def fitted(self, counts: Counter[str]) -> Self:
        """Return the reader fitted to `counts`, the sum of `count_values` over the training rows."""
        return self

    @property
    def input(self) -> Input:
        return {"name": self.column, "type": described(self.column, self.type, 0)["type"]}

    @property
    def levels(self) -> list[str]:
        """Its categories or its words."""
        return []

    @property
    def width(self) -> int:
        return len(self.levels)

    def describe(self, value: float) -> str:
        """Format a value that was read as a person would write it."""
        return f"{value:.12g}"

    def shown(self, value: float) -> float | str:
        """Return a value as a response shows it: numbers and quantities as numbers, and anything else as text."""
        return value if self.type in ("number", "quantity") else self.describe(value)

    @classmethod
    @abstractmethod
    def read_columns(cls, table: Table, readers: Sequence[Self]) -> Iterator[Floats]:
        """Yield the values of each reader's column. Readers of one kind work together, to share the cost."""

    @abstractmethod
    def cell_reader(self) -> CellReader:
        """Return a function from a JSON value to the float that `read_columns` would give for that cell."""


def commonest(counts: Mapping[Value, int], most: int) -> list[Value]:
    """Return the values with the highest counts, in sort order. Sort order also settles ties."""
    if len(counts) <= most:
        return sorted(counts)
    least = heapq.nlargest(most, counts.values())[-1]
    above = [value for value, count in counts.items() if count > least]
    tied = heapq.nsmallest(most - len(above), [value for value, count in counts.items() if count == least])
    return sorted(above + tied)


def nan_where_empty(cells: "pl.Series", values: Floats) -> Floats:
    return np.where(cells.is_null().to_numpy(), np.nan, values) if cells.has_nulls() else values


def read_columns(table: Table, readers: Sequence[Reader]) -> Iterator[Floats]:
    """Yield the values of each reader's column."""
    by_kind: dict[type[Reader], list[Reader]] = defaultdict(list)
    for reader in readers:
        by_kind[type(reader)].append(reader)
    values = {kind: kind.read_columns(table, group) for kind, group in by_kind.items()}
    return (next(values[type(reader)]) for reader in readers)


def side_by_side(columns: Iterator[Floats], height: int, width: int) -> Floats:
    """Write the columns into a matrix. Only enough of them to fill a cache line of each row are held at once."""
    X = np.empty((height, width))
    for first in range(0, width, _LINE):
        band = [np.ascontiguousarray(column, float).view() for column in islice(columns, _LINE)]
        for column in band:
            column.flags.writeable = False  # The loop is compiled for one type of array.
        _write_band(X, first, tuple((band * _LINE)[:_LINE]))
    return X


@compiled
def _write_band(X: Floats, first: int, band: tuple[Floats, ...]) -> None:
    for i in range(len(X)):
        row = X[i, first : first + _LINE]
        for j in range(_LINE):  # A fixed count lets the compiler unroll the loop.
            if j < len(row):
                row[j] = band[j][i]
