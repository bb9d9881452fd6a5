"""Probabilities from scores, and the labels that a threshold on them gives."""

import struct
import sys
from functools import lru_cache
from typing import Annotated

import numpy as np
from pydantic import Field

from separatrix.common.errors import Invalid
from separatrix.common.schema import Floats, Integers
from separatrix.learning.algorithms import ALGORITHMS
from separatrix.learning.hyperplanes import Decisions, decide
from separatrix.learning.run import Algorithm

Probability = Annotated[float, Field(ge=0, le=1)]

_SIGNS = np.array([[1.0, -1.0], [-1.0, 1.0]])  # The row is the position of the positive class.


def class_probabilities(algorithm: Algorithm, scores: Floats, positive: int) -> Floats | None:
    """Turn scores, with a column per hyperplane, into probabilities per class. Return None if there are none."""
    if not algorithm.probabilities:
        return None
    return sigmoid(scores * _SIGNS[positive]) if scores.shape[1] == 1 else algorithm.probabilities(scores)


def check_threshold_applies(algorithm: str, classes: int = 2) -> None:
    if algorithm in ALGORITHMS and not ALGORITHMS[algorithm].probabilities:
        raise Invalid(
            "invalid_threshold",
            f"A threshold is a probability, and {algorithm} gives none. Train with the algorithm logistic or auto.",
        )
    if classes > 2:
        raise Invalid(
            "invalid_threshold",
            f"A threshold is for two classes, and there are {classes}. Leave it out, and use the probabilities.",
        )


def decide_at(cutoff: float, scores: Floats, positive_classes: Integers, rows: Integers | None = None) -> Decisions:
    """Call `decide`, except that with two classes a row is positive exactly when its score is at least `cutoff`."""
    decisions = decide(scores, positive_classes, rows)
    if cutoff:
        compare = np.greater_equal if positive_classes[0] else np.less
        compare(decisions.scores, cutoff, out=decisions.classes)
    return decisions


def sigmoid(scores: Floats) -> Floats:
    """Return 1 / (1 + exp(−score)). Unlike a two-class softmax, this stays monotonic under rounding."""
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(-scores)))


@lru_cache(maxsize=1024)
def cutoff_of(threshold: float | None) -> float:
    """Return the least score whose probability is at least the threshold. The logit would miss it by rounding.

    >>> cutoff_of(None), round(cutoff_of(0.75), 6)
    (0.0, 1.098612)
    """
    if threshold is None:
        return 0.0
    [high] = struct.unpack("q", struct.pack("d", sys.float_info.max))
    low = -high
    while low < high:
        middle = (low + high) // 2
        if sigmoid(np.array([_float_at(middle)]))[0] >= threshold:
            high = middle
        else:
            low = middle + 1
    return _float_at(low)


def _float_at(rank: int) -> float:
    """Return the float64 that lies `rank` representable values from zero."""
    magnitude: float = struct.unpack("d", struct.pack("q", abs(rank)))[0]
    return -magnitude if rank < 0 else magnitude
