"""Fractions that take any float they meet as the decimal that was typed for it.

The rules mix floats such as y = ±1.0 into their sums. A `fractions.Fraction` would then turn into a float.
"""

import math
from decimal import Decimal
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from separatrix.common.schema import Floats


class Exact:
    """A fraction. It is never reduced, since a sum's least common denominator already keeps it short.

    >>> float(typed(0.1) + 0.2), typed(1) / 3 * 3 == 1
    (0.3, True)
    """

    __slots__ = ("denominator", "numerator")

    def __init__(self, numerator: int, denominator: int) -> None:
        self.numerator = numerator
        self.denominator = denominator

    def __add__(self, other: Any) -> "Exact":
        other = other if type(other) is Exact else typed(other)
        p, q = self.denominator, other.denominator
        if p == q:
            return Exact(self.numerator + other.numerator, p)
        common = math.lcm(p, q)
        return Exact(self.numerator * (common // p) + other.numerator * (common // q), common)

    def __mul__(self, other: Any) -> "Exact":
        other = other if type(other) is Exact else typed(other)
        return Exact(self.numerator * other.numerator, self.denominator * other.denominator)

    __radd__ = __add__
    __rmul__ = __mul__

    def __sub__(self, other: Any) -> "Exact":
        return self.__add__(-other)

    def __truediv__(self, other: float) -> "Exact":
        """Divide by a positive number."""
        divisor = typed(other)
        return Exact(self.numerator * divisor.denominator, self.denominator * divisor.numerator)

    def __neg__(self) -> "Exact":
        return Exact(-self.numerator, self.denominator)

    def __abs__(self) -> "Exact":
        return Exact(abs(self.numerator), self.denominator)

    def _excess(self, other: Any) -> float:
        """Return a number with the sign of self − other."""
        if type(other) is not Exact:
            if math.isinf(other):
                return -float(other)
            other = typed(other)
        return self.numerator * other.denominator - other.numerator * self.denominator  # type: ignore[no-any-return]

    def __eq__(self, other: object) -> bool:
        return self._excess(other) == 0

    def __lt__(self, other: Any) -> bool:
        return self._excess(other) < 0

    def __le__(self, other: Any) -> bool:
        return self._excess(other) <= 0

    def __gt__(self, other: Any) -> bool:
        return self._excess(other) > 0

    def __ge__(self, other: Any) -> bool:
        return self._excess(other) >= 0

    def __bool__(self) -> bool:
        return self.numerator != 0

    def __float__(self) -> float:
        """Return the nearest float."""
        try:
            return self.numerator / self.denominator
        except OverflowError:
            raise FloatingPointError from None


@lru_cache(maxsize=1024)
def typed(number: float) -> Exact:
    """Return the shortest decimal that reads as this float."""
    return Exact(*Decimal(repr(float(number))).as_integer_ratio())


def as_typed(array: Floats) -> NDArray[Any]:
    return np.asarray(np.frompyfunc(typed, 1, 1)(array))


def is_exact(array: NDArray[Any]) -> bool:
    return array.dtype.kind == "O"


def nearest(array: ArrayLike) -> Floats:
    return np.asarray(array, np.float64)


def written(array: NDArray[Any]) -> NDArray[Any]:
    """Return a vector of exact numbers as text that can be stored. Python limits long decimal text, but not hex."""
    if not is_exact(array):
        return array
    numbers = [each if isinstance(each, Exact) else typed(each) for each in array]
    return np.array([f"{each.numerator:x}/{each.denominator:x}" for each in numbers], np.bytes_)


def read(array: NDArray[Any]) -> NDArray[Any]:
    """Undo `written`."""
    if array.dtype.kind != "S":
        return array
    return np.array([Exact(*(int(part, 16) for part in text.split(b"/"))) for text in array], object)
