"""A reader is fitted on a column, and reads its cells. Every kind of reader is registered here."""

from typing import Annotated

from pydantic import Field

from separatrix.features.readers.base import Reader
from separatrix.features.readers.category import Category
from separatrix.features.readers.choices import Choices
from separatrix.features.readers.date import Date
from separatrix.features.readers.measures import Duration, Measure, Quantity, Time
from separatrix.features.readers.number import Number
from separatrix.features.readers.text import Text
from separatrix.tables.table import ColumnType

READERS: dict[ColumnType, type[Reader]] = {
    "number": Number,
    "date": Date,
    "category": Category,
    "truth": Category,
    "text": Text,
    "choices": Choices,
    "time": Time,
    "duration": Duration,
    "quantity": Quantity,
}

# A snapshot stores every reader except those of the plain numbers, of which there may be millions.
StoredReader = Annotated[Category | Text | Choices | Date | Time | Duration | Quantity, Field(discriminator="type")]

__all__ = [
    "READERS",
    "Category",
    "Choices",
    "Date",
    "Measure",
    "Number",
    "Quantity",
    "Reader",
    "StoredReader",
    "Text",
    "Time",
]
