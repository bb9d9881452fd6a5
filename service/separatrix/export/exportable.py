"""Which models can be written in another language, such as ONNX or SQL, and what those exports share."""

from separatrix.common.errors import Invalid, listed
from separatrix.common.schema import Floats
from separatrix.features.feature_map import FeatureMap
from separatrix.features.readers import Category, Date, Text
from separatrix.learning.expansion import Boundary
from separatrix.learning.hyperplanes import Hyperplanes
from separatrix.tables.parsing.cells import key


def exportable_weights(feature_map: FeatureMap, boundary: Boundary, language: str) -> Floats:
    """Return a row for each hyperplane, with its bias last, or refuse a model that the language cannot hold."""
    if not isinstance(boundary, Hyperplanes):
        raise Invalid("not_exportable", f"A model with a nonlinear kernel has no {language} form here. Use /snapshot.")
    if others := [column for column, term in feature_map.special.items() if isinstance(term, Text | Date)]:
        raise Invalid(
            "not_exportable",
            f"{language} cannot read text and dates as the service does, and {listed(others)} hold them. "
            "Use /snapshot, or train without those columns.",
        )
    return boundary.W


def position_of(feature_map: FeatureMap, term: Category, cell: str | float) -> int | None:
    """Return the position that the service gives the cell, or None if it is empty or unknown."""
    if cell == "" or (feature_map.conventions and cell in feature_map.conventions.missing):
        return None
    return term.positions.get(key(cell))


def cases_of(text: str) -> set[str]:
    return {text, text.lower(), text.upper(), text.title(), text.capitalize()}
