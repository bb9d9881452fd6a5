"""Probabilities from scores, and the score at which a probability is reached."""

import struct
import sys
from functools import lru_cache
from typing import Annotated

import numpy as np
from pydantic import Field

from separatrix.schema import Floats

Probability = Annotated[float, Field(ge=0, le=1)]


def sigmoid(scores: Floats) -> Floats:
    """Unlike a softmax over two classes, this form never falls through rounding as the score rises."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-scores))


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
    """Return the float64 that lies this many steps from zero."""
    magnitude: float = struct.unpack("d", struct.pack("q", abs(rank)))[0]
    return -magnitude if rank < 0 else magnitude
