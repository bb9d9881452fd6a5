"""The compiled passes over delimited text: one takes off the quotes, and one finds the rows and counts their fields."""

from typing import NamedTuple, Self

import numba
import numpy as np

from separatrix.common.schema import Integers
from separatrix.jit import compiled, inline

UNIT = "\x1f"  # The ASCII unit separator, which ordinary text never contains.
_NEWLINE, _RETURN, _ZERO, _NINE, _SPACE, _TAB, _QUOTE, _N, _A, _UNIT = f'\n\r09 \t"NA{UNIT}'.encode()
_memchr = numba.types.ExternalFunction("memchr", numba.intp(numba.intp, numba.intc, numba.intp))


class Quoting(NamedTuple):
    separator: int
    quote: int
    escape: int  # It is -1 if there is none.
    has_whole_lines: bool  # Then no field holds a separator, and a quote that does not close before one is text.
    na_is_empty: bool  # This is for an NA without quotes.


class Rows(NamedTuple):
    """An entry for each line that is not blank."""

    positions: Integers  # This many records come before it.
    starts: Integers
    ends: Integers
    fields: Integers
    filled: Integers  # These are its fields up to the last one that is not blank.

    @classmethod
    def of(cls, data: bytes, separator: str, skip: int, most: int, *, empty_rows: bool = False) -> Self:
        """Find the first `most` rows after `skip` lines. With `empty_rows`, a line of only separators is a row."""
        found = np.empty((5, most), np.int64)
        count = _find_rows(np.frombuffer(data, np.uint8), ord(separator), skip, empty_rows, found)
        return cls(*found[:, :count])


def survey(data: bytes, separator: str) -> tuple[int, bool]:
    """Return the number of lines, and whether any field starts with a zero and another digit."""
    breaks, has_zeros = _survey(np.frombuffer(data, np.uint8), ord(separator))
    return breaks + (not data.endswith(b"\n")), has_zeros or (data[:1] == b"0" and data[1:2].isdigit())


def with_newlines(data: bytes) -> bytes:
    """Turn each \\r\\n or \\r into \\n. Python replaces a single byte many times faster than a pair."""
    if _has_lone_returns(np.frombuffer(data, np.uint8)):
        return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data.replace(b"\r", b"")


def warm_splitting() -> None:
    with_newlines(b"a")
    survey(b"a", ",")
    Rows.of(b"a", ",", 0, 1)
    unquote(np.frombuffer(b"\n", np.uint8), Quoting(0, 0, 0, False, False), np.empty(1, np.uint8), np.empty(1, int))


@inline
def _count(text: Integers, byte: int) -> int:
    count = np.int32(0)
    for at in range(len(text)):
        count = np.int32(count + (text[at] == np.uint8(byte)))
    return count  # type: ignore[return-value]


@compiled
def _has_lone_returns(text: Integers) -> bool:
    found = text[-1] == _RETURN
    for at in range(len(text) - 1):
        found |= (text[at] == _RETURN) & (text[at + 1] != _NEWLINE)
    return bool(found)


@compiled
def _survey(text: Integers, separator: int) -> tuple[int, bool]:
    has_zeros = False
    for at in range(len(text) - 2):
        is_start = (text[at] == np.uint8(separator)) | (text[at] == _NEWLINE)
        has_zeros |= is_start & (text[at + 1] == _ZERO) & (text[at + 2] >= _ZERO) & (text[at + 2] <= _NINE)
    return _count(text, _NEWLINE), has_zeros


@inline
def _trimmed(line: Integers, separator: int) -> int:
    """Return the length of the line without its last separators and spaces, including U+00A0 and U+3000."""
    end = len(line)
    while end:
        if line[end - 1] in (separator, _SPACE, _TAB):
            end -= 1
        elif line[end - 1] == 0xA0 and line[end - 2] == 0xC2:
            end -= 2
        elif line[end - 1] == 0x80 and line[end - 2] == 0x80 and line[end - 3] == 0xE3:
            end -= 3
        else:
            break
    return end


