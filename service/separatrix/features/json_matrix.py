"""Reads `{"x": [[1.5, 2], [3, null]]}` straight into a matrix, without a Python object for each number."""

import re

import numpy as np
from numpy.typing import NDArray

from separatrix.common.memory import reserve
from separatrix.common.schema import Floats, Integers
from separatrix.jit import compiled, inline

Bytes = NDArray[np.uint8]

_OPENING = re.compile(rb'[ \t\r\n]*\{[ \t\r\n]*"x"[ \t\r\n]*:[ \t\r\n]*\[(?=[ \t\r\n]*\[)')
_POWERS = np.array([float(10**k) for k in range(23)])  # These are the powers of ten that float64 holds exactly.
_MOST_LEFT = 1024  # Python reads up to this many numbers that the loop cannot round with certainty.
_OPEN, _CLOSE, _COMMA, _MINUS, _PLUS, _POINT, _ZERO, _NINE, _E, _N, _U, _L = b"[],-+.09enul"


def json_matrix(body: bytes, width: int) -> Floats | None:
    """Return the rows, with NaN for null. For any other body, valid or not, return None: it needs the full parser.

    >>> json_matrix(b'{"x": [[1.5, -2e3], [0, null]]}', 2).tolist(), json_matrix(b'{"x": [[1, true]]}', 2)
    ([[1.5, -2000.0], [0.0, nan]], None)
    """
    opening = _OPENING.match(body)
    last = body.rfind(b"}")  # The loop never passes a brace, so with this one it stays within the body.
    if not opening or last < opening.end() or body[last + 1 :].strip(b" \t\r\n"):
        return None
    rows = body.count(b"[") - 1
    if 2 * rows * width > len(body):
        return None
    reserve("Parsing the JSON", 8 * rows * width)
    X = np.empty((rows, width))
    left = np.empty((_MOST_LEFT, 4), np.int64)
    end, count = _read_rows(np.frombuffer(body, np.uint8), opening.end(), X, left)
    if end != last:
        return None
    if not count:
        return X
    for i, j, start, stop in left[:count].tolist():
        X[i, j] = float(body[start:stop])
    return None if np.isinf(X).any() else X


@compiled
def _read_rows(text: Bytes, at: int, X: Floats, left: Integers) -> tuple[int, int]:
    """Fill X. Return where the next token after the rows is, or −1, and how many numbers are noted in `left`."""
    count = 0
    n, d = X.shape
    for i in range(n):
        at = _past_spaces(text, at)
        if text[at] != _OPEN:
            return -1, 0
        for j in range(d):
            start = _past_spaces(text, at + 1)
            if text[start] == _N and text[start + 1] == _U and text[start + 2] == _L and text[start + 3] == _L:
                X[i, j] = np.nan
                at = start + 4
            else:
                at, X[i, j] = _number(text, start)
                if at < 0 or count == len(left):
                    return -1, 0
                if np.isnan(X[i, j]):
                    left[count, 0], left[count, 1], left[count, 2], left[count, 3] = i, j, start, at
                    count += 1
            at = _past_spaces(text, at)
            if text[at] != (_COMMA if j < d - 1 else _CLOSE):
                return -1, 0
        at = _past_spaces(text, at + 1)
        if text[at] != (_COMMA if i < n - 1 else _CLOSE):
            return -1, 0
        at += 1
    return _past_spaces(text, at), count


@inline
def _past_spaces(text: Bytes, at: int) -> int:
    while text[at] <= 32 and text[at] in (32, 10, 13, 9):
        at += 1
    return at


@inline
def _digits(text: Bytes, at: int, value: int) -> tuple[int, int]:
    """Append the digits at `at` to `value`. Return where they end, and the value, which stops growing at 10¹⁷."""
    while _ZERO <= text[at] <= _NINE:
        value = 10 * value + (text[at] - _ZERO) if value < 10**17 else value
        at += 1
    return at, value


@inline
def _number(text: Bytes, at: int) -> tuple[int, float]:
    """Return where a JSON number ends, or −1 if there is none, and its value, or NaN if that is uncertain."""
    is_negative = text[at] == _MINUS
    first = at + is_negative
    point, digits = _digits(text, first, 0)
    if point == first or (text[first] == _ZERO and point > first + 1):
        return -1, 0.0
    at = point
    places = 0
    if text[point] == _POINT:
        at, digits = _digits(text, point + 1, digits)
        places = at - point - 1
        if not places:
            return -1, 0.0
    if text[at] | 32 == _E:
        sign = text[at + 1]
        first = at + 1 + (sign in (_MINUS, _PLUS))
        at, exponent = _digits(text, first, 0)
        if at == first:
            return -1, 0.0
        places += exponent if sign == _MINUS else -exponent
    if digits >= 10**17 or not 0 <= places < len(_POWERS):
        return at, np.nan
    value = digits / _POWERS[places] if digits <= 2**53 else _quotient(digits, _POWERS[places])
    value *= 1 - 2 * is_negative
    return at, value + 0.0 if at == point else value  # The integer −0 is 0.


@inline
def _quotient(digits: int, power: float) -> float:
    """Return the float nearest to digits / power, or NaN if two are about equally near.

    The remainder of a first quotient is exact, by the product of Dekker (1971), and it gives a correction.
    """
    rounded = float(digits)
    quotient = rounded / power
    a, b = _halves(quotient)
    c, d = _halves(power)
    product = quotient * power
    error = a * c - product + a * d + b * c + b * d
    correction = (rounded - product - error + (digits - int(rounded))) / power
    nearest = quotient + correction * (1 - 1e-9)
    return nearest if nearest == quotient + correction * (1 + 1e-9) else np.nan


@inline
def _halves(value: float) -> tuple[float, float]:
    """Split a float into two of 26 bits each, whose products are exact."""
    scaled = value * (2**27 + 1)
    high = scaled - (scaled - value)
    return high, value - high
