"""A model as one SELECT for SQLite or PostgreSQL. SQLAlchemy quotes every name and literal.

A subquery scores each row in steps: it reads the cells, places them on the axes, looks up the effects, and decides.
The effect tables are data, in one row for each hyperplane, so a table's effect is one expression for all the classes.
The columns of the steps stay inside the subquery, so none can clash with a column of the table.
"""

from typing import Any, Literal

import numpy as np
import sqlalchemy as sa

from separatrix.additive.effects import EffectTable
from separatrix.common.errors import Invalid
from separatrix.common.interruption import poll
from separatrix.common.memory import reserve
from separatrix.common.schema import Floats
from separatrix.export.exportable import Placement, exportable_weights, placements_of, tables_and_intercepts
from separatrix.export.sql_cells import read_cells
from separatrix.export.sql_positions import RULES, Cell, Position
from separatrix.export.sql_quoting import Expression, identifier, literal, masked, number, written
from separatrix.export.sql_reasons import check_reasons, column_effects, column_offsets, ranked
from separatrix.export.sql_steps import Database, PostgreSQL, SQLite, Steps, in_groups, total_of
from separatrix.features.feature_map import FeatureMap
from separatrix.model.model import Model
from separatrix.model.reasons import LEADING
from separatrix.tables.parsing.cells import text_of

_LEAST_EXPONENT = -700  # PostgreSQL's exp raises an error where it would underflow.


def to_sql(
    model: Model, dialect: Literal["sqlite", "postgresql"], table: str, schema: str | None = None, reasons: bool = False
) -> str:
    database = SQLite() if dialect == "sqlite" else PostgreSQL()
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
        check_reasons(model)
    reserve("Writing the query", 300 * W.size + 8_000 * W.shape[1] + 100_000 * width * (1 + reasons))

    steps = Steps()
    tables, intercepts = tables_and_intercepts(model, W)
    constants = {"intercept": intercepts[:, None]} | ({"offsets": column_offsets(model)} if reasons else {})
    plane, (intercept, *offsets), effects = _effects(database, steps, feature_map, tables, constants)
    if reasons:
        plane, intercept, offset, *effects = steps.add("effect", [plane, intercept, *offsets, *effects], rows=len(W))
        by_column = column_effects(database, feature_map, tables, effects, offset)
        plane, score, *by_column = steps.add("sum", [plane, total_of([*effects, intercept]), *by_column], rows=len(W))
        scores, leaders = ranked(database, steps, model, W, plane, score, by_column)
    else:
        plane, score = steps.add("sum", [plane, total_of([*effects, intercept])], rows=len(W))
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


def _decision(
    database: Database,
    steps: Steps,
    scores: list[Expression],
    leaders: list[Expression],
    positive: int,
    cutoff: float,
    probabilities: bool,
) -> list[Expression]:
    """Return the position of the predicted class, the score, the `leaders`, and if wanted the probabilities."""
    if len(scores) == 1:
        scores = [sa.literal(0.0), scores[0]] if positive else [scores[0], sa.literal(0.0)]
    best, *row = steps.add("candidate", [in_groups(database.greatest, scores), *scores, *leaders])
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
    total, *decided = steps.add("total", [total_of(decided[-count:]), *decided])
    return [*decided[:-count], *(power / total for power in decided[-count:])]


def _effects(
    database: Database, steps: Steps, feature_map: FeatureMap, tables: list[EffectTable], constants: dict[str, Floats]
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


def _stored(database: Database, entries: Floats) -> list[Expression]:
    """Return an array for each hyperplane, or a plain number if it has only one entry."""
    poll()
    return [database.array(row) if len(row) > 1 else sa.cast(number(row[0]), sa.Double) for row in entries.tolist()]


def _cells(database: Database, steps: Steps, feature_map: FeatureMap) -> dict[str, Cell]:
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
    steps: Steps, cells: dict[str, Cell], axes: list[list[Placement]]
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
    database: Database, table: EffectTable, stored: Expression, sides: list[tuple[int, Position]], is_empty: Expression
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
