"""What a snapshot keeps of the training rows' distribution: a histogram of each column, over a sample of the rows."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from separatrix.common.schema import Floats, Omissible, Schema
from separatrix.features.feature_map import FeatureMap
from separatrix.model.drift.loops import MOST_EDGES, RARE_GROUPS

MOST_COLUMNS = 256
MOST_CATEGORIES = 20

Tally = Annotated[int, Field(ge=0, le=2**40)]


class Histogram(Schema):
    """The bins of a number, or of the count of known words in a text. An edge is the first value of the next bin."""

    edges: list[float] = Field(min_length=2, max_length=MOST_EDGES)
    """No training value is below the first edge, or reaches the last."""
    counts: list[Tally]
    """The rows between each two edges."""
    means: list[float]
    """Their mean value."""
    quartiles: list[float] = Field(min_length=3, max_length=3)
    empty: Tally
    words: Omissible[Tally] = None
    """Of a text: the size of its vocabulary in training. Words that are learned later do not count as known."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not len(self.counts) == len(self.means) == len(self.edges) - 1 or self.edges != sorted(self.edges):
            raise ValueError("edges must ascend, with a count and a mean between each two")
        return self

    @property
    def total(self) -> int:
        return sum(self.counts) + self.empty


class CategoryCounts(Schema):
    common: list[Tally] = Field(max_length=MOST_CATEGORIES)
    """The positions of the commonest categories."""
    counts: list[Tally]
    rare: list[Annotated[float, Field(ge=0, le=2**40)]] = Field(min_length=RARE_GROUPS, max_length=RARE_GROUPS)
    """The rows of the other categories, which are dealt out to groups by their positions."""
    unknown: Tally
    """The rows whose category no other row has. As many new rows can be expected to have an unknown one."""
    empty: Tally
    known: Tally
    """How many categories there were in training."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if len(self.common) != len(self.counts) or any(at >= self.known for at in self.common):
            raise ValueError("each common category must be known, and have a count")
        return self

    @property
    def total(self) -> float:
        return sum(self.counts) + sum(self.rare) + self.unknown + self.empty


class Summary(Schema):
    effective_rows: float = Field(gt=0, le=2**53)
    """How many independent rows the sample is worth."""
    numbers: dict[str, Histogram] = Field(max_length=MOST_COLUMNS)
    """By column. A very wide model keeps only its most important columns."""
    categories: dict[str, CategoryCounts] = Field(max_length=MOST_COLUMNS)
    scores: Omissible[list[float]] = Field(None, min_length=1)
    """With two classes: evenly spaced quantiles of the score, which give the share of each label at any threshold."""
    label_shares: Omissible[list[Annotated[float, Field(ge=0, le=1)]]] = None
    """With more classes: the share of the rows that was given each. Neither is kept once the weights change."""

    def fits(self, feature_map: FeatureMap, K: int) -> bool:
        """Return whether it can be a summary of these columns. Compiled code reads it, and checks no bounds."""
        columns = self.numbers | self.categories
        if not columns or not set(feature_map.columns).issuperset(columns):
            return False
        readers = feature_map.reader_of
        return (
            all(each.total for each in columns.values())
            and all(
                readers[name].holds == ("numbers" if each.words is None else "words")
                and (each.words or 0) <= readers[name].width
                for name, each in self.numbers.items()
            )
            and all(
                readers[name].holds == "categories" and each.known <= readers[name].width
                for name, each in self.categories.items()
            )
            and (self.scores is None or K == 1)
            and (self.label_shares is None or len(self.label_shares) == K > 1)
        )

    def predicted_shares(self, cutoff: float, positive: int) -> Floats | None:
        """Return the share of the training rows that gets each label."""
        if self.scores is None:
            return None if self.label_shares is None else np.array(self.label_shares)
        share = np.mean(np.array(self.scores) >= cutoff)
        return np.where(np.arange(2) == positive, share, 1 - share)
