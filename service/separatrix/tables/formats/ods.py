"""OpenDocument spreadsheets.

A few bytes can repeat a cell a million times each way, and the libraries expand such runs as they open the file. So the
XML is read here, and the runs are measured before they are expanded.
"""

from __future__ import annotations

import io
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any
from xml.etree import ElementTree

from pydantic import TypeAdapter

from separatrix.common.errors import Invalid
from separatrix.common.memory import reserve
from separatrix.tables.formats.sheets import (
    CELLS_FOR_COLUMN,
    ERROR,
    Merged,
    admit_sheets,
    read_sheets,
    sheet_of,
    sheets_to_load,
)
from separatrix.tables.source import Source
from separatrix.tables.table import Table

_OFFICE, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "style", "table", "text")
)
_CALC = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}"
_CELLS = (f"{_TABLE}table-cell", f"{_TABLE}covered-table-cell")
_SPACES = (f"{_TEXT}s", f"{_TEXT}tab", f"{_TEXT}line-break")
_DURATION = TypeAdapter(timedelta)


@dataclass(frozen=True, slots=True)
class Run:
    """Rows or cells that are all the same. The `value` of a run of rows is its runs of cells."""

    start: int
    stop: int
    value: Any


def read_ods(data: bytes, source: Source) -> Table:
    content = _Content()
    parser = ElementTree.XMLParser(target=content)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive, archive.open("content.xml") as file:
            reserve("Unpacking the file", 8 * archive.getinfo("content.xml").file_size)
            while block := file.read(1 << 20):
                parser.feed(block)
        parser.close()
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise Invalid("unreadable_file", "The workbook is damaged or encrypted. Save it again.") from error
    names = sheets_to_load(list(content.sheets), content.hidden, source)
    _admit({name: content.sheets[name] for name in names}, source)
    sheets = [sheet_of(name, _expanded(content.sheets[name]), content.merged[name], source) for name in names]
    return read_sheets("ods", sheets, source)


def _admit(sheets: dict[str, list[Run]], source: Source) -> None:
    spanned = filled = text_bytes = 0
    for rows in filter(None, sheets.values()):
        spanned += (rows[-1].stop + CELLS_FOR_COLUMN) * max(row.value[-1].stop for row in rows)
        for row in rows:
            for cell in row.value:
                count = (row.stop - row.start) * (cell.stop - cell.start)
                filled += count
                text_bytes += count * len(cell.value) if type(cell.value) is str else 0
    admit_sheets(list(sheets), source, spanned=spanned, filled=filled, text_bytes=text_bytes)


def _expanded(rows: list[Run]) -> Iterator[tuple[int, list[Any]]]:
    for row in rows:
        values: list[Any] = []
        for cell in row.value:
            values += [None] * (cell.start - len(values)) + [cell.value] * (cell.stop - cell.start)
        yield from ((at + 1, values) for at in range(row.start, row.stop))


class _Content:
    """A target for ElementTree's parser. It keeps the runs that have a value, and builds no tree."""

    def __init__(self) -> None:
        self.sheets: dict[str, list[Run]] = {}
        self.merged: dict[str, list[Merged]] = {}
        self.hidden: set[str] = set()
        self._hiding_styles: set[str | None] = set()
        self._open: list[dict[str, str]] = []  # The attributes of the elements that have started and not ended.
        self._rows: list[Run] = []
        self._merged: list[Merged] = []
        self._cells: list[Run] = []
        self._row = 0
        self._column = 0
        self._cell_depth = 0  # Zero outside a cell.
        self._is_in_paragraph = False  # True in the cell's own text, but not in a comment or a drawing on it.
        self._text: list[str] = []

    def doctype(self, *_: str | None) -> None:
        raise ValueError("Entities unpack too, and the format has no use for them.")

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._open.append(attributes)
        if self._cell_depth:
            if len(self._open) == self._cell_depth + 1:
                self._is_in_paragraph = tag == f"{_TEXT}p"
                self.data("\n")
            elif tag in _SPACES:
                self.data(" ")
        elif tag in _CELLS:
            self._cell_depth = len(self._open)
        elif tag == f"{_TABLE}table":
            self._start_sheet(attributes)
        elif tag == f"{_STYLE}table-properties" and attributes.get(f"{_TABLE}display") == "false":
            self._hiding_styles.add(self._open[-2].get(f"{_STYLE}name"))

    def data(self, text: str) -> None:
        if self._is_in_paragraph:
            self._text.append(text)

    def end(self, tag: str) -> None:
        depth = len(self._open)
        attributes = self._open.pop()
        if depth == self._cell_depth:
            self._end_cell(attributes)
        elif depth == self._cell_depth + 1:
            self._is_in_paragraph = False
        elif not self._cell_depth and tag == f"{_TABLE}table-row":
            self._end_row(attributes)

    def _start_sheet(self, attributes: dict[str, str]) -> None:
        name = attributes.get(f"{_TABLE}name", f"Sheet{len(self.sheets) + 1}")
        self._rows = self.sheets[name] = []
        self._merged = self.merged[name] = []
        self._row = 0
        if attributes.get(f"{_TABLE}style-name") in self._hiding_styles:
            self.hidden.add(name)

    def _end_cell(self, attributes: dict[str, str]) -> None:
        stop = self._column + _repeats(attributes, "columns")
        if (value := _value(attributes, "".join(self._text))) is not None:
            self._cells.append(Run(self._column, stop, value))
            height, width = (int(attributes.get(f"{_TABLE}number-{unit}-spanned", 1)) for unit in ("rows", "columns"))
            if height > 1 or width > 1:
                self._merged.append((range(self._row + 1, self._row + 1 + height), range(stop - 1, stop - 1 + width)))
        self._column = stop
        self._cell_depth = 0
        self._text = []

    def _end_row(self, attributes: dict[str, str]) -> None:
        stop = self._row + _repeats(attributes, "rows")
        if self._cells:
            self._rows.append(Run(self._row, stop, self._cells))
        self._row = stop
        self._column = 0
        self._cells = []


def _repeats(attributes: dict[str, str], unit: str) -> int:
    count = int(attributes.get(f"{_TABLE}number-{unit}-repeated", 1))
    if not 0 < count < 2**63:
        raise ValueError("A run has no such length.")
    return count


def _value(attributes: dict[str, str], text: str) -> Any:
    match attributes.get(f"{_CALC}value-type") or attributes.get(f"{_OFFICE}value-type"):
        case "error":
            return ERROR
        case "float" | "percentage" | "currency":
            return float(attributes[f"{_OFFICE}value"])
        case "boolean":
            return attributes[f"{_OFFICE}boolean-value"].lower() in ("true", "1")
        case "date":
            written = attributes[f"{_OFFICE}date-value"]
            return (datetime if "T" in written else date).fromisoformat(written)
        case "time":
            elapsed = _DURATION.validate_python(attributes[f"{_OFFICE}time-value"])
            return elapsed if elapsed.days else (datetime.min + elapsed).time()  # noqa: DTZ901
    return (attributes.get(f"{_OFFICE}string-value") or text).strip() or None
