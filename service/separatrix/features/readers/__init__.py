"""A term is fitted on a column and produces features. Every kind of term is registered here."""

from typing import Annotated

from pydantic import Field

from separatrix.features.readers.base import DerivedTerm, Reader
from separatrix.features.readers.category import Category
from separatrix.features.readers.clipped import Clipped
from separatrix.features.readers.curve import Curve
from separatrix.features.readers.date import Date
from separatrix.features.readers.empty import Empty
from separatrix.features.readers.measures import Duration, Measure, Quantity, Time
from separatrix.features.readers.number import Number
from separatrix.features.readers.pair import Pair
from separatrix.features.readers.text import Text
from separatrix.features.readers.weighted_text import WeightedText
from separatrix.tables.table import ColumnType

READERS: dict[ColumnType, type[Reader]] = {
    "number": Number,
    "date": Date,
    "category": Category,
    "truth": Category,
    "text": Text,
    "time": Time,
    "duration": Duration,
    "quantity": Quantity,
}

# A snapshot stores every term except the plain numbers, of which there may be millions.
StoredReader = Annotated[Category | Text | Date | Time | Duration | Quantity, Field(discriminator="type")]

AnyDerivedTerm = Annotated[Clipped | Curve | Empty | Pair | WeightedText, Field(discriminator="type")]

__all__ = [
    "READERS",
    "AnyDerivedTerm",
    "Category",
    "Clipped",
    "Curve",
    "Date",
    "DerivedTerm",
    "Empty",
    "Measure",
    "Number",
    "Pair",
    "Quantity",
    "StoredReader",
    "Reader",
    "Text",
    "Time",
    "WeightedText",
]
