"""Warnings for a caller who may predict, but must not learn the training values."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from separatrix.common.errors import listed
from separatrix.common.schema import Notice
from separatrix.features.encoded import Encoded
from separatrix.features.feature_map import FeatureMap


def without_training_values(feature_map: FeatureMap, encoded: Encoded) -> Encoded:
    """Restate `out_of_range`, the one warning that quotes training values.

    The new warning starts at round bounds. From the exact ones, a search by halves would recover the range.
    """
    if not encoded.rows_out_of_range:
        return encoded
    values = encoded.values
    positions = [j for j, name in enumerate(feature_map.columns) if name in feature_map.ranges]
    is_outside = np.zeros(values.shape[0], bool)
    names = []
    for j in positions:
        name = feature_map.columns[j]
        floor, ceiling = feature_map.ranges[name].round_bounds()
        column = values[:, [j]].toarray()[:, 0] if sparse.issparse(values) else values[:, j]
        if (is_beyond := (column < floor) | (column > ceiling)).any():
            is_outside |= is_beyond
            names.append(name)
    warnings = [warning for warning in encoded.warnings if warning.code != "out_of_range"]
    if names:
        message = (
            f"Rows with a value far outside the training range: {is_outside.sum()}, in {listed(names)}. "
            "Check the units, or train on rows like these."
        )
        warnings.append(Notice(code="out_of_range", message=message))
    return replace(encoded, warnings=warnings)
