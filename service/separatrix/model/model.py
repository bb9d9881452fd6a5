"""A trained model. It holds its snapshot, and needs nothing else to predict and explain."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from separatrix.additive.effects import EffectTables
from separatrix.common.errors import Invalid, listed, quoted
from separatrix.common.interruption import poll
from separatrix.common.memory import reserve, scoring_bytes
from separatrix.common.packing import Arrays
from separatrix.common.schema import Floats, Label
from separatrix.datasets.overflow import blame_column
from separatrix.features.encoded import Encoded
from separatrix.features.labels import class_of
from separatrix.features.preprocessor import Preprocessor
from separatrix.features.request_rows import encode_rows
from separatrix.learning.algorithms import ALGORITHMS
from separatrix.learning.expansion import Boundary, Expansion
from separatrix.learning.hyperplanes import Decisions, Hyperplanes
from separatrix.learning.run import Algorithm
from separatrix.learning.scaling import Scaling
from separatrix.limits import Limits
from separatrix.model.assumed_state import assumed_state
from separatrix.model.drift.gauges import Gauges
from separatrix.model.drift.monitor import Monitor
from separatrix.model.prediction import Scored
from separatrix.model.snapshot import Snapshot
from separatrix.tables.table import Table
from separatrix.validation.probabilities import check_threshold_applies, cutoff_of, decide_at

_BLOCK_SCORES = 1 << 21


@dataclass(frozen=True)
class EarlierHyperplanes(Hyperplanes):
    """The hyperplanes of an earlier step, with the size that each text column's vocabulary had then."""

    vocabulary_sizes: Sequence[int]


