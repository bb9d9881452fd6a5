"""What one online pass changed in a model. Each version is exactly the previous one with its difference applied.

A difference holds the new words, the rule's state for the features that changed, and the summary figures. It names each
feature by a key that stays the same when features are added.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from separatrix.common.memory import reserve
from separatrix.common.packing import Arrays, pack, unpack
from separatrix.common.schema import Flags, Floats, Integers, Notice, Omissible, Schema
from separatrix.features.growth import Growth
from separatrix.features.preprocessor import Preprocessor
from separatrix.features.ranges import Range
from separatrix.learning.scaling import Scaling
from separatrix.model.model import Model
from separatrix.model.snapshot import AlgorithmName, FeatureScaling, Hyperplane, State, Training, TypedOptions
from separatrix.model.statistics import TrainingStatistics


class VersionFigures(Schema):
    """The parts of a version's snapshot whose size does not depend on the features. No weights are among them."""

    version: int
    algorithm: AlgorithmName
    options: TypedOptions
    hyperplanes: list[Hyperplane]
    training: Training
    warnings: list[Notice]
    state: State
    ranges: Omissible[dict[str, Range]] = None
    """The columns' ranges, if the pass widened them."""


@dataclass(frozen=True)
class Difference:
    figures: VersionFigures
    growth: Growth
    keys: Integers  # These are the `feature_keys` of the features that the rows touched.
    state: Arrays  # Each array of the rule's state has a column for each of those features, and one for the bias.
    left_out: Integers  # The pass left out the examples at these positions.

    def packed(self) -> bytes:
        documents = {"figures": self.figures, "growth": self.growth}
        texts = {name: np.frombuffer(each.model_dump_json().encode(), np.uint8) for name, each in documents.items()}
        arrays = texts | {"keys": self.keys, "left_out": self.left_out} | self.state
        return pack(arrays, level=-1)  # A negative level skips entropy coding, which hardly shrinks weights.

    @classmethod
    def unpacked(cls, data: bytes) -> Self:
        arrays = unpack(data)
        figures = VersionFigures.model_validate_json(arrays.pop("figures").tobytes())
        growth = Growth.model_validate_json(arrays.pop("growth").tobytes())
        keys = arrays.pop("keys")
        left_out = arrays.pop("left_out")
        return cls(figures, growth, keys, arrays, left_out)


