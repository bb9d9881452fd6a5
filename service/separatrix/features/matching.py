"""Gives a new table's columns the names that a model knows them by."""

import numpy as np
from scipy import sparse

from separatrix.common.errors import Invalid, listed
from separatrix.common.schema import Integers
from separatrix.features.sparse_matching import at_indices
from separatrix.tables.sparse_columns import table_indices, width_of
from separatrix.tables.table import Reading, Table


def by_name(table: Table, needed: list[str]) -> Table:
    if needed == table.matrix_names or all(name in table.positions for name in needed):
        return table
    taken = set(needed)
    found = {name: table.find(name) for name in needed}
    if lacking := [name for name, match in found.items() if not match or (match != name and match in taken)]:
        raise Invalid(
            "missing_column",
            f"The data lacks {listed(lacking)}, which the model needs. It has {listed(table.names)}. "
            "Columns are matched by name; send header=false if the first line is data.",
        )
    known = {match: name for name, match in found.items()}
    return table.renamed([known.get(name, name) for name in table.names])


def by_position(table: Table, layout: list[str], target: str, needed: list[str]) -> Table:
    """Name a headerless table's columns by position.

    The table may have the training file's `layout`, that layout without the target, or just the `needed` columns.
    """
    inputs = [name for name in layout if name != target]
    width = len(table.names)
    # Trailing separators leave empty columns beyond those that the model knows.
    filled = max(j for j, column in enumerate(table.frame, 1) if j == 1 or column.count())
    choices = [
        [*names, *(f"\0{j}" for j in range(len(names), width))]
        for names in (layout, inputs, needed)
        if filled <= len(names) <= width and set(names).issuperset(needed)
    ]
    if not choices:
        raise _wrong_width(width, len(inputs), inputs)
    return table if choices[0] == table.names else table.renamed(choices[0])


def by_index(
    table: Table, inputs: list[str], indices: Integers, target: str, needed: list[str], trained: Reading | None
) -> Table:
    """Name the columns of a matrix by index. The training file had `inputs` at these `indices`, then the target."""
    width = width_of(table_indices(table))
    if table.reading.format == "libsvm":  # Such a file is only as wide as its largest index.
        if (zero_based := _is_zero_based(table, indices, trained)) is not None:
            indices = indices - indices[0] + (0 if zero_based else 1)
        table = at_indices(table, indices, inputs)
    elif width == width_of(indices):
        table = at_indices(table, indices - indices[0] + 1, inputs)
    # Read the matrix as just the needed columns, unless it is sparse and its width matches only by chance.
    elif width == len(needed) and not (needed == inputs and sparse.issparse(table.matrix)):
        table = at_indices(table, np.arange(1, width + 1), needed)
    else:
        raise _wrong_width(width, width_of(indices), inputs)
    return table.renamed([*table.matrix_names, *[target] * table.frame.width])


def unknown_indices(table: Table, known: Integers, trained: Reading | None) -> Integers:
    """Return the index, in the model's numbering, of each sparse value that `by_index` would drop."""
    assert table.matrix is not None
    used: Integers = table_indices(table)[table.matrix.indices[table.matrix.data != 0]]
    if table.reading.format != "libsvm":
        used = used + known[0] - 1 if width_of(table_indices(table)) == width_of(known) else used[:0]
    elif (zero_based := _is_zero_based(table, known, trained)) is not None:
        used = used + known[0] - (0 if zero_based else 1)
    used = used[used > known[0]]  # The model's first index records the index base, so nothing may precede it.
    return np.extract(np.isin(used, known, invert=True), used)


def _is_zero_based(table: Table, known: Integers, trained: Reading | None) -> bool | None:
    """Return whether a LIBSVM file counts from 0, or None if its indices are used unchanged, as in training."""
    if table.reading.zero_based is not None or not trained:
        return table.reading.zero_based
    if trained.format == "libsvm":
        return trained.zero_based
    assert table.matrix is not None
    used = table_indices(table)[table.matrix.indices]
    if not used.all():
        return True
    if trained.format != "npz" or not len(used):
        return None
    if 2 * np.isin(used, known, invert=True).sum() < np.isin(used + 1, known, invert=True).sum():
        return False
    raise Invalid(
        "ambiguous_index",
        "The model was trained on a matrix, and nothing shows whether this file counts its columns from 0 or from 1. "
        "Send zero_based=true with it if scikit-learn wrote it with its defaults, or else zero_based=false.",
    )


def _wrong_width(width: int, wanted: int, inputs: list[str]) -> Invalid:
    return Invalid(
        "shape_mismatch",
        f"The data has {width} columns and no header, so it is read by position. It needs the training "
        f"file's {wanted + 1} columns, or {wanted} without the target: {listed(inputs)}.",
    )