@dataclass(frozen=True, eq=False)
class Model:
    snapshot: Snapshot
    _: KW_ONLY
    # An online pass has these arrays at hand, so its version need not stack them from the snapshot again.
    known_weights: Floats | None = None
    known_state: Arrays | None = None

    @cached_property
    def preprocessor(self) -> Preprocessor:
        return self.snapshot.preprocessor

    @cached_property
    def algorithm(self) -> Algorithm:
        return ALGORITHMS[self.snapshot.algorithm]

    @cached_property
    def boundary(self) -> Boundary:
        if self.known_weights is not None:
            return Hyperplanes(self.known_weights)
        planes = self.snapshot.hyperplanes
        curved = self.snapshot.kernel_sum
        if curved is None:
            return Hyperplanes(np.array([plane.with_bias for plane in planes]))
        C = np.array([[*row, plane.bias] for row, plane in zip(curved.coefficients, planes, strict=True)])
        values = np.array(curved.values)
        shape = (C.shape[1] - 1, len(self.preprocessor.feature_map.features))
        if curved.columns is None:
            support = values.reshape(shape)
        else:
            columns = np.fromiter(chain.from_iterable(curved.columns), np.int32)
            support = sparse.csr_array((values, columns, np.cumsum([0, *map(len, curved.columns)])), shape)
        return Expansion(self.snapshot.kernel, support, C, self.scaling, curved.norms)

    @cached_property
    def scaling(self) -> Scaling | None:
        stored = self.snapshot.scaling
        return Scaling(stored.mean, stored.scale) if stored else None

    @cached_property
    def state(self) -> Arrays:
        """Return the state that online training resumes from. Versions share its arrays, so never change them."""
        if self.known_state is not None:
            return self.known_state
        state = (self.snapshot.state or assumed_state(self.snapshot)).arrays()
        if "w" not in state:
            assert isinstance(self.boundary, Hyperplanes)
            state["w"] = self.scaling.to_training(self.boundary.W) if self.scaling else self.boundary.W
        return state

    @cached_property
    def cutoff(self) -> float:
        """Return the least score at which a two-class model predicts the positive class."""
        return cutoff_of(self.snapshot.threshold)

    @cached_property
    def feature_means(self) -> Floats | None:
        """Return the mean of each feature over the training rows, if the snapshot holds it."""
        statistics = self.snapshot.statistics
        if statistics and statistics.means is not None:
            return statistics.means
        feature_map = self.preprocessor.feature_map
        return np.array(feature_map.fills) if feature_map.means_are_fills else None

    @cached_property
    def effect_tables(self) -> EffectTables:
        """Return the hyperplanes as effect tables. Without the training means, effects are measured from zero."""
        assert isinstance(self.boundary, Hyperplanes)
        return self.tables_of(self.boundary)

    def tables_of(self, boundary: Hyperplanes) -> EffectTables:
        design = self.preprocessor.feature_map.design
        means = np.zeros(design.width) if self.feature_means is None else self.feature_means
        return EffectTables.of(design, boundary.W, means)

    @cached_property
    def monitor(self) -> Monitor | None:
        """Return what checks batches for drift, if the model has effects and a summary of its training rows."""
        statistics = self.snapshot.statistics
        if not statistics or not statistics.summary or not isinstance(self.boundary, Hyperplanes):
            return None
        tables = None if self.preprocessor.feature_map.is_identity else self.effect_tables
        return Monitor(Gauges(self.preprocessor, statistics, statistics.summary, self.boundary.W, tables))

    @cached_property
    def scores_per_row(self) -> int:
        """Return how many values scoring a row computes: one per hyperplane or, with a kernel, per support row."""
        return len(self.boundary.W) if isinstance(self.boundary, Hyperplanes) else max(self.boundary.C.shape)

    @property
    def block_height(self) -> int:
        """Return how many rows are scored at a time."""
        return 1 + _BLOCK_SCORES // self.scores_per_row

    def predict_rows(self, rows: Sequence[Any], limits: Limits) -> Scored:
        """Predict rows, each a list in the order of the model's columns or a dictionary keyed by column name."""
        return self.predict(encode_rows(self.preprocessor.feature_map, rows, limits))

    def predict_table(self, table: Table, limits: Limits) -> Scored:
        return self.predict(self.preprocessor.encode(table, limits))

    def predict(self, encoded: Encoded, boundary: Boundary | None = None, threshold: float | None = None) -> Scored:
        """Score encoded rows. `boundary`, such as that of an earlier step, and `threshold` override the model's own.

        Rows are scored in blocks, so that the scores of every row for every class are never held together.
        """
        boundary = boundary or self.boundary
        if isinstance(boundary, EarlierHyperplanes):
            encoded = self.preprocessor.feature_map.with_first_words(encoded, boundary.vocabulary_sizes)
        try:
            return self._scored(encoded, boundary, self.cutoff_for(threshold))
        except Invalid as error:
            blame_column(error, self.preprocessor.feature_map, encoded.X)
            raise

    def _scored(self, encoded: Encoded, boundary: Boundary, cutoff: float) -> Scored:
        positive_classes = self.preprocessor.positive_classes
        n = encoded.height
        height = self.block_height
        if n <= height:
            scores = encoded.scores(boundary)
            decisions = decide_at(cutoff, scores, positive_classes)
            return Scored(self.preprocessor, boundary, encoded, decisions, self.algorithm, scores)
        reserve("Scoring the rows", scoring_bytes(n, _BLOCK_SCORES))
        blocks = []
        for start in range(0, n, height):
            poll()
            scores = encoded.band(slice(start, start + height)).scores(boundary)
            blocks.append(decide_at(cutoff, scores, positive_classes, start + np.arange(len(scores))))
        decisions = Decisions(*map(np.concatenate, zip(*(vars(each).values() for each in blocks), strict=True)))
        return Scored(self.preprocessor, boundary, encoded, decisions, self.algorithm, None)

    def cutoff_for(self, threshold: float | None) -> float:
        if threshold is None:
            return self.cutoff
        check_threshold_applies(self.snapshot.algorithm, len(self.preprocessor.classes))
        return cutoff_of(threshold)

    def plane(self, label: Label | None) -> int:
        """Return the position of a label's hyperplane, by default the first."""
        if label is None:
            return 0
        positive_classes = self.preprocessor.positive_classes.tolist()
        position = class_of(self.preprocessor.classes, label, "label")
        if position not in positive_classes:
            own = listed(plane.label for plane in self.snapshot.hyperplanes)
            raise Invalid("unknown_label", f"Two classes share one hyperplane, that of {own}, not of {quoted(label)}.")
        return int(positive_classes.index(position))
