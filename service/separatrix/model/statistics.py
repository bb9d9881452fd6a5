"""Statistics of the training rows, stored in a snapshot so that explanations need no training data."""

from typing import Annotated

import numpy as np
from pydantic import Field

from separatrix.additive.axes import Categories, Empty, Line
from separatrix.additive.effects import EffectTable
from separatrix.common.schema import Count, Floats, Integers, ListOf, Omissible, Schema, Vector
from separatrix.features.feature_map import FeatureMap
from separatrix.model.drift.summary import Summary

Magnitude = Annotated[float, Field(ge=0)]
Magnitudes = Annotated[Floats, ListOf(Magnitude)]
Counts = Annotated[Integers, ListOf(Annotated[int, Field(ge=0, le=2**53)], np.int64)]


class Spread(Schema):
    """The range and dispersion of a column of numbers or dates in the training data."""

    low: float
    high: float
    deviation: Magnitude
    """The mean absolute deviation from the value that fills the column's empty cells."""


def measured_tables(feature_map: FeatureMap) -> list[int]:
    """Return the positions of the effect tables whose importance has to be summed row by row."""
    if feature_map.is_identity:
        return []
    simple = (Categories,) if feature_map.terms else (Categories, Line)
    terms = [term for term in feature_map.design.terms if not isinstance(term.axes[0], Empty)]
    return [at for at, term in enumerate(terms) if not isinstance(term.axes[0], simple)]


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

    purified: bool = Field(False, exclude_if=lambda purified: not purified)
    """Whether `importances` are those of purified effects. Without pairs, that makes no difference."""
    errors: Omissible[list[list[Magnitudes]]] = None
    """The standard error of each point of each effect table, by table and then by hyperplane."""
    summary: Omissible[Summary] = None
    """The distribution of each column, which new rows are compared with."""

    def ends(self, column: str) -> Floats:
        """Return the ends of a line's training range. They are one point if the column is constant."""
        return np.unique([self.spreads[column].low, self.spreads[column].high])

    def heights(self, table: EffectTable) -> Floats:
        """Return a table's effect at each point that is shown, for each hyperplane. A word shows its weight."""
        values = table.values * self.ends(table.term.name) if table.kind == "line" else table.values
        return values if table.kind == "words" else values + table.offset[:, None]

    def fits(self, feature_map: FeatureMap, K: int) -> bool:
        has_means = feature_map.means_are_fills if self.means is None else len(self.means) == feature_map.width
        words = {reader.column: reader.width for reader in feature_map.text_readers.values()}
        return (
            has_means
            and set(feature_map.columns).issuperset(self.spreads)
            and {name: len(counts) for name, counts in self.word_rows.items()} == words
            and list(map(len, self.importances)) == [K] * len(measured_tables(feature_map))
            and (self.errors is None or all(len(each) == K for each in self.errors))
            and (self.summary is None or self.summary.fits(feature_map, K))
        )
