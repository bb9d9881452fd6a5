"""An indicator of a missing number or date. Filling the cell with the training mean would hide that information."""

from collections.abc import Mapping
from typing import Literal

from separatrix.features.design_matrix import IS_EMPTY, Axis
from separatrix.features.readers.base import DerivedTerm, Reader


class Empty(DerivedTerm):
    """One feature, which is 1 where its column's cell is empty."""

    basis = IS_EMPTY

    type: Literal["empty"] = "empty"
    column: str

    def axes(self, terms: Mapping[str, Reader]) -> list[Axis]:
        return [Axis(self.column, [])]

    def feature_names(self, terms: Mapping[str, Reader]) -> list[str]:
        return [f"{self.column} is empty"]
