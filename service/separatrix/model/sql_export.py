"""A model as one SELECT for SQLite or PostgreSQL. SQLAlchemy quotes every name and literal.

A subquery scores each row in steps: it reads the cells, sums the terms, and decides. The columns of the steps stay
inside it, so none can clash with a column of the table.
"""

import operator
import re
import string
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql.base import PGDialect
from sqlalchemy.dialects.sqlite.base import SQLiteDialect

from separatrix.errors import Invalid
from separatrix.features.design_matrix import CLIPPED, HATS, IS_EMPTY, PRODUCT, VALUE, Axis
from separatrix.features.feature_map import Block, FeatureMap
from separatrix.features.preprocessor import Preprocessor
from separatrix.features.terms import Category
from separatrix.interruption import poll
from separatrix.learning.expansion import Boundary
from separatrix.memory import reserve
from separatrix.model.exportable import exportable_weights
from separatrix.schema import Floats
from separatrix.tables.parsing.cells import key, text_of
from separatrix.tables.parsing.numbers import GAPS
from separatrix.tables.parsing.truths import TRUTHS

Expression = sa.ColumnElement[Any]

_MOST_OPERANDS = 50  # SQLite allows an expression a depth of 1000, and a function 127 arguments.
_LEAST_EXPONENT = -700  # PostgreSQL's exp raises an error where it would underflow.
_SPACES = " \t\r\n\u00a0"  # The query spells these out, since an editor might change them.
_HALVINGS = 3  # Replacing two spaces with one, three times over, collapses runs of up to eight spaces.
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


class _PostgreSQL:
    # The default style of parameters would double each percent sign.
    dialect: sa.Dialect = PGDialect(paramstyle="named")  # type: ignore[no-untyped-call]
    most_columns = 1664

    def trimmed(self, cell: Expression) -> Expression:
        """Return the cell as trimmed text, in the C collation, where only ASCII letters have a case, as in SQLite."""
        spaces: Expression = sa.literal_column(r"E' \t\r\n\u00a0'")
        return sa.func.btrim(sa.cast(cell, sa.Text), spaces, type_=sa.Text).collate("C")

    def number(self, cell: Expression) -> Expression:
        """Cast the cell to a number by way of text, which is valid for a column of any type."""
        return sa.cast(self.trimmed(cell), sa.Double)

    def greatest(self, values: Sequence[Expression]) -> Expression:
        return sa.func.greatest(*values, type_=sa.Double)

    def lateral(self, steps: "_Steps", row: Sequence[Expression]) -> tuple[sa.FromClause, list[Expression]]:
        """Return what to join to the table, and the values of `row` as the outer query sees them."""
        result = steps.select(_numbered("result", row)).lateral("prediction")
        return result, list(result.c)


class _SQLite:
    dialect: sa.Dialect = SQLiteDialect(paramstyle="named")
    most_columns = 2000

    def trimmed(self, cell: Expression) -> Expression:
        return sa.func.trim(cell, sa.func.char(*map(ord, _SPACES)), type_=sa.Text)

    def number(self, cell: Expression) -> Expression:
        """Cast the cell to a number, or raise an error that shows the cell.

        A plain cast would turn a word into 0. A SELECT cannot raise an error itself, so this uses an invalid JSON path.
        """
        error = sa.func.json_extract("{}", sa.literal("not a number: ").concat(self.trimmed(cell)))
        return sa.case((sa.cast(cell, sa.Numeric) == cell, sa.cast(cell, sa.Double)), else_=error)

    def greatest(self, values: Sequence[Expression]) -> Expression:
        return sa.func.max(*values, type_=sa.Double)

    def lateral(self, steps: "_Steps", row: Sequence[Expression]) -> tuple[sa.FromClause, list[Expression]]:
        """Return what to join to the table, and the values of `row` as the outer query sees them.

        SQLite can join only a table-valued function laterally, so the row passes through JSON. `quote` writes every
        digit of a number, which `json_array` does not.
        """

        def joined(texts: Sequence[Expression]) -> Expression:
            return sa.cast(reduce(lambda left, right: left.concat(",").concat(right), texts), sa.Text)

        numbers = _in_groups(joined, [sa.func.quote(value, type_=sa.Text) for value in row])
        array = steps.select([sa.literal("[[").concat(numbers).concat("]]").label("result")]).scalar_subquery()
        result = sa.func.json_each(array).table_valued("value", name="prediction")
        return result, [sa.func.json_extract(result.c.value, f"$[{i}]") for i in range(len(row))]


