"""The compiled loops that split the lines of a LIBSVM file. Their text must end with a line break."""

from typing import NamedTuple, Self

import numpy as np

from separatrix.common.schema import Floats, Integers
from separatrix.jit import compiled, inline
from separatrix.tables.formats.delimited_lines import byte_at

_NEWLINE, _SPACE, _TAB, _RETURN, _HASH, _COLON, _POINT, _PLUS, _MINUS, _ZERO, _NINE = b"\n \t\r#:.+-09"
_Q, _I, _D = b"qid"
_MOST_DIGITS = 18  # Any number of this many digits fits in an int64.
_POWERS_OF_TEN = np.array([float(10**power) for power in range(_MOST_DIGITS + 1)])


class Band(NamedTuple):
    """What `scan` fills. A value is hard if one division cannot round it correctly, and is then left as text."""

    values: Floats
    indices: Integers
    lines: Integers  # Each row is on this line of the band, from 0,
    counts: Integers  # and has this many pairs.
    labels: Integers  # This text has a line for each row.
    hard_text: Integers  # This text has a line for each hard value,
    hard_pairs: Integers  # which belongs here in `values`,
    hard_starts: Integers  # and whose pair starts here in the band's text.

    @classmethod
    def for_text(cls, text: Integers, line_count: int, values: Floats, indices: Integers) -> Self:
        lines, counts = np.empty((2, line_count), np.int64)
        labels, hard_text = np.empty((2, len(text)), np.uint8)
        return cls(values, indices, lines, counts, labels, hard_text, *np.empty((2, len(values)), np.int64))


def warm_scanning() -> None:
    text = np.frombuffer(b"\n", np.uint8)
    count_lines_and_colons(text)
    scan(text, Band.for_text(text, 1, np.empty(1), np.empty(1, np.int32)))


@compiled
def count_lines_and_colons(text: Integers) -> tuple[int, int]:
    lines = colons = 0
    for at in range(len(text)):
        lines += text[at] == _NEWLINE
        colons += text[at] == _COLON
    return lines, colons


@compiled
def scan(text: Integers, band: Band) -> tuple[int, int, int, int, int, int]:
    """Fill the band, up to the first field that is no pair.

    Return the numbers of rows, of bytes of labels, of hard values and of their bytes, then the largest index, and
    where that field starts or else -1.
    """
    at = line = rows = pairs = label_bytes = hard = hard_bytes = largest = 0
    while at < len(text):
        first_pair = pairs
        first_byte = label_bytes
        at = _after_spaces(text, at)
        while byte_at(text, at) != _NEWLINE and byte_at(text, at) != _HASH:
            digits = at + (byte_at(text, at) == _PLUS)
            index, colon = _whole_number(text, digits, 0)
            if colon > digits and byte_at(text, colon) == _COLON and not _ends_field(byte_at(text, colon + 1)):
                band.values[pairs], end = _easy_value(text, colon + 1)
                if end < 0:
                    end = _field_end(text, colon)
                    hard_bytes = _copy_line(text[colon + 1 : end], band.hard_text, hard_bytes)
                    band.hard_pairs[hard] = pairs
                    band.hard_starts[hard] = at
                    hard += 1
                if colon - digits > _MOST_DIGITS and _is_too_long(text[digits:colon]):
                    return rows, label_bytes, hard, hard_bytes, largest, at
                band.indices[pairs] = index
                largest = max(largest, index)
                pairs += 1
            else:
                end = _field_end(text, at)
                if pairs == first_pair and label_bytes == first_byte and _COLON not in text[at:end]:
                    label_bytes = _copy_line(text[at:end], band.labels, label_bytes)
                elif not _is_query_id(text, at, end):
                    return rows, label_bytes, hard, hard_bytes, largest, at
            at = _after_spaces(text, end)
        if pairs > first_pair or label_bytes > first_byte:
            if label_bytes == first_byte:
                label_bytes = _copy_line(text[:0], band.labels, label_bytes)
            band.lines[rows] = line
            band.counts[rows] = pairs - first_pair
            rows += 1
        while byte_at(text, at) != _NEWLINE:
            at += 1
        at += 1
        line += 1
    return rows, label_bytes, hard, hard_bytes, largest, -1


@inline
def _is_space(byte: int) -> bool:
    return byte == _SPACE or (_TAB <= byte <= _RETURN and byte != _NEWLINE)


@inline
def _ends_field(byte: int) -> bool:
    return _is_space(byte) | (byte == _NEWLINE) | (byte == _HASH)


@inline
def _after_spaces(text: Integers, at: int) -> int:
    while _is_space(byte_at(text, at)):
        at += 1
    return at


@inline
def _field_end(text: Integers, at: int) -> int:
    while not _ends_field(byte_at(text, at)):
        at += 1
    return at


@inline
def _whole_number(text: Integers, at: int, number: int) -> tuple[int, int]:
    """Append the digits that start here to `number`. Return it, and where they end."""
    while byte_at(text, at) >= _ZERO and byte_at(text, at) <= _NINE:
        number = 10 * number + (byte_at(text, at) - _ZERO)
        at += 1
    return number, at


@inline
def _easy_value(text: Integers, at: int) -> tuple[float, int]:
    """Return the plain decimal that starts here and where it ends, or -1 for its end if the field is anything else."""
    is_negative = byte_at(text, at) == _MINUS
    start = at + is_negative
    number, point = _whole_number(text, start, 0)
    end = point
    places = 0
    if byte_at(text, point) == _POINT:
        number, end = _whole_number(text, point + 1, number)
        places = end - point - 1
    if not (0 < point - start + places <= _MOST_DIGITS and number <= 2**53 and _ends_field(byte_at(text, end))):
        return 0.0, -1
    value = number / _POWERS_OF_TEN[places]  # Both are exact as floats, so the quotient is correctly rounded.
    return -value if is_negative else value, end


@inline
def _is_too_long(digits: Integers) -> bool:
    is_too_long = False
    for byte in digits[:-_MOST_DIGITS]:
        is_too_long |= byte != _ZERO
    return is_too_long


@inline
def _is_query_id(text: Integers, at: int, end: int) -> bool:
    if end - at <= 4 or (text[at], text[at + 1], text[at + 2], text[at + 3]) != (_Q, _I, _D, _COLON):
        return False
    return _whole_number(text, at + 4, 0)[1] == end


@inline
def _copy_line(field: Integers, lines: Integers, filled: int) -> int:
    for offset, byte in enumerate(field):
        lines[filled + offset] = byte
    lines[filled + len(field)] = _NEWLINE
    return filled + len(field) + 1
