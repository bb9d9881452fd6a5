"""Serialises a table in pieces of a few megabytes, so that a database's limit on value size does not cap a dataset."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import zstandard
from scipy import sparse

from separatrix.common.memory import reserve
from separatrix.common.packing import Arrays, aligned, join, split
from separatrix.common.schema import Matrix, Notice, Schema
from separatrix.learning.compiled.rows import band as band_of
from separatrix.tables.libraries import pl
from separatrix.tables.table import Column, Decimal, Reading, ReadOptions, Table

PIECE_BYTES = 4 << 20
_SAMPLE_BYTES = 1 << 10
_SAMPLE_STEP = 64 << 10


class Heading(Schema):
    reading: Reading
    columns: list[Column]
    matrix_names: list[str]
    warnings: list[Notice]
    rows: int
    values: int | None
    """Stored values, if the matrix is sparse."""
    overrides: ReadOptions = ReadOptions()
    decimals: dict[str, Decimal] = {}
    declared: list[str] = []
    respelled: list[str] = []


def to_pieces(table: Table) -> Iterator[bytes]:
    """Yield a JSON heading, then bands of rows, each with its line numbers, its matrix, and its frame in Arrow."""
    X = table.matrix
    yield Heading(
        reading=table.reading,
        columns=table.columns,
        matrix_names=table.matrix_names,
        warnings=table.warnings,
        rows=len(table),
        values=X.nnz if X is not None and sparse.issparse(X) else None,
        overrides=table.overrides,
        decimals=table.decimals,
        declared=table.declared,
        respelled=table.respelled,
    ).model_dump_json().encode()  # fmt: skip
    height = max(64, PIECE_BYTES * len(table) // table.nbytes)
    for start in range(0, len(table), height):
        rows = slice(start, min(start + height, len(table)))
        # The oldest level copies out just this band's text, and is the one that every Arrow reader knows.
        frame = table.frame[rows].write_ipc_stream(None, compat_level=pl.CompatLevel.oldest())
        arrays = {"lines": table.lines[rows], "frame": np.frombuffer(frame.getbuffer(), np.uint8)}
        yield _compressed(join(arrays if X is None else arrays | _arrays(band_of(X, rows))), sparse.issparse(X))


def _arrays(band: Matrix) -> Arrays:
    if sparse.issparse(band):
        return {"values": band.data, "indices": band.indices.astype(np.int32, copy=False), "starts": band.indptr}
    return {"values": band}


def _compressed(band: bytes, is_sparse: bool) -> bytes:
    """Compress a band if a sample of it shrinks by half. Measurements hardly shrink, and are not worth the time.

    Sparse rows must shrink to a quarter, since compressing those that shrink less takes longer than fitting them.
    """
    sample = b"".join(band[start : start + _SAMPLE_BYTES] for start in range(0, len(band), _SAMPLE_STEP))
    return (
        zstandard.compress(band, 1)
        if (4 if is_sparse else 2) * len(zstandard.compress(sample, 1)) < len(sample)
        else band
    )


def _band(piece: bytes) -> Arrays:
    return split(zstandard.decompress(piece) if piece.startswith(zstandard.FRAME_HEADER) else piece)


def _frame(data: bytes) -> pl.DataFrame:
    """Read an Arrow stream, or an Arrow file, which is what the first release stored."""
    return pl.read_ipc(data) if data.startswith(b"ARROW1") else pl.read_ipc_stream(data)


def from_pieces(pieces: Iterable[bytes]) -> Table:
    stream = iter(pieces)
    heading = Heading.model_validate_json(next(stream))
    n = heading.rows
    d = len(heading.matrix_names)
    frames = []
    start = 0
    nbytes = 12 * n + (8 * n * d if heading.values is None else 12 * heading.values)
    reserve("Loading the dataset", nbytes)
    lines = np.empty(n, np.int64)
    starts = np.zeros(n + 1, np.int32)
    values = aligned((n, d) if heading.values is None else (heading.values,))
    indices = np.empty(heading.values or 0, np.int32)
    for band in map(_band, stream):
        nbytes += 2 * len(band["frame"])  # polars adds an index to text.
        reserve("Loading the dataset", nbytes)
        stop = start + len(band["lines"])
        lines[start:stop] = band["lines"]
        if heading.values is not None:
            stored = slice(starts[start], starts[start] + len(band["values"]))
            values[stored], indices[stored] = band["values"], band["indices"]
            starts[start : stop + 1] = band["starts"] + stored.start
        elif d:
            values[start:stop] = band["values"]
        frames.append(_frame(band["frame"].tobytes()))
        start = stop
    matrix = (
        None if not d else values if heading.values is None else sparse.csr_array((values, indices, starts), (n, d))
    )
    frame = pl.concat(frames)
    table = Table(heading.reading, frame, heading.columns, lines, matrix, heading.matrix_names, heading.warnings)
    return replace(
        table,
        overrides=heading.overrides,
        decimals=heading.decimals,
        declared=heading.declared,
        respelled=heading.respelled,
    )
