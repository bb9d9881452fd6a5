"""What a workbook's sheets unpack to, from their XML.

fastexcel loads a sheet as the full rectangle around its values, and gives each cell its own copy of a shared string.
"""

from __future__ import annotations

import copy
import io
import re
import zipfile
from collections import defaultdict
from pathlib import PurePosixPath
from xml.etree import ElementTree

from separatrix.errors import Invalid, listed
from separatrix.memory import reserve
from separatrix.tables.libraries import pl
from separatrix.tables.source import Source

_PREFIX = r"(?:[^\s<>:/]+:)?"
_ATTRIBUTES = r"""(?:\s(?:[^>"']|"[^"]*"|'[^']*')*)?/?>"""
_NOT_MARKUP = r"(?s:<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>)"
# The start of a row, or that of a cell with what follows it: the cell's end, or its value if that is a whole number.
_ROW_OR_CELL = rf"{_NOT_MARKUP}|<{_PREFIX}row{_ATTRIBUTES}|<{_PREFIX}c{_ATTRIBUTES}(?:</c>|<v>[0-9]+</v>)?"
_SHARED_STRING = rf"{_NOT_MARKUP}|<{_PREFIX}si(?:\s*/>|[\s>](?:{_NOT_MARKUP}|(?s:.))*?</{_PREFIX}si\s*>)"
# Each sheet and each column has a cost of its own, however few cells it has.
_CELLS_FOR_SHEET, _CELLS_FOR_COLUMN = 10_000, 100


class Workbook:
    def __init__(self, data: bytes, source: Source) -> None:
        self._source = source
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        self._members: dict[str, list[zipfile.ZipInfo]] = defaultdict(list)
        for member in self._archive.infolist():
            self._check_size(member)
            self._members[_file_name(member.filename)].append(member)
        # The bytes, their text, polars' copy, and a table of the tags.
        reserve("Measuring the workbook", 6 * max(member.file_size for member in self._archive.infolist()))
        targets = {
            link.get("Id"): link.get("Target", "") for link in self._elements("workbook.xml.rels", "Relationship")
        }
        self.hidden: set[str] = set()
        self._paths: dict[str, list[str]] = defaultdict(list)
        for sheet in self._elements("workbook.xml", "sheet"):
            name = sheet.get("name", "")
            self._paths[name] += [targets.get(value, "") for key, value in sheet.items() if key.endswith("}id")]
            if sheet.get("state", "visible") != "visible":
                self.hidden.add(name)
        shared = self._xml("sharedStrings.xml")
        # fastexcel makes room for the stated number of strings as it opens the file.
        if any(int(count) > len(shared) for count in re.findall(r"""uniqueCount\s*=\s*["'](\d+)""", shared)):
            raise zipfile.BadZipFile
        self._string_bytes = _matches(shared, _SHARED_STRING).str.len_bytes().cast(pl.Int64)

    def admit(self, names: list[str]) -> None:
        """Check the limits for loading these sheets together, and reserve the memory."""
        spanned = filled = text_bytes = 0
        for count, name in enumerate(names, 1):
            xml = "".join(map(self._xml, self._paths[name]))
            if not xml:
                raise zipfile.BadZipFile
            cells = _filled_cells(xml, self._string_bytes)
            height, width, shared_bytes = cells.select(
                pl.col("row").max(), pl.col("column").max() - pl.col("column").min() + 1, pl.col("shared_bytes").sum()
            ).row(0)
            if len(cells):
                spanned += (height + _CELLS_FOR_COLUMN) * width
            spanned += _CELLS_FOR_SHEET
            filled += len(cells)
            text_bytes += shared_bytes + len(xml)
            self._source.admit_cells(
                spanned,
                filled=filled,
                text_bytes=text_bytes,
                peak=100 * spanned + 3 * text_bytes,
                what=f"the sheets {listed(names[:count], 5)}",
                remedy="Delete any stray cells far from the table, send sheet to read just one",
            )

    def _check_size(self, member: zipfile.ZipInfo) -> None:
        """Python stops at a member's stated size, and fastexcel does not. One byte more makes the checksum fail."""
        longer = copy.copy(member)
        longer.file_size += 1
        with self._archive.open(longer) as file:
            while file.read(1 << 20):
                pass

    def _xml(self, path: str) -> str:
        """Programs spell the folders of a path in several ways, so every member with this file name counts."""
        members = self._members[_file_name(path)]
        return "".join(self._archive.read(member).decode(errors="replace") for member in members)

    def _elements(self, path: str, tag: str) -> list[ElementTree.Element]:
        xml = self._xml(path)
        try:
            if "<!DOCTYPE" in xml:  # Entities unpack too, and the format forbids them.
                raise ElementTree.ParseError
            reserve("Measuring the workbook", 200 * xml.count("<"))
            return ElementTree.fromstring(xml).findall(f".//{{*}}{tag}")
        except ElementTree.ParseError as error:
            raise Invalid("unreadable_file", "The workbook is damaged. Save it again as .xlsx.") from error


