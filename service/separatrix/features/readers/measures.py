"""Numbers that are written as text: times of day, durations, and numbers with a unit."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Literal, Self

from separatrix.common.schema import Floats, Omissible
from separatrix.features.readers.base import CellReader, Input, Reader
from separatrix.tables.libraries import pl
from separatrix.tables.parsing import cells
from separatrix.tables.parsing.distinct import Distinct
from separatrix.tables.parsing.numbers import GAPS
from separatrix.tables.parsing.quantities import (
    Amount,
    TwoReadings,
    commonest_unit,
    evident_mark,
    negative_side,
    parse_amount,
    unit_key,
)
from separatrix.tables.parsing.times import parse_duration, parse_time
from separatrix.tables.table import Decimal, Table


class Measure(Reader):
    """A number written as text. Tables and requests both use `parse`; a cell that is already a number is kept."""

    holds = "numbers"
    json_type = "text, a JSON number"

    type: Literal["time", "duration", "quantity"]

    @property
    @abstractmethod
    def wanted(self) -> str:
        """What a cell must be, as an error message names it."""

    @abstractmethod
    def parse(self, text: str) -> float:
        """Return the number that the text stands for. Raise ValueError if it cannot be read."""

    @property
    def input(self) -> Input:
        return {"name": self.column, "type": "number", "kind": self.type, "unit": "s"}

    @classmethod
    def read_columns(cls, table: Table, readers: Sequence[Self]) -> Iterator[Floats]:
        for reader in readers:
            column = table.cells(reader.column)
            values = reader.read_texts(table, column) if column.dtype == pl.String else column.cast(pl.Float64)
            yield values.to_numpy()

    def read_texts(self, table: Table, texts: pl.Series) -> pl.Series:
        """Parse a column of text, reading each distinct text once."""
        distinct = list(Distinct.of(texts).counted())
        parsed: list[float | None] = []
        for text in distinct:
            try:
                parsed.append(self.parse(text))
            except TwoReadings:
                cells.refuse(table, self.column, texts == text, "ambiguous_number", cells.TWO_NUMBERS)
            except ValueError:
                parsed.append(None)
        old = pl.Series(distinct, dtype=pl.String)
        values = texts.replace_strict(old, pl.Series(parsed, dtype=pl.Float64), default=None, return_dtype=pl.Float64)
        cells.refuse_odd(table, self.column, values, self.wanted)
        return values

    def cell_reader(self) -> CellReader:
        return self._read

    def _read(self, cell: Any) -> float:
        if type(cell) is float or type(cell) is int:
            return cell
        text = cells.json_text(cell)
        return math.nan if text is None or text.lower() in GAPS else self.parse(text)


class Time(Measure):
    """One feature: seconds since midnight."""

    type: Literal["time"] = "time"

    @property
    def wanted(self) -> str:
        return "a time of day, such as 14:30"

    def describe(self, value: float) -> str:
        return _clock(value, hour_digits=2)

    def parse(self, text: str) -> float:
        return parse_time(text)


class Duration(Measure):
    """One feature: seconds."""

    type: Literal["duration"] = "duration"
    takes_numbers: bool = True
    """Whether text without a unit is read as seconds. Beside cells such as `5 min`, that would be a guess."""

    @classmethod
    def of(cls, table: Table, column: str) -> Self:
        return cls(column=column, takes_numbers=table.cells(column).dtype != pl.String)

    @property
    def wanted(self) -> str:
        return "a duration, such as 1:30:00 or 90 min"

    def describe(self, value: float) -> str:
        return _clock(value, hour_digits=1)

    def parse(self, text: str) -> float:
        if (self.takes_numbers or text == "0") and (amount := parse_amount(text)) and not (amount.unit or amount.side):
            return amount.value(None if "," in text else ".")
        return parse_duration(text)


class Quantity(Measure):
    """One feature: the number before the unit. A bare number is in that unit too."""

    type: Literal["quantity"] = "quantity"
    unit: str = ""
    decimal: Decimal | None = None
    negative: Omissible[Literal["dr", "cr"]] = None
    """The side of an account that is below zero. If absent, DR and CR are units like any other."""

    @classmethod
    def of(cls, table: Table, column: str) -> Self:
        texts = cells.texts(table, column)
        amounts = _amounts(texts)
        decimal = evident_mark(amounts) or table.reading.decimal
        # As among plain numbers, 1.234 is a fraction unless the file has semicolons.
        if not decimal and table.reading.delimiter != ";" and not texts.str.contains(",", literal=True).any():
            decimal = "."
        negative = negative_side(amounts)
        unit = commonest_unit(amount.unit if negative else amount.unit + amount.side for amount in amounts)
        return cls(column=column, unit=unit, decimal=decimal, negative=negative)

    @property
    def wanted(self) -> str:
        return f"a number in {self.unit}, the column's unit" if self.unit else "a number"

    @property
    def input(self) -> Input:
        return super().input | {"unit": self.unit}

    def describe(self, value: float) -> str:
        return f"{super().describe(value)} {self.unit}".rstrip()

    def parse(self, text: str) -> float:
        amount = parse_amount(text)
        if not amount:
            raise ValueError
        unit = amount.unit if self.negative else amount.unit + amount.side
        if unit and unit_key(unit) != unit_key(self.unit):
            raise ValueError
        value = amount.value(self.decimal)
        if self.negative and amount.side:  # The side decides, even if the amount has a sign too.
            return -abs(value) if amount.side[0].lower() == self.negative[0] else abs(value)
        return value

    def read_texts(self, table: Table, texts: pl.Series) -> pl.Series:
        """Parse the column.

        If its decimal mark is not the model's, 1,234 is ambiguous unless the request says which.
        """
        decimal = cells.new_decimal(table) if table.conventions else None
        if not decimal:
            is_doubtful = not table.overrides.decimal and evident_mark(_amounts(texts)) not in (None, self.decimal)
            decimal = None if is_doubtful else self.decimal
        return Measure.read_texts(self.model_copy(update={"decimal": decimal}), table, texts)


def _clock(value: float, hour_digits: int) -> str:
    """
    >>> _clock(34_200, 2), _clock(-90.25, 1)
    ('09:30:00', '-0:01:30.25')
    """
    minutes, seconds = divmod(round(abs(value), 9), 60)
    hours, minutes = divmod(int(minutes), 60)
    written = f"{seconds:012.9f}".rstrip("0").removesuffix(".")
    return f"{'-' if value < 0 else ''}{hours:0{hour_digits}}:{minutes:02}:{written}"


def _amounts(texts: pl.Series) -> list[Amount]:
    """Return the amounts parsed from an evenly spaced sample of the cells."""
    present = texts.drop_nulls()
    return list(filter(None, map(parse_amount, present.gather_every(1 + len(present) // 20_000))))
