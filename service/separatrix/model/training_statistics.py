"""Statistics of the training rows, stored in a snapshot so that explanations need no training data."""

from typing import Annotated

import numpy as np
from pydantic import Field

from separatrix.common.schema import Count, Integers, ListOf, Omissible, Schema, Vector
from separatrix.features.feature_map import FeatureMap

Magnitude = Annotated[float, Field(ge=0)]
Counts = Annotated[Integers, ListOf(Annotated[int, Field(ge=0, le=2**53)], np.int64)]


class Spread(Schema):
    """The range and dispersion of a column of numbers or dates in the training data."""

    low: float
    high: float
    deviation: Magnitude
    """The mean absolute deviation from the value that fills the column's empty cells."""


class TrainingStatistics(Schema):
    """Statistics of the rows that the model was first trained on. Each row counts by its weight."""

    rows: Count
    means: Omissible[Vector] = None
    """The mean of each feature. It is left out if the means are the values that fill empty cells."""
    spreads: dict[str, Spread] = {}
    """By column. A very wide model keeps only those of its most important columns."""
    word_rows: dict[str, Counts] = {}
    """For each text column, how many rows have each word."""
    importances: list[list[Magnitude]] = []
    """A row for each term whose importance does not follow from the other fields, a column for each hyperplane."""

    def fits(self, feature_map: FeatureMap, K: int) -> bool:
        has_means = feature_map.means_are_fills if self.means is None else len(self.means) == feature_map.width
        words = {term.column: len(term.values) for term in feature_map.text_readers.values()}
        return (
            has_means
            and set(feature_map.columns).issuperset(self.spreads)
            and {name: len(counts) for name, counts in self.word_rows.items()} == words
            and list(map(len, self.importances)) == [K] * len(feature_map.compound_terms)
        )
