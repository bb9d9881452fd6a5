"""The one way in for files, for training, prediction and evaluation. Content decides the format, not a name."""

import gzip
import io
import zipfile
import zlib
from dataclasses import replace

import chardet

from separatrix.errors import Invalid, quoted
from separatrix.memory import reserve
from separatrix.tables.formats.delimited import read_delimited
from separatrix.tables.formats.json_records import LOOKS_LIKE_JSON, read_json
from separatrix.tables.formats.libsvm import LOOKS_LIKE_LIBSVM, read_libsvm
from separatrix.tables.formats.matrices import read_npy, read_npz
from separatrix.tables.formats.parquet import read_parquet
from separatrix.tables.formats.xlsx import read_xlsx
from separatrix.tables.source import Source
from separatrix.tables.table import Table

# What spreadsheets and editors save. Rarer code pages would only win by chance on a few accented letters.
_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "gb18030", "big5", "cp932", "cp949"),
]


def read_table(data: bytes, source: Source) -> Table:
    source = replace(source, sent_bytes=len(data))
    found: dict[str, object] = {}
    if data.startswith(b"\x1f\x8b"):
        data, found["gzip"] = _gunzip(data, source), True
    if data.startswith(b"PK\x03\x04"):
        table = _read_zip(data, source)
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
        if LOOKS_LIKE_JSON.match(start):
            return read_json(data, source)
        if LOOKS_LIKE_LIBSVM.match(start):
            return read_libsvm(data, source)
    return read_delimited(data, source)


def _gunzip(data: bytes, source: Source) -> bytes:
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            # Seeking inflates without keeping anything, so a bomb is refused before it takes memory.
            size = file.seek(source.most_unpacked_bytes + 1)
            source.admit_bytes(size, peak=size)
            file.seek(0)
            return file.read(size)
    except (OSError, EOFError, zlib.error) as error:
        raise Invalid("unreadable_file", "The gzip file is damaged or cut short. Send it again.") from error


def _read_zip(data: bytes, source: Source) -> Table:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
            # Python unpacks the other methods without a bound, and neither numpy nor a spreadsheet writes them.
            raise Invalid("unreadable_file", "The zip archive is compressed, but not with Deflate. Save it again.")
        source.admit_bytes(sum(member.file_size for member in members), peak=0)
        if any(member.filename.endswith(".npy") for member in members):
            return read_npz(data, source)
        if any(member.filename == "xl/workbook.xml" for member in members):
            return read_xlsx(data, source)
    except (zipfile.BadZipFile, NotImplementedError, RuntimeError, ValueError, OSError, EOFError, zlib.error) as error:
        raise Invalid("unreadable_file", "The file is a damaged or encrypted zip archive. Save it again.") from error
    raise Invalid("unreadable_file", "The file is a zip archive, but not .xlsx or .npz. Send the table inside it.")


def _as_utf8(data: bytes, source: Source) -> tuple[bytes, str]:
    """The text in UTF-8 with \\n line ends, and the encoding that it came in."""
    examined = 10_000 if data.isascii() else len(data)
    given, usual = source.options.encoding, source.earlier and source.earlier.reading.encoding
    encoding = given or chardet.detect(data, max_bytes=examined, include_encodings=_ENCODINGS)["encoding"]
    if (
        not given
        and encoding
        and usual
        and not any(name.lower().startswith(("ascii", "utf")) for name in (encoding, usual))
    ):
        encoding = usual  # The parts of a dataset share a code page.
    try:
        if encoding and encoding != "ascii":
            reserve("Decoding the text", 4 * len(data))
            data = data.decode(encoding).lstrip("\ufeff").encode()
    except (LookupError, ValueError) as error:
        raise Invalid("unreadable_text", f"The file is not {quoted(encoding)} text. Send its encoding.") from error
    if not encoding or b"\0" in data:
        raise Invalid(
            "unreadable_file",
            "The file is not text, nor xlsx, Parquet or .npz. Save an old .xls as .xlsx. "
            "If it is text after all, send its encoding.",
        )
    if b"\r" in data:
        reserve("Decoding the text", len(data))
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data.removesuffix(b"\x1a"), encoding.lower()
