"""A number clipped to its training range, so that an outlier cannot swamp the other features."""

from collections.abc import Mapping
from typing import Literal

from separatrix.features.design_matrix import CLIPPED, Axis
from separatrix.features.readers.base import DerivedTerm, Reader


class Clipped(DerivedTerm):
    """One feature: its column's number, kept between `low` and `high`. It takes the place of that number."""

    basis = CLIPPED

    type: Literal["clipped"] = "clipped"
    column: str
    low: float
    high: float

    def axes(self, terms: Mapping[str, Reader]) -> list[Axis]:
        return [Axis(self.column, [self.low, self.high])]

    def feature_names(self, terms: Mapping[str, Reader]) -> list[str]:
        return [self.column]
