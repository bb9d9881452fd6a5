"""The model that another is evaluated against. It gets the same rows, labels and weights."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from separatrix.common.errors import Invalid
from separatrix.common.schema import Integers
from separatrix.features.matching import by_name
from separatrix.features.preprocessor import Examples, Labelled
from separatrix.limits import Limits
from separatrix.model.model import Model
from separatrix.tables.table import Table


@dataclass(frozen=True, eq=False)
class Rival:
    model: Model
    positions: Integers  # Each of its classes has this position among those of the evaluated model.
    table: Table | None = None  # This is the request's file, if it was read again as this model reads files.

    def examples(self, sent: Table, labelled: Labelled, examples: Examples, limits: Limits) -> Examples:
        """Encode the rows from which the evaluated model made `examples`."""
        limits.check(
            "max_cells", len(labelled.rows) * len(self.model.preprocessor.positive_classes), "Rows times classes"
        )
        table = self._aligned(sent, labelled.table)
        if not np.array_equal(table.lines, sent.lines):
            raise Invalid(
                "different_rows",
                "The file gives other rows when it is read for this model. Store it with POST /datasets, and send "
                "its dataset_id.",
            )
        encoded = self.model.preprocessor.feature_map.encode(table.take(labelled.rows), limits)
        classes = np.argsort(self.positions)[examples.classes]
        features = encoded.design or encoded.values
        return Examples(features, encoded.cells, classes, examples.weights, examples.rows, encoded.warnings)

    def _aligned(self, sent: Table, named: Table) -> Table:
        """Match the columns. Those without a header keep the names that the evaluated model gave them, if they do."""
        preprocessor = self.model.preprocessor
        columns = preprocessor.feature_map.columns
        is_by_position = sent.reading.header is False and sent.reading.format != "libsvm"
        if is_by_position and all(map(named.find, columns)):
            return by_name(named, columns)
        return preprocessor.aligned(self.table or sent)


@contextmanager
def rival_blamed() -> Iterator[None]:
    """Say that an error is the other model's, since the request would succeed without it."""
    try:
        yield
    except Invalid as error:
        raise Invalid(error.code, f"For the model in against: {error.detail}") from error
