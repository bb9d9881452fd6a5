"""Decides which columns of a batch have drifted. It is on the path of a prediction, so it keeps its arrays ready."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from separatrix.additive.cells import Cells
from separatrix.common.errors import listed
from separatrix.common.schema import Flags, Floats, Integers, Notice
from separatrix.model.drift.gauges import Gauges, moves_with_time
from separatrix.model.drift.loops import BINS, MOST_EDGES, compare, count_cells, count_words, gather
from separatrix.model.drift.sampling import by_weight, evenly

FEWEST_ROWS = 200
_MOST_ROWS = 2_000
_SAMPLED = 5  # A warning reads one row in so many, within those bounds.
_FALSE_ALARMS = 0.001  # Chance alone passes the test, in some column, in this share of batches.
_MATERIAL = 0.05  # A change matters if it moves the average row by this many standard deviations of the score.
_BLOCK_ROWS = 2_048


class Counted(NamedTuple):
    counts: Floats  # (gauges, BINS + 2)
    effective_rows: float


@dataclass(frozen=True)
class Verdict:
    """Each array but `gauge_moves` has an item for each of the monitor's `columns`."""

    moves: Floats  # They are in standard deviations of the score.
    is_changed: Flags
    is_drifted: Flags
    gauge_moves: Floats  # This is 0 for a gauge whose change is within chance.

    @property
    def worst_first(self) -> Integers:
        return np.lexsort([-self.moves, ~self.is_changed, ~self.is_drifted])