_Database = _PostgreSQL | _SQLite


class _Steps:
    """Common table expressions of one row each, of which each reads the one before."""

    def __init__(self) -> None:
        self._tables: list[sa.CTE] = []

    def add(self, name: str, values: Iterable[Expression]) -> list[Expression]:
        """Add a CTE and return its columns. OFFSET 0 stops the planner from inlining its expressions."""
        self._tables.append(sa.select(*_numbered(name, values)).limit(1).offset(0).cte(f"{name}s"))
        return list(self._tables[-1].c)

    def select(self, values: Sequence[Expression]) -> sa.Select[Any]:
        return sa.select(*values).add_cte(*self._tables, nest_here=True)


def to_sql(
    preprocessor: Preprocessor,
    boundary: Boundary,
    cutoff: float,
    *,
    probabilities: bool,
    dialect: Literal["sqlite", "postgresql"],
    table: str,
    schema: str | None,
) -> str:
    database = _SQLite() if dialect == "sqlite" else _PostgreSQL()
    feature_map = preprocessor.feature_map
    classes = preprocessor.classes
    W = exportable_weights(feature_map, boundary, "SQL")
    if (width := len(feature_map.columns) + 2 + len(classes)) > database.most_columns:
        raise Invalid(
            "not_exportable",
            f"The query needs {width} columns, and {dialect} allows {database.most_columns}. Use /onnx or /snapshot.",
        )
    reserve("Writing the query", 8_000 * W.size + 40_000 * width)

    steps = _Steps()
    terms = _Terms(database, steps, feature_map)
    scores = steps.add("score", [terms.score(w) for w in W])
    row = _decision(database, steps, scores, preprocessor.positive, cutoff, probabilities)
    prediction, (winner, score, *chances) = database.lateral(steps, row)

    outputs = {"label": sa.case(dict(enumerate(map(sa.literal, classes))), value=winner), "score": score}
    if probabilities:
        outputs |= {f"probability_{text_of(label)}": chance for label, chance in zip(classes, chances, strict=True)}
    source = sa.table(sa.quoted_name(table, True), schema=sa.quoted_name(schema, True) if schema else None)
    query: sa.Select[Any] = sa.select(
        sa.literal_column("source.*"), *(value.label(name) for name, value in outputs.items())
    ).select_from(source.alias("source").join(prediction, sa.true()))
    text = f"{query.compile(dialect=database.dialect, compile_kwargs={'literal_binds': True})}\n"
    if "\0" in text:
        raise Invalid("not_exportable", "A name, category or label holds a NUL character, which SQL cannot. Remove it.")
    return text


def _decision(
    database: _Database, steps: _Steps, scores: list[Expression], positive: int, cutoff: float, probabilities: bool
) -> list[Expression]:
    """Return the position of the predicted class, the score, and if wanted the probability of each class."""
    if len(scores) == 1:
        scores = [sa.literal(0.0), scores[0]] if positive else [scores[0], sa.literal(0.0)]
    best, *scores = steps.add("candidate", [_in_groups(database.greatest, scores), *scores])
    if len(scores) == 2:
        score = scores[positive]
        winner = sa.case((score >= cutoff, positive), else_=1 - positive)
    else:
        score = best
        winner = sa.case(*((own == best, k) for k, own in enumerate(scores)))  # The first of equal scores wins.
    if not probabilities:
        return [winner, score]
    powers = [sa.case((own - best > _LEAST_EXPONENT, sa.func.exp(own - best)), else_=0.0) for own in scores]
    decided = steps.add("power", [winner, score, *(sa.cast(power, sa.Double) for power in powers)])
    total, *decided = steps.add("total", [_sum(decided[2:]), *decided])
    return [*decided[:2], *(power / total for power in decided[2:])]


