"""Excel 97 to 2003 workbooks. xlrd loads one sheet at a time and shares its strings, so each can be measured first."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from separatrix.common.errors import Invalid, Refusal
from separatrix.common.memory import reserve
from separatrix.tables.formats.sheets import (
    CELLS_FOR_COLUMN,
    ERROR,
    Sheet,
    admit_sheets,
    read_sheets,
    sheet_of,
    sheets_to_load,
)
from separatrix.tables.libraries import xlrd
from separatrix.tables.source import Source
from separatrix.tables.table import Table

XLS = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
# A cell in the last of the 256 columns takes 14 bytes in the file, and makes xlrd fill its whole row.
_LOADING_FACTOR = 200
_FULL_SHEET_BYTES = 11 * 256 * 65_536
_ELAPSED_TIME_FORMAT = re.compile(r"(?i)\[(h+|m+|s+)\]")


def read_xls(data: bytes, source: Source) -> Table:
    reserve("Unpacking the file", 10 * len(data) + min(_LOADING_FACTOR * len(data), _FULL_SHEET_BYTES))
    with _refusing_damage():
        _check_chains(data)
        book = xlrd.open_workbook(
            file_contents=data, on_demand=True, ragged_rows=True, formatting_info=True, logfile=io.StringIO()
        )
        sheets = list(_sheets(book, source))
    return read_sheets("xls", sheets, source)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise
    except Exception as error:  # xlrd can raise any kind of exception on a damaged file.
        detail = "The file is a damaged or encrypted workbook, or another Office document. Save the table as .xlsx."
        raise Invalid("unreadable_file", detail) from error


def _check_chains(data: bytes) -> None:
    """Raise ValueError for a circular chain of short sectors, which xlrd would follow for ever."""
    document = xlrd.compdoc.CompDoc(data, logfile=io.StringIO())
    seen = set()
    for stream in document.dirlist:
        is_short = stream.name.lower() in ("workbook", "book") and stream.tot_size < document.min_size_std_stream
        sector = stream.first_SID if is_short else -1
        while sector >= 0:
            if sector in seen:
                raise ValueError("A sector is used twice.")
            seen.add(sector)
            sector = document.SSAT[sector]


def _sheets(book: Any, source: Source) -> Iterator[Sheet]:
    names = sheets_to_load(book.sheet_names(), (), source)
    loaded = spanned = filled = text_bytes = 0
    for name in names:
        cells = book.sheet_by_name(name)
        book.unload_sheet(name)
        # Cells that are only coloured take time to load, though they are no part of the table.
        loaded += cells.nrows + sum(map(cells.row_len, range(cells.nrows)))
        # Trimming a shared string copies it, so the text is measured first.
        text_bytes += sum(len(cell) for at in range(cells.nrows) for cell in cells.row_values(at) if type(cell) is str)
        source.admit_cells(loaded, text_bytes=text_bytes, peak=60 * loaded + text_bytes)
        if cells.visibility and not source.options.sheet:
            continue
        rows = ([_value(book, cell) for cell in row] for row in cells.get_rows())
        merged = [(range(top + 1, bottom + 1), range(left, right)) for top, bottom, left, right in cells.merged_cells]
        sheet = sheet_of(name, enumerate(rows, 1), merged, source)
        spanned += (max(sheet.rows, default=0) + CELLS_FOR_COLUMN) * sheet.width
        filled += sum(len(row) - row.count(None) for row in sheet.rows.values())
        admit_sheets(names, source, spanned=spanned, filled=filled, text_bytes=text_bytes)
        yield sheet


def _value(book: Any, cell: Any) -> Any:
    match cell.ctype:
        case xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        case xlrd.XL_CELL_ERROR:
            return ERROR
        case xlrd.XL_CELL_DATE if abs(cell.value) < 2_950_000:  # Larger numbers are past the year 9999.
            if _ELAPSED_TIME_FORMAT.search(book.format_map[book.xf_list[cell.xf_index].format_key].format_str):
                return timedelta(milliseconds=round(cell.value * 86_400_000))
            moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
            return moment.time() if 0 <= cell.value < 1 else moment if cell.value % 1 else moment.date()
    return cell.value
