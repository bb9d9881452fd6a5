"""Text as tf-idf, so that neither a long text nor a common word counts for too much."""

import math
from collections.abc import Mapping
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from separatrix.common.schema import Floats, Integers, ListOf
from separatrix.features.design_matrix import WORDS, Axis, Bags
from separatrix.features.readers.base import DerivedTerm, Reader
from separatrix.features.readers.text import Text
from separatrix.jit import compiled


class WeightedText(DerivedTerm):
    """One feature for each word: (1 + log count) · idf, in rows of length 1. It takes the place of the counts."""

    basis = WORDS

    type: Literal["weighted_text"] = "weighted_text"
    column: str
    idf: Annotated[Floats, ListOf(Annotated[float, Field(gt=0, le=1e6)])]
    """For each word, 1 + log((1 + rows) / (1 + rows that have it))."""

    @classmethod
    def fit(cls, column: str, rows: float, rows_with_word: Floats) -> Self:
        return cls(column=column, idf=(1 + np.log((1 + rows) / (1 + rows_with_word))).tolist())

    def extended(self, idf: Floats) -> Self:
        return self.replaced(idf=np.append(self.idf, idf))

    def axes(self, terms: Mapping[str, Reader]) -> list[Axis]:
        return [Axis(self.column, [])]

    def feature_names(self, terms: Mapping[str, Reader]) -> list[str]:
        return terms[self.column].feature_names

    def fits(self, terms: Mapping[str, Reader]) -> bool:
        text = terms.get(self.column)
        return isinstance(text, Text) and len(text.values) == len(self.idf)

    def weigh(self, bags: Bags) -> Bags:
        weights = np.empty(len(bags.words))
        _tf_idf(bags.ends, bags.words, bags.weights, self.idf, weights)
        return Bags(bags.ends, bags.words, weights)


@compiled
def _tf_idf(ends: Integers, words: Integers, counts: Floats, idf: Floats, weights: Floats) -> None:
    for i in range(len(ends) - 1):
        squares = 0.0
        for at in range(ends[i], ends[i + 1]):
            weights[at] = (1 + math.log(counts[at])) * idf[words[at]]
            squares += weights[at] ** 2
        for at in range(ends[i], ends[i + 1]):
            weights[at] /= math.sqrt(squares)
