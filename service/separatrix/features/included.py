"""The input cells that a prediction copies into its answer."""

from collections.abc import Sequence
from typing import Any

from separatrix.common.errors import Invalid, listed, quoted
from separatrix.common.memory import object_bytes, reserve
from separatrix.common.schema import Floats
from separatrix.features.preprocessor import Preprocessor
from separatrix.tables.source import EVERY_COLUMN
from separatrix.tables.table import Table, folded
from separatrix.tables.verbatim import parse_with_numerals, verbatim

Included = dict[str, list[Any]]  # Each column has a cell for each row.

_ABSENT = object()


def from_table(preprocessor: Preprocessor, table: Table, asked: list[str]) -> Included:
    """Return the columns that were `asked` for, or else the model's id columns that the table has."""
    names = asked or preprocessor.id_columns
    if not names:
        return {}
    table = preprocessor.aligned(table)
    included = {}
    for name in table.names if asked == EVERY_COLUMN else names:
        found = table.find(name)
        if found in table.verbatim:
            included[name] = table.verbatim[found]
        elif found:
            reserve("Keeping the included columns", object_bytes(len(table) * (1 + len(included))))
            included[name] = list(map(verbatim, table.cells(found)))
        elif asked:
            raise _unknown(name, table.names)
    return included


def from_array(preprocessor: Preprocessor, X: Floats, asked: list[str]) -> Included:
    columns = preprocessor.feature_map.columns
    included: Included = {}
    for name in columns if asked == EVERY_COLUMN else asked:
        found = _match(name, columns)
        if found is None:
            raise _unknown(name, columns)
        reserve("Keeping the included columns", object_bytes(len(X) * (1 + len(included))))
        included[name] = list(map(verbatim, X[:, columns.index(found)].tolist()))
    return included


def from_rows(preprocessor: Preprocessor, x: list[Any], body: bytes, asked: list[str]) -> Included:
    """Return the included columns of `x`, the rows of the JSON `body`. A record that lacks one gets an empty cell."""
    columns = preprocessor.feature_map.columns
    included = {}
    as_written = None
    if asked == EVERY_COLUMN:
        asked = list(x[0]) if type(x[0]) is dict else columns
    for name in asked or preprocessor.id_columns:
        cells = _cells(x, name, columns)
        if cells.count(_ABSENT) == len(cells):
            if asked:
                raise _unknown(name, list(x[0]) if type(x[0]) is dict else columns)
            continue
        if float in map(type, cells):
            as_written = as_written or parse_with_numerals(body)["x"]
            pairs = zip(cells, _cells(as_written, name, columns), strict=True)
            cells = [numeral if type(cell) is float else cell for cell, numeral in pairs]
        included[name] = [None if cell is _ABSENT else cell for cell in cells]
    return included


def _cells(x: list[Any], name: str, columns: list[str]) -> list[Any]:
    try:
        return [row[name] for row in x]
    except (KeyError, TypeError):
        pass
    # Rows mostly have the same keys, so each set of keys is searched once.
    places: dict[tuple[str, ...] | None, str | int | None] = {}
    cells = []
    for row in x:
        keys = tuple(row) if type(row) is dict else None
        if keys not in places:
            found = _match(name, columns if keys is None else keys)
            places[keys] = columns.index(found) if keys is None and found is not None else found
        place = places[keys]
        cells.append(_ABSENT if place is None else row[place])
    return cells


def _match(name: str, names: Sequence[str]) -> str | None:
    if name in names:
        return name
    sought = folded(name)
    return next((each for each in names if folded(each) == sought), None)


def _unknown(name: str, names: list[str]) -> Invalid:
    return Invalid(
        "unknown_column", f"include names {quoted(name)}, which is not a column. The columns are {listed(names)}."
    )
