"""Reads a sample of a large delimited file, a chunk at a time, and counts the rest of its rows.

The rows that are passed over become blank lines, so the ordinary reader gives every row its true line number.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

import numpy as np

from separatrix.common.errors import Invalid
from separatrix.common.interruption import poll
from separatrix.common.schema import Flags, Integers
from separatrix.limits import MB
from separatrix.tables.libraries import pl
from separatrix.tables.reader import read_table
from separatrix.tables.source import Source
from separatrix.tables.table import Table

WHOLE_BYTES = 16 * MB  # A file up to this size is read whole.
_SAMPLE_BYTES = MB // 2
_CHUNK_BYTES = MB // 4
_HEAD_BYTES = MB // 4
_NEWLINE, _QUOTE = b'\n"'


class _Unsplittable(Exception):
    """Only the reader of whole files can tell where these records end."""


def read_sample(file: IO[bytes], source: Source) -> tuple[Table, int] | None:
    """Return the first rows, a share of the later ones and one of each label, with the number of rows in the file.

    Return None if the file must be read whole. That is also so if it is unreadable, for the sake of the right error.
    """
    size = file.seek(0, 2)
    file.seek(0)
    start = file.read(_HEAD_BYTES)
    if size <= WHOLE_BYTES or source.options.skip_footer or b"\0" in start or start.lstrip()[:1] in b"[{@%":
        return None
    with suppress(Invalid, _Unsplittable, pl.exceptions.PolarsError):
        ends = _record_ends(start)
        head = read_table(start[: ends[-1]], source)
        if head.reading.format != "delimited" or len(head.reading.delimiter or "") != 1 or not len(head):
            return None
        sampler = _Sampler(head, source, math.ceil(size / _SAMPLE_BYTES), start[: ends[0]])
        file.seek(int(ends[-1]))
        text = b"".join([start[: ends[-1]], *(sampler.thinned(*chunk) for chunk in _chunks(file))])
        table = read_table(text, source)
        return table, len(table) + sampler.passed_over
    return None


def _chunks(file: IO[bytes]) -> Iterator[tuple[bytes, Integers]]:
    """Yield whole records, with the position after each."""
    rest = b""
    while read := file.read(_CHUNK_BYTES):
        poll()
        text = rest + read
        if len(read) < _CHUNK_BYTES and not text.endswith(b"\n"):
            text += b"\n"
        ends = _record_ends(text)
        yield text[: ends[-1]], ends
        rest = text[ends[-1] :]
    if rest:
        yield rest + b"\n", _record_ends(rest + b"\n")


def _record_ends(text: bytes) -> Integers:
    """Return the position after each line break that is outside quotes."""
    codes = np.frombuffer(text, np.uint8)
    breaks = np.flatnonzero(codes == _NEWLINE)
    if b'"' in text:
        quotes = np.flatnonzero(codes == _QUOTE)
        opening = quotes[::2]
        if not np.isin(codes[opening[opening > 0] - 1], list(b',;|\t\n"\xbf')).all():  # The last ends a BOM.
            raise _Unsplittable
        breaks = breaks[quotes.searchsorted(breaks) % 2 == 0]
    if not len(breaks):
        raise _Unsplittable
    return breaks + 1


class _Sampler:
    def __init__(self, head: Table, source: Source, step: int, first_line: bytes) -> None:
        self.passed_over = 0
        self._separator = head.reading.delimiter or ","
        self._width = len(head.names)
        self._target = head.positions[
            head.find(source.target or "") or head.names[0 if source.target == "first" else -1]
        ]
        self._most_labels = source.limits.max_classes
        self._labels: set[str | None] = set()
        self._step = step
        self._first_line = first_line
        self._rng = np.random.default_rng(0)

    def thinned(self, text: bytes, ends: Integers) -> bytes:
        starts = np.append(0, ends[:-1])
        # The rows are drawn at random, since a fixed step could follow a cycle in the file.
        is_kept = (self._rng.random(len(ends)) < 1 / self._step) | self._may_be_no_row(text, starts, ends)
        is_kept[self._with_new_labels(text, len(ends))] = True
        self.passed_over += int((~is_kept).sum())
        pieces = []
        done = 0
        for start, end in zip(starts[is_kept].tolist(), ends[is_kept].tolist(), strict=True):
            pieces += [b"\n" * text.count(b"\n", done, start), text[start:end]]
            done = end
        return b"".join([*pieces, b"\n" * text.count(b"\n", done)])

    def _may_be_no_row(self, text: bytes, starts: Integers, ends: Integers) -> Flags:
        """Mark the empty rows and the repeated headers. The reader decides whether they count."""
        blanks = f'{self._separator} \t\r\n"'.encode()
        firsts = np.frombuffer(text, np.uint8)[starts]
        marks = np.zeros(len(starts), bool)
        for at in np.flatnonzero(np.isin(firsts, list(blanks)) | (ends - starts == len(self._first_line))).tolist():
            record = text[starts[at] : ends[at]]
            marks[at] = record == self._first_line or not record.strip(blanks)
        return marks

    def _with_new_labels(self, text: bytes, count: int) -> list[int]:
        """Return the first record of each label that has not been seen, until there are too many for classes."""
        if len(self._labels) > self._most_labels:
            return []
        # A first line of the full width keeps polars from judging the width by a blank one.
        labels = pl.read_csv(
            self._separator.join("_" * self._width).encode() + b"\n" + text,
            has_header=False,
            columns=[self._target],
            separator=self._separator,
            infer_schema=False,
            encoding="utf8-lossy",
        ).to_series()[1:]
        if len(labels) != count:
            raise _Unsplittable
        firsts = labels.arg_unique().head(self._most_labels + 1)
        new = {label: at for label, at in zip(labels[firsts], firsts, strict=True) if label not in self._labels}
        self._labels.update(new)
        return list(new.values())
