"""Chooses the columns that a model learns from, and the type of each."""

from __future__ import annotations

import re
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from separatrix.common.errors import Invalid, listed, quoted
from separatrix.common.schema import Label, Notice, Schema
from separatrix.features.centuries import century_warnings
from separatrix.features.readers.date import deciding_fields
from separatrix.tables.libraries import pl
from separatrix.tables.parsing import cells
from separatrix.tables.parsing.choices import PAIR_OR_DECIMAL
from separatrix.tables.table import ColumnType, Table, described

_ID = re.compile(r"(?i:^(id|uuid|guid|row ?id|序号|编号)$|[_ .-](id|uuid)$|^id[_ .-])|[a-z](Id|ID)$")
# An id of one of these is never a category, however few they are: new rows will come from new ones.
_INDIVIDUALS = re.compile(
    r"(?i)^(id|uuid|guid|row ?id|序号|编号)$|patient|subj|participant|person|user|customer|client|member|student|"
    r"respondent|employee|account|household|speaker|author|writer|player|donor|animal|session|visitor|recording"
)
_MOST_CODES = 100
_FEWEST_ROWS_OF_A_CODE = 40
# Real measurements can have these names too, so such a column is left out only if its values look like an index.
_INDEX = re.compile(r"(?i)^(index|idx|row|row[_ .]?(no|num|number)|no\.?|nr\.?|#|unnamed: [\d.]+|__index_level_\d+__)$")
# What pandas, R and readr call a column of row names, which may be words.
_ROW_NAMES = re.compile(r"(?i)unnamed: 0|_?row[_ .]?names?|\.\.\.1")


def _as_text(value: object) -> object:
    if type(value) is float and abs(value) >= 1e100:  # Its digits would be too many for a spelling.
        return repr(value)
    return cells.text_of(value) if type(value) in (int, float) else value


def _false_from_text(value: object) -> object:
    if value is True:
        raise ValueError("name a column, send false for none, or leave it out to have it found")
    return False if isinstance(value, str) and value.lower() == "false" else value


Spellings = list[Annotated[str, Field(max_length=200), BeforeValidator(_as_text, json_schema_input_type=str | float)]]


class Selection(Schema):
    target: str | None = None
    """The column of labels: its name, `first` or `last`."""
    columns: list[str] | None = Field(None, min_length=1)
    """Learn from just these columns, in this order."""
    ignore: list[str] = []
    types: dict[str, ColumnType] = {}
    missing_values: Spellings = Field([], max_length=100)
    """More spellings of an empty cell, such as -999. They are stored with the model."""
    weight_column: str | None = None
    """How much each row counts. Rows of weight 0 are left out."""
    group_column: str | None = None
    """Rows with the same value in this column share a fold in cross-validation. It is not used as a feature."""
    time_column: Annotated[str | Literal[False] | None, BeforeValidator(_false_from_text)] = None
    """The date or number that says when each row arose, or false for none. By default it is found from the data."""
    classes: list[Label] | None = None
    """Every class, if some are not in the data yet."""
    positive_label: Label | None = None
    """With two classes, the one on the positive side. By default the later in sort order."""


def find_target(table: Table, name: str | None) -> str:
    fixed = table.fixed_target
    if table.matrix is not None:
        if fixed is None:
            raise Invalid("missing_target", "The file has no labels. Send an .npz with the arrays x and y.")
        if name not in (None, "y", "last", fixed) and (name, table.reading.format) != ("first", "libsvm"):
            raise Invalid("unknown_column", f"The target of this format is always y, not {quoted(name)}. Leave it out.")
        return fixed
    if name is None:
        raise Invalid(
            "missing_target",
            f"Say which column holds the labels, as target. The columns are {listed(table.names, 200)}; "
            "first and last work too.",
        )
    return table.require(name, "target")


