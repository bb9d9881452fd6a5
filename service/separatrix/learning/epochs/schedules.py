"""How the learning rate falls from one epoch to the next."""

import math

from separatrix.jit import compiled

DECAY = {"constant": 0.0, "inverse": 1.0, "inverse_sqrt": 0.5}


@compiled
def rate_at(rate: float, decay: float, epoch: int) -> float:
    """Return rate / epoch^decay, with epochs counted from 1. It avoids `pow`, whose last bit varies by platform.

    >>> [rate_at(1.0, decay, 4) for decay in DECAY.values()]
    [1.0, 0.25, 0.5]
    """
    return rate / (epoch if decay == 1 else math.sqrt(epoch) if decay else 1.0)
