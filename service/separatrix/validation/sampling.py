"""Finds how the rows of an evaluation were drawn, by the rules that keep rows together in folds."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from separatrix.additive.cells import Cells
from separatrix.common.memory import cell_bytes, reserve
from separatrix.common.schema import Floats, Integers
from separatrix.features.preprocessor import Examples, Labelled, Preprocessor
from separatrix.features.sparse_matching import including
from separatrix.tables.libraries import pl
from separatrix.tables.parsing import cells
from separatrix.tables.parsing.numbers import is_gap
from separatrix.validation.figures import Outcomes
from separatrix.validation.groups import combined, left_out_ids
from separatrix.validation.intervals import Sampling
from separatrix.validation.repeats import Hashes, are_counts, repeated_rows, row_hashes

_SAMPLE_ROWS = 4_000  # About this many rows decide whether chance explains the repeats.


class SamplingEvidence:
    """Gathers, part by part, the groups and ids of the rows and what shows their repeats."""

    def __init__(self, preprocessor: Preprocessor, group_columns: Sequence[str], rows: int) -> None:
        self._group_columns = group_columns
        self._ids = left_out_ids(preprocessor)
        self._share = _SAMPLE_ROWS / max(1, rows)
        self._rng = np.random.default_rng(0)
        self._texts: dict[str, list[pl.Series]] = defaultdict(list)
        self._hashes: list[Hashes] = []
        self._waiting: Cells | None = None  # The last part is hashed only if the sample shows repeats.
        self._sample: list[Cells] = []
        self._sample_weights: list[Floats] = []

    def add(self, labelled: Labelled, examples: Examples) -> None:
        names = dict.fromkeys([*self._group_columns, *self._ids])
        table = including(labelled.used, names)
        for name in names:
            if found := table.find(name):
                self._texts[name].append(cells.texts(table, found))
        self._hash_waiting()
        self._waiting = examples.cells
        sampled = np.flatnonzero(self._rng.random(len(table)) < self._share)
        self._sample.append(examples.cells.at(sampled))
        self._sample_weights.append(examples.weights[sampled])

    def sampling(self, outcomes: Outcomes) -> Sampling:
        weights = outcomes.weights
        group_column = next((name for name in self._group_columns if name in self._texts), None)
        names = [group_column] if group_column else self._texts
        columns = {name: _numbered(pl.concat(self._texts[name])) for name in names}
        groups, _ = combined(self._repeats(), columns, group_column, outcomes.classes)
        if groups is None:
            return Sampling(weights, are_counts=are_counts(weights))
        return Sampling(weights, groups.of_rows if 1 < groups.count < len(weights) else None)

    def _repeats(self) -> Integers | None:
        weights = np.concatenate(self._sample_weights)
        if not len(weights) or repeated_rows(Cells.joined(self._sample), weights) is None:
            return None
        self._hash_waiting()
        return np.unique(np.concatenate(self._hashes), return_inverse=True)[1]

    def _hash_waiting(self) -> None:
        if self._waiting:
            reserve("Looking for repeated rows", 2 * cell_bytes(self._waiting.size))
            self._hashes.append(row_hashes(self._waiting))


def _numbered(texts: "pl.Series") -> Integers:
    """Number the distinct texts from 0. Each empty cell gets a number of its own."""
    hashes = texts.hash().to_numpy(writable=True)
    if np.diff(np.sort(hashes)).all():
        return np.arange(len(texts))
    empty = np.flatnonzero(is_gap(texts).to_numpy())
    hashes[empty] = empty
    return np.unique(hashes, return_inverse=True)[1]
