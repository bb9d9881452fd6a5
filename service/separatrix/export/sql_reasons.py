"""The steps of a query that find the columns which most favour each row's label."""

import numpy as np
import sqlalchemy as sa

from separatrix.additive.effects import EffectTable
from separatrix.common.errors import Conflict, Invalid
from separatrix.common.schema import Floats
from separatrix.export.sql_quoting import Expression, number
from separatrix.export.sql_steps import MOST_STEP_COLUMNS, Database, Steps, in_groups, total_of
from separatrix.features.feature_map import FeatureMap
from separatrix.model.model import Model
from separatrix.model.reasons import LEADING, resolution


def check_reasons(model: Model) -> None:
    if model.feature_means is None:
        message = "This model was stored without the training means that reasons are measured from. Train it again."
        raise Conflict("train_again", message)
    # The steps that have a row for each hyperplane cannot be split.
    most = MOST_STEP_COLUMNS - len(model.preprocessor.classes) - LEADING - 1
    if (terms := len(model.effect_tables.tables)) > most:
        message = f"A query can rank the reasons of {most} terms, and the model has {terms}. Leave out reasons."
        raise Invalid("not_exportable", message)


def column_offsets(model: Model) -> Floats:
    """Return, for each hyperplane, what measures each column's effect from its training mean."""
    tables = model.effect_tables
    return np.asarray(np.column_stack([each.offset for each in tables.tables]) @ tables.column_shares)


def column_effects(
    database: Database,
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
    return [total_of(each) for each in parts.values()]


def ranked(
    database: Database,
    steps: Steps,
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
        best, *row = steps.add(f"best{place}", [in_groups(database.greatest, row[:count]), *row])
        firsts = [(favour == best, number(j)) for j, favour in enumerate(row[:count])]
        row = steps.add(f"leader{place}", [*row, sa.case((best <= number(0), number(-1)), *firsts)])
        row[:count] = [sa.case((row[-1] == number(j), number(0)), else_=own) for j, own in enumerate(row[:count])]
    return row[count:-LEADING], row[-LEADING:]
