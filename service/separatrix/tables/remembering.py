"""Reads a file for a model with the overrides that its training file needed, where the new file is like that one."""

from dataclasses import replace

from separatrix.common.errors import Invalid
from separatrix.tables.parsing.cells import text_of
from separatrix.tables.reader import read_table
from separatrix.tables.source import Expected, Source
from separatrix.tables.table import Table

# The reader prefers the model's encoding by itself, and each column keeps its own decimal mark and date order.
_REMEMBERED = {"delimiter", "header", "skip_rows", "sheet"}


def read_as_trained(data: bytes, source: Source) -> Table:
    """Read a file with the training file's overrides if it then fits the model, or else without them.

    They are never forced, since `skip_rows` would drop data from a file that has no title lines.
    """
    expected = source.expected
    usual = (
        expected.overrides.model_dump(include=_REMEMBERED, exclude_none=True) if expected and expected.overrides else {}
    )
    # A longer header and a footer are known by their checksums. Only the choices that keep every row are made again.
    overrides = expected and expected.overrides
    usual |= {name: n for name, n in overrides or () if (name, n) in (("header_rows", 1), ("skip_footer", 0))}
    usual |= {"header": False} if overrides and overrides.header_rows == 0 else {}
    options = source.options.model_copy(update=usual | source.options.model_dump(exclude_none=True))
    if not expected or options == source.options:
        return read_table(data, source)
    alike = _fitting(data, replace(source, options=options), expected)
    if alike is None:
        return read_table(data, source)
    if alike.reading.header:
        return alike
    # Without a header to confirm the reading, the file may be another kind that only happens to fit.
    kept = options.model_copy(update={name: getattr(source.options, name) for name in _REMEMBERED - {"sheet"}})
    plain = _fitting(data, replace(source, options=kept), expected)
    if plain is not None and (plain.reading.header or (len(plain) > len(alike) and _starts_with_data(plain))):
        return plain
    return alike


def _fitting(data: bytes, source: Source, expected: Expected) -> Table | None:
    """Return the table if it can be read with these options and has the model's columns, or else None."""
    try:
        table = read_table(data, source)
    except Invalid:
        return None
    if table.reading.header:
        return table if all(map(table.find, expected.columns)) else None
    return table if len(table.names) in (len(expected.names), len(expected.names) - 1, expected.needed) else None


def _starts_with_data(table: Table) -> bool:
    """Return whether the first row has digits in each column where the last has them, unless it is empty there."""

    def has_digits(cell: object) -> bool:
        return any(map(str.isdigit, text_of(cell)))

    pairs = zip(table.frame.row(0), table.frame.row(-1), strict=True)
    return all(has_digits(first) for first, last in pairs if first is not None and has_digits(last))
