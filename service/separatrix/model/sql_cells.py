"""How a query reads a table's cells: as numbers, or as the keys of categories."""

import re
import string
from collections.abc import Callable, Iterable
from typing import Any

import sqlalchemy as sa

from separatrix.features.feature_map import FeatureMap
from separatrix.features.terms import Category
from separatrix.tables.parsing.cells import key
from separatrix.tables.parsing.numbers import GAPS
from separatrix.tables.parsing.truths import TRUTHS

Expression = sa.ColumnElement[Any]

_SPACES = " \t\r\n\u00a0"  # The query spells these out, since an editor might change them.
_HALVINGS = 3  # Replacing two spaces with one, three times over, collapses runs of up to eight spaces.
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


class _PostgreSQL:
    def trimmed(self, cell: Expression) -> Expression:
        """Return the cell as trimmed text, in the C collation, where only ASCII letters have a case, as in SQLite."""
        spaces: Expression = sa.literal_column(r"E' \t\r\n\u00a0'")
        return sa.func.btrim(sa.cast(cell, sa.Text), spaces, type_=sa.Text).collate("C")

    def number(self, cell: Expression) -> Expression:
        """Cast the cell to a number by way of text, which is valid for a column of any type."""
        return sa.cast(self.trimmed(cell), sa.Double)


class _SQLite:
    def trimmed(self, cell: Expression) -> Expression:
        return sa.func.trim(cell, sa.func.char(*map(ord, _SPACES)), type_=sa.Text)

    def number(self, cell: Expression) -> Expression:
        """Cast the cell to a number, or raise an error that shows the cell.

        A plain cast would turn a word into 0. A SELECT cannot raise an error itself, so this uses an invalid JSON path.
        """
        error = sa.func.json_extract("{}", sa.literal("not a number: ").concat(self.trimmed(cell)))
        return sa.case((sa.cast(cell, sa.Numeric) == cell, sa.cast(cell, sa.Double)), else_=error)


class Cells:
    def __init__(self, dialect: sa.Dialect, feature_map: FeatureMap) -> None:
        self._dialect = dialect
        self._database = _SQLite() if dialect.name == "sqlite" else _PostgreSQL()
        self._feature_map = feature_map
        self.keys = {term.column: self._keys_of(term) for term in feature_map.terms if isinstance(term, Category)}

    def read(self, add_step: Callable[[str, Iterable[Expression]], list[Expression]]) -> dict[str, Expression]:
        columns = self._feature_map.columns
        cells = add_step("cell", map(self._cell, columns))
        return dict(zip(columns, add_step("input", map(self._value, columns, cells)), strict=True))

    def _cell(self, column: str) -> Expression:
        """Read a cell: a category as text without extra spaces, or a number, which is NULL if the cell is empty."""
        name = self._dialect.identifier_preparer.quote_identifier(column)
        cell: Expression = sa.literal_column(f"source.{name}")
        text = self._database.trimmed(cell)
        if column in self.keys:
            for _ in range(_HALVINGS):
                text = sa.func.replace(text, "  ", " ", type_=sa.Text)
            return text
        conventions = self._feature_map.conventions
        gaps = sorted({"", *GAPS, *map(str.lower, conventions.missing.keys if conventions else ())})
        word = sa.func.lower(text)
        cases: list[tuple[Expression, Expression]] = [(sa.func.coalesce(word, "").in_(gaps), sa.null())]
        if conventions and column in conventions.truth_columns:
            for truth in True, False:
                spellings = [spelling for spelling, meaning in TRUTHS.items() if meaning == truth]
                cases.append((word.in_(spellings), sa.literal(float(truth))))
        return sa.case(*cases, else_=self._database.number(cell))

    def _value(self, column: str, cell: Expression) -> Expression:
        if column in self.keys:
            return _key_in_sql(cell)
        sentinels = self._feature_map.sentinels
        return sa.case((cell.in_(sentinels), sa.null()), else_=cell) if sentinels else cell

    def _keys_of(self, term: Category) -> list[list[str]]:
        """Return, for each of the category's values, the keys that the query computes for its spellings."""
        conventions = self._feature_map.conventions
        keys: list[list[str]] = [[] for _ in term.values]
        positions = {}
        for text in [*term.positions, *term.values]:
            for spelling in text, text.lower(), text.upper(), text.title(), text.capitalize(), f"+{text}":
                if key(spelling) == key(text) and not (conventions and spelling in conventions.missing):
                    positions[_key_in_python(spelling)] = term.positions.get(key(text))
        for text, position in positions.items():
            if position is not None:
                keys[position].append(text)
        return keys


def _key_in_sql(text: Expression) -> Expression:
    """Normalise a category's text as `key` does, as far as both databases can."""
    stem = sa.func.rtrim(text, "0")
    after_digits = sa.func.ltrim(sa.func.ltrim(stem, "+-"), string.digits)
    is_whole = sa.and_(after_digits == ".", sa.func.ltrim(text, "+-").not_like("0_%.%"))
    return sa.case(
        (sa.func.length(text) == 1, text),
        (is_whole, sa.func.rtrim(stem, ".")),
        (text.like("%."), sa.func.lower(sa.func.substr(text, 1, sa.func.length(text, type_=sa.Integer) - 1))),
        else_=sa.func.lower(text),
    )


def _key_in_python(text: str) -> str:
    """Return the key that the query computes for a cell.

    >>> [_key_in_python(text) for text in (" New  York.", "A", "10.00", "007.0", "ÉTÉ")]
    ['new york', 'A', '10', '007.0', 'ÉtÉ']
    """
    text = text.strip(_SPACES)
    for _ in range(_HALVINGS):
        text = text.replace("  ", " ")
    if len(text) == 1:
        return text
    if whole := re.fullmatch(r"([+-]*(?:0|[1-9][0-9]*)?)\.0*", text):
        return whole[1]
    return text.removesuffix(".").translate(_ASCII_LOWER)