@compiled
def _find_rows(text: Integers, separator: int, skip: int, empty_rows: bool, found: Integers) -> int:
    address = np.intp(text.ctypes.data)
    count = position = start = 0
    while start < len(text) and count < found.shape[1]:
        newline = _memchr(address + start, _NEWLINE, len(text) - start)
        end = newline - address if newline else len(text)
        line = text[start:end]
        length = _trimmed(line, separator)
        fields = 1 + _count(line, separator)
        if position >= skip and (length or (empty_rows and fields > 1)):
            filled = fields - _count(line[length:], separator) if length else 0
            for at, figure in enumerate((position, start, end, fields, filled)):
                found[at, count] = figure
            count += 1
        position += 1
        start = end + 1
    return count


@inline
def byte_at(text: Integers, at: int) -> int:
    return text[np.uintp(at)]  # type: ignore[no-any-return]  # An unsigned index needs no test for a negative one.


@inline
def _after_spaces(text: Integers, at: int) -> int:
    while byte_at(text, at) == _SPACE:
        at += 1
    return at


@inline
def _after_padding(text: Integers, at: int, separator: int) -> int:
    """Skip spaces if nothing else follows them in the field."""
    end = _after_spaces(text, at)
    return end if separator != _SPACE and byte_at(text, end) in (separator, _NEWLINE) else at


@inline
def _is_escape(text: Integers, at: int, quoting: Quoting) -> bool:
    """Return whether this byte escapes the next. Programs that write double quotes escape only those and itself."""
    return byte_at(text, at) == quoting.escape and (
        quoting.quote != _QUOTE or byte_at(text, at + 1) in (_QUOTE, quoting.escape)
    )


@inline
def _is_literal(text: Integers, at: int, quoting: Quoting) -> bool:
    """Return whether an opening quote is just text, since its field goes on after the closing quote or has none."""
    at += 1
    while byte_at(text, at) not in (quoting.separator, _NEWLINE):
        if byte_at(text, at) == _QUOTE and byte_at(text, at + 1) != _QUOTE:
            return byte_at(text, _after_padding(text, at + 1, quoting.separator)) not in (quoting.separator, _NEWLINE)
        at += 1 + (byte_at(text, at) == _QUOTE or _is_escape(text, at, quoting))
    return quoting.has_whole_lines


@compiled
def unquote(text: Integers, quoting: Quoting, output: Integers, lines: Integers) -> tuple[int, int]:
    """Write the records of `text`, which ends with a line break, with UNIT between fields and \\r for an inner break.

    Note the line on which each starts. Return the numbers of bytes and records, with -1 bytes if a quote is unclosed.
    """
    separator, quote, _, _, na_is_empty = quoting
    last = len(text) - 1
    at = size = count = line = 0
    while at <= last:
        line += 1
        if byte_at(text, _after_spaces(text, at)) == _NEWLINE:
            at = _after_spaces(text, at) + 1
            continue
        lines[count] = line
        start = size
        while True:
            is_padded = byte_at(text, at) == _SPACE and separator != _SPACE
            at = _after_spaces(text, at)
            if byte_at(text, at) == quote and not (quote == _QUOTE and _is_literal(text, at, quoting)):
                at += 1
                while byte_at(text, at) != quote or byte_at(text, at + 1) == quote:
                    at += at < last and (byte_at(text, at) == quote or _is_escape(text, at, quoting))
                    if at == last:
                        return -1, count
                    output[np.uintp(size)] = _RETURN if byte_at(text, at) == _NEWLINE else byte_at(text, at)
                    line += byte_at(text, at) == _NEWLINE
                    size += 1
                    at += 1
                at = _after_padding(text, at + 1, separator)
                if quote == _QUOTE and byte_at(text, at) not in (separator, _NEWLINE):
                    return -1, count
            elif na_is_empty and not is_padded and byte_at(text, at) == _N and byte_at(text, at + 1) == _A:
                at += 2 * (byte_at(text, at + 2) in (separator, _NEWLINE))
            while byte_at(text, at) != separator and byte_at(text, at) != _NEWLINE:
                at += _is_escape(text, at, quoting) and byte_at(text, at + 1) != _NEWLINE
                output[np.uintp(size)] = byte_at(text, at)
                size += 1
                at += 1
            at += 1
            # A lone "" is a row with an empty cell, which must not turn into a blank line.
            if byte_at(text, at - 1) == separator or size == start:
                output[np.uintp(size)] = _UNIT
                size += 1
            if byte_at(text, at - 1) == _NEWLINE:
                break
        output[np.uintp(size)] = _NEWLINE
        size += 1
        count += 1
    return size, count
