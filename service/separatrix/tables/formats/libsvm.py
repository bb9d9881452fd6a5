"""LIBSVM: a label and then index:value pairs on each line. It is read in bands of lines, and never made dense."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate

import numpy as np
from scipy import sparse

from separatrix.common.errors import Invalid, quoted
from separatrix.common.interruption import poll
from separatrix.common.memory import reserve
from separatrix.common.schema import Floats, Integers
from separatrix.learning.parallel import in_parallel, reserve_per_thread
from separatrix.tables.formats.libsvm_lines import Band, count_lines_and_colons, scan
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
_WIDE_SPACE = re.compile(r"[^\S\x00-\x7f]")
_PAIR = re.compile(rb"[^\s#]*")
_BAND_BYTES = 1 << 20


def read_libsvm(data: bytes, source: Source) -> Table:
    if not data.isascii():
        data = _WIDE_SPACE.sub(" ", data.decode()).encode()
    texts = list(_bands(data))
    line_counts, colons = zip(*in_parallel(count_lines_and_colons, texts), strict=True)
    source.limits.check("max_cells", sum(colons), "Values in the file")
    reserve("Reading the file", 12 * sum(colons) + 64 * sum(line_counts))
    values = np.empty(sum(colons))
    indices = np.empty(sum(colons), np.int32)
    first_lines = list(accumulate(line_counts, initial=1))
    offsets = list(accumulate(colons, initial=0))

    def read(at: int) -> pl.DataFrame | Invalid:
        room = slice(offsets[at], offsets[at + 1])
        return _read_band(texts[at], first_lines[at], line_counts[at], values[room], indices[room], source)

    bands = []
    filled = 0
    for offset, band in zip(offsets, in_parallel(read, range(len(texts))), strict=False):
        if isinstance(band, Invalid):  # The first error in the file is raised, whichever thread came to one first.
            raise band
        count = int(band["count"].sum())
        if filled < offset:  # Some colons were in comments or query ids.
            values[filled : filled + count] = values[offset : offset + count]
            indices[filled : filled + count] = indices[offset : offset + count]
        filled += count
        bands.append(band)
    rows = pl.concat(bands, rechunk=True)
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


def _bands(data: bytes) -> Iterator[Integers]:
    """Yield views of about `_BAND_BYTES` of whole lines. Each ends with a line break."""
    start = 0
    while start < len(data):
        stop = data.find(b"\n", start + _BAND_BYTES) + 1 or len(data)
        is_ended = data[stop - 1 : stop] == b"\n"
        yield np.frombuffer(memoryview(data)[start:stop] if is_ended else data[start:] + b"\n", np.uint8)
        start = stop


def _read_band(
    text: Integers, first_line: int, line_count: int, values: Floats, indices: Integers, source: Source
) -> pl.DataFrame | Invalid:
    """Fill the start of `values` and `indices`. Return the `line`, `label` and `count` of pairs of each row."""
    poll()
    reserve_per_thread("Parsing the file", 4 * len(text) + 48 * len(values))
    band = Band.for_text(text, line_count, values, indices)
    rows, label_bytes, hard, hard_bytes, largest, odd_at = scan(text, band)
    if hard:
        parsed = pl.read_lines(band.hard_text[:hard_bytes].tobytes()).to_series().cast(pl.Float64, strict=False)
        values[band.hard_pairs[:hard]] = numbers = parsed.to_numpy()
        if not (is_finite := np.isfinite(numbers)).all():
            odd_at = band.hard_starts[is_finite.argmin()]
    if odd_at >= 0:
        line = first_line + np.count_nonzero(text[:odd_at] == ord("\n"))
        pair = _PAIR.findall(text[odd_at:].tobytes())[0].decode()
        return Invalid("odd_cell", f"Line {line}: {quoted(pair)} is not index:number, as in 3:0.5.")
    source.limits.check("max_sparse_index", largest, "The largest index")
    labels = band.labels[:label_bytes].tobytes().decode().split("\n")[:-1]
    return pl.DataFrame(
        {
            "line": first_line + band.lines[:rows],
            "label": pl.Series([label or None for label in labels], dtype=pl.String),
            "count": band.counts[:rows],
        }
    )


def _repeated_index(X: sparse.csr_array, lines: Integers, first: int) -> Invalid:
    at = np.setdiff1d(np.flatnonzero(np.diff(X.indices) == 0) + 1, X.indptr)[0]
    line = lines[np.searchsorted(X.indptr, at, "right") - 1]
    return Invalid("odd_cell", f"Line {line} gives the index {X.indices[at] + first} twice. Give it once.")
