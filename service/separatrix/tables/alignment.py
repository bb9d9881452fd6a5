"""Gives a new table's columns the names that a model knows them by."""

from dataclasses import replace

from scipy import sparse

from separatrix.errors import Invalid, listed
from separatrix.schema import Notice
from separatrix.tables.table import Table


def by_name(table: Table, needed: list[str]) -> Table:
    if all(name in table.positions for name in needed):
        return table
    taken, found = set(needed), {name: table.find(name) for name in needed}
    if lacking := [name for name, match in found.items() if not match or (match != name and match in taken)]:
        raise Invalid(
            "missing_column",
            f"The data lacks {listed(lacking)}, which the model needs. It has {listed(table.names)}. "
            "Columns are matched by name; send header=false if the first line is data.",
        )
    known = {match: name for name, match in found.items()}
    return table.renamed([known.get(name, name) for name in table.names])


def by_position(table: Table, layout: list[str], target: str, needed: list[str]) -> Table:
    """Without a header, a table has the training file's `layout`, or that less the target, or just what is needed."""
    inputs = [name for name in layout if name != target]
    if table.reading.format == "libsvm":
        table = resized(table, inputs)
    if table.matrix is not None:
        width, labels = len(table.matrix_names), [target] * table.frame.width
        choices = [[*names, *labels] for names in (inputs, needed) if len(names) == width]
    else:
        width = len(table.names)
        # Trailing separators leave empty columns beyond those that the model knows.
        filled = max(j for j, column in enumerate(table.frame, 1) if j == 1 or column.count())
        choices = [
            [*names, *(f"\0{j}" for j in range(len(names), width))]
            for names in (layout, inputs, needed)
            if filled <= len(names) <= width and set(names).issuperset(needed)
        ]
    if not choices:
        raise Invalid(
            "shape_mismatch",
            f"The data has {width} columns and no header, so it is read by position. It needs the training "
            f"file's {len(layout)} columns, or {len(inputs)} without the target: {listed(inputs)}.",
        )
    return table if choices[0] == table.names else table.renamed(choices[0])


def resized(table: Table, inputs: list[str]) -> Table:
    """A LIBSVM file is as wide as its largest index. Features that the model does not have score zero."""
    assert table.matrix is not None
    X, width = table.matrix, len(inputs)
    shift = (inputs[0] == "x0") - (table.matrix_names[0] == "x0")
    if not shift and X.shape[1] == width:
        return table
    fitted = sparse.csr_array(X @ sparse.eye_array(X.shape[1], width, k=shift, format="csr")).sorted_indices()
    message = "Values at indices that the model does not have were passed over"
    lost = X.count_nonzero() - fitted.nnz
    warnings = [Notice(code="unseen_features", message=f"{message}: {lost}.")] if lost else []
    return replace(table, matrix=fitted, matrix_names=inputs, warnings=warnings)
