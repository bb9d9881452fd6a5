"""LIBSVM: a label and then index:value pairs on each line. It is read in bands of lines, and never made dense."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse

from separatrix.common.errors import Invalid, quoted
from separatrix.common.memory import reserve
from separatrix.common.schema import Integers
from separatrix.tables.formats.matrices import matrix_table
from separatrix.tables.libraries import pl
from separatrix.tables.source import Source
from separatrix.tables.sparse_columns import compacted
from separatrix.tables.table import Table

# Matches the first line of pairs, after any comments and all-zero rows. A table with times of day has more fields.
LOOKS_LIKE_LIBSVM = re.compile(
    rb"(?:[ \t]*+(?:#[^\n]*+|[+-]?[\d.]++)?[ \t]*+\n)*+[ \t]*+(?:[^\s,;:]++[ \t]++)?(?:qid:\d++[ \t]++)?"
    rb"(?:\d++:[^\s,;:]++[ \t]*+)++(?:#|\n|$)"
)
_BAND_BYTES = 4 << 20


def read_libsvm(data: bytes, source: Source) -> Table:
    most = data.count(b":")
    source.limits.check("max_cells", most, "Values in the file")
    # Reserve for all values and lines, and for the several copies of one band's text that parsing makes.
    reserve("Reading the file", 12 * most + 64 * data.count(b"\n") + 40 * min(len(data), _BAND_BYTES))
    values = np.empty(most)
    indices = np.empty(most, np.int32)
    filled = 0
    bands = []
    for rows in _bands(data):
        pairs = _pairs(rows)
        source.limits.check("max_sparse_index", pairs["index"].to_numpy().max(initial=0), "The largest index")
        stored = slice(filled, filled := filled + len(pairs))
        values[stored], indices[stored] = pairs["value"], pairs["index"]
        bands.append(rows.select("line", "label", count=pl.col("pairs").list.len()))
    rows = pl.concat(bands)
    values = values[:filled]
    indices = indices[:filled]
    zero_based = source.options.zero_based
    if zero_based is False and not indices.all():
        raise Invalid("odd_cell", "The file has the index 0, so it does not count from 1. Send zero_based=true.")
    first = 0 if zero_based or not indices.all() else 1
    indices -= first
    starts = np.append(0, np.cumsum(rows["count"].to_numpy())).astype(np.int32)
    X = sparse.csr_array((values, indices, starts), shape=(len(rows), indices.max(initial=0) + 1))
    X.sort_indices()
    lines = rows["line"].to_numpy().astype(np.int64)
    if not X.has_canonical_format:
        raise _repeated_index(X, lines, first)
    labels = rows["label"] if rows["label"].count() else None
    X, names = compacted(X, first)
    table = matrix_table("libsvm", X, labels, names, lines)
    return replace(table, reading=table.reading.model_copy(update={"zero_based": zero_based}))


def _bands(data: bytes) -> Iterator[pl.DataFrame]:
    """Yield about `_BAND_BYTES` of rows at a time, with the columns `line`, `label` and `pairs`."""
    start = 0
    line = 1
    text = pl.col("text").str.replace(r"#.*|\bqid:\d+", "").str.replace("#.*", "").str.strip_chars()
    label = text.str.extract(r"^([^\s:]+)(?:\s|$)")
    pairs = text.str.strip_prefix(label.fill_null("")).str.extract_all(r"\S+")
    while start < len(data):
        stop = data.find(b"\n", start + _BAND_BYTES) + 1 or len(data)
        reserve("Reading the file", 40 * (stop - start))  # One line may be far longer than a band.
        band = pl.read_lines(data[start:stop], name="text").with_row_index("line", line)
        yield band.filter(text != "").select("line", label=label, pairs=pairs)
        start = stop
        line = line + len(band)


def _pairs(rows: pl.DataFrame) -> pl.DataFrame:
    halves = pl.col("pairs").str.splitn(":", 2).struct
    pairs = (
        rows.lazy()
        .explode("pairs")
        .drop_nulls("pairs")
        .with_columns(index=halves[0].cast(pl.UInt64, strict=False), value=halves[1].cast(pl.Float64, strict=False))
        .collect()
    )
    odd = pairs.filter(pl.col("index").is_null() | ~pl.col("value").is_finite().fill_null(False))
    if len(odd):
        raise Invalid("odd_cell", f"Line {odd['line'][0]}: {quoted(odd['pairs'][0])} is not index:number, as in 3:0.5.")
    return pairs


def _repeated_index(X: sparse.csr_array, lines: Integers, first: int) -> Invalid:
    at = np.setdiff1d(np.flatnonzero(np.diff(X.indices) == 0) + 1, X.indptr)[0]
    line = lines[np.searchsorted(X.indptr, at, "right") - 1]
    return Invalid("odd_cell", f"Line {line} gives the index {X.indices[at] + first} twice. Give it once.")
