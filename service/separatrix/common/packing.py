"""Named arrays as bytes: a line of JSON with each one's name, type and shape, and then their values."""

import math
from typing import Any

import numpy as np
import orjson
import zstandard
from numpy.typing import NDArray

from separatrix.common.schema import Floats, Integers

Arrays = dict[str, NDArray[Any]]


def join(arrays: Arrays) -> bytes:
    heading = orjson.dumps([(name, array.dtype.str, array.shape) for name, array in arrays.items()])
    return b"".join([heading, b"\n", *(array.ravel().data for array in arrays.values())])


def split(data: bytes) -> Arrays:
    """Return the arrays that `join` wrote, as read-only views of `data`.

    >>> split(join({"a": np.eye(1), "b": np.arange(2)}))
    {'a': array([[1.]]), 'b': array([0, 1])}
    """
    arrays = {}
    offset = data.index(b"\n") + 1
    for name, kind, shape in orjson.loads(data[:offset]):
        arrays[name] = np.frombuffer(data, kind, math.prod(shape), offset).reshape(shape)
        offset += arrays[name].nbytes
    return arrays


def pack(arrays: Arrays, level: int = 1) -> bytes:
    return zstandard.compress(join(arrays), level)


def unpack(data: bytes) -> Arrays:
    return {name: array.copy() for name, array in split(zstandard.decompress(data)).items()}


def narrowed(counts: Integers) -> Integers:
    """Cast non-negative integers to the smallest type that holds them."""
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))


def aligned(shape: tuple[int, ...]) -> Floats:
    """Return zeros aligned to a cache line. In numpy's own arrays, half of all vector loads can straddle two lines.

    >>> aligned((2, 3)).ctypes.data % 64
    0
    """
    spare = np.zeros(math.prod(shape) + 8)
    return spare[-spare.ctypes.data % 64 // 8 :][: math.prod(shape)].reshape(shape)
