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
from separatrix.common.errors import Conflict, Invalid
from separatrix.common.interruption import poll
from separatrix.common.memory import reserve
from separatrix.common.schema import Floats
from separatrix.export.exportable import Placement, exportable_weights, placements_of, tables_and_intercepts
from separatrix.export.sql_cells import read_cells
from separatrix.export.sql_positions import RULES, Cell, Position
from separatrix.export.sql_quoting import Expression, identifier, literal, masked, number, written
from separatrix.features.feature_map import FeatureMap
from separatrix.model.model import Model
from separatrix.model.reasons import LEADING, resolution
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

    def add(
        self, name: str, values: Iterable[Expression], rows: int = 1, order: Sequence[Expression] = ()
    ) -> list[Expression]:
        """Add a step and return its columns. OFFSET 0 stops the planner from inlining its expressions."""
        labelled = _numbered(name, values)
        columns: list[Expression] = []
        for start in range(0, len(labelled), _MOST_STEP_COLUMNS):
            step = sa.select(*labelled[start : start + _MOST_STEP_COLUMNS]).order_by(*order).limit(rows).offset(0)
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


def to_sql(
    model: Model, dialect: Literal["sqlite", "postgresql"], table: str, schema: str | None = None, reasons: bool = False
) -> str:
    database = _SQLite() if dialect == "sqlite" else _PostgreSQL()
    feature_map = model.preprocessor.feature_map
    classes = model.preprocessor.classes
    probabilities = model.algorithm.probabilities is not None
    W = exportable_weights(model, "SQL")
    pairs = sum(term.is_pair for term in feature_map.terms)
    if (width := len(feature_map.columns) + 2 + max(len(classes), pairs) + LEADING * reasons) > database.most_columns:
        raise Invalid(
            "not_exportable",
            f"The query needs {width} columns, and {dialect} allows {database.most_columns}. Use /onnx or /snapshot.",
        )
    if reasons:
        _check_reasons(model)
    reserve("Writing the query", 300 * W.size + 8_000 * W.shape[1] + 100_000 * width * (1 + reasons))

    steps = _Steps()
    tables, intercepts = tables_and_intercepts(model, W)
    constants = {"intercept": intercepts[:, None]} | ({"offsets": _column_offsets(model)} if reasons else {})
    plane, (intercept, *offsets), effects = _effects(database, steps, feature_map, tables, constants)
    if reasons:
        plane, intercept, offset, *effects = steps.add("effect", [plane, intercept, *offsets, *effects], rows=len(W))
        by_column = _column_effects(database, feature_map, tables, effects, offset)
        plane, score, *by_column = steps.add("sum", [plane, _sum([*effects, intercept]), *by_column], rows=len(W))
        scores, leaders = _ranked(database, steps, model, W, plane, score, by_column)
    else:
        plane, score = steps.add("sum", [plane, _sum([*effects, intercept])], rows=len(W))
        scores = steps.add("score", [sa.func.max(score).filter(plane == number(k)) for k in range(len(W))])
        leaders = []
    row = _decision(database, steps, scores, leaders, model.preprocessor.positive, model.cutoff, probabilities)
    prediction, (winner, score, *rest) = database.lateral(steps, row)
    leaders, chances = rest[: len(leaders)], rest[len(leaders) :]

    outputs = {"label": sa.case(dict(enumerate(map(literal, classes))), value=winner), "score": score}
    if probabilities:
        outputs |= {f"probability_{text_of(label)}": chance for label, chance in zip(classes, chances, strict=True)}
    for place, leader in enumerate(leaders, 1):
        outputs[f"reason_{place}"] = sa.case(dict(enumerate(map(literal, feature_map.columns))), value=leader)
    source = sa.table(identifier(table), schema=identifier(schema) if schema else None)
    query: sa.Select[Any] = sa.select(
        sa.literal_column("source.*"), *(value.label(masked(name)) for name, value in outputs.items())
    ).select_from(source.alias("source").join(prediction, sa.true()))
    return written(query, database.dialect)


def _check_reasons(model: Model) -> None:
    if model.feature_means is None:
        message = "This model was stored without the training means that reasons are measured from. Train it again."
        raise Conflict("train_again", message)
    # The steps that have a row for each hyperplane cannot be split.
    most = _MOST_STEP_COLUMNS - len(model.preprocessor.classes) - LEADING - 1
    if (terms := len(model.effect_tables.tables)) > most:
        message = f"A query can rank the reasons of {most} terms, and the model has {terms}. Leave out reasons."
        raise Invalid("not_exportable", message)


