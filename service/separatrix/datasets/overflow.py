"""Names the column whose value made a fit or a score overflow."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

import numpy as np

from separatrix.common.errors import Invalid, quoted
from separatrix.common.schema import Integers, Matrix
from separatrix.datasets.dataset import EncodedDataset
from separatrix.features.feature_map import FeatureMap
from separatrix.features.preprocessor import Examples

P = ParamSpec("P")
T = TypeVar("T")

_HUGE = 1e30  # Where all values are smaller, an overflow is more likely due to the options.


def blame_column(error: Invalid, feature_map: FeatureMap, X: Matrix, rows: Integers | None = None) -> None:
    """If `error` is an overflow and the features `X` hold a huge value, raise one that says where that value is."""
    if error.code != "numeric_overflow" or not X.size:
        return
    sizes = abs(X)
    row, feature = np.unravel_index(sizes.argmax(), X.shape)
    if sizes[row, feature] >= _HUGE:
        column = feature_map.columns[feature_map.design.feature_columns[feature]]
        raise Invalid(
            "numeric_overflow",
            f"Column {quoted(column)} has a value in row {row if rows is None else rows[row]} (counting from 0) that "
            "is too large to compute with in float64. Correct or empty the cell. When training, you can also name the "
            "value in missing_values, use a larger unit for the column, or leave it out with ignore.",
        ) from None


@contextmanager
def column_blamed(feature_map: FeatureMap, parts: Iterable[Examples]) -> Iterator[None]:
    """Name the column if the work on these examples overflows. Only then are the parts read."""
    try:
        yield
    except Invalid as error:
        for examples in parts if error.code == "numeric_overflow" else []:
            blame_column(error, feature_map, examples.X, examples.rows)
        raise


def blames_columns(
    work: Callable[Concatenate[EncodedDataset, P], T],
) -> Callable[Concatenate[EncodedDataset, P], T]:
    """Apply `column_blamed` to a function of a dataset."""

    @wraps(work)
    def blaming(data: EncodedDataset, /, *args: P.args, **kwargs: P.kwargs) -> T:
        with column_blamed(data.preprocessor.feature_map, data.parts):
            return work(data, *args, **kwargs)

    return blaming
