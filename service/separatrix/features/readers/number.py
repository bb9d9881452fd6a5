"""A plain number is read as itself."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Literal, Self

from separatrix.common.schema import Floats
from separatrix.features.readers.base import CellReader, Reader
from separatrix.tables.parsing.cells import number_columns
from separatrix.tables.table import Table


class Number(Reader):
    holds = "numbers"
    json_type = "a JSON number"

    type: Literal["number"] = "number"

    @classmethod
    def read_columns(cls, table: Table, readers: Sequence[Self]) -> Iterator[Floats]:
        return (values.to_numpy() for values in number_columns(table, [reader.column for reader in readers]))

    def cell_reader(self) -> CellReader:
        return _read_number


def _read_number(cell: Any) -> float:
    if type(cell) is float or type(cell) is int:
        return cell
    if cell is None:
        return math.nan
    raise TypeError
