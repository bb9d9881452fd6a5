"""Writes many rows of CSV or JSON at once, without a Python object for each field."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import orjson
from numpy.typing import NDArray

from separatrix.common.schema import Floats, Integers
from separatrix.jit import compiled, inline

Bytes = NDArray[np.uint8]


class Fields(NamedTuple):
    """The fields of one or more columns. Each is a span of `text`, and several may share one."""

    text: bytes
    starts: Integers  # (rows, columns)
    stops: Integers

    @classmethod
    def of(cls, fields: Sequence[bytes]) -> Self:
        """Return one column that has these fields."""
        sizes = np.fromiter(map(len, fields), np.int64, len(fields))[:, None]
        stops = sizes.cumsum(axis=0)
        return cls(b"".join(fields), stops - sizes, stops)

    @classmethod
    def of_numbers(cls, numbers: Floats, *, null: bool = False) -> Self:
        """Write a column or a matrix as JSON does. A number that is not finite is an empty field, or else `null`."""
        numbers = numbers.reshape(len(numbers), -1)
        text = orjson.dumps(numbers.ravel(), option=orjson.OPT_SERIALIZE_NUMPY)
        marks = np.concatenate([[0], np.flatnonzero(np.frombuffer(text, np.uint8) == ord(",")), [len(text) - 1]])
        starts = marks[:-1].reshape(numbers.shape) + 1
        stops = marks[1:].reshape(numbers.shape)
        return cls(text, starts, stops if null else np.where(np.isfinite(numbers), stops, starts))

    def at(self, rows: Integers, columns: Integers | int = 0) -> Self:
        """Return one column, of the fields at these places."""
        return type(self)(self.text, self.starts[rows, columns][:, None], self.stops[rows, columns][:, None])

    def replaced(self, rows: Integers, others: Self) -> Self:
        """Return this one column with the `others` in these rows."""
        starts = self.starts.copy()
        stops = self.stops.copy()
        starts[rows] = others.starts + len(self.text)
        stops[rows] = others.stops + len(self.text)
        return type(self)(self.text + others.text, starts, stops)


def written(columns: Sequence[Fields], between: Sequence[bytes]) -> bytes:
    """Return the rows one after another. `between` has what goes before each field of a row, and what ends the row.

    >>> written([Fields.of([b"a", b"b"]), Fields.of_numbers(np.array([0.5, np.nan]))], [b"<", b",", b">"])
    b'<a,0.5><b,>'
    """
    marks = np.cumsum([0, *map(len, between)])
    texts = [b"".join(between), *(each.text for each in columns)]
    offsets = np.repeat(np.cumsum([len(text) for text in texts[:-1]]), [each.starts.shape[1] for each in columns])
    starts = np.hstack([each.starts for each in columns])
    stops = np.hstack([each.stops for each in columns])
    output = np.empty(len(starts) * marks[-1] + stops.sum() - starts.sum(), np.uint8)
    _write(np.frombuffer(b"".join(texts), np.uint8), marks, offsets, starts, stops, output)
    return output.tobytes()


@compiled
def _write(text: Bytes, marks: Integers, offsets: Integers, starts: Integers, stops: Integers, output: Bytes) -> None:
    size = 0
    for i in range(len(starts)):
        for j in range(len(offsets)):
            size = _append(output, size, text[marks[j] : marks[j + 1]])
            size = _append(output, size, text[offsets[j] + starts[i, j] : offsets[j] + stops[i, j]])
        size = _append(output, size, text[marks[-2] : marks[-1]])


@inline
def _append(output: Bytes, size: int, part: Bytes) -> int:
    rest = output[size:]
    for at in range(len(part)):
        rest[at] = part[at]
    return size + len(part)
