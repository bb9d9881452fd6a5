"""Measures the unpacked size of a Parquet file from its page headers, and finds the types that polars lacks.

The footer and the headers are Thrift structs. The numbers of their fields are those of the format's parquet.thrift.
"""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET = range(1, 11)
_STRUCT = 12
_FIXED_LEN_BYTE_ARRAY = 7
_INTERVAL = 21
_LAST_KNOWN_LOGICAL_TYPE = 15


class DamagedFile(Exception):
    """The footer or the header of a page cannot be read."""


@dataclass
class Pages:
    nbytes: int = 0  # Once decompressed.
    values: int = 0  # With the nulls, and with each item of a list.
    fixed_bytes: int = 0  # The size of the values in fixed-length binary columns.
    # The columns that hold a type which polars lacks, and where in the file each such type is stated.
    unknown: dict[str, list[int]] = field(default_factory=dict)


def without_types(data: bytes, pages: Pages) -> bytes:
    """Hide the unknown types, for which polars would refuse the file. A reader skips a field of an unknown number."""
    if not pages.unknown:
        return data
    hidden = bytearray(data)
    for places in pages.unknown.values():
        for at in places:
            hidden[at] |= 0xF0  # These bits are the step from the last field's number.
    return bytes(hidden)


def measure_pages(data: bytes) -> Pages:
    """Sum the sizes in the page headers, which are what a reader allocates. The footer's totals may be false."""
    file = io.BytesIO(data)
    pages = Pages()
    try:
        file.seek(len(data) - 8 - int.from_bytes(data[-8:-4], "little"))
        footer = _struct(file)
        leaves = [element for element in footer[2][1:] if not element.get(5)]  # schema, num_children
        elements = iter(footer[2][1:])
        for column in elements:
            if places := list(_unknown_types(column, elements)):
                pages.unknown[column[4].decode()] = places
        unread = len(data)
        for row_group in footer[4]:
            for leaf, chunk in zip(leaves, row_group[1], strict=True):
                metadata = chunk[3]
                start = metadata.get(11) or metadata[9]  # dictionary_page_offset, data_page_offset
                length = metadata[7]  # total_compressed_size
                unread -= abs(length)
                if unread < 0:
                    raise ValueError("The columns overlap.")
                file.seek(start)
                while file.tell() < start + length:
                    header = _struct(file)
                    values = abs((header.get(5) or header.get(8) or {1: 0})[1])  # num_values of either data page
                    pages.nbytes += abs(header[2])  # uncompressed_page_size
                    pages.values += values
                    if leaf[1] == _FIXED_LEN_BYTE_ARRAY:
                        pages.fixed_bytes += values * abs(leaf[2])  # type_length
                    file.seek(abs(header[3]), io.SEEK_CUR)  # compressed_page_size
    except (LookupError, ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise DamagedFile from error
    return pages


def _unknown_types(element: dict[int, Any], later: Iterator[dict[int, Any]]) -> Iterator[int]:
    """Yield where an element of the schema, or one of its children, states a type that polars lacks."""
    logical = max(element.get(10, [0]))
    if element.get(6) == _INTERVAL or element.get(8, 0) > 38 or logical > _LAST_KNOWN_LOGICAL_TYPE:  # 8 is precision.
        yield element[-min(number for number in element if number >= 6)]
    for child in islice(later, element.get(5, 0)):
        yield from _unknown_types(child, later)


def _struct(file: io.BytesIO) -> dict[int, Any]:
    """Read a struct in Thrift's compact protocol, and return its fields by number. Key -n has where field n starts."""
    fields: dict[int, Any] = {}
    number = 0
    while byte := file.read(1)[0]:
        step, kind = divmod(byte, 16)
        start = file.tell() - 1
        number = number + step if step else _value(file, _I16)
        fields[-abs(number)] = start
        fields[abs(number)] = kind == _TRUE if kind in (_TRUE, _FALSE) else _value(file, kind)
    return fields


def _value(file: io.BytesIO, kind: int) -> Any:
    if kind in (_I16, _I32, _I64):
        zigzag = _varint(file)
        return (zigzag >> 1) ^ -(zigzag & 1)
    if kind == _STRUCT:
        return _struct(file)
    if kind == _BINARY:
        return file.read(_varint(file))
    if kind in (_LIST, _SET):
        count, item_kind = divmod(file.read(1)[0], 16)
        return [_value(file, item_kind) for _ in range(_varint(file) if count == 15 else count)]
    if kind in (_TRUE, _FALSE, _BYTE):
        return file.read(1)[0]
    if kind == _DOUBLE:
        return file.read(8)[7]  # The value is never used. Indexing checks that all 8 bytes are there.
    raise ValueError(f"Parquet uses no Thrift type {kind}.")


def _varint(file: io.BytesIO) -> int:
    value = 0
    for shift in range(0, 70, 7):
        byte = file.read(1)[0]
        value |= (byte & 127) << shift
        if byte < 128:
            return value
    raise ValueError("A number has over 64 bits.")
