"""Data that is already a matrix: inline JSON and numpy's files."""

from __future__ import annotations

import io
import math
import struct
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain, starmap
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from scipy import sparse

from separatrix.common.errors import Invalid, listed, quoted
from separatrix.common.memory import reserve
from separatrix.common.schema import Floats, Integers, Matrix
from separatrix.limits import Limits
from separatrix.tables.libraries import pl
from separatrix.tables.parsing.json_labels import checked
from separatrix.tables.source import Source
from separatrix.tables.sparse_columns import compacted, left_out_warnings
from separatrix.tables.table import Column, Format, Reading, Table, positional_names

_COLUMN_BYTES = 1_000
_DAMAGE = (ValueError, EOFError, MemoryError, OverflowError, SyntaxError, TokenError, zlib.error, zipfile.BadZipFile)


def matrix_table(
    format: Format,
    X: Matrix,
    y: pl.Series | None,
    names: list[str] | None = None,
    lines: Integers | None = None,
) -> Table:
    n, d = X.shape
    if not n or not d:
        raise Invalid("no_rows", f"x has {n} rows of {d} values. Send at least one row with one value.")
    if y is not None:
        check_label_count(n, len(y))
    reading = Reading(format=format, header=names is not None and format == "inline")
    if not names:
        X, names = compacted(X)
    frame = pl.DataFrame()
    columns = []
    if y is not None:
        target = next(name for name in ("y", "label", "y" * (1 + max(map(len, names)))) if name not in names)
        frame = y.to_frame(target)
        columns = [Column(name=target, type="category", missing=y.null_count())]
    table = Table(reading, frame, columns, np.arange(n) if lines is None else lines, X, names)
    return replace(table, warnings=left_out_warnings(table)) if sparse.issparse(X) else table


def inline_matrix(x: Sequence[Any]) -> Floats:
    return numeric_rows(x, positional_names(len(x[0]) if x and isinstance(x[0], list) else 0), "dataset.x")


def labelled_matrix(X: Floats, y: Sequence[object], names: list[str] | None) -> Table:
    if names is not None:
        check_feature_names(names, X.shape[1])
    return matrix_table("inline", X, pl.Series(checked(y, "dataset.y")), names)


def check_label_count(rows: int, labels: int) -> None:
    if labels != rows:
        raise Invalid("shape_mismatch", f"x has {rows} rows but y has {labels} labels. Give one label for each row.")


def check_feature_names(names: list[str], width: int, what: str = "feature_names") -> None:
    if len(names) != width:
        raise Invalid("shape_mismatch", f"{what} has {len(names)} names, but rows have {width} values.")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise Invalid("duplicate_column", f"{what} repeats {listed(repeated)}. Give each its own name.")


def numeric_rows(rows: Sequence[Any], names: list[str], place: str, *, gaps: bool = False) -> Floats:
    """Convert JSON rows to a matrix, refusing booleans and text. With `gaps`, null becomes NaN."""
    width = len(names)
    check_widths(rows, width, place)
    with suppress(struct.error):  # `struct` is by far the fastest conversion. It accepts only numbers and booleans.
        X = np.ndarray((len(rows), width), buffer=bytearray().join(starmap(struct.Struct(f"{width}d").pack, rows)))
        suspects = np.flatnonzero(((X == 0) | (X == 1)).any(axis=1)).tolist() if len(rows) > 8 else range(len(rows))
        if not any(bool in map(type, rows[i]) for i in suspects):
            return X
    allowed = {int, float, type(None)} if gaps else {int, float}
    if not allowed.issuperset(map(type, chain.from_iterable(rows))):
        i, j = next((i, j) for i, row in enumerate(rows) for j, v in enumerate(row) if type(v) not in allowed)
        raise Invalid(
            "not_a_number",
            f"{place}[{i}][{j}], column {quoted(names[j])}, is {quoted(rows[i][j])}. It must be a JSON number.",
        )
    return np.fromiter(chain.from_iterable(rows), np.float64, len(rows) * width).reshape(len(rows), width)


def check_widths(rows: Sequence[Any], width: int, place: str) -> None:
    for i, row in enumerate(rows):
        if type(row) is not list:
            raise Invalid("shape_mismatch", f"{place}[{i}] is {quoted(row)}. Send a list of rows, as [[1, 2]].")
        if len(row) != width:
            raise Invalid("shape_mismatch", f"{place}[{i}] has {len(row)} values, but each row needs {width}.")


def read_npy(data: bytes, source: Source) -> Table:
    size = math.prod(_header(io.BytesIO(data), len(data), "the .npy body")[0])
    source.admit_cells(size, peak=len(data) + 9 * size)
    return matrix_table("npz", _admit_columns(npy_matrix(data, source.limits), source), None)


def _admit_columns(X: Matrix, source: Source) -> Matrix:
    """Check the limits for a wide dense matrix, whose column names and descriptions can outweigh its values."""
    if (width := X.shape[1]) > source.limits.max_columns:
        reserve("Naming the columns", _COLUMN_BYTES * width)
        source.admit_cells(X.size, text_bytes=_COLUMN_BYTES * width, peak=0)
    return X