@dataclass(frozen=True, eq=False)
class GrownModel:
    """A model that has taken in new features, and has learned nothing about them yet."""

    before: Model
    growth: Growth

    @cached_property
    def preprocessor(self) -> Preprocessor:
        return self.growth.applied_to(self.before.preprocessor)

    @cached_property
    def scaling(self) -> Scaling | None:
        scaling = self.before.scaling
        if not scaling or not self.growth:
            return scaling
        return Scaling(self._widened(scaling.mean, 0.0), self._widened(scaling.scale, 1.0))

    @cached_property
    def state(self) -> Arrays:
        if not self.growth:
            return self.before.state
        fills = self.before.algorithm.new_feature(self.before.snapshot.options)
        return {
            name: self._widened(array, fills[name]) if array.ndim else array
            for name, array in self.before.state.items()
        }

    def array(self, name: str) -> Floats:
        """Return an array of the state. One that an imported snapshot lacks counts as zeros."""
        return self.state[name] if name in self.state else np.zeros_like(self.state["w"])

    def columns(self, keys: Integers) -> Integers:
        """Return where the state's arrays hold the features with these keys, and then the bias."""
        known = self.preprocessor.feature_keys
        return np.append(np.searchsorted(known, keys), len(known))

    def changed_state(self, changes: Sequence[tuple[Integers, Arrays]], scalars: State) -> Arrays:
        """Return the state after these changes, each of which has the keys and the arrays of a difference."""
        state = {name: self.array(name).copy() for name in changes[0][1]}
        for keys, arrays in changes:
            columns = self.columns(keys)
            for name, array in arrays.items():
                state[name][:, columns] = array
        return state | scalars.arrays()

    def weights(self, state: Arrays) -> Floats:
        """Return a state's hyperplanes in the user's units. If the state has `u`, they are the averaged weights."""
        W = state["w"] - state["u"] / max(1.0, float(state["visits"])) if "u" in state else state["w"]
        return self.scaling.to_user(W) if self.scaling else W.copy()

    def finished(self, figures: VersionFigures, state: Arrays) -> Model:
        """Return the version with these figures and this state."""
        arrays = {name: array for name, array in state.items() if array.ndim}
        if not self.scaling and "u" not in state:
            del arrays["w"]  # These are the hyperplanes themselves.
        W = self.weights(state)
        W[:, -1] = [plane.bias for plane in figures.hyperplanes]  # Use the stored biases, as sums may vary by machine.
        reserve("Describing the model", 24 * W.size * (1 + len(arrays)))
        preprocessor = self.preprocessor
        if figures.ranges is not None:
            preprocessor = preprocessor.with_feature_map(preprocessor.feature_map.replaced(ranges=figures.ranges))
        planes = zip(figures.hyperplanes, W, strict=True)
        snapshot = self.before.snapshot.replaced(
            version=figures.version,
            options=figures.options,
            preprocessor=preprocessor,
            scaling=self.scaling and FeatureScaling.model_construct(mean=self.scaling.mean, scale=self.scaling.scale),
            hyperplanes=[plane.replaced(weights=w[:-1]) for plane, w in planes],
            training=figures.training,
            warnings=figures.warnings,
            selection=None,
            cross_validation=None,
            state=figures.state.replaced(**{name: list(array) for name, array in arrays.items()}),
            statistics=self._statistics(),
        )
        return Model(snapshot, known_weights=W, known_state=state)

    @cached_property
    def _is_old(self) -> Flags:
        """For each feature, and then the bias, whether the model had it before."""
        places = self.growth.places(self.before.preprocessor)
        is_old = np.ones(self.preprocessor.feature_map.width + 1, bool)
        is_old[places + np.arange(len(places))] = False
        return is_old

    def _widened(self, old: Floats, fill: float) -> Floats:
        """Give each new feature the value `fill`. The last axis has the features, and may end with the bias."""
        width = old.shape[-1] + len(self.growth)
        wide = np.full((*old.shape[:-1], width), fill)
        for row, values in zip(np.atleast_2d(wide), np.atleast_2d(old), strict=True):
            row[self._is_old[:width]] = values
        return wide

    def _statistics(self) -> TrainingStatistics | None:
        """Return the first fit's statistics, extended with zeros for the new features, which its rows did not have."""
        statistics = self.before.snapshot.statistics
        statistics = statistics and statistics.replaced(errors=None)  # They were those of the first fit's weights.
        if statistics and statistics.summary:
            statistics = statistics.replaced(summary=statistics.summary.replaced(scores=None, label_shares=None))
        if not statistics or not self.growth:
            return statistics
        word_rows = {
            column: np.append(rows, np.zeros(len(self.growth.values.get(column, [])), rows.dtype))
            for column, rows in statistics.word_rows.items()
        }
        means = None if statistics.means is None else self._widened(statistics.means, 0.0)
        return statistics.replaced(means=means, word_rows=word_rows)


def applied(model: Model, differences: Sequence[Difference]) -> Model:
    """Return the version that these consecutive differences lead to. The versions between are never built."""
    grown = GrownModel(model, Growth.joined(each.growth for each in differences))
    ranges = [each.figures.ranges for each in differences if each.figures.ranges is not None]
    figures = differences[-1].figures.replaced(ranges=ranges[-1] if ranges else None)
    state = grown.changed_state([(each.keys, each.state) for each in differences], figures.state)
    return grown.finished(figures, state)
