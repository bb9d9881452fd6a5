"""Tensors of the Open Inference Protocol: flat or nested JSON, or the bytes of its binary extension."""

import math
from itertools import chain
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from separatrix.errors import Invalid
from separatrix.limits import Limits
from separatrix.schema import Matrix, Schema, Whole
from separatrix.tables.encoding import Encoded, Encoding
from separatrix.tables.matrices import all_finite, numeric_rows
from separatrix.tables.values import encode_texts

Datatype = Literal[
    "FP64", "FP32", "FP16", "INT64", "INT32", "INT16", "INT8", "UINT64", "UINT32", "UINT16", "UINT8", "BYTES"
]


class InputTensor(Schema, extra="ignore"):
    name: Literal["x"]
    shape: Annotated[list[Annotated[Whole, Field(ge=1)]], Field(min_length=2, max_length=2)]
    datatype: Datatype
    """Numbers are the model's `features`. BYTES are its `columns`, written as in a file."""
    data: list[Any] | None = None
    """Flat or nested. Left out when the values follow the JSON as bytes."""


def encode_tensor(encoding: Encoding, tensor: InputTensor, raw: bytes, limits: Limits) -> Encoded:
    names = encoding.columns if tensor.datatype == "BYTES" else encoding.features
    if tensor.shape[1] != len(names):
        raise Invalid("shape_mismatch", f"x has {tensor.shape[1]} values a row, and the model needs {len(names)}.")
    limits.check("max_cells", size := math.prod(tensor.shape), "Cells in x")
    if tensor.data is None and tensor.datatype != "BYTES":
        return Encoded(_unpacked(tensor, raw), [])
    flat = _strings(raw) if tensor.data is None else tensor.data
    if flat and all(type(row) is list and len(row) == len(names) for row in flat):
        flat = list(chain.from_iterable(flat))
    if len(flat) != size:
        raise Invalid("shape_mismatch", f"The data of x does not fill its shape, {tensor.shape}.")
    rows = [flat[start : start + len(names)] for start in range(0, size, len(names))]
    return (
        encode_texts(encoding, rows, limits)
        if tensor.datatype == "BYTES"
        else Encoded(numeric_rows(rows, names, "x"), [])
    )


def _unpacked(tensor: InputTensor, raw: bytes) -> Matrix:
    kind = np.dtype(tensor.datatype.lower().replace("fp", "float")).newbyteorder("<")
    if len(raw) != math.prod(tensor.shape) * kind.itemsize:
        raise Invalid("shape_mismatch", f"{len(raw)} bytes do not fill {tensor.datatype} of shape {tensor.shape}.")
    return all_finite(np.frombuffer(raw, kind).reshape(tensor.shape).astype(np.float64))


def _strings(raw: bytes) -> list[Any]:
    """Each is four bytes of length, and then UTF-8."""
    texts, end = [], 0
    try:
        while end < len(raw):
            start = end + 4
            end = start + int.from_bytes(raw[end:start], "little")
            texts.append(raw[start:end].decode())
    except UnicodeError:
        end = -1
    if end != len(raw):
        raise Invalid("unreadable_text", "The bytes of x are not whole strings of UTF-8.")
    return texts
