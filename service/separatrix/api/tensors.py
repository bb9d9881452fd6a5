"""Tensors of the Open Inference Protocol: flat or nested JSON, or the bytes of its binary extension."""

import base64
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Annotated, Any, Literal

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import Field

from separatrix.common.errors import Invalid, listed, quoted
from separatrix.common.memory import reserve
from separatrix.common.schema import Schema, Whole
from separatrix.features.encoded import Encoded
from separatrix.features.feature_map import FeatureMap
from separatrix.features.request_rows import encode_columns, encode_rows
from separatrix.limits import Limits
from separatrix.tables.formats.matrices import all_finite, numeric_rows

Datatype = Literal[
    "FP64", "FP32", "FP16", "INT64", "INT32", "INT16", "INT8", "UINT64", "UINT32", "UINT16", "UINT8", "BOOL", "BYTES"
]

# The types that JSON values of a datatype may have. numpy's arrays of objects are sent as BYTES, and may hold numbers.
_NUMBERS: set[type] = {int, float, type(None)}
_JSON_TYPES: dict[str, set[type]] = {"BOOL": {bool, type(None)}, "BYTES": {str, bool, *_NUMBERS}}
# A value takes about this many bytes, as a Python object in a list and then in a table.
_BYTES_PER_OBJECT = 100


class InputParameters(Schema, extra="ignore"):
    binary_data_size: Annotated[Whole, Field(ge=0)] | None = None
    """How many of the bytes after the JSON are this tensor's."""
    content_type: Literal["np", "pd", "str", "datetime", "base64", "pd_json"] | None = None
    """The MLServer codec that wrote the values."""


class InputTensor(Schema, extra="ignore"):
    name: str
    shape: Annotated[list[Annotated[Whole, Field(ge=1)]], Field(min_length=1, max_length=2)]
    """[rows, values in a row]. A column is [rows] or [rows, 1]."""
    datatype: Datatype
    """Rows hold the model's `columns`, and BYTES are written as in a file. Without derived terms, rows of numbers may
    be its `features` instead."""
    parameters: InputParameters | None = None
    data: list[Any] | None = None
    """Flat or nested. null is an empty cell. Left out when the values follow the JSON as bytes."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_column(self) -> bool:
        return self.size == self.shape[0]


def encode_tensors(
    feature_map: FeatureMap, tensors: list[InputTensor], binary: memoryview, is_frame: bool, limits: Limits
) -> Encoded:
    """Encode input tensors as the model's features.

    `binary` holds the bytes after the JSON. With `is_frame`, even a single tensor is read as one column.
    """
    limits.check("max_cells", sum(tensor.size for tensor in tensors), "Cells in the inputs")
    chunks = list(_split(binary, tensors))
    text_bytes = sum(len(chunk) for tensor, chunk in zip(tensors, chunks, strict=True) if tensor.datatype == "BYTES")
    reserve("Reading the text of the tensors", 4 * text_bytes)
    first = tensors[0]
    # x is the name that the model's metadata gives to whole rows, so it is not taken for a column of that name.
    names_a_column = first.name != "x" and first.is_column and first.name in feature_map.columns
    if is_frame or len(tensors) > 1 or names_a_column:
        return encode_columns(feature_map, _columns(tensors, chunks), limits)
    return _encode_matrix(feature_map, first, chunks[0], limits)


def matrix_input(feature_map: FeatureMap) -> tuple[Datatype, int]:
    """Return the datatype and width of a tensor of whole rows. Callers never have to compute curves or pairs."""
    if not feature_map.terms:
        return "FP64", len(feature_map.features)
    return "FP64" if _takes_numbers(feature_map) else "BYTES", len(feature_map.columns)


def to_bytes(values: list[Any], datatype: str) -> bytes:
    """
    >>> to_bytes(["ab", "c"], "BYTES").hex(" ")
    '02 00 00 00 61 62 01 00 00 00 63'
    """
    if datatype != "BYTES":
        return np.array(values, _dtype(datatype)).tobytes()
    packed = {text: len(text.encode()).to_bytes(4, "little") + text.encode() for text in set(values)}
    return b"".join([packed[text] for text in values])


def _split(binary: memoryview, tensors: list[InputTensor]) -> Iterator[memoryview]:
    """Yield each tensor's bytes. A tensor with neither `data` nor a stated size takes all remaining bytes."""
    for tensor in tensors:
        stated = tensor.parameters.binary_data_size if tensor.parameters else None
        size = 0 if tensor.data is not None else len(binary) if stated is None else stated
        if size > len(binary):
            raise Invalid("shape_mismatch", f"The body ends before the {size} bytes of {quoted(tensor.name)} do.")
        yield binary[:size]
        binary = binary[size:]
    if binary:
        raise Invalid("shape_mismatch", f"The last {len(binary)} bytes belong to no input. Check binary_data_size.")


def _columns(tensors: list[InputTensor], chunks: list[memoryview]) -> dict[str, Sequence[Any]]:
    if repeated := [name for name, count in Counter(tensor.name for tensor in tensors).items() if count > 1]:
        raise Invalid("duplicate_column", f"The inputs repeat {listed(repeated)}. Send each column once.")
    rows = tensors[0].shape[0]
    for tensor in tensors:
        if tensor.shape not in ([rows], [rows, 1]):
            raise Invalid(
                "shape_mismatch",
                f"{quoted(tensor.name)} has the shape {tensor.shape}. Each input is one column here, so it needs "
                f"[{rows}] or [{rows}, 1].",
            )
    reserve("Reading the tensors", rows * len(tensors) * _BYTES_PER_OBJECT)
    return {tensor.name: _values(tensor, chunk) for tensor, chunk in zip(tensors, chunks, strict=True)}