class _Terms:
    """The model's terms, as expressions over a row of the table."""

    def __init__(self, database: _Database, steps: _Steps, feature_map: FeatureMap) -> None:
        self._database = database
        self._feature_map = feature_map
        self._fills = dict(zip(feature_map.columns, feature_map.fills, strict=True))
        self._keys = {term.column: self._keys_of(term) for term in feature_map.terms if isinstance(term, Category)}
        cells = steps.add("cell", map(self._cell, feature_map.columns))
        values = steps.add("input", map(self._value, feature_map.columns, cells))
        self._values = dict(zip(feature_map.columns, values, strict=True))

    def score(self, w: Floats) -> Expression:
        poll()
        blocks = [block for block in self._feature_map.blocks if block.features]
        parts = [self._part(block, w[block.features.start : block.features.stop]) for block in blocks]
        return _sum([*parts, sa.literal(float(w[-1]))])

    def _cell(self, column: str) -> Expression:
        """Read a cell: a category as text without extra spaces, or a number, which is NULL if the cell is empty."""
        name = self._database.dialect.identifier_preparer.quote_identifier(column)
        cell: Expression = sa.literal_column(f"source.{name}")
        text = self._database.trimmed(cell)
        if column in self._keys:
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
        if column in self._keys:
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

    def _number(self, column: str) -> Expression:
        return sa.func.coalesce(self._values[column], self._fills[column], type_=sa.Double)

    def _part(self, block: Block, weights: Floats) -> Expression:
        """Return a block's part of the score."""
        basis = block.term.basis
        column, knots = block.axes[0]
        if isinstance(block.term, Category):
            return self._surface([Axis(column, range(len(weights)))], weights)
        if basis in (HATS, PRODUCT):
            return self._surface(block.axes, weights.reshape([len(axis.knots) for axis in block.axes]))
        x = self._number(column)
        if basis == CLIPPED:
            x = sa.case((x < knots[0], knots[0]), (x > knots[-1], knots[-1]), else_=x)
        elif basis == IS_EMPTY:
            x = sa.cast(sa.case((self._values[column].is_(None), 1), else_=0), sa.Double)
        else:
            assert basis == VALUE
        return x * float(weights[0])

    def _surface(self, axes: Sequence[Axis], weights: Floats) -> Expression:
        """Look a row up in a table of weights with these axes, interpolating linearly between a number's knots."""
        if not axes:
            return sa.literal(float(weights))
        column, knots = axes[0]
        points = [(knot, self._surface(axes[1:], own)) for knot, own in zip(knots, weights, strict=True)]
        if column in self._keys:
            heights = {text: height for at, height in points for text in self._keys[column][int(at)]}
            found = sa.case(heights, value=self._values[column], else_=0.0) if heights else sa.literal(0.0)
            return sa.cast(found, sa.Double)
        x = self._number(column)
        pieces = [(x <= knots[0], points[0][1])]
        for (start, left), (stop, right) in pairwise(points):
            share = (x - start) / (stop - start)
            pieces.append((x < stop, left * (1 - share) + right * share))
        return sa.cast(sa.case(*pieces, else_=points[-1][1]), sa.Double)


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


def _numbered(name: str, values: Iterable[Expression]) -> list[Expression]:
    return [value.label(f"{name}_{i}") for i, value in enumerate(values)]


def _sum(values: Sequence[Expression]) -> Expression:
    """Sum the values in groups. A cast keeps each group together, since SQLAlchemy would drop parentheses."""
    return _in_groups(lambda group: sa.cast(reduce(operator.add, group), sa.Double), values)


def _in_groups(combine: Callable[[Sequence[Expression]], Expression], values: Sequence[Expression]) -> Expression:
    """Combine any number of values, a few at a time."""
    while len(values) > 1:
        groups = [values[start : start + _MOST_OPERANDS] for start in range(0, len(values), _MOST_OPERANDS)]
        values = [combine(group) if len(group) > 1 else group[0] for group in groups]
    return values[0]
