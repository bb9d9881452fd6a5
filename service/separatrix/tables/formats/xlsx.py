"""Excel workbooks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from separatrix.errors import Invalid, listed, quoted
from separatrix.schema import Notice
from separatrix.tables.formats.xlsx_extents import Workbook
from separatrix.tables.libraries import fastexcel, pl
from separatrix.tables.parsing.column_types import tidy, typed_table
from separatrix.tables.parsing.layout import Row, find_layout, head_of
from separatrix.tables.parsing.stacking import map_text, stacked, text_stacks, unstacked
from separatrix.tables.source import Source
from separatrix.tables.table import Reading, Table, folded

# How fastexcel writes a number when asked for text: to nine places, so the value must come from a second read.
_WRITTEN_NUMBER = r"^-?(0|[1-9]\d*)(\.\d*[1-9])?$"


def read_xlsx(data: bytes, source: Source) -> Table:
    workbook = Workbook(data, source)
    try:
        book = fastexcel.read_excel(data)
        name, text, others = _choose_sheet(book, workbook, source)
        floats = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    except fastexcel.FastExcelError as error:
        raise Invalid("unreadable_file", "The workbook is damaged or encrypted. Save it again as .xlsx.") from error
    filled = text.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy()
    numbers = np.flatnonzero(filled[source.options.skip_rows or 0 :]) + (source.options.skip_rows or 0)
    rows = (Row(at + 1, [cell or "" for cell in text.row(at)]) for at in map(int, numbers))
    layout = find_layout(head_of(rows), source)
    body = numbers[numbers >= layout.body[0].line - 1] if layout.body else numbers[:0]
    text, floats = text[body], floats[body]
    for beyond in text.get_columns()[len(layout.names) :]:
        if beyond.count():
            row = beyond.is_not_null().arg_true()[0]
            raise Invalid(
                "ragged_row",
                f"Row {body[row] + 1} has {quoted(beyond[row])} to the right of the table's {len(layout.names)} "
                "columns. Give its column a header, or clear the cell.",
            )
    columns = [cells.alias(name) for name, cells in zip(layout.names, _columns(text, floats), strict=False)]
    reading = Reading(format="xlsx", header=layout.header, skip_rows=layout.skip_rows, sheet=name)
    table = typed_table(columns, body + 1, reading, source)
    message = f"The sheet {quoted(name)} was read. To read {listed(others)} instead, send sheet."
    return replace(table, warnings=[Notice(code="other_sheets", message=message)]) if others else table


def _choose_sheet(
    book: fastexcel.ExcelReader, workbook: Workbook, source: Source
) -> tuple[str, pl.DataFrame, list[str]]:
    """The sheet to read, its cells as text, and the other sheets that could have been meant."""
    names = book.sheet_names
    if wanted := source.options.sheet:
        known = {str(number): name for number, name in enumerate(names, 1)} | {folded(name): name for name in names}
        if folded(wanted) not in known:
            raise Invalid("unknown_sheet", f"There is no sheet {quoted(wanted)}. The sheets are {listed(names)}.")
        names = [known[folded(wanted)]]
    else:
        names = [name for name in names if name not in workbook.hidden]
    workbook.admit(names)
    sheets = (book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names)
    grids = {
        sheet.name: pl.DataFrame(map_text(tidy, sheet.to_polars().get_columns())) for sheet in sheets if sheet.height
    }
    if not grids:
        raise Invalid("no_rows", "The workbook is empty.")
    sought = {folded(name) for name in (source.expected.names if source.expected else [source.target or ""])}

    def promise(name: str) -> tuple[int, bool]:
        """How many of the names that are sought stand in one row, and whether it is a table at all."""
        grid = grids[name]
        named = max(len(sought & {folded(cell) for cell in row if cell}) for row in grid.head(30).rows())
        return named, min(grid.shape) > 1

    best = max(map(promise, grids))
    candidates = [name for name in grids if promise(name) == best]
    # A cover sheet or a key to the columns is far smaller than the data.
    largest = max(grids[name].height * grids[name].width for name in candidates)
    name = next(name for name in candidates if 10 * grids[name].height * grids[name].width > largest)
    return name, grids[name], [other for other in candidates if other != name]


def _columns(text: pl.DataFrame, floats: pl.DataFrame) -> Iterator[pl.Series]:
    """Each column as numbers if it has only number cells, or else as text in which the numbers are exact."""
    for positions in text_stacks(text.get_columns()):
        group = [text.to_series(at) for at in positions]
        written = stacked(group)
        values = stacked([floats.to_series(at) for at in positions])
        exact = (written.str.contains(_WRITTEN_NUMBER) & (values.abs() < 2**53)).fill_null(False)
        is_numeric = [flags.all() for flags in unstacked(exact | written.is_null(), group)]
        numbers = unstacked(values.set(written.is_null(), None), group)
        if not all(is_numeric):
            group = unstacked(values.cast(pl.String).str.strip_suffix(".0").zip_with(exact, written), group)
        yield from (numbers[at] if is_numeric[at] else cells for at, cells in enumerate(group))
