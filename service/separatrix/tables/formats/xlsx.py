"""Excel workbooks."""

import io
from typing import Any

from separatrix.common.errors import Invalid
from separatrix.tables.formats.sheets import ERROR, Sheet, read_sheets, sheet_of, sheets_to_load
from separatrix.tables.formats.xlsx_extents import Workbook
from separatrix.tables.libraries import python_calamine
from separatrix.tables.source import Source
from separatrix.tables.table import Table


def read_xlsx(data: bytes, source: Source) -> Table:
    workbook = Workbook(data, source)
    try:
        with python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            names = sheets_to_load(book.sheet_names, workbook.hidden, source)
            workbook.admit(names)
            sheets = [_sheet(book.get_sheet_by_name(name, load_merged_cells=True), source) for name in names]
    except (python_calamine.CalamineError, OverflowError) as error:
        raise Invalid("unreadable_file", "The workbook is damaged or encrypted. Save it again as .xlsx.") from error
    return read_sheets("xlsx", sheets, source)


def _sheet(cells: Any, source: Source) -> Sheet:
    error = python_calamine.CellError
    rows = cells.to_python(preserve_errors=True, empty_as_none=True)
    for row in rows:
        if error in map(type, row):
            row[:] = [ERROR if type(value) is error else value for value in row]
    top, left = cells.start or (0, 0)
    merged = [(range(i + 1, k + 2), range(j - left, m + 1 - left)) for (i, j), (k, m) in cells.merged_cell_ranges]
    return sheet_of(cells.name, enumerate(rows, top + 1), merged, source)
