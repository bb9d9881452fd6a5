"""Which models can be written in another language, such as ONNX or SQL, and what those exports share."""

from typing import NamedTuple

from separatrix.additive.effects import EffectTable
from separatrix.additive.positions import Rule
from separatrix.common.errors import Invalid, listed
from separatrix.common.schema import Floats
from separatrix.features.feature_map import FeatureMap
from separatrix.features.readers import Category, Text
from separatrix.learning.hyperplanes import Hyperplanes
from separatrix.model.model import Model
from separatrix.tables.parsing.cells import key


class Placement(NamedTuple):
    """How an axis places a cell, which is all that an export knows of it. Equal placements are computed once."""

    rule: Rule
    column: str
    knots: tuple[float, ...]
    size: int


def exportable_weights(model: Model, language: str) -> Floats:
    """Return a row for each hyperplane, with its bias last, or refuse a model that the language cannot hold."""
    boundary = model.boundary
    feature_map = model.preprocessor.feature_map
    if not isinstance(boundary, Hyperplanes):
        raise Invalid("not_exportable", f"A model with a nonlinear kernel has no {language} form here. Use /snapshot.")
    if others := [column for column, term in feature_map.special.items() if isinstance(term, Text)]:
        raise Invalid(
            "not_exportable",
            f"{language} cannot read the text or choices in {listed(others)} as the service does. "
            "Use /snapshot, or train without those columns.",
        )
    return boundary.W


def tables_and_intercepts(model: Model, W: Floats) -> tuple[list[EffectTable], Floats]:
    """Return the effect tables that are not all zero, and for each hyperplane the baseline plus every offset.

    Without pairs, that sum is the bias. It is then taken as it is, since rounding could move a score off a tie.
    """
    tables = model.effect_tables.tables
    kept = [each for each in tables if each.values.any() or (each.if_empty is not None and each.if_empty.any())]
    if any(each.term.is_pair for each in tables):
        return kept, model.effect_tables.baseline + sum(each.offset for each in tables)
    return kept, W[:, -1]


def placements_of(feature_map: FeatureMap, table: EffectTable) -> list[Placement]:
    sides = [(axis, feature_map.reader_of[axis.column]) for axis in table.term.axes]
    return [Placement(axis.rule, axis.column, tuple(axis.knots_in(own)), axis.size(own)) for axis, own in sides]


def position_of(feature_map: FeatureMap, term: Category, cell: str | float) -> int | None:
    """Return the position that the service gives the cell, or None if it is empty or unknown."""
    if cell == "" or (feature_map.conventions and cell in feature_map.conventions.missing):
        return None
    return term.positions.get(key(cell))


def cases_of(text: str) -> set[str]:
    return {text, text.lower(), text.upper(), text.title(), text.capitalize()}
