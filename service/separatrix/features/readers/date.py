"""A date is read as its days since 1970."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from separatrix.common.schema import Floats
from separatrix.features.centuries import first_year
from separatrix.features.readers.base import CellReader, Reader
from separatrix.tables.parsing.cells import date_columns, distinct_texts, json_text
from separatrix.tables.parsing.dates import DateStyle, Fields, column_order, date_fields, parse_date
from separatrix.tables.parsing.numbers import GAPS
from separatrix.tables.table import DateOrder, Table


class Date(Reader):
    """One feature: days since 1970."""

    holds = "numbers"

    type: Literal["date"] = "date"
    order: DateOrder | None = None
    is_settled: bool = False
    """Whether `order` is the column's own. Otherwise it is the file's, and the column's dates can overrule it."""
    as_written: bool = Field(False, exclude_if=lambda as_written: not as_written)
    """Whether a cell's zone is ignored, so that its hour is the one written. Otherwise it is converted to UTC."""
    first_year: int | None = Field(None, ge=1000, le=9000, exclude_if=lambda year: not year)
    """A year of two digits falls in the hundred that begin here. If absent, that is 1969, and 0001 has two digits."""

    @classmethod
    def of(cls, table: Table, column: str) -> Self:
        fields = deciding_fields(table, column)
        order = column_order(fields, table.reading.date_order)
        return cls(
            column=column, order=order, is_settled=bool(table.conventions), first_year=first_year(column, fields)
        )

    @cached_property
    def style(self) -> DateStyle:
        return DateStyle(self.order, self.as_written, self.first_year)

    @classmethod
    def read_columns(cls, table: Table, readers: Sequence[Self]) -> Iterator[Floats]:
        for _, alike in groupby(readers, lambda reader: reader.as_written):
            for values in date_columns(table, {reader.column: reader.style for reader in alike}):
                yield values.to_numpy()

    def describe(self, value: float) -> str:
        moment = np.datetime64(round(value * 86_400), "s")
        return str(moment).removesuffix("T00:00:00")

    def cell_reader(self) -> CellReader:
        return self._read

    def _read(self, cell: Any) -> float:
        text = json_text(cell)
        return math.nan if text is None or text.lower() in GAPS else parse_date(text, self.style)


def deciding_fields(table: Table, column: str) -> Fields:
    """Return the fields of the dates that decide a style. Of those that begin with the year, one a year is enough."""
    texts = distinct_texts(table, column).values
    return date_fields(texts.filter(~texts.str.contains("^[0-9]{4}") | texts.str.head(4).is_first_distinct()))
