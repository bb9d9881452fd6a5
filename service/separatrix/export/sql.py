"""A model as one SELECT for SQLite or PostgreSQL. SQLAlchemy quotes every name and literal.

A subquery scores each row in steps: it reads the cells, places them on the axes, looks up the effects, and decides.
The effect tables are data, in one row for each hyperplane, so a table's effect is one expression for all the classes.
The columns of the steps stay inside the subquery, so none can clash with a column of the table.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, Literal

import numpy as np
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql.base import PGDialect
from sqlalchemy.dialects.sqlite.base import SQLiteDialect

from separatrix.additive.effects import EffectTable
from separatrix.common.errors import Invalid
from separatrix.common.interruption import poll
from separatrix.common.memory import reserve
from separatrix.common.schema import Floats
from separatrix.export.exportable import Placement, exportable_weights, placements_of, tables_and_intercepts
from separatrix.export.sql_cells import read_cells
from separatrix.export.sql_positions import RULES, Cell, Position
from separatrix.export.sql_quoting import Expression, identifier, literal, masked, number, written
from separatrix.features.feature_map import FeatureMap
from separatrix.model.model import Model
from separatrix.tables.parsing.cells import text_of

_MOST_OPERANDS = 50  # SQLite allows an expression a depth of 1000, and a function 127 arguments.
_MOST_STEP_COLUMNS = 1600
_NUMBER_WIDTH = 24  # No float takes more characters to write.
_LEAST_EXPONENT = -700  # PostgreSQL's exp raises an error where it would underflow.


class _PostgreSQL:
    # The default style of parameters would double each percent sign.
    dialect: sa.Dialect = PGDialect(paramstyle="named")  # type: ignore[no-untyped-call]
    most_columns = 1664

    def greatest(self, values: Sequence[Expression]) -> Expression:
        return sa.func.greatest(*values, type_=sa.Double)

    def array(self, values: list[float]) -> Expression:
        return sa.literal_column(f"'{{{','.join(map(repr, values))}}}'::float8[]")

    def element(self, array: Expression, index: Expression) -> Expression:
        """Return an array's element, counted from 0."""
        return sa.type_coerce(array, sa.ARRAY(sa.Double))[index + number(1)]

    def lateral(self, steps: "_Steps", row: Sequence[Expression]) -> tuple[sa.FromClause, list[Expression]]:
        """Return what to join to the table, and the values of `row` as the outer query sees them."""
        result = steps.select(_numbered("result", row)).lateral("prediction")
        return result, list(result.c)


class _SQLite:
    dialect: sa.Dialect = SQLiteDialect(paramstyle="named")
    most_columns = 2000

    def greatest(self, values: Sequence[Expression]) -> Expression:
        return sa.func.max(*values, type_=sa.Double)

    def array(self, values: list[float]) -> Expression:
        """SQLite has no arrays, so this is a blob of numbers of equal width. JSON would be searched from its start."""
        return sa.cast(sa.literal("".join(repr(value).rjust(_NUMBER_WIDTH) for value in values)), sa.BLOB)

    def element(self, array: Expression, index: Expression) -> Expression:
        # A character takes two bytes in a UTF-16 database.
        width: Expression = sa.literal_column(f"({_NUMBER_WIDTH} * length(CAST('0' AS BLOB)))")
        return sa.cast(sa.cast(sa.func.substr(array, index * width + number(1), width), sa.Text), sa.Double)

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
    """Common table expressions, of which each reads the one before."""

    def __init__(self) -> None:
        self._tables: list[sa.CTE] = []

    def add(self, name: str, values: Iterable[Expression], rows: int = 1) -> list[Expression]:
        """Add a step and return its columns. OFFSET 0 stops the planner from inlining its expressions."""
        labelled = _numbered(name, values)
        columns: list[Expression] = []
        for start in range(0, len(labelled), _MOST_STEP_COLUMNS):
            step = sa.select(*labelled[start : start + _MOST_STEP_COLUMNS]).limit(rows).offset(0)
            self._tables.append(step.cte(f"{name}s_{start}" if start else f"{name}s"))
            columns += self._tables[-1].c
        return columns

    def add_data(self, name: str, columns: dict[str, list[Expression]]) -> list[Expression]:
        """Add a table of constants, which the database builds once for the whole query, and return its columns."""
        values = sa.values(*map(sa.column, columns)).data(list(zip(*columns.values(), strict=True)))
        self._tables.append(values.cte(name).prefix_with("MATERIALIZED"))
        return list(self._tables[-1].c)

    def select(self, values: Sequence[Expression]) -> sa.Select[Any]:
        return sa.select(*values).add_cte(*self._tables, nest_here=True)