def _column_offsets(model: Model) -> Floats:
    """Return, for each hyperplane, what measures each column's effect from its training mean."""
    tables = model.effect_tables
    return np.asarray(np.column_stack([each.offset for each in tables.tables]) @ tables.column_shares)


def _column_effects(
    database: _Database,
    feature_map: FeatureMap,
    tables: list[EffectTable],
    effects: list[Expression],
    offsets: Expression,
) -> list[Expression]:
    """Return each column's effect, from those of the tables. A pair gives half to the column of each side."""
    count = len(feature_map.columns)
    parts = {
        name: [database.element(offsets, number(j)) if count > 1 else offsets]
        for j, name in enumerate(feature_map.columns)
    }
    for table, effect in zip(tables, effects, strict=True):
        for axis in table.term.axes:
            parts[axis.column].append(effect * number(0.5) if table.term.is_pair else effect)
    return [_sum(each) for each in parts.values()]


def _ranked(
    database: _Database,
    steps: _Steps,
    model: Model,
    W: Floats,
    plane: Expression,
    score: Expression,
    effects: list[Expression],
) -> tuple[list[Expression], list[Expression]]:
    """Return the score of each hyperplane, and the positions of the columns that most favour the label, or −1.

    The arguments have a row for each hyperplane, and only the winner's goes on. Each step hands on all that later ones
    need, so that no step is read twice.
    """
    factor = 1 / resolution(W)
    towards = sa.case((score >= model.cutoff, number(factor)), else_=number(-factor)) if len(W) == 1 else number(factor)
    favours: list[Expression] = [sa.func.round(effect * towards, type_=sa.Double) for effect in effects]
    kept: list[Expression] = [sa.func.max(score).filter(plane == number(k)).over() for k in range(len(W))]
    count = len(favours)
    row = steps.add("favour", [*favours, *kept], order=[score.desc(), plane])
    for place in range(LEADING):
        best, *row = steps.add(f"best{place}", [_in_groups(database.greatest, row[:count]), *row])
        firsts = [(favour == best, number(j)) for j, favour in enumerate(row[:count])]
        row = steps.add(f"leader{place}", [*row, sa.case((best <= number(0), number(-1)), *firsts)])
        row[:count] = [sa.case((row[-1] == number(j), number(0)), else_=own) for j, own in enumerate(row[:count])]
    return row[count:-LEADING], row[-LEADING:]


def _decision(
    database: _Database,
    steps: _Steps,
    scores: list[Expression],
    leaders: list[Expression],
    positive: int,
    cutoff: float,
    probabilities: bool,
) -> list[Expression]:
    """Return the position of the predicted class, the score, the `leaders`, and if wanted the probabilities."""
    if len(scores) == 1:
        scores = [sa.literal(0.0), scores[0]] if positive else [scores[0], sa.literal(0.0)]
    best, *row = steps.add("candidate", [_in_groups(database.greatest, scores), *scores, *leaders])
    scores, leaders = row[: len(scores)], row[len(scores) :]
    if len(scores) == 2:
        score = scores[positive]
        winner = sa.case((score >= cutoff, positive), else_=1 - positive)
    else:
        score = best
        winner = sa.case(*((own == best, k) for k, own in enumerate(scores)))  # The first of equal scores wins.
    if not probabilities:
        return [winner, score, *leaders]
    powers = [sa.case((own - best > _LEAST_EXPONENT, sa.func.exp(own - best)), else_=0.0) for own in scores]
    count = len(powers)
    decided = steps.add("power", [winner, score, *leaders, *(sa.cast(power, sa.Double) for power in powers)])
    total, *decided = steps.add("total", [_sum(decided[-count:]), *decided])
    return [*decided[:-count], *(power / total for power in decided[-count:])]


def _effects(
    database: _Database, steps: _Steps, feature_map: FeatureMap, tables: list[EffectTable], constants: dict[str, Floats]
) -> tuple[Expression, list[Expression], list[Expression]]:
    """Add the steps that place the cells. Return the position, `constants` and effects of each hyperplane."""
    entries = constants | {f"table_{t}": _entries(table) for t, table in enumerate(tables)}
    data = {name: _stored(database, each) for name, each in entries.items()}
    plane, *stored = steps.add_data("planes", {"plane": [number(k) for k in range(len(data["intercept"]))]} | data)

    axes = [placements_of(feature_map, table) for table in tables]
    positions, is_empty = _place(steps, _cells(database, steps, feature_map), axes)
    effects = [
        _effect(database, table, own, [(axis.size, positions[axis]) for axis in sides], is_empty[sides[0].column])
        for table, own, sides in zip(tables, stored[len(constants) :], axes, strict=True)
    ]
    return plane, stored[: len(constants)], effects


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
