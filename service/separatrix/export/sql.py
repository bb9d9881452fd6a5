"""A model as one SELECT for SQLite or PostgreSQL. SQLAlchemy quotes every name and literal.

A subquery scores each row in steps: it reads the cells, sums the terms, and decides. The columns of the steps stay
inside it, so none can clash with a column of the table.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql.base import PGDialect
from sqlalchemy.dialects.sqlite.base import SQLiteDialect

from separatrix.common.errors import Invalid
from separatrix.common.interruption import poll
from separatrix.common.memory import reserve
from separatrix.common.schema import Floats
from separatrix.export.exportable import exportable_weights
from separatrix.export.sql_cells import Expression, read_cells
from separatrix.export.sql_quoting import identifier, literal, masked, written
from separatrix.features.design_matrix import CLIPPED, HATS, IS_EMPTY, PRODUCT, VALUE, Axis
from separatrix.features.feature_map import Block, FeatureMap
from separatrix.features.preprocessor import Preprocessor
from separatrix.features.readers import Category
from separatrix.learning.expansion import Boundary
from separatrix.tables.parsing.cells import text_of

_MOST_OPERANDS = 50  # SQLite allows an expression a depth of 1000, and a function 127 arguments.
_LEAST_EXPONENT = -700  # PostgreSQL's exp raises an error where it would underflow.


class _PostgreSQL:
    # The default style of parameters would double each percent sign.
    dialect: sa.Dialect = PGDialect(paramstyle="named")  # type: ignore[no-untyped-call]
    most_columns = 1664

    def greatest(self, values: Sequence[Expression]) -> Expression:
        return sa.func.greatest(*values, type_=sa.Double)

    def lateral(self, steps: "_Steps", row: Sequence[Expression]) -> tuple[sa.FromClause, list[Expression]]:
        """Return what to join to the table, and the values of `row` as the outer query sees them."""
        result = steps.select(_numbered("result", row)).lateral("prediction")
        return result, list(result.c)


class _SQLite:
    dialect: sa.Dialect = SQLiteDialect(paramstyle="named")
    most_columns = 2000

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
    reserve("Writing the query", 8_000 * W.size + 100_000 * width)

    steps = _Steps()
    terms = _Terms(database, steps, feature_map)
    scores = steps.add("score", [terms.score(w) for w in W])
    row = _decision(database, steps, scores, preprocessor.positive, cutoff, probabilities)
    prediction, (winner, score, *chances) = database.lateral(steps, row)

    outputs = {"label": sa.case(dict(enumerate(map(literal, classes))), value=winner), "score": score}
    if probabilities:
        outputs |= {f"probability_{text_of(label)}": chance for label, chance in zip(classes, chances, strict=True)}
    source = sa.table(identifier(table), schema=identifier(schema) if schema else None)
    query: sa.Select[Any] = sa.select(
        sa.literal_column("source.*"), *(value.label(masked(name)) for name, value in outputs.items())
    ).select_from(source.alias("source").join(prediction, sa.true()))
    return written(query, database.dialect)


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
        self._values = read_cells(database.dialect, feature_map, steps.add)

    def score(self, w: Floats) -> Expression:
        poll()
        blocks = [block for block in self._feature_map.blocks if block.features]
        parts = [self._part(block, w[block.features.start : block.features.stop]) for block in blocks]
        return _sum([*parts, sa.literal(float(w[-1]))])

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
        if isinstance(self._feature_map.reader_of[column], Category):
            heights = {int(at): height for at, height in points}
            found = sa.case(heights, value=self._values[column], else_=0.0) if heights else sa.literal(0.0)
            return sa.cast(found, sa.Double)
        x = self._number(column)
        pieces = [(x <= knots[0], points[0][1])]
        for (start, left), (stop, right) in pairwise(points):
            share = (x - start) / (stop - start)
            pieces.append((x < stop, left * (1 - share) + right * share))
        return sa.cast(sa.case(*pieces, else_=points[-1][1]), sa.Double)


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
