"""Delimited text as plain records. The delimiter is the one under which the first lines agree best."""

from __future__ import annotations

import re
from dataclasses import dataclass
from statistics import fmean, mode

import numpy as np

from separatrix.common.errors import Invalid
from separatrix.common.memory import reserve
from separatrix.common.schema import Integers
from separatrix.tables.formats.delimited_lines import UNIT, Quoting, survey, unquote
from separatrix.tables.libraries import pl
from separatrix.tables.parsing.cells import key
from separatrix.tables.parsing.na import quotes_all_text
from separatrix.tables.source import Source
from separatrix.tables.table import folded

_DELIMITERS = "\t;|,"  # The earlier wins a tie, since it is the rarer in ordinary text.
_SAMPLE_BYTES = 30_000
_NUMBER = r"(?:[+-]?[\d.]+(?:[eE][+-]?\d+)?|NA|nan|\?)"
# Several numbers with spaces between them, and not one number such as 12 345.
_NUMBERS = re.compile(rf"(?:^|\t) *(?![1-9]\d?( \d{{3}})+(\.\d+)?(\t|$)){_NUMBER}(?: +{_NUMBER})+ *(?:\t|$)")
# This is a quoted field, whose commas and semicolons say nothing about the delimiter.
_QUOTED = re.compile(r"""(?<![^,;\t| \n])(["'])(?:(?!\1)[^\t\n]|\1\1)*+\1(?![^,;\t| \n])""")
# This is left in a cell by the wrong delimiter. A comma before a digit or a space is usual within a cell.
_LEFTOVER = re.compile(r"[\t;|]|,(?![\d ])|^[^ ]*[^\d ],")


@dataclass(frozen=True)
class Records:
    """Text in which each line is one record, each separator ends a field, and nothing is quoted."""

    data: bytes
    separator: str
    lines: Integers | None = None  # Each record's line in the file, if that is not simply its position.
    # The original fields of each record that spans lines, keyed by line number. In `data` its line breaks are spaces.
    multiline: dict[int, list[str]] | None = None


