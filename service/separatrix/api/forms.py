"""Splits a multipart form into its file and the fields that the equivalent JSON body would hold."""

import ctypes
import io
import mmap
import os
import sys
from contextlib import suppress
from typing import IO, Any, cast

import numpy as np
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartParser

from separatrix.common.documents import parse_json
from separatrix.common.errors import Invalid, quoted
from separatrix.common.memory import reserve
from separatrix.features.labels import from_text
from separatrix.limits import Limits

MAX_PARTS = 2_000
JSON_FIELDS = ("options", "types")
_REPEATED = {"columns", "ignore", "classes", "missing_values"}
_HUGE_BYTES = 4 << 20  # numpy too asks for huge pages from this size on.


class FormParser(MultiPartParser):
    """Writes the file once, into memory that has room for the whole body."""

    room = 0

    def on_headers_finished(self) -> None:
        super().on_headers_finished()
        part = self._current_part
        if part.file and part.field_name == "file" and self.room:
            cast(Any, part.file.file)._file = io.BytesIO(_zeros(self.room))
            self.room = 0


def _zeros(size: int) -> bytes:
    """Return bytes that take memory only as they are written. Filling small pages takes several times as long."""
    zeros = bytes(size)
    if sys.platform == "linux" and size >= _HUGE_BYTES:
        address = np.frombuffer(zeros, np.uint8).ctypes.data
        skipped = -address % mmap.PAGESIZE
        ctypes.CDLL(None).madvise(
            ctypes.c_void_p(address + skipped), ctypes.c_size_t(size - skipped), mmap.MADV_HUGEPAGE
        )
    return zeros


def fields_and_file(form: FormData, limits: Limits) -> tuple[dict[str, Any], IO[bytes] | None]:
    fields: dict[str, Any] = {}
    resets: dict[str, Any] = {}
    for name, part in form.multi_items():
        if part == "null" and form.get("like"):  # This resets the field. An empty one is just not filled in.
            resets[name] = None
            continue
        value = _value(name, part, limits)
        if value is None:
            continue
        if name in _REPEATED:
            fields.setdefault(name, []).append(value)
        elif name in fields:
            raise Invalid("invalid_request", f"The field {quoted(name)} is given twice. Send it once.")
        else:
            fields[name] = value
    if "classes" in fields:
        fields["classes"] = from_text(fields["classes"])
    file = fields.pop("file", None)
    return resets | fields, file


def _value(name: str, part: str | UploadFile, limits: Limits) -> Any:
    if part == "":  # Browsers send the fields that were left empty too.
        return None
    if name == "threshold" and isinstance(part, str) and "{" not in part:
        with suppress(ValueError):
            return float(part)
        return part
    if name in (*JSON_FIELDS, "threshold"):  # A browser can give a part a media type only by sending it as a file.
        text = part.encode() if isinstance(part, str) else _taken(part).read()
        limits.check("max_json_bytes", len(text), f"Bytes in the field {name}")
        reserve(f"Reading the field {name}", 40 * len(text))
        return parse_json(text, limits, f"the field {name}")
    if (name == "file") != isinstance(part, UploadFile):
        raise Invalid(
            "invalid_request",
            "Send the file itself, with a file name, in the field named file: curl -F file=@table.csv.",
        )
    return part if isinstance(part, str) else _taken(part)


def _taken(upload: UploadFile) -> IO[bytes]:
    """Return a file that outlives the form, without a copy. `_file` is a spooled file's documented buffer."""
    buffer = cast(Any, upload.file)._file
    if isinstance(buffer, io.BytesIO):
        buffer.truncate(upload.size)
        return io.BytesIO(buffer.getvalue())
    buffer.seek(0)
    return os.fdopen(os.dup(buffer.fileno()), "rb")