class Monitor:
    @np.errstate(all="ignore")
    def __init__(self, source: Gauges) -> None:
        feature_map = source.preprocessor.feature_map
        self.summary = source.summary
        self.gauges = gauges = list(source)
        # Each column's gauges start at one of these, with the column's own.
        self.firsts = np.array([g for g, gauge in enumerate(gauges) if gauge.word is None])
        self.columns = np.array([gauges[g].column for g in self.firsts])
        self.names = [feature_map.columns[j] for j in self.columns]
        self.is_timely = np.array([moves_with_time(source.preprocessor, name) for name in self.names])
        self.shares = np.array([gauge.shares for gauge in gauges])
        scale = math.sqrt(sum(gauge.variance for gauge in gauges)) or math.inf
        self._costs = np.nan_to_num(np.array([gauge.costs for gauge in gauges]) / scale)
        limits = chdtri(np.count_nonzero(self.shares, axis=1), _FALSE_ALARMS / len(gauges))
        limits[self.firsts[self.is_timely]] = np.inf
        slopes = np.array([gauge.slopes for gauge in gauges]) / scale
        self._facts = np.column_stack([limits, [bool(gauge.edges) for gauge in gauges], slopes])
        self._edges = np.array([gauge.edges + [np.inf] * (MOST_EDGES - len(gauge.edges)) for gauge in gauges])
        lookups = [np.empty(0, int) if gauge.bins is None else gauge.bins for gauge in gauges]
        self._lookup = np.concatenate(lookups)
        starts = np.cumsum([0, *map(len, lookups)])
        plan = {
            gauges[g].column: [g, gauges[g].column, len(gauges[g].edges) - 1, starts[g] if len(lookups[g]) else -1]
            for g in self.firsts
        }
        self._texts = []
        for at, j in enumerate(feature_map.text_readers):
            if j in plan:
                g, _, last, _ = plan.pop(j)
                word_gauges = np.full(self.summary.numbers[feature_map.columns[j]].words or 0, -1)
                own = {each.word: w for w, each in enumerate(gauges) if each.column == j and each.word is not None}
                word_gauges[list(own)] = list(own.values())
                self._texts.append((at, j, np.array([[g, 0, last, -1]]), word_gauges, slice(g + 1, g + 1 + len(own))))
        self._plan = np.array(list(plan.values()), np.int64).reshape(-1, 4)
        # The columns of sparse rows are first gathered side by side.
        self._places = np.full(len(feature_map.columns), -1, np.int16)
        self._places[list(plan)] = np.arange(len(plan))
        self._gathered_plan = self._plan.copy()
        self._gathered_plan[:, 1] = np.arange(len(plan))

    def count(self, cells: Cells, rows: Integers) -> Floats:
        """Count these rows into the gauges' bins. They may repeat."""
        counts = np.zeros((len(self.gauges), BINS + 2))
        values = cells.values
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = rows[start : start + _BLOCK_ROWS]
            if isinstance(values, np.ndarray):
                count_cells(values, block, self._plan, self._edges, self._lookup, counts)
            else:
                dense = np.zeros((len(block), len(self._plan)))
                gather(values.indptr, values.indices, values.data, block, self._places, dense)
                count_cells(dense, np.arange(len(block)), self._gathered_plan, self._edges, self._lookup, counts)
        for at, j, plan, word_gauges, words in self._texts:
            known = values[rows, j]  # It is 0, or NaN for an empty cell.
            count_words(cells.bags[at].ends, cells.bags[at].words, rows, word_gauges, known, counts)
            count_cells(known[:, None], np.arange(len(rows)), plan, self._edges, self._lookup, counts)
            counts[words, 0] = len(rows) - counts[words, 1]
        return counts

    def sampled(self, cells: Cells, weights: Floats | None) -> Counted:
        """Count a sample of a batch, which is all that a warning can afford."""
        n = cells.values.shape[0]
        size = min(_MOST_ROWS, max(FEWEST_ROWS, n // _SAMPLED))
        rows, effective_rows = (evenly(n, size), min(n, size)) if weights is None else by_weight(weights, size)
        return Counted(self.count(cells, rows), effective_rows)

    def verdict(self, counted: Counted) -> Verdict:
        return self._verdict(self._compared(counted, wants_all=True)[1])

    def warnings(self, counted: Counted) -> list[Notice]:
        """Return the warning, if the batch has drifted. Any caller may see it, as it quotes no training value."""
        is_changed, compared = self._compared(counted, wants_all=False)
        if not is_changed:
            return []
        verdict = self._verdict(compared)
        names = [self.names[at] for at in verdict.worst_first[: np.count_nonzero(verdict.is_drifted)].tolist()]
        if not names:
            return []
        message = (
            f"These rows differ from the training rows in a way that moves their scores, in {listed(names, 10)}. "
            "Send them to /drift to see what changed."
        )
        return [Notice(code="drift", message=message)]

    def _compared(self, counted: Counted, *, wants_all: bool) -> tuple[bool, Floats]:
        compared = np.zeros((len(self.gauges), 2))
        sizes = float(counted.effective_rows), float(self.summary.effective_rows)
        given = self.shares, self._costs, self._facts
        return compare(counted.counts, *sizes, *given, wants_all, np.empty((2, BINS)), compared), compared

    def _verdict(self, compared: Floats) -> Verdict:
        gauge_moves = compared[:, 0] * compared[:, 1]
        changes = np.add.reduceat(gauge_moves, self.firsts)
        is_changed = np.logical_or.reduceat(compared[:, 1], self.firsts)
        least = _MATERIAL
        # In a wide model no one column may matter, while many of them together do.
        if math.hypot(*changes.tolist()) >= 2 * _MATERIAL:
            least = min(least, changes.max() / 2)
        moves = np.where(is_changed, changes, compared[self.firsts, 0])
        return Verdict(moves, is_changed, changes >= least, gauge_moves)


def pooled(parts: Iterable[tuple[Counted, float]]) -> Counted:
    """Join the samples of a batch's parts, each of which comes with the total weight of its part."""
    samples, weights = zip(*parts, strict=True)
    shares = np.array(weights) / sum(weights)
    counts = sum(each.counts * share / each.counts[0, :BINS].sum() for each, share in zip(samples, shares, strict=True))
    return Counted(np.asarray(counts), 1 / (shares**2 @ [1 / each.effective_rows for each in samples]))