def _encode_matrix(feature_map: FeatureMap, tensor: InputTensor, chunk: memoryview, limits: Limits) -> Encoded:
    # A flat tensor is one row, unless the model has only one column.
    width = 1 if len(tensor.shape) == len(feature_map.columns) == 1 else tensor.shape[-1]
    _, expected = matrix_input(feature_map)
    columns = feature_map.columns
    is_numbers = tensor.datatype != "BYTES" and not (tensor.datatype == "BOOL" and width == len(columns))
    if width != len(columns) and not (is_numbers and width == expected):
        needed = expected if is_numbers else len(columns)
        raise Invalid(
            "shape_mismatch",
            f"{quoted(tensor.name)} has {width} values a row, and the model needs {needed}. "
            f"Send the shape [rows, {needed}], or a tensor for each column, named for it.",
        )
    holds_features = is_numbers and width == expected and not (feature_map.is_numeric or feature_map.terms)
    needs_reading = not (holds_features or (is_numbers and _takes_numbers(feature_map)))
    if tensor.data is None and not needs_reading:
        reserve("Reading the tensors", 9 * tensor.size)
        X = all_finite(_array(tensor, chunk).reshape(-1, width).astype(np.float64))
        return Encoded(X, []) if holds_features else feature_map.expand(feature_map.read_matrix(X, limits))
    reserve("Reading the tensors", (tensor.size + tensor.size // width) * _BYTES_PER_OBJECT)
    values = _values(tensor, chunk)
    if needs_reading:
        return encode_columns(feature_map, {name: values[j::width] for j, name in enumerate(columns)}, limits)
    if tensor.datatype == "BOOL":
        values = [value if value is None else int(value) for value in values]
    rows = [values[start : start + width] for start in range(0, len(values), width)]
    if holds_features:  # Encoded features may not be null, unlike raw columns.
        return Encoded(numeric_rows(rows, feature_map.features, "x"), [])
    if feature_map.is_numeric:
        return encode_rows(feature_map, rows, limits)
    return feature_map.expand(feature_map.read_matrix(numeric_rows(rows, columns, "x", gaps=True), limits))


def _takes_numbers(feature_map: FeatureMap) -> bool:
    """Return whether every column is read as one number. Dates and durations count as numbers."""
    return all(reader.holds == "numbers" for reader in feature_map.special.values())


def _values(tensor: InputTensor, chunk: memoryview) -> list[Any]:
    """Return the tensor's values in row-major order, with None for an empty cell."""
    values = tensor.data
    if values is None:
        values = _strings(tensor, chunk) if tensor.datatype == "BYTES" else _numbers(tensor, chunk)
    elif len(tensor.shape) == 2 and all(type(row) is list and len(row) == tensor.shape[1] for row in values):
        values = list(chain.from_iterable(values))
    if len(values) != tensor.size:
        raise Invalid("shape_mismatch", f"The data of {quoted(tensor.name)} does not fill its shape, {tensor.shape}.")
    if tensor.datatype == "BYTES" and tensor.parameters:
        values = _decoded(tensor.name, values, tensor.parameters.content_type)
    allowed = _JSON_TYPES.get(tensor.datatype, _NUMBERS)
    if not allowed.issuperset(map(type, values)):
        i = next(i for i, value in enumerate(values) if type(value) not in allowed)
        raise Invalid(
            "odd_cell",
            f"Value {i} of {quoted(tensor.name)} is {quoted(values[i])}. It must be {tensor.datatype} or null.",
        )
    return values


def _decoded(name: str, values: list[Any], content_type: str | None) -> list[Any]:
    try:
        if content_type == "base64":
            return [base64.b64decode(value, validate=True).decode() for value in values]
        if content_type == "pd_json":  # MLServer uses this codec for a column that mixes text with numbers.
            return [orjson.loads(value) for value in values]
    except (ValueError, TypeError):
        raise Invalid(
            "unreadable_text", f"The values of {quoted(name)} are not UTF-8 in {content_type}. Check its content_type."
        ) from None
    return values


def _dtype(datatype: str) -> np.dtype[Any]:
    return np.dtype(datatype.lower().replace("fp", "float")).newbyteorder("<")


def _array(tensor: InputTensor, chunk: memoryview) -> NDArray[Any]:
    dtype = _dtype(tensor.datatype)
    if len(chunk) != tensor.size * dtype.itemsize:
        raise Invalid("shape_mismatch", f"{len(chunk)} bytes do not fill {tensor.datatype} of shape {tensor.shape}.")
    return np.frombuffer(chunk, dtype)


def _numbers(tensor: InputTensor, chunk: memoryview) -> list[Any]:
    """Decode a binary tensor of numbers. NaN becomes None, an empty cell, as in a data frame."""
    array = _array(tensor, chunk)
    if np.isinf(array).any():
        raise Invalid("not_a_number", f"{quoted(tensor.name)} holds an infinity. Send finite numbers, or NaN for none.")
    values: list[Any] = np.where(np.isnan(array), np.array(None), array).tolist()
    return values


def _strings(tensor: InputTensor, chunk: memoryview) -> list[Any]:
    """Decode a binary tensor of strings. Each string is a four-byte length followed by UTF-8."""
    texts: list[str] = []
    end = 0
    try:
        for _ in range(min(tensor.size, len(chunk) // 4)):
            start = end + 4
            end = start + int.from_bytes(chunk[end:start], "little")
            texts.append(str(chunk[start:end], "utf-8"))
    except UnicodeError:
        end = -1
    if end != len(chunk):
        raise Invalid(
            "unreadable_text", f"The bytes of {quoted(tensor.name)} are not {tensor.size} whole strings of UTF-8."
        )
    return texts
