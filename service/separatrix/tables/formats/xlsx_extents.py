"""Measures from a workbook's XML how much memory its sheets will take once loaded.

calamine loads a sheet as the full rectangle around its values, and gives each cell its own copy of a shared string.
"""

from __future__ import annotations

import copy
import io
import re
import zipfile
from collections import defaultdict
from itertools import chain
from pathlib import PurePosixPath
from xml.etree import ElementTree

from separatrix.common.errors import Invalid
from separatrix.common.memory import reserve
from separatrix.tables.formats.sheets import CELLS_FOR_COLUMN, admit_sheets
from separatrix.tables.libraries import pl
from separatrix.tables.source import Source

_PREFIX = r"(?:[^\s<>:/]+:)?"
_ATTRIBUTES = r"""(?:\s(?:[^>"']|"[^"]*"|'[^']*')*)?/?>"""
_NOT_MARKUP = r"(?s:<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>)"
# This matches a <row> or <c> opening tag. A <c> match includes a </c> or a whole number in <v> that directly follows.
_ROW_OR_CELL = rf"{_NOT_MARKUP}|<{_PREFIX}row{_ATTRIBUTES}|<{_PREFIX}c{_ATTRIBUTES}(?:</c>|<v>[0-9]+</v>)?"
_SHARED_STRING = rf"{_NOT_MARKUP}|<{_PREFIX}si(?:\s*/>|[\s>](?:{_NOT_MARKUP}|(?s:.))*?</{_PREFIX}si\s*>)"
# Peak memory is this many times the XML's size: copies as bytes, as text and in polars, and a table of its tags.
_MEASURING_FACTOR = 5


class Workbook:
    def __init__(self, data: bytes, source: Source) -> None:
        self._source = source
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        self._members: dict[str, list[zipfile.ZipInfo]] = defaultdict(list)
        for member in self._archive.infolist():
            self._check_size(member)
            self._members[_file_name(member.filename)].append(member)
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
        # calamine makes room for the stated number of strings as it opens the file.
        if any(int(count) > len(shared) for count in re.findall(r"""uniqueCount\s*=\s*["'](\d+)""", shared)):
            raise zipfile.BadZipFile
        self._string_bytes = _matches([shared], _SHARED_STRING)["tag"].str.len_bytes().cast(pl.Int64)

    def admit(self, names: list[str]) -> None:
        """Check the limits for loading these sheets together, and reserve the memory."""
        paths = [path for name in names for path in self._paths[name]]
        members = [self._members[_file_name(path)] for path in paths]
        if len(paths) < len(names) or not all(members):
            raise zipfile.BadZipFile
        # Several sheets can name one member, so the archive's total does not bound this.
        xml_bytes = sum(member.file_size for member in chain.from_iterable(members))
        self._source.admit_bytes(xml_bytes, peak=_MEASURING_FACTOR * xml_bytes)
        cells = _filled_cells(list(map(self._xml, paths)), self._string_bytes)
        height = pl.col("row").max().cast(pl.Float64) + CELLS_FOR_COLUMN
        width = pl.col("column").max() - pl.col("column").min() + 1
        spanned = int(cells.group_by("part").agg(span=height * width)["span"].sum())
        text_bytes = int(cells["shared_bytes"].sum()) + xml_bytes
        admit_sheets(names, self._source, spanned=spanned, filled=len(cells), text_bytes=text_bytes)

    def _check_size(self, member: zipfile.ZipInfo) -> None:
        """Refuse a member that is larger than its stated size, since calamine would read all of it.

        Python stops at the stated size, so this asks for one more byte. If there is one, the checksum fails.
        """
        longer = copy.copy(member)
        longer.file_size += 1
        with self._archive.open(longer) as file:
            while file.read(1 << 20):
                pass

    def _xml(self, path: str) -> str:
        """Return the text of every member with this file name. Programs spell the folders of a path in several ways."""
        members = self._members[_file_name(path)]
        reserve("Unpacking the file", _MEASURING_FACTOR * sum(member.file_size for member in members))
        return "".join(self._archive.read(member).decode(errors="replace") for member in members)

    def _elements(self, path: str, tag: str) -> list[ElementTree.Element]:
        xml = self._xml(path)
        try:
            if "<!DOCTYPE" in xml:  # Entities can expand without bound, and the format forbids them.
                raise ElementTree.ParseError
            reserve("Measuring the workbook", 200 * xml.count("<"))
            return ElementTree.fromstring(xml).findall(f".//{{*}}{tag}")
        except ElementTree.ParseError as error:
            raise Invalid("unreadable_file", "The workbook is damaged. Save it again as .xlsx.") from error


def _file_name(path: str) -> str:
    return PurePosixPath(path.replace("\\", "/")).name.lower()


def _matches(parts: list[str], pattern: str) -> pl.DataFrame:
    """Return each `tag` that matches, and the number of its `part`. Comments, CDATA and the like are dropped."""
    tag = pl.col("tag")
    found = pl.Series("tag", parts, pl.String).str.extract_all(pattern).to_frame().with_row_index("part")
    return found.explode("tag").filter(~tag.str.starts_with("<!") & ~tag.str.starts_with("<?"))


def _filled_cells(sheets: list[str], string_bytes: pl.Series) -> pl.DataFrame:
    """Return the `part` (its sheet), `row`, `column` and `shared_bytes` of each cell that is not empty.

    >>> xml = '<row r="7"><c r="AB7"><v>1</v></c><c s="1"/><c t="s"><v>0</v></c></row><row><c><v>2.5</v></c></row>'
    >>> _filled_cells([xml, "<row><c><v>1</v></c></row>"], pl.Series([9])).rows()
    [(0, 7, 28, 0), (0, 7, 30, 9), (0, 8, 1, 0), (1, 1, 1, 0)]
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
        _matches(sheets, _ROW_OR_CELL)
        .lazy()
        .with_columns(
            is_row=tag.str.contains(rf"^<{_PREFIX}row"),
            place=tag.str.extract(r"""^(?:[^>"']|"[^"]*"|'[^']*')*?\sr\s*=\s*["'](\w+)"""),
            shared_bytes=pl.when(tag.str.contains(r"""t\s*=\s*["']s["']""")).then(shared_bytes).otherwise(0),
        )
        .with_columns(row=row, column=pl.when(is_row).then(0).when(place.is_not_null()).then(column))
        .with_columns(
            row=pl.col("row").fill_null(_counted_on(pl.when(is_row).then("row"), is_row.cum_sum()).over("part")),
            column=_counted_on(pl.col("column"), pl.int_range(1, pl.len() + 1)).over("part"),
        )
        .filter(~is_row & ~tag.str.contains(r"/>(</c>)?$|></c>$"))
        .select("part", "row", "column", "shared_bytes")
        .collect()
    )


def _counted_on(stated: pl.Expr, count: pl.Expr) -> pl.Expr:
    """Fill in positions: a row or a cell that does not state its position follows the one before it."""
    return count + (stated - count).forward_fill().fill_null(0)
