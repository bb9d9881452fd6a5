"""A term is fitted on a column and produces features. Every kind of term is registered here."""

from typing import Annotated

from pydantic import Field

from separatrix.features.terms.base import DerivedTerm, Term
from separatrix.features.terms.category import Category
from separatrix.features.terms.clipped import Clipped
from separatrix.features.terms.curve import Curve
from separatrix.features.terms.date import Date
from separatrix.features.terms.empty import Empty
from separatrix.features.terms.measures import Duration, Measure, Quantity, Time
from separatrix.features.terms.number import Number
from separatrix.features.terms.pair import Pair
from separatrix.features.terms.text import Text
from separatrix.features.terms.weighted_text import WeightedText
from separatrix.tables.table import ColumnType

TERMS: dict[ColumnType, type[Term]] = {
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
StoredTerm = Annotated[Category | Text | Date | Time | Duration | Quantity, Field(discriminator="type")]

AnyDerivedTerm = Annotated[Clipped | Curve | Empty | Pair | WeightedText, Field(discriminator="type")]

__all__ = [
    "TERMS",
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
    "StoredTerm",
    "Term",
    "Text",
    "Time",
    "WeightedText",
]