def choose_columns(
    table: Table, selection: Selection, reserved: set[str], warnings: list[Notice]
) -> dict[str, ColumnType]:
    """Return the type of each column to learn from. `reserved` names the target, weight and group columns."""
    types = {table.require(name, "types"): kind for name, kind in selection.types.items()}
    ignored = {table.require(name, "ignore") for name in selection.ignore}
    if selection.columns is None:
        names = [name for name in table.names if name not in reserved and name not in ignored]
    else:
        names = [table.require(name, "columns") for name in selection.columns]
        if clash := reserved.intersection(names):
            raise Invalid(
                "invalid_columns", f"columns holds {listed(clash)}, the target, weights or groups. Remove it."
            )
        names = [name for name in names if name not in ignored]
    if table.matrix is None and selection.columns is None:
        names = [name for name in names if name in types or _is_useful(table, name, warnings)]
    if not names:
        raise Invalid(
            "no_columns",
            f"No column is left to learn from, of {listed(table.names)}. Name some in columns, or send "
            "delimiter if the file was split wrongly.",
        )
    if table.matrix is not None and not (types or table.part):  # There may be a million.
        return dict.fromkeys(names, "number")
    chosen = {name: _chosen_type(table, name, types.get(name)) for name in names}
    for name, kind in chosen.items():
        if kind == "date":
            warnings += century_warnings(name, deciding_fields(table, name))
        elif kind == "choices" and name not in types and cells.texts(table, name).str.contains(PAIR_OR_DECIMAL).all():
            message = f"Cells such as 1,3 in {quoted(name)} were read as choices. If they are decimals, send decimal=,"
            warnings.append(Notice(code="read_as_choices", message=message))
    return chosen


def _chosen_type(table: Table, name: str, asked: ColumnType | None) -> ColumnType:
    """Return the requested type. Keep the detected one if `asked` is just its basic type, as `number` is for a time."""
    found = table.type_of(name)
    if asked is None and found == "number" and table.matrix is None and _holds_codes(table, name):
        return "category"
    if asked and found == "choices":  # Its basic type asks for words.
        return asked
    return found if asked is None or asked == described("", found, 0)["type"] else asked


def is_named_as_id(name: str) -> bool:
    return bool(_ID.search(name))


def are_codes(name: str, rows: int, distinct: int) -> bool:
    """Return whether the values of an id column are so few, and recur so often, that they are categories.

    >>> are_codes("carrier_id", 5000, 16), are_codes("clinic_id", 5000, 250), are_codes("patient_id", 5000, 16)
    (True, False, False)
    """
    recur_often = rows >= distinct * max(_FEWEST_ROWS_OF_A_CODE, 2 * distinct)
    return 1 < distinct <= _MOST_CODES and recur_often and not _INDIVIDUALS.search(name)


def _holds_codes(table: Table, name: str) -> bool:
    if not is_named_as_id(name):
        return False
    values = table.cells(name).drop_nulls()
    return are_codes(name, len(values), values.n_unique())


def _is_useful(table: Table, name: str, warnings: list[Notice]) -> bool:
    """Return whether to learn from the column, and warn if it is empty or looks like an id.

    An id says nothing about a new row, and in a file sorted by class it leaks the label.
    """
    values = table.cells(name)
    kind = table.type_of(name)
    counts_up = values.dtype.is_float() and len(values) > 2 and _counts_up(values)
    if table.is_empty(name):
        reason = "it is empty"
    elif (is_named_as_id(name) and not _holds_codes(table, name)) or (counts_up and name.lower().endswith("id")):
        reason = "it is named as an id"
    elif _ROW_NAMES.fullmatch(name) or (_INDEX.match(name) and _is_index(table, name)):
        reason = "it is a row index"
    else:
        if counts_up or (kind == "category" and len(values) >= 20 and _is_varied(table, name)):
            message = f"Column {quoted(name)} looks like a row number or an id. If it is one, leave it out with ignore."
            warnings.append(Notice(code="looks_like_row_number", message=message))
        return True
    message = f"Column {quoted(name)} was left out, since {reason}. To use it, name it in columns or types."
    warnings.append(Notice(code="column_left_out", message=message))
    return False


def _is_varied(table: Table, name: str) -> bool:
    return len(cells.distinct_texts(table, name).values) > 0.9 * len(table)


def _counts_up(values: pl.Series) -> bool:
    """Return whether each value is the previous one plus 1. The first two cells rule out most columns cheaply."""
    return not values.has_nulls() and values[1] - values[0] == 1 and bool((np.diff(values.to_numpy()) == 1).all())


def _is_index(table: Table, name: str) -> bool:
    texts = cells.texts(table, name)
    return texts.n_unique() == len(texts) and texts.str.contains(r"^\d+$").all()