def npy_matrix(data: bytes, limits: Limits) -> Matrix:
    file = io.BytesIO(data)
    shape, is_fortran, dtype = _header(file, len(data), "the .npy body")
    size = math.prod(shape)
    reserve("Reading the file", 9 * size)
    with _reading("the .npy body"):
        array = np.frombuffer(data, dtype, size, file.tell()).reshape(shape, order="F" if is_fortran else "C")
    return all_finite(_floats(array, 2, limits))


def read_npz(data: bytes, source: Source) -> Table:
    """Read an .npz that holds `x` and `y`, or `y` and a CSR matrix as `scipy.sparse.save_npz` writes it."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {member.filename.removesuffix(".npy").lower(): member for member in archive.infolist()}
        sizes: dict[str, int] = {}

        def load(name: str) -> Any:
            with archive.open(members[name]) as member:
                sizes[name] = math.prod(_header(member, members[name].file_size, f"the array {name}")[0])
                # Numbers are widened to 8 bytes, and each label passes through a Python object.
                unpacked = sum(members[loaded].file_size for loaded in sizes)
                peak = unpacked + 9 * sum(sizes.values()) + 80 * sizes.get("y", 0)
                source.admit_cells(max(sizes.values()), peak=peak)
                member.seek(0)
                with _reading(f"the array {name}"):
                    return np.lib.format.read_array(member, allow_pickle=False)

        if "x" in members:
            X = _admit_columns(_floats(load("x"), 2, source.limits), source)
        elif {"data", "indices", "indptr", "shape"} <= members.keys():
            if "format" in members and load("format").tolist() not in ("csr", b"csr"):
                raise Invalid("unreadable_file", "The sparse matrix is not in CSR form. Save x.tocsr().")
            X = _csr(_floats(load("data"), 1, source.limits), load("indices"), load("indptr"), load("shape"))
            source.limits.check("max_sparse_index", X.shape[1], "Columns of the sparse matrix")
        else:
            raise Invalid("unreadable_file", f"An .npz needs the arrays x and y. It has {listed(members)}.")
        return matrix_table("npz", all_finite(X), _labels(load("y")) if "y" in members else None)


def _header(file: IO[bytes], nbytes: int, what: str) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """Return the shape, order and dtype of an .npy file. Refuse a header that claims more than `nbytes` of data."""
    with _reading(what):
        is_first_version = np.lib.format.read_magic(file) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        shape, is_fortran, dtype = read_header(file)
        if min(shape, default=0) < 0 or math.prod(shape) * max(1, dtype.itemsize) > nbytes:
            raise EOFError
    return shape, is_fortran, dtype


@contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise Invalid(
            "unreadable_file",
            f"Could not read {what}: it is damaged, or holds Python objects. Pickles are never loaded; "
            "save plain arrays of numbers or text.",
        ) from error


def _floats(array: Any, dimensions: int, limits: Limits) -> Floats:
    if array.dtype.kind not in "fiub" or array.ndim != dimensions:
        found = f"{array.ndim} dimensions of {array.dtype.name}"
        raise Invalid("shape_mismatch", f"x must be a matrix of real numbers, a row for each case. It has {found}.")
    limits.check("max_cells", array.size, "Cells in x")
    return np.require(array, np.float64, ["C", "A", "W"])


def _csr(values: Floats, indices: Any, starts: Any, shape: Any) -> Matrix:
    try:
        X = sparse.csr_array((values, indices, starts), shape=tuple(shape.tolist()))
        X.check_format(full_check=True)  # Kernels do not check bounds.
        if X.ndim != 2 or (np.diff(X.indptr) < 0).any():
            raise ValueError("indptr must not decrease, and the shape needs two numbers")
    except (ValueError, TypeError, OverflowError) as error:
        raise Invalid("unreadable_file", f"The sparse arrays do not form a CSR matrix: {error}.") from error
    X.sum_duplicates()
    return X


def all_finite(X: Matrix) -> Matrix:
    values = X if isinstance(X, np.ndarray) else X.data
    if not np.isfinite(values).all():
        at = int(np.argmin(np.isfinite(values)))
        i, j = divmod(at, X.shape[1]) if values is X else (np.searchsorted(X.indptr, at, "right") - 1, X.indices[at])
        raise Invalid("not_a_number", f"x[{i}][{j}] is {X[i, j]}. Every value must be a finite number.")
    return X


def _labels(y: Any) -> pl.Series:
    y = y[:, 0] if y.shape[1:] == (1,) else y
    if y.ndim != 1 or y.dtype.kind not in "fiubUS" or not y.dtype.itemsize:
        raise Invalid("shape_mismatch", f"y must be a list of labels. It is {y.dtype.name} of shape {y.shape}.")
    try:
        if y.dtype.kind == "i":
            return pl.Series(y.astype(np.int64))
        return pl.Series(checked((np.char.decode(y) if y.dtype.kind == "S" else y).tolist(), "y"))
    except UnicodeError as error:
        raise Invalid("invalid_label", "A label in y is not valid Unicode text.") from error
