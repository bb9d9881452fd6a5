"""gzip and zip, which either wrap a table's file or are the format itself."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath

from separatrix.common.errors import Invalid, listed
from separatrix.tables.formats.matrices import read_npz
from separatrix.tables.formats.ods import read_ods
from separatrix.tables.formats.xlsx import read_xlsx
from separatrix.tables.source import Source
from separatrix.tables.table import Table

GZIP = b"\x1f\x8b"
ZIP = b"PK\x03\x04"
# What file managers add to an archive, and the notes that come with published data.
_LITTER = {"thumbs.db", "desktop.ini"}
_NOTES = {"readme", "license", "licence", "citation"}
_NOTE_SUFFIXES = {".md", ".pdf", ".names", ".doc", ".docx", ".html"}


def unwrapped(data: bytes, source: Source) -> bytes:
    """Unpack gzip, or a zip archive that holds one table. Return any other file unchanged."""
    data = _gunzipped(data, source)
    if not data.startswith(ZIP):
        return data
    with _opened(data, source) as archive:
        if _format_of(archive):
            return data
        member = _only_table(archive)
        source.admit_bytes(member.file_size, peak=2 * member.file_size)
        with archive.open(member) as file:
            return _gunzipped(file.read(member.file_size), source)


def read_zip(data: bytes, source: Source) -> Table:
    with _opened(data, source) as archive:
        if format := _format_of(archive):
            return {"npz": read_npz, "xlsx": read_xlsx, "ods": read_ods}[format](data, source)
    raise Invalid("unreadable_file", "The file is a zip archive inside another. Send the table inside them.")


def _gunzipped(data: bytes, source: Source) -> bytes:
    if not data.startswith(GZIP):
        return data
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            # Seeking decompresses without keeping the data, so a gzip bomb is refused before it takes memory.
            size = file.seek(source.most_unpacked_bytes + 1)
            source.admit_bytes(size, peak=size)
            file.seek(0)
            return file.read(size)
    except (OSError, EOFError, zlib.error) as error:
        raise Invalid("unreadable_file", "The gzip file is damaged or cut short. Send it again.") from error


@contextmanager
def _opened(data: bytes, source: Source) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
            if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
                # Python unpacks the other methods without a bound, and neither numpy nor a spreadsheet writes them.
                raise Invalid("unreadable_file", "The zip archive is compressed, but not with Deflate. Save it again.")
            source.admit_bytes(sum(member.file_size for member in members), peak=0)
            yield archive
    except (zipfile.BadZipFile, NotImplementedError, RuntimeError, ValueError, OSError, EOFError, zlib.error) as error:
        raise Invalid("unreadable_file", "The file is a damaged or encrypted zip archive. Save it again.") from error


def _format_of(archive: zipfile.ZipFile) -> str | None:
    names = archive.namelist()
    if any(name.endswith(".npy") for name in names):
        return "npz"
    if "[Content_Types].xml" in names or "xl/workbook.xml" in names:
        return "xlsx"
    return "ods" if "content.xml" in names else None


def _only_table(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    paths = {member: PurePosixPath(member.filename.lower()) for member in archive.infolist() if not member.is_dir()}
    files = {
        member: path
        for member, path in paths.items()
        if "__macosx" not in path.parts and not path.name.startswith((".", "~$")) and path.name not in _LITTER
    }
    tables = [member for member, path in files.items() if path.stem not in _NOTES and path.suffix not in _NOTE_SUFFIXES]
    if len(tables) != 1:
        held = listed(member.filename for member in files) or "no file"
        raise Invalid("unreadable_file", f"The zip archive must hold one table, but it holds {held}. Send just one.")
    return tables[0]
