"""Reads every file for training, prediction and evaluation. The format is detected from the content, not the name."""

from dataclasses import replace

import chardet

from separatrix.common.errors import Invalid, quoted
from separatrix.common.memory import object_bytes, reserve, stage
from separatrix.tables.formats.archives import GZIP, ZIP, read_zip, unwrapped
from separatrix.tables.formats.arff import LOOKS_LIKE_ARFF, read_arff
from separatrix.tables.formats.delimited import read_delimited
from separatrix.tables.formats.delimited_lines import with_newlines
from separatrix.tables.formats.json_records import LOOKS_LIKE_JSON, read_json
from separatrix.tables.formats.libsvm import LOOKS_LIKE_LIBSVM, read_libsvm
from separatrix.tables.formats.matrices import read_npy
from separatrix.tables.formats.parquet import read_parquet
from separatrix.tables.formats.xls import XLS, read_xls
from separatrix.tables.source import Source
from separatrix.tables.table import Table


def read_table(data: bytes, source: Source) -> Table:
    with stage():
        table = _read(data, source)
    included = object_bytes(len(table) * len(table.verbatim))
    reserve("Holding the table", table.nbytes + included)
    return table


def _read(data: bytes, source: Source) -> Table:
    source = replace(source, sent_bytes=len(data))
    found: dict[str, object] = {"gzip": data.startswith(GZIP)}
    data = unwrapped(data, source)
    if data.startswith(ZIP):
        table = read_zip(data, source)
    elif data.startswith(XLS):
        table = read_xls(data, source)
    elif data.startswith(b"PAR1"):
        table = read_parquet(data, source)
    elif data.startswith(b"\x93NUMPY"):
        table = read_npy(data, source)
    else:
        data, found["encoding"] = _as_utf8(data, source)
        table = _read_text(data, source)
    return replace(table, reading=table.reading.model_copy(update=found))


def _read_text(data: bytes, source: Source) -> Table:
    if not source.options.delimiter:
        start = data.lstrip()
        if LOOKS_LIKE_ARFF.match(start):
            return read_arff(data, source)
        if LOOKS_LIKE_JSON.match(start):
            return read_json(data, source)
        if LOOKS_LIKE_LIBSVM.match(start):
            return read_libsvm(data, source)
    return read_delimited(data, source)


def _as_utf8(data: bytes, source: Source) -> tuple[bytes, str]:
    """Return the text in UTF-8 with \\n line ends, and the encoding that it came in."""
    encoding = source.options.encoding
    if not encoding:
        # The start of a file with no byte above 127 tells all that the rest could.
        encoding = chardet.detect(data, max_bytes=10_000 if data.isascii() else len(data))["encoding"]
        known = source.earlier or source.expected
        usual = known.reading.encoding if known and known.reading else None
        if encoding and usual and not any(name.lower().startswith(("ascii", "utf")) for name in (encoding, usual)):
            encoding = usual  # The files of a dataset or a model share a code page.
    try:
        if encoding and encoding != "ascii":
            reserve("Decoding the text", 4 * len(data))
            data = data.decode(encoding).replace("\ufeff", "").encode()  # Concatenated files each have a BOM.
    except (LookupError, ValueError) as error:
        raise Invalid("unreadable_text", f"The file is not {quoted(encoding)} text. Send its encoding.") from error
    if not encoding or b"\0" in data:
        raise Invalid(
            "unreadable_file",
            "The file is not text, nor a workbook, Parquet or .npz. If it is text after all, send its encoding.",
        )
    if b"\r" in data:
        reserve("Decoding the text", len(data))
        data = with_newlines(data)
    return data.removesuffix(b"\x1a"), encoding.lower()