def to_sql(model: Model, dialect: Literal["sqlite", "postgresql"], table: str, schema: str | None = None) -> str:
    database = _SQLite() if dialect == "sqlite" else _PostgreSQL()
    feature_map = model.preprocessor.feature_map
    classes = model.preprocessor.classes
    probabilities = model.algorithm.probabilities is not None
    W = exportable_weights(model, "SQL")
    pairs = sum(term.is_pair for term in feature_map.terms)
    if (width := len(feature_map.columns) + 2 + max(len(classes), pairs)) > database.most_columns:
        raise Invalid(
            "not_exportable",
            f"The query needs {width} columns, and {dialect} allows {database.most_columns}. Use /onnx or /snapshot.",
        )
    reserve("Writing the query", 300 * W.size + 8_000 * W.shape[1] + 100_000 * width)

    steps = _Steps()
    scores = _scores(database, steps, feature_map, *tables_and_intercepts(model, W))
    row = _decision(database, steps, scores, model.preprocessor.positive, model.cutoff, probabilities)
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


def _scores(
    database: _Database, steps: _Steps, feature_map: FeatureMap, tables: list[EffectTable], intercepts: Floats
) -> list[Expression]:
    """Add the steps that sum the effects, and return the score of each hyperplane."""
    planes = range(len(intercepts))
    data = {"plane": [number(k) for k in planes], "intercept": _stored(database, intercepts[:, None])}
    data |= {f"table_{t}": _stored(database, _entries(table)) for t, table in enumerate(tables)}
    plane, intercept, *stored = steps.add_data("planes", data)

    axes = [placements_of(feature_map, table) for table in tables]
    positions, is_empty = _place(steps, _cells(database, steps, feature_map), axes)
    effects = [
        _effect(database, table, own, [(axis.size, positions[axis]) for axis in sides], is_empty[sides[0].column])
        for table, own, sides in zip(tables, stored, axes, strict=True)
    ]
    plane, score = steps.add("sum", [plane, _sum([*effects, intercept])], rows=len(planes))
    return steps.add("score", [sa.func.max(score).filter(plane == number(k)) for k in planes])


def _entries(table: EffectTable) -> Floats:
    """Return what the query stores of a table: its values, and last the effect of an empty cell."""
    return table.values if table.if_empty is None else np.column_stack([table.values, table.if_empty])


def _stored(database: _Database, entries: Floats) -> list[Expression]:
    """Return an array for each hyperplane, or a plain number if it has only one entry."""
    poll()
    return [database.array(row) if len(row) > 1 else sa.cast(number(row[0]), sa.Double) for row in entries.tolist()]


def _cells(database: _Database, steps: _Steps, feature_map: FeatureMap) -> dict[str, Cell]:
    """Add the steps that read each column's cell."""
    values = read_cells(database.dialect, feature_map, steps.add)
    parts: list[Expression] = []
    for reader, fill in zip(feature_map.readers, feature_map.fills, strict=True):
        value = values[reader.column]
        parts.append(sa.func.coalesce(value, number(fill)) if reader.holds == "numbers" else value)
        parts.append(sa.cast(value.is_(None), sa.Integer))
    filled = steps.add("filled", parts)
    return dict(zip(feature_map.columns, map(Cell, filled[::2], filled[1::2]), strict=True))


def _place(
    steps: _Steps, cells: dict[str, Cell], axes: list[list[Placement]]
) -> tuple[dict[Placement, Position], dict[str, Expression]]:
    """Add the step that places the cells. Return each axis's position, and whether each of their columns is empty."""
    distinct = dict.fromkeys(axis for sides in axes for axis in sides)
    positions = {axis: RULES[axis.rule](cells[axis.column], axis) for axis in distinct}
    is_empty = {axis.column: cells[axis.column].is_empty for axis in distinct}
    parts = [part for position in positions.values() for part in position if part is not None]
    placed = iter(steps.add("position", [*parts, *is_empty.values()]))
    for axis, position in positions.items():
        positions[axis] = Position(*(None if part is None else next(placed) for part in position))
    return positions, dict(zip(is_empty, placed, strict=True))


def _effect(
    database: _Database, table: EffectTable, stored: Expression, sides: list[tuple[int, Position]], is_empty: Expression
) -> Expression:
    """Return a table's effect, without its offset. `sides` has the size of each axis and the row's position on it."""
    poll()
    count = _entries(table).shape[1]

    def look_up(index: Expression | None, rest: list[tuple[int, Position]]) -> Expression:
        """Interpolate along the `rest` of the axes. `index` is the flat index along those before them."""
        if not rest:
            return database.element(stored, number(0) if index is None else index) if count > 1 else stored
        size, position = rest[0]
        own = number(0) if position.feature is None else position.feature
        index = own if index is None else index * number(size) + own
        height = look_up(index, rest[1:])
        if position.share is not None:
            height = height * (number(1) - position.share) + look_up(index + number(1), rest[1:]) * position.share
        if position.scale is not None:
            height = height * position.scale
        return height

    effect = look_up(None, sides)
    if unplaced := [position.feature.is_(None) for _, position in sides if position.feature is not None]:
        effect = sa.case((sa.or_(*unplaced), number(0)), else_=effect)
    return effect if table.if_empty is None else effect + is_empty * database.element(stored, number(count - 1))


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
