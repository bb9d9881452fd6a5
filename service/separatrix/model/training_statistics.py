"""What a snapshot keeps of the training rows, so that reasons and effects need none of them at hand."""

from typing import Annotated

from pydantic import Field

from separatrix.features.feature_map import FeatureMap
from separatrix.schema import Omissible, Schema

Magnitude = Annotated[float, Field(ge=0)]


class Spread(Schema):
    """How the training values of a number or a date lie."""

    low: float
    high: float
    deviation: Magnitude
    """Their mean distance from the column's fill."""


class TrainingStatistics(Schema):
    """They describe the rows of the first fit. Each row counts once, whatever its weight."""

    rows: int = Field(ge=1, le=2**53)
    means: Omissible[list[float]] = None
    """The mean of each feature, unless those are the columns' fills."""
    spreads: dict[str, Spread] = {}
    """By column. A very wide model keeps only those of its most important columns."""
    word_rows: dict[str, list[Annotated[int, Field(ge=0, le=2**53)]]] = {}
    """For each text column, how many rows have each word."""
    importances: list[list[Magnitude]] = []
    """By term and hyperplane, for the terms whose importance does not follow from the other fields."""

    def fits(self, feature_map: FeatureMap, K: int) -> bool:
        has_means = feature_map.means_are_fills if self.means is None else len(self.means) == len(feature_map.features)
        words = {term.column: len(term.values) for term in feature_map.text_terms.values()}
        return (
            has_means
            and set(feature_map.columns).issuperset(self.spreads)
            and {name: len(counts) for name, counts in self.word_rows.items()} == words
            and list(map(len, self.importances)) == [K] * len(feature_map.compound_terms)
        )
