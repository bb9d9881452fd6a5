"""Which models can be written in another language, such as ONNX or SQL."""

from separatrix.errors import Invalid, listed
from separatrix.features.feature_map import FeatureMap
from separatrix.features.terms import Date, Text
from separatrix.learning.expansion import Boundary
from separatrix.learning.hyperplanes import Hyperplanes
from separatrix.schema import Floats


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
