"""Says in words how each column of a batch differs from the training rows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from separatrix.additive.positions import UNKNOWN
from separatrix.common.errors import quoted
from separatrix.common.schema import Floats, Integers
from separatrix.features.encoded import Encoded
from separatrix.features.readers import Reader
from separatrix.model.drift.loops import EMPTY, UNSEEN
from separatrix.model.drift.monitor import Monitor, Verdict
from separatrix.model.drift.sampling import evenly
from separatrix.model.drift.summary import Histogram
from separatrix.model.model import Model

_MOST_ROWS = 20_000
_MOST_CELLS = 1_000_000
_MOST_CLAUSES = 3
_WORTH_SAYING = 0.3  # A lesser change is named if it is at least this share of the greatest.

# A clause comes with the share of the rows that it is about.
Clause = tuple[float, str]


@dataclass(frozen=True)
class Changes:
    model: Model
    monitor: Monitor
    verdict: Verdict
    encoded: Encoded
    rows: Integers  # Each row of the batch is here in proportion to its weight.
    shares: Floats  # These are the batch's shares of each gauge's bins.

    def message(self, at: int) -> str:
        """Describe the change in one of the monitor's columns."""
        if self.monitor.is_timely[at]:
            return "It moves on with time, which is no drift."
        if not self.verdict.is_changed[at]:
            return "It has not changed beyond chance."
        clauses = sorted(self._clauses(at), key=lambda clause: -clause[0])[:_MOST_CLAUSES]
        text = "; ".join(text for size, text in clauses if size >= _WORTH_SAYING * clauses[0][0])
        remark = "" if self.verdict.is_drifted[at] else " That hardly moves the scores."
        return f"{text[0].upper()}{text[1:]}.{remark}"

    def _clauses(self, at: int) -> Iterator[Clause]:
        g = self.monitor.firsts[at]
        before, after = self.monitor.shares[g], self.shares[g]
        reader = self.model.preprocessor.feature_map.reader_of[self.monitor.names[at]]
        empty = f"{_percent(after[EMPTY])} of cells are empty, and {_percent(before[EMPTY])} were"
        yield abs(after[EMPTY] - before[EMPTY]), empty
        if not after[:EMPTY].any() or not before[:EMPTY].any():
            return
        if reader.holds == "words":
            yield from self._of_words(at, reader)
        if reader.holds == "categories":
            yield from self._of_categories(at, reader)
            return
        changes = after[:EMPTY] / after[:EMPTY].sum() - before[:EMPTY] / before[:EMPTY].sum()
        size = np.abs(changes).sum() / 2 * (1 - max(before[EMPTY], after[EMPTY]))
        histogram = self.monitor.summary.numbers[reader.column]
        if reader.holds == "numbers":
            yield size, self._of_number(at, reader, histogram)
        else:
            yield size, self._of_length(at, histogram)

    def _of_number(self, at: int, reader: Reader, histogram: Histogram) -> str:
        cells = self._values[:, at]
        ordered = np.sort(cells[~np.isnan(cells)])
        if len(ordered):
            low, median, high = histogram.quartiles
            new_low, new_median, new_high = ordered[np.arange(1, 4) * len(ordered) // 4].tolist()
            if ordered[0] == ordered[-1] and new_median != median:
                return f"every value is {_shown(reader, new_median)}, and the median was {_shown(reader, median)}"
            if abs(new_median - median) > (high - low) / 5:
                return f"the median is {_shown(reader, new_median)}, and was {_shown(reader, median)}"
            if abs(new_low - low) + abs(new_high - high) > (high - low) / 3:
                ends = [_shown(reader, value) for value in (new_low, new_high, low, high)]
                return "the middle half runs from {} to {}, and ran from {} to {}".format(*ends)
        g = self.monitor.firsts[at]
        edges = histogram.edges
        before, after = (np.cumsum(each[g, : len(edges)]) for each in (self.monitor.shares, self.shares))
        e = int(np.abs(after / (1 - self.shares[g, EMPTY]) - before / before[-1]).argmax())
        return f"{_percent(after[e])} of rows are below {_shown(reader, edges[e])}, and {_percent(before[e])} were"

    def _of_length(self, at: int, histogram: Histogram) -> str:
        j = self.monitor.columns[at]
        bags = self.encoded.bags[list(self.model.preprocessor.feature_map.text_readers).index(j)]
        known = np.append(0, np.cumsum(bags.words < (histogram.words or 0)))
        rows = self.rows[~np.isnan(self.encoded.cells.values[self.rows, j])]
        before = np.average(histogram.means, weights=histogram.counts)
        return f"a text has {np.diff(known[bags.ends])[rows].mean():.1f} known words on average, and had {before:.1f}"

    def _of_words(self, at: int, reader: Reader) -> Iterator[Clause]:
        for g in np.flatnonzero(self.verdict.gauge_moves).tolist():
            gauge = self.monitor.gauges[g]
            if gauge.column == self.monitor.columns[at] and gauge.word is not None:
                yield _share_clause(quoted(reader.levels[gauge.word]), gauge.shares[1], self.shares[g, 1])

    def _of_categories(self, at: int, reader: Reader) -> Iterator[Clause]:
        g = self.monitor.firsts[at]
        before, after = self.monitor.shares[g], self.shares[g]
        assert self.model.feature_means is not None
        j = self.monitor.columns[at]
        trained = self.model.feature_means[self.model.preprocessor.feature_map.design.spans[j]]
        cells = self.encoded.cells.values[self.rows, j]
        shares = np.bincount(cells[cells >= 0].astype(int), minlength=len(trained)) / len(cells)
        for position in np.argsort(-np.abs(shares - trained), kind="stable")[:_MOST_CLAUSES].tolist():
            yield _share_clause(quoted(reader.levels[position]), trained[position], shares[position])
        if (gain := after[UNSEEN] - before[UNSEEN]) > 0:
            # Among equal changes, the new name comes before the one that it replaces.
            yield 2 * gain, self._of_unknown(int(j), before[UNSEEN], after[UNSEEN])

    def _of_unknown(self, j: int, before: float, after: float) -> str:
        rows = self.rows[self.encoded.cells.values[self.rows, j] == UNKNOWN]
        if not self.encoded.texts or not len(rows):
            return f"{_percent(after)} of rows have a new category"
        texts = self.encoded.texts(j, slice(0, int(rows[-1]) + 1))
        names = Counter(texts[row] for row in rows.tolist())
        [(name, count)] = names.most_common(1)
        if count >= 0.9 * len(rows):
            return f"{quoted(name)} is new, in {_percent(count / len(self.rows))} of rows"
        expected = f", where {_percent(before)} is usual" if before else ""
        return f"{len(names):,} categories such as {quoted(name)} are new, in {_percent(after)} of rows{expected}"

    @cached_property
    def _values(self) -> Floats:
        """Return a sample of the cells of the monitor's columns."""
        columns = self.monitor.columns
        rows = self.rows[evenly(len(self.rows), min(_MOST_ROWS, _MOST_CELLS // len(columns)))]
        values = self.encoded.cells.values
        return np.asarray(
            values[:, columns][rows].toarray() if sparse.issparse(values) else values[rows[:, None], columns]
        )


def _share_clause(name: str, before: float, after: float) -> Clause:
    if not before:
        return after, f"{name} is new, in {_percent(after)} of rows"
    now = f"is in {_percent(after)} of rows" if after else "is gone"
    return abs(after - before), f"{name} {now}, and was in {_percent(before)}"


def _percent(share: float) -> str:
    """
    >>> [_percent(share) for share in (0, 0.0004, 0.004, 0.44, 0.998, 1)]
    ['0%', '0.04%', '0.4%', '44%', '99.8%', '100%']
    """
    if 0 < share < 0.01:
        return f"{100 * share:.1g}%"
    return f"{share:.1%}" if 0.99 < share < 0.9995 else f"{share:.0%}"


def _shown(reader: Reader, value: float) -> str:
    if reader.type in ("number", "quantity"):
        return reader.describe(float(f"{value:.3g}") if abs(value) < 100 else round(value, 0))
    return reader.describe(value if reader.type == "date" else round(value, 0))
