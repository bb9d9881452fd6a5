"""Finds the records in a JSON document, which may hold its table by rows or by columns, as pandas' orients do."""

import re
from collections.abc import Callable, Collection, Iterable
from itertools import chain
from statistics import fmean
from typing import Any

from separatrix.common.errors import Invalid
from separatrix.tables.formats.matrices import check_feature_names, check_widths
from separatrix.tables.source import Source
from separatrix.tables.table import folded, positional_names

Shape = Callable[[Any], Iterable[Any]]  # It takes the document, and gives its records.
_HEADER_KEYS = {"columns", "header", "headers", "fields", "names"}
_UNNAMED_INDEX = re.compile(r"index|level_\d+")
_ROW_LABEL = re.compile(r"[-(]?\d[-\d:.,TZ+ )]*")  # A number, a time, or a tuple of numbers.


def shape_of(document: Any, source: Source) -> tuple[Shape, bool]:
    """Return what gives the document's records, and whether the document names their columns."""
    known = source.earlier or source.expected
    names = set(map(folded, known.names if known else [source.target or ""]))
    if _all(list, document):
        return _of_rows(document, names, source)
    if type(document) is list:
        return iter, True
    passed = {*names, *_HEADER_KEYS, "index"} - {"data"}  # These lists of lists hold cells or labels, not rows.
    grids = [key for key, cell in document.items() if _all(list, cell) and folded(key) not in passed]
    headers = [key for key in document if key.lower() in _HEADER_KEYS and type(document[key]) is list]
    if len(grids) == len(headers) == 1:
        return lambda whole: _named(whole[grids[0]], whole[headers[0]]), True
    if _all(dict, document.get("data")) and type(schema := document.get("schema")) is dict:
        keys: Any = schema.get("primaryKey")
        index = list(filter(_UNNAMED_INDEX.fullmatch, keys)) if _all(str, keys) else []
        return lambda whole: ({key: row[key] for key in row if key not in index} for row in whole["data"]), True
    cells = list(document.values())
    is_record = any(folded(key) + "." in name for key in list(document)[:100] for name in names if "." in name)
    if _all(dict, cells) and not is_record and not cells[0].keys().isdisjoint(cells[-1]):
        return _of_columns if _has_columns_outside(document, names) else dict.values, True
    tables = [key for key, cell in document.items() if type(cell) is list and cell and type(cell[0]) is dict]
    if not tables and _all(list, cells) and len(cells) > 1 and len(set(map(len, cells))) == 1:
        return lambda whole: (dict(zip(whole, row, strict=True)) for row in zip(*whole.values(), strict=True)), True
    tables = tables or grids
    if len(tables) != 1:
        return lambda whole: [whole], True
    inner, header = shape_of(document[tables[0]], source)
    return lambda whole: inner(whole[tables[0]]), header


def _all(kind: type, values: Any) -> bool:
    return type(values) is list and set(map(type, values)) == {kind}


def _of_rows(rows: list[list[Any]], names: set[str], source: Source) -> tuple[Shape, bool]:
    """The first row is a header if it is all text, and has a known name or stands above other values."""
    header = source.options.header
    if header is None and (header := _all(str, rows[0])):
        is_typed = any(cell is not None and type(cell) is not str for cell in chain.from_iterable(rows[1:100]))
        header = is_typed or not names.isdisjoint(map(folded, rows[0]))
    return lambda whole: _named(whole[header:], whole[0] if header else positional_names(len(whole[0]))), header


def _named(rows: list[list[Any]], header: list[Any]) -> Iterable[dict[str, Any]]:
    names = [str(name.get("name", name) if type(name) is dict else name) for name in header]
    check_widths(rows, len(names), "data")
    check_feature_names(names, len(names), "The header")
    return (dict(zip(names, row, strict=True)) for row in rows)


def _of_columns(columns: dict[str, dict[str, Any]]) -> Iterable[dict[str, Any]]:
    rows: dict[str, dict[str, Any]] = {}
    for name, cells in columns.items():
        for label, cell in cells.items():
            rows.setdefault(label, {})[name] = cell
    return rows.values()


def _has_columns_outside(document: dict[str, dict[str, Any]], names: set[str]) -> bool:
    """Return whether the outer keys of an object of objects name the columns, and the inner ones the rows."""
    inner = _of_columns(document)
    labels = dict.fromkeys(chain.from_iterable(document.values()))
    outside, inside = _likeness(document, document.values(), names), _likeness(labels, inner, names)
    if outside == inside:
        detail = 'Either the outer or the inner keys could name the columns. Write records, as orient="records" does.'
        raise Invalid("unreadable_file", detail)
    return outside > inside


def _likeness(keys: Collection[str], groups: Iterable[dict[str, Any]], names: set[str]) -> tuple[bool, float, float]:
    """Score keys as names of columns: they are not row labels, they are known, and each has cells of one type."""
    is_worded = not all(map(_ROW_LABEL.fullmatch, keys))
    known = len(names.intersection(map(folded, keys))) / len(keys)
    types = (set(map(type, cells.values())) - {type(None)} for cells in groups)
    return is_worded, known if is_worded else 0, -fmean(max(1, len(each)) for each in types)
