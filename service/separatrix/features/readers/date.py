"""A date is read as its days since 1970."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from separatrix.common.schema import Floats
from separatrix.features.readers.base import CellReader, Reader
from separatrix.tables.parsing.cells import date_columns, distinct_texts, json_text
from separatrix.tables.parsing.dates import column_order, parse_date, parse_date_alone, parse_iso_date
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

    @classmethod
    def of(cls, table: Table, column: str) -> Self:
        order = column_order(distinct_texts(table, column).values, table.reading.date_order)
        return cls(column=column, order=order, is_settled=bool(table.conventions))

    @classmethod
    def read_columns(cls, table: Table, readers: Sequence[Self]) -> Iterator[Floats]:
        for as_written, alike in groupby(readers, lambda reader: reader.as_written):
            for values in date_columns(table, {reader.column: reader.order for reader in alike}, as_written):
                yield values.to_numpy()

    def describe(self, value: float) -> str:
        moment = np.datetime64(round(value * 86_400), "s")
        return str(moment).removesuffix("T00:00:00")

    def cell_reader(self) -> CellReader:
        return self._read

    def _read(self, cell: Any) -> float:
        text = json_text(cell)
        if text and (days := parse_iso_date(text, self.as_written)) is not None:
            return days
        if text is None or text.lower() in GAPS:
            return math.nan
        return (parse_date_alone if self.is_settled else parse_date)(text, self.order, self.as_written)
