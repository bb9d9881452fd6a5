"""Delimited text as records: which delimiter, and whether quotes mean anything."""

from __future__ import annotations

import csv
import io
import re
from array import array
from collections import Counter
from dataclasses import dataclass

import numpy as np

from separatrix.errors import Invalid
from separatrix.memory import reserve
from separatrix.schema import Integers
from separatrix.tables.libraries import clevercsv, pl
from separatrix.tables.parsing.cells import key
from separatrix.tables.source import Source
from separatrix.tables.table import folded

UNIT = "\x1f"  # ASCII's own separator, which no text holds.
_SAMPLE_BYTES = 30_000

csv.field_size_limit(1 << 26)


@dataclass(frozen=True)
class Records:
    """Text in which each line is one record and each separator ends a field."""

    data: bytes
    separator: str
    lines: Integers | None = None  # Each record's line in the file, if that is not simply its position.
    quoted: bool = False  # Whether fields may still be wrapped in quotes.


def find_delimiter(data: bytes, source: Source) -> str:
    if given := source.options.delimiter:
        return {"tab": "\t", " ": "whitespace"}.get(given, given)
    head = data[: _SAMPLE_BYTES * 10].decode(errors="ignore").split("\n")
    lines = [line for line in head[: -1 if len(data) > _SAMPLE_BYTES * 10 else None] if line.strip()] or head
    lines = lines[source.options.skip_rows or 0 :] or lines
    if (earlier := source.earlier) and (usual := earlier.reading.delimiter):
        widths = (len(line.split(None if usual == "whitespace" else usual)) for line in lines[:30])
        if min(widths) >= len(earlier.names):
            return usual
    # Titles come first, and have delimiters of their own.
    sample = [line[:_SAMPLE_BYTES] for line in (lines[min(30, len(lines) // 2) :][:60] if len(lines) > 12 else lines)]
    text = "\n".join(sample[: 1 + _SAMPLE_BYTES // max(1, *map(len, sample))]) + "\n"
    dialect = clevercsv.Sniffer().sniff(text, delimiters=[",", ";", "\t", "|"])
    delimiter = dialect.delimiter if dialect else ""
    if delimiter in ("", "\t") and not (delimiter and len({line.count("\t") for line in sample}) == 1):
        fields = Counter(len(re.findall(r'"[^"]*"|\S+', line)) for line in sample)
        width, count = fields.most_common(1)[0]
        if width > 1 and count >= (len(sample) if delimiter else 0.6 * len(sample)):
            delimiter = "whitespace"
    return delimiter if delimiter and not _is_one_column(lines, delimiter, source) else "none"


def _is_one_column(lines: list[str], delimiter: str, source: Source) -> bool:
    """A model of one column may be sent just that column, whose commas and spaces then divide nothing."""
    expected = source.expected
    if not expected or expected.needed > 1:
        return False
    names = {folded(name) for name in expected.names}
    if folded(lines[0].strip('" ')) in names:
        return True
    split = (line.split(None if delimiter == "whitespace" else delimiter) for line in lines[:30])
    cells = [cell.strip('" ') for row in split for cell in row]
    return (
        expected.only_text
        and not any(folded(cell) in names for cell in cells)
        and (delimiter == "whitespace" or sum(key(cell) in expected.values for cell in cells) < len(lines[:30]) / 2)
    )


def as_records(data: bytes, delimiter: str) -> Records:
    if delimiter == "whitespace":
        return _parsed(re.sub(r"(?m)^ +|(?<! ) ++$", "", data.decode().replace("\t", " ")), " ")
    separator = UNIT if delimiter == "none" else delimiter
    if b'"' not in data:
        return Records(data, separator)
    reserve("Splitting the text", 2 * len(data))
    lines = pl.scan_lines(data).filter(pl.col("line") != "").collect(engine="streaming").to_series()
    s = rf"\x{ord(separator):02x}"
    spanning = lines.str.contains(rf'(^|{s}) *"([^"{s}]|"")*({s}|$)').any()
    # Tab-separated text is mostly written without quoting, so its quotes are just text and need not balance.
    # If every line is a whole row, that is what they are.
    if spanning and separator in ("\t", UNIT):
        body = lines.filter(lines.str.strip_chars() != "")
        counts = body.str.count_matches(separator, literal=True)
        spanning = counts.filter(counts.cum_sum() > 0).n_unique() > 1
    if not spanning:
        return Records(data, separator, quoted=True)
    return _parsed(re.sub(rf'(?m)" +(?={s}|$)', '"', data.decode()), separator)


def _parsed(text: str, separator: str) -> Records:
    reserve("Splitting the text", 8 * len(text))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    output = io.BytesIO()
    starts = array("q")
    start = 1
    try:
        for fields in reader:
            if fields:
                output.write(UNIT.join(fields).replace("\n", " ").encode() + b"\n")
                starts.append(start)
            start = reader.line_num + 1
    except csv.Error as error:
        raise Invalid(
            "unbalanced_quote",
            f"Line {start} opens a quote that does not close at the end of a field. "
            'Close it, and write a quote inside quotes as "".',
        ) from error
    return Records(output.getvalue(), UNIT, np.array(starts))
