"""Brent's cycle detection, in constant memory."""

from separatrix.common.schema import Floats
from separatrix.jit import inline


@inline
def has_returned(state: Floats, landmark: Floats, epoch: int) -> bool:
    """Return whether the state after this epoch has been seen before.

    `landmark` holds a saved state, at first the initial one. It is replaced at epochs 1, 2, 4, …, so a cycle is found
    within three times the epochs that it takes to close.
    """
    for j in range(len(landmark)):
        if state[j] != landmark[j]:
            break
    else:
        return True
    if epoch & (epoch - 1) == 0:
        for j in range(len(landmark)):
            landmark[j] = state[j]
    return False
