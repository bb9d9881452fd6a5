"""A pair is the interaction of two columns: a small table of effects that neither column has alone."""

from collections.abc import Mapping
from itertools import product
from typing import Literal, Self

from pydantic import Field, model_validator

from separatrix.common.schema import Omissible, Schema
from separatrix.features.design_matrix import PRODUCT, VALUE, Axis
from separatrix.features.readers.base import DerivedTerm, Reader
from separatrix.features.readers.category import Category
from separatrix.features.readers.curve import Knots, knot_names


class Side(Schema):
    """One column of a pair: a few knots of a number or a date, or the commonest values of a category."""

    column: str
    knots: Omissible[Knots] = None
    categories: Omissible[list[str]] = Field(None, min_length=1)

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if (self.knots is None) == (self.categories is None):
            raise ValueError("a side has either knots or categories")
        return self

    def fits(self, term: Reader | None) -> bool:
        if isinstance(term, Category):
            return bool(self.categories) and set(term.values).issuperset(self.categories or [])
        return bool(self.knots) and term is not None and term.basis == VALUE

    def axis(self, term: Reader) -> Axis:
        if isinstance(term, Category):
            return Axis(self.column, [term.values.index(value) for value in self.categories or []])
        return Axis(self.column, self.knots or [])

    def names(self, term: Reader) -> list[str]:
        if self.knots:
            return knot_names(term, self.knots)
        return [f"{self.column}={value}" for value in self.categories or []]


class Pair(DerivedTerm):
    """One feature for each cell of the table, such as `age@37 × job=Clerk`: the product of those two features."""

    basis = PRODUCT

    type: Literal["pair"] = "pair"
    sides: list[Side] = Field(min_length=2, max_length=2)

    def axes(self, terms: Mapping[str, Reader]) -> list[Axis]:
        return [side.axis(terms[side.column]) for side in self.sides]

    def feature_names(self, terms: Mapping[str, Reader]) -> list[str]:
        return list(map(" × ".join, product(*(side.names(terms[side.column]) for side in self.sides))))

    def fits(self, terms: Mapping[str, Reader]) -> bool:
        return all(side.fits(terms.get(side.column)) for side in self.sides)
