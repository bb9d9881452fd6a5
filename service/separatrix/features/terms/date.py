"""A date is one feature: its days since 1970."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Literal, Self

from separatrix.features.design_matrix import VALUE
from separatrix.features.terms.base import CellReader, Term
from separatrix.schema import Floats
from separatrix.tables.parsing.cells import date_columns, json_text
from separatrix.tables.parsing.dates import parse_date
from separatrix.tables.parsing.numbers import GAPS
from separatrix.tables.table import DateOrder, Table


class Date(Term):
    """One feature: days since 1970."""

    basis = VALUE

    type: Literal["date"] = "date"
    order: DateOrder | None = None

    @classmethod
    def read_columns(cls, table: Table, terms: Sequence[Self]) -> Iterator[Floats]:
        return (values.to_numpy() for values in date_columns(table, {term.column: term.order for term in terms}))

    def cell_reader(self) -> CellReader:
        return self._read

    def _read(self, cell: Any) -> float:
        text = json_text(cell)
        return math.nan if text is None or text.lower() in GAPS else parse_date(text, self.order)