def find_delimiter(data: bytes, source: Source) -> str:
    if given := source.options.delimiter:
        return {"tab": "\t", " ": "whitespace"}.get(given, given)
    head = data[: _SAMPLE_BYTES * 10].decode(errors="ignore").split("\n")
    lines = [line for line in head[: -1 if len(data) > _SAMPLE_BYTES * 10 else None] if line.strip()] or head
    lines = [line[:_SAMPLE_BYTES] for line in (lines[source.options.skip_rows or 0 :] or lines)[:90]]
    # Sample the later lines, since title lines at the top may have other delimiters.
    sample = lines[min(30, len(lines) // 2) :] if len(lines) > 12 else lines
    sample = sample[: min(20, 2 + _SAMPLE_BYTES // max(1, *map(len, sample)))]
    bare = _QUOTED.sub("_", "\n".join(sample if len(lines) <= 12 else lines[:1] + sample))
    scores = {mark: _agreement(bare.split("\n"), mark) for mark in _DELIMITERS if mark in bare}
    delimiter = max(scores, key=scores.__getitem__) if any(scores.values()) else "none"
    if delimiter in ("none", "\t") and _is_spaced(sample, lines[0], tabs=delimiter == "\t"):
        delimiter = "whitespace"
    if known := source.earlier or source.expected:
        usual = known.reading and known.reading.delimiter
        if usual and usual != delimiter:
            fit = _fit(lines, delimiter, known.names, source)
            usual_fit = _fit(lines, usual, known.names, source)
            # Where tabs fit as well as runs of spaces, they are better, since they keep the empty cells.
            keeps_tabs = (delimiter, usual) == ("\t", "whitespace") and fit == usual_fit
            if usual_fit >= max((0, True), fit) and not keeps_tabs:
                delimiter = usual
    return "none" if _is_one_column(lines, delimiter, source) else delimiter


def _split(lines: list[str], delimiter: str) -> list[list[str]]:
    """Return the fields of a sample's lines. The sample may start or end within quotes, which are then just text."""
    text = "\n".join(lines).encode()
    try:
        records = _records(text, delimiter, Source())
    except Invalid:
        records = _records(text.translate(None, b"\"'"), delimiter, Source())
    return [line.split(records.separator) for line in records.data.decode().removesuffix("\n").split("\n")]


def _agreement(lines: list[str], delimiter: str) -> float:
    """Score a delimiter by the share of lines that it gives one width, and of cells that it leaves clean."""
    rows = _split(lines, delimiter)
    widths = [len(row) for row in rows if len(row) > 1]
    if len(widths) < 0.4 * len(rows):
        return 0
    leftovers = fmean(bool(_LEFTOVER.search(cell)) for row in rows for cell in row[:8])
    return (len(widths) + widths.count(mode(widths))) / len(rows) - leftovers / 2


def _separator(delimiter: str) -> str:
    return {"whitespace": " ", "none": UNIT}.get(delimiter, delimiter)


def _is_spaced(sample: list[str], first: str, *, tabs: bool) -> bool:
    """Return whether runs of spaces separate the columns. If every row has as many tabs, they do only among numbers."""
    rows = [line for line in sample if not line.startswith("# ")] or sample
    widths = list(map(len, _split(rows, "whitespace")))
    if len(rows) == 2 and _is_one_named_row(rows, "whitespace"):
        return True
    width = mode(widths)
    if width < 2 or widths.count(width) < (1 if tabs else 0.6) * len(rows):
        return False
    if not tabs or len({line.count("\t") for line in rows}) > 1:
        return True
    is_one_field = first.count("\t") == rows[0].count("\t") and len(first.split()) < width
    return not is_one_field and all(map(_NUMBERS.search, rows[1:] or rows))


def _is_one_named_row(lines: list[str], delimiter: str) -> bool:
    """Return whether two lines are a header and a named row as R writes them.

    With a single row, only the quotes distinguish a row name from data.
    """
    header, row = (_split([line], delimiter)[0] for line in lines)
    is_quoted = all(line.startswith('"') for line in lines) and quotes_all_text("\n".join(lines))
    return is_quoted and len(row) == len(header) + 1 and (bool(row[-1]) or lines[1].endswith("NA"))


def _fit(lines: list[str], delimiter: str, names: list[str], source: Source) -> tuple[int, bool, bool]:
    """Score a delimiter by the known names it finds, then by whether the column count fits.

    Ties go against a comma, which may be a decimal mark, and against "none".
    """
    rows = _split(lines, delimiter)
    sought = set(map(folded, names))
    named = max(len(sought.intersection(map(folded, row))) for row in rows[:30])
    widths = (len(names), len(names) - 1, source.expected.needed) if source.expected else (len(names),)
    leaves_delimiters = delimiter == "whitespace" and all(re.search(r"[,;|]\s", line) for line in lines)
    return named, mode(map(len, rows[::-1])) in widths and not leaves_delimiters, delimiter not in (",", "none")


def _is_one_column(lines: list[str], delimiter: str, source: Source) -> bool:
    """Return whether the file is just a one-column model's column, in which commas and spaces are not delimiters."""
    expected = source.expected
    if not expected or expected.needed > 1:
        return False
    names = {folded(name) for name in expected.names}
    if folded(lines[0].strip('" ')) in names:
        return True
    cells = [cell for row in _split(lines[:30], delimiter) for cell in row]
    return (
        expected.only_text
        and not any(folded(cell) in names for cell in cells)
        and (delimiter == "whitespace" or sum(key(cell) in expected.values for cell in cells) < len(lines[:30]) / 2)
    )


def as_records(data: bytes, delimiter: str, source: Source) -> Records:
    if len(data) < _SAMPLE_BYTES and len(lines := data.decode(errors="ignore").rstrip().split("\n")) == 2:
        data = f'""{_separator(delimiter)}'.encode() + data if _is_one_named_row(lines, delimiter) else data
    return _records(data, delimiter, source)


def _records(data: bytes, delimiter: str, source: Source) -> Records:
    separator = _separator(delimiter)
    if separator == " ":
        reserve("Splitting the text", 3 * len(data))
        data = re.sub(rb"(?m)^ +|(?<! ) ++$", b"", data.replace(b"\t", b" "))
    quote = "'" if _has_single_quotes(data, separator, source) else '"'
    if separator != " " and quote.encode() not in data:
        return Records(data, separator)
    reserve("Splitting the text", 4 * len(data) + 8 * (height := survey(data, separator)[0]))
    quoting = Quoting(
        ord(separator),
        ord(quote),
        escape=ord("\\") if _has_escapes(data, separator, quote) else -1,
        has_whole_lines=_has_whole_lines(data, separator),
        na_is_empty=not source.expected and quotes_all_text(data[:_SAMPLE_BYTES].decode(errors="ignore")),
    )
    return _unquoted(data, quoting, height, keep_multiline=bool(source.expected and source.expected.included))


def _has_single_quotes(data: bytes, separator: str, source: Source) -> bool:
    """Return whether fields are quoted with ' and never with ", and every quote closes.

    The answer is False if the model's own values include single quotes.
    """
    if b"'" not in data or (source.expected and any(re.fullmatch("'.*'", value) for value in source.expected.values)):
        return False
    s = rf"\x{ord(separator):02x}"
    if len(data) < _SAMPLE_BYTES and not re.search(rf"[\n{s}] *'".encode(), b"\n" + data):
        return False  # For a sample, this is much quicker than polars.
    line = pl.col("line")
    padding = "" if separator == " " else " *"
    quoted = rf"'(?:[^']|''|\\'|'{padding}[^' {s}])*'"
    field = rf"""{padding}(?:{quoted}{padding}|[^'" {s}][^{s}]*)?"""
    is_whole = line.str.contains(f"^{field}(?:{s}{field})*$")
    found = pl.scan_lines(data).filter(line.str.contains(rf"""(^|{s}) *['"]""")).select(is_whole)
    if not found.head(1).collect(engine="streaming").to_series().any():  # The first such line usually settles it.
        return False
    return found.collect(engine="streaming").to_series().all()


def _has_escapes(data: bytes, separator: str, quote: str) -> bool:
    """Return whether a backslash escapes quotes. It does not where the lines are whole without that, as with paths."""
    if b"\\" not in data or f"\\{quote}".encode() not in data:
        return False
    s = rf"\x{ord(separator):02x}"
    lines = pl.scan_lines(data).filter(pl.col("line").str.contains(r"\"", literal=True)).collect().to_series()
    fields = (rf'(?: *"(?:{inside})*" *|[^"{s}]*)' for inside in ('[^"]|""', r'[^"\\]|\\.'))
    doubled, escaped = (lines.str.contains(f"^{field}(?:{s}{field})*$").sum() for field in fields)
    return quote == "'" or escaped > doubled


def _has_whole_lines(data: bytes, separator: str) -> bool:
    """Return whether every line of tab-separated text is a whole row, which suggests that it has no quoting."""
    if separator not in ("\t", UNIT):
        return False
    lines = pl.scan_lines(data).filter(pl.col("line").str.strip_chars() != "")
    counts = lines.select(pl.col("line").str.count_matches(separator)).collect(engine="streaming").to_series()
    return counts.filter(counts.cum_sum() > 0).n_unique() <= 1


def _unquoted(data: bytes, quoting: Quoting, height: int, *, keep_multiline: bool) -> Records:
    text = np.frombuffer(data if data.endswith(b"\n") else data + b"\n", np.uint8)
    output = np.empty(len(text), np.uint8)
    lines = np.empty(height, np.int64)
    size, count = unquote(text, quoting, output, lines)
    if size < 0:
        raise Invalid(
            "unbalanced_quote",
            f"Line {lines[count]} opens a quote that does not close at the end of a field. "
            'Close it, and write a quote inside quotes as "".',
        )
    data = output[:size].tobytes()
    records = zip(lines.tolist(), data.decode().split("\n"), strict=False) if keep_multiline and b"\r" in data else ()
    multiline = {line: record.replace("\r", "\n").split(UNIT) for line, record in records if "\r" in record}
    return Records(data.replace(b"\r", b" "), UNIT, lines[:count], multiline)
