"""Finds the second axis for plotting rows with many features. The first axis is the score."""

import numpy as np

from separatrix.common.schema import Floats, Matrix


def remaining_direction(X: Matrix, normal: Floats) -> Floats:
    """Return each row's coordinate along the direction of most variance that is orthogonal to `normal`.

    >>> abs(remaining_direction(np.array([[0.0, 1], [9, 3]]), np.array([1.0, 0]))).round(6).tolist()
    [1.0, 1.0]
    """
    unit = normal / (np.linalg.norm(normal) or 1)
    mean = X.mean(axis=0)
    direction = np.random.default_rng(0).normal(size=X.shape[1])
    for _ in range(50):  # This is power iteration, which keeps sparse rows sparse.
        direction -= unit * (unit @ direction)
        direction /= np.linalg.norm(direction) or 1
        places: Floats = X @ direction - mean @ direction
        direction = X.T @ places
    return places