def _file_name(path: str) -> str:
    return PurePosixPath(path.replace("\\", "/")).name.lower()


def _matches(xml: str, pattern: str) -> pl.Series:
    """The matches of `pattern`, less the comments and the like that it matches only to pass over them."""
    found = pl.Series("tag", [xml]).str.extract_all(pattern).explode().drop_nulls()
    return found.filter(~found.str.starts_with("<!") & ~found.str.starts_with("<?"))


def _filled_cells(xml: str, string_bytes: pl.Series) -> pl.DataFrame:
    """The `row`, `column` and `shared_bytes` of each cell that is not empty.

    >>> xml = '<row r="7"><c r="AB7"><v>1</v></c><c s="1"/><c t="s"><v>0</v></c></row><row><c><v>2.5</v></c></row>'
    >>> _filled_cells(xml, pl.Series([9])).rows()
    [(7, 28, 0), (7, 30, 9), (8, 1, 0)]
    """
    tag = pl.col("tag")
    is_row = pl.col("is_row")
    place = pl.col("place")
    letters = place.str.strip_chars_end("0123456789").str.to_uppercase()
    # Column letters count in base 26 with no zero. Read in base 36, each is 9 more than its value.
    base_36 = letters.str.to_integer(base=36, strict=False)
    column = pl.sum_horizontal((base_36 // 36**at % 36 - 9).clip(0) * 26**at for at in range(7))
    row = place.str.slice(letters.str.len_bytes()).cast(pl.Int64, strict=False).clip(1, 2**32)
    index = tag.str.strip_suffix("</v>").str.split("<v>").list.last().cast(pl.Int64, strict=False)
    shared_bytes = pl.lit(string_bytes).gather(index, null_on_oob=True).fill_null(string_bytes.max() or 0)
    return (
        _matches(xml, _ROW_OR_CELL)
        .to_frame()
        .lazy()
        .with_columns(
            is_row=tag.str.contains(rf"^<{_PREFIX}row"),
            place=tag.str.extract(r"""^(?:[^>"']|"[^"]*"|'[^']*')*?\sr\s*=\s*["'](\w+)"""),
            shared_bytes=pl.when(tag.str.contains(r"""t\s*=\s*["']s["']""")).then(shared_bytes).otherwise(0),
        )
        .with_columns(row=row, column=pl.when(is_row).then(0).when(place.is_not_null()).then(column))
        .with_columns(
            row=pl.col("row").fill_null(_counted_on(pl.when(is_row).then("row"), is_row.cum_sum())),
            column=_counted_on(pl.col("column"), pl.int_range(1, pl.len() + 1)),
        )
        .filter(~is_row & ~tag.str.contains(r"/>(</c>)?$|></c>$"))
        .select("row", "column", "shared_bytes")
        .collect()
    )


def _counted_on(stated: pl.Expr, count: pl.Expr) -> pl.Expr:
    """A row or a cell that does not state its position follows the one before it."""
    return count + (stated - count).forward_fill().fill_null(0)
