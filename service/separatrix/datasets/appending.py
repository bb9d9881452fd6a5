"""Checks that a file can be appended to a dataset as a part, and works out their combined columns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from separatrix.common.errors import Invalid, listed
from separatrix.common.schema import Label, Notice
from separatrix.datasets.pieces import Heading
from separatrix.features.sparse_matching import at_indices
from separatrix.tables.parsing import cells
from separatrix.tables.parsing.column_types import LEADING_ZERO
from separatrix.tables.sparse_columns import indices_of, names_of, table_indices, width_of
from separatrix.tables.table import Column, Reading, Table

_TABLE = "a table"
_DENSE = "a dense matrix"


def as_part(table: Table, first: Heading) -> Table:
    """Return the table with the first part's column names, and with its date order if the table shows none."""
    wanted = _kind(first.reading.format, bool(first.matrix_names), first.values is not None)
    given = _kind(table.reading.format, table.matrix is not None, sparse.issparse(table.matrix))
    if given != wanted and (wanted, given) != (_DENSE, _TABLE):
        raise Invalid("part_mismatch", f"The dataset is {wanted}, and this part is {given}. Send it in the same form.")
    if table.matrix is not None and bool(table.columns) != bool(first.columns):
        raise Invalid("part_mismatch", "Either every part has labels, or none has.")
    if table.reading.format == "libsvm":
        return table
    if sparse.issparse(table.matrix):
        width = width_of(table_indices(table))
        if width != (usual := width_of(indices_of(first.matrix_names))):
            raise Invalid("part_mismatch", f"The part has {width} columns, and the dataset has {usual}. Send as many.")
        return table
    names = [*first.matrix_names, *(column["name"] for column in first.columns)]
    table = table.renamed(_matched(table, names))
    # A model matches the columns of a dataset without a header by position, in every part.
    update = {
        "header": first.reading.header if table.names == names else True,
        "date_order": table.reading.date_order or first.reading.date_order,
    }
    return replace(table, reading=table.reading.model_copy(update=update))


def check_decimal(first: Reading, preview: Sequence[Sequence[object]], part: Reading) -> None:
    """Refuse a part with decimal commas if the first part's 1.234 was read as a fraction only by default."""
    had_points = any(map(_has_fractions, preview))
    if had_points and first.delimiter and (first.delimiter, first.decimal, ",") == (part.delimiter, None, part.decimal):
        raise Invalid(
            "ambiguous_number",
            "This part has decimal commas, so a cell such as 1.234 in the first part has two readings. "
            "Upload the first part again, with decimal=. or decimal=,",
        )


def _kind(format: str, is_matrix: bool, is_sparse: bool) -> str:
    return "LIBSVM" if format == "libsvm" else "a sparse matrix" if is_sparse else _DENSE if is_matrix else _TABLE


def _matched(table: Table, names: list[str]) -> list[str]:
    if table.reading.header is False:
        if len(table.names) != len(names):
            raise Invalid(
                "part_mismatch",
                f"The part has {len(table.names)} columns and no header, and the dataset has {len(names)}: "
                f"{listed(names)}.",
            )
        return names
    known = {table.find(name): name for name in names}
    lacking = [name for name in names if known[found := table.find(name)] != name or not found]
    extra = [name for name in table.names if name not in known]
    if lacking or extra:
        faults = [f"{verb} {listed(which)}" for verb, which in (("lacks", lacking), ("adds", extra)) if which]
        raise Invalid(
            "part_mismatch",
            f"The part {' and '.join(faults)}. It needs the dataset's columns, in any order. "
            "Send header=false if its first line is data.",
        )
    if table.fixed_target and known[table.fixed_target] != names[-1]:
        raise Invalid("part_mismatch", f"The part has a feature under the name of the labels, {listed(names[-1:])}.")
    return [known[name] for name in table.names]


def joined_columns(columns: list[Column], rows: int, preview: Sequence[Sequence[object]], part: Table) -> list[Column]:
    """Return the dataset's columns after `part` is appended.

    A column keeps its type from the first part that has a value in it, unless `part` shows that its numbers are codes.
    """
    if sparse.issparse(part.matrix):  # Each part may have columns that the others lack.
        labels = columns[len(columns) - len(part.columns) :]
        earlier = indices_of([column["name"] for column in columns[: len(columns) - len(labels)]])
        names = names_of(np.union1d(earlier, table_indices(part)).tolist())
        columns = [*(Column(name=name, type="number", missing=0) for name in names), *labels]
    joined = {column["name"]: column for column in columns}
    samples = dict(zip(joined, zip(*preview, strict=True), strict=False))
    for new in part.columns:
        old = joined[name := new["name"]]
        changes = old["missing"] == rows or (
            (old["type"], new["type"]) == ("number", "category") and _are_codes(samples.get(name, ()), part, name)
        )
        joined[name] = (new if changes else old) | {"missing": old["missing"] + new["missing"]}
    return list(joined.values())


def joined_preview(
    preview: list[list[Label | float | None]], before: list[Column], after: list[Column]
) -> list[list[Label | float | None]]:
    """Return the preview rows with the columns `after`. Only a sparse part adds columns, so new cells are zero."""
    rows = (dict(zip((column["name"] for column in before), row, strict=False)) for row in preview)
    return [[row.get(column["name"], 0.0) for column in after] for row in rows]


def _are_codes(earlier: Sequence[object], part: Table, name: str) -> bool:
    """Return whether a column holds codes: `earlier` has no fractions, and `part` has a leading zero, as in 02134."""
    return not _has_fractions(earlier) and bool(cells.texts(part, name).str.contains(LEADING_ZERO).any())


def _has_fractions(values: Sequence[object]) -> bool:
    return any(isinstance(value, float) and not value.is_integer() for value in values)


def with_all_columns(table: Table, names: list[str]) -> Table:
    """Return a stored part with all of its dataset's columns. Only a sparse part can lack any."""
    if not sparse.issparse(table.matrix):
        return table
    inputs = names[: len(names) - len(table.columns)]
    return at_indices(table, indices_of(inputs), inputs)


def of_parts(warnings: list[list[Notice]], first: int = 1) -> list[Notice]:
    """Merge the parts' warnings into one for each code. Messages name the part, unless the dataset has only one.

    >>> [each.message for each in of_parts([[], *[[Notice(code="a", message="Odd.")]] * 3])]
    ['Part 2: Odd. Later parts with such a warning: 2.']
    """
    if len(warnings) == first == 1:
        return warnings[0]
    found: dict[str, dict[int, str]] = {}
    for number, notices in enumerate(warnings, first):
        for notice in notices:
            found.setdefault(notice.code, {}).setdefault(number, notice.message)
    merged = []
    for code, messages in found.items():
        others = f" Later parts with such a warning: {len(messages) - 1}." if len(messages) > 1 else ""
        merged.append(Notice(code=code, message=f"Part {min(messages)}: {messages[min(messages)]}{others}"))
    return merged
