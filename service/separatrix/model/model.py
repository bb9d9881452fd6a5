"""A stored model, ready to use."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from scipy import sparse

from separatrix.errors import Invalid, listed, quoted
from separatrix.features.labels import class_of
from separatrix.features.preprocessor import Preprocessor
from separatrix.learning.expansion import Boundary, Expansion
from separatrix.learning.hyperplanes import Hyperplanes
from separatrix.learning.scaling import Scaling
from separatrix.model.snapshot import Snapshot
from separatrix.schema import Label


@dataclass(frozen=True, eq=False)
class Model:
    id: str
    snapshot: Snapshot
    stored_bytes: int

    @property
    def nbytes(self) -> int:
        """Numbers and names take about six times as much room as objects as they do in JSON."""
        return 6 * self.stored_bytes + 4096

    @property
    def preprocessor(self) -> Preprocessor:
        return self.snapshot.preprocessor

    @property
    def version(self) -> int:
        return self.snapshot.version

    @cached_property
    def longest_label(self) -> int:
        return max(len(str(label).encode()) for label in self.preprocessor.classes)

    @cached_property
    def boundary(self) -> Boundary:
        planes, curved = self.snapshot.hyperplanes, self.snapshot.kernel_sum
        if curved is None:
            return Hyperplanes(np.array([[*(plane.weights or []), plane.bias] for plane in planes]))
        C = np.array([[*row, plane.bias] for row, plane in zip(curved.coefficients, planes, strict=True)])
        values, shape = np.array(curved.values), (C.shape[1] - 1, len(self.preprocessor.feature_map.features))
        if curved.columns is None:
            support = values.reshape(shape)
        else:
            columns = np.fromiter(chain.from_iterable(curved.columns), np.int32)
            support = sparse.csr_array((values, columns, np.cumsum([0, *map(len, curved.columns)])), shape)
        return Expansion(self.snapshot.kernel, support, C, self.scaling, curved.norms)

    @cached_property
    def scaling(self) -> Scaling | None:
        stored = self.snapshot.scaling
        return Scaling(np.array(stored.mean), np.array(stored.scale)) if stored else None

    def plane(self, label: Label | None) -> int:
        """The hyperplane of a label, by default the first."""
        if label is None:
            return 0
        positive_classes = self.preprocessor.positive_classes.tolist()
        owner = class_of(self.preprocessor.classes, label, "label")
        if owner not in positive_classes:
            own = listed(plane.label for plane in self.snapshot.hyperplanes)
            raise Invalid("unknown_label", f"Two classes share one hyperplane, that of {own}, not of {quoted(label)}.")
        return int(positive_classes.index(owner))
