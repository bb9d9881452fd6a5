"""The terms of a model side by side: they turn cells into a matrix of features, and give its weights a prior."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from separatrix.additive import positions
from separatrix.additive.axes import PLAIN_AXES, Curve, Line, Trend, Words
from separatrix.additive.cells import Bags, Cells
from separatrix.additive.terms import Columns, Term
from separatrix.common.memory import matrix_bytes, reserve
from separatrix.common.schema import Flags, Floats, Integers, Matrix
from separatrix.learning.options import Kind, PriorOptions
from separatrix.learning.problem import TrainingSet
from separatrix.learning.scaling import Moments
from separatrix.learning.solvers.bounds import Bound
from separatrix.learning.solvers.prior import Basis, Prior

_NO_BAGS = Bags(np.zeros(1, np.int64), np.empty(0, np.int32), np.empty(0))
_NO_ROWS = np.empty((0, 0))
_NO_INDICES = np.empty(0, np.int32)
_NO_VALUES = np.empty(0)


class Component(NamedTuple):
    """Directions that share a variance. A curve has two components, and any other term has one."""

    kind: Kind
    name: str
    size: int


def owners_of(components: Sequence[Component]) -> Integers:
    """Return the component of each direction."""
    return np.repeat(np.arange(len(components)), [each.size for each in components])


@dataclass(frozen=True, eq=False)
class Design:
    """Unless it is given another term, a number has a line, a category is one-hot, and a text has its words' counts."""

    columns: Columns  # They are in the order of the cells.
    fills: Floats  # Each number's empty cells take this value.
    given: Sequence[Term] = ()
    has_only_numbers: bool = False

    @cached_property
    def is_identity(self) -> bool:
        """Return whether the features are the columns. There may be millions, so no term is made unless asked for."""
        return self.has_only_numbers and not self.given

    @cached_property
    def terms(self) -> list[Term]:
        """Return the terms in the order of their features: one for each column, and then the extra ones."""
        own = {term.columns[0]: term for term in self.given if not term.is_extra}
        return [
            *(own.get(name) or Term.of(PLAIN_AXES[each.holds](column=name)) for name, each in self.columns.items()),
            *(term for term in self.given if term.is_extra),
        ]

    @cached_property
    def starts(self) -> Integers:
        """Return each term's first feature, and last the number of features."""
        if self.is_identity:
            return np.arange(len(self.fills) + 1)
        return np.cumsum([0, *(term.size(self.columns) for term in self.terms)])

    @cached_property
    def spans(self) -> list[slice]:
        return [slice(start, stop) for start, stop in pairwise(self.starts.tolist())]

    @cached_property
    def width(self) -> int:
        return len(self.fills) if self.is_identity else int(self.starts[-1])

    @cached_property
    def is_category(self) -> Flags:
        if self.has_only_numbers:
            return np.zeros(len(self.fills), bool)
        return np.array([column.holds == "categories" for column in self.columns.values()])

    @cached_property
    def layout(self) -> positions.Layout:
        places = {name: j for j, name in enumerate(self.columns)}
        axes: dict[tuple[int, int, int, tuple[float, ...]], int] = {}  # Several pairs may share an axis.
        term_axes = np.full((len(self.terms), 2), -1)
        for t, term in enumerate(self.terms):
            for side, axis in enumerate(term.axes):
                column = self.columns[axis.column]
                key = (axis.rule, places[axis.column], axis.size(column), tuple(axis.knots_in(column)))
                term_axes[t, side] = axes.setdefault(key, len(axes))
        ends = pairwise(accumulate((len(key[-1]) for key in axes), initial=0))
        return positions.Layout(
            self.starts,
            term_axes,
            np.array([(*key[:-1], *span) for key, span in zip(axes, ends, strict=True)]),
            np.array([knot for key in axes for knot in key[-1]], float),
            np.where(self.is_category, positions.UNKNOWN, self.fills),
        )

    @cached_property
    def is_sparse(self) -> bool:
        has_hats = any(term.is_pair or term.axes[0].most_values > 1 for term in self.given)
        return has_hats or self.width > 8 * len(self.fills)

    @cached_property
    def values_per_row(self) -> int:
        """Return the most values that one row can store, not counting words."""
        if not self.is_sparse:
            return self.width
        return sum(math.prod(axis.most_values for axis in term.axes) for term in self.terms)

    @cached_property
    def words(self) -> list[Words]:
        """Return the axis of each text column."""
        return [] if self.has_only_numbers else [axis for t in self.terms if isinstance(axis := t.axes[0], Words)]

    @cached_property
    def curves(self) -> dict[int, Floats]:
        """Return the knots of each column's own curve, keyed by its first feature."""
        own = zip(self.terms[: len(self.fills)], self.spans, strict=False) if self.given else []
        return {span.start: np.array(axis.knots) for term, span in own if isinstance(axis := term.axes[0], Curve)}

    @cached_property
    def trends(self) -> dict[str, Trend]:
        return {axis.column: axis for term in self.given if isinstance(axis := term.axes[0], Trend)}

    @cached_property
    def bounds(self) -> list[Bound]:
        """Return a bound for each column in which the score is monotone."""
        if not any(getattr(term.axes[0], "monotone", None) for term in self.given):
            return []
        terms = [(term, np.arange(span.start, span.stop)) for term, span in zip(self.terms, self.spans, strict=True)]
        pairs = [each for each in terms if each[0].is_pair]
        return [bound for term, features in terms if (bound := term.bound(self.columns, features, pairs))]

    def features_of(self, kind: type) -> Flags:
        """Mark the features of the terms that have one axis, of this kind."""
        if self.is_identity:
            return np.full(self.width, kind is Line)
        is_kind = [not term.is_pair and isinstance(term.axes[0], kind) for term in self.terms]
        return np.repeat(is_kind, np.diff(self.starts))

    @cached_property
    def feature_columns(self) -> Integers:
        """Return the position of each feature's column. For a pair, this is its first column."""
        if self.is_identity:
            return np.arange(self.width)
        return np.repeat(self.layout.axes[self.layout.term_axes[:, 0], 1], np.diff(self.starts))

    def most_values(self, cells: Cells) -> int:
        """Return how many values the features of these cells can store."""
        if self.is_identity:
            return int(cells.values.size)
        words = sum(len(bags.words) for bags in cells.bags) if self.is_sparse else 0
        return int(cells.values.shape[0] * self.values_per_row + words)

    def expand(self, cells: Cells) -> Matrix:
        """Return the features."""
        if self.is_identity:
            return self._filled(cells.values)
        reserve("Making the features", matrix_bytes(self.most_values(cells), self.is_sparse))
        values, bags = self._weighed(cells)
        n = len(values)
        given = (*self.layout, values, *bags, *self._scratch())
        if not self.is_sparse:
            X = np.zeros((n, self.width))
            positions.expand(*given, X, _NO_INDICES, _NO_INDICES, _NO_VALUES, _NO_ROWS, _NO_ROWS)
            return X
        most = n * self.values_per_row + len(bags.words)
        starts = np.zeros(n + 1, np.int32)
        indices = np.empty(most, np.int32)
        data = np.empty(most)
        positions.expand(*given, _NO_ROWS, starts, indices, data, _NO_ROWS, _NO_ROWS)
        return csr(starts, indices[: starts[-1]], data[: starts[-1]], self.width)

    def score(self, cells: Cells, W: Floats, scores: Floats) -> None:
        """Fill `scores` with exactly those of the expanded rows under the hyperplanes W, without expanding them."""
        values, bags = self._weighed(cells)
        most = min(self.width, self.values_per_row + len(bags.words))
        row = (np.empty(most, np.int32), np.empty(most))
        positions.expand(*self.layout, values, *bags, *self._scratch(), _NO_ROWS, _NO_INDICES, *row, W, scores)

    def _weighed(self, cells: Cells) -> tuple[Floats, Bags]:
        """Return the cells as a dense matrix, and the weighted words of one text column after another."""
        values = cells.values if isinstance(cells.values, np.ndarray) else cells.values.toarray()
        if not cells.bags:
            return values, _NO_BAGS
        return values, Bags.joined([axis.weigh(each) for axis, each in zip(self.words, cells.bags, strict=True)])

    def _scratch(self) -> tuple[Integers, Floats]:
        count = len(self.layout.axes)
        return np.empty(count, np.int64), np.empty((count, 2))

    def _filled(self, X: Matrix) -> Matrix:
        is_dense = isinstance(X, np.ndarray)
        is_empty = np.isnan(X if is_dense else X.data)
        if not is_empty.any():
            return X
        if is_dense:
            return np.where(is_empty, self.fills, X)
        return csr(X.indptr, X.indices, np.where(is_empty, self.fills[X.indices], X.data), self.width)

    def components(self, moments: Moments, standardizes: bool) -> tuple[Basis, list[Component]]:
        """Stack the terms' priors. With `standardizes`, a line's slope is per standard deviation of its column."""
        deviations = np.sqrt(moments.variance) if standardizes else np.ones(self.width)
        blocks = []
        components = []
        for term, span in zip(self.terms, self.spans, strict=True):
            shapes = term.shapes(self.columns, moments.mean[span], deviations[span])
            blocks.append(np.concatenate(list(shapes.values()), axis=-1))
            components += [Component(kind, term.name, shape.shape[-1]) for kind, shape in shapes.items()]
        return Basis.of(blocks), components

    def prior(self, problem: TrainingSet, options: PriorOptions) -> Prior:
        if not options.variances and options.terms == "linear":
            return Prior.ridge(self.width, options.c)
        basis, components = self.components(problem.moments, standardizes=options.variances is not None)
        variances = [options.variance(kind, name) for kind, name, _ in components]
        return Prior(basis, np.array(variances)[owners_of(components)])


def csr(starts: Integers, indices: Integers, data: Floats, d: int) -> Matrix:
    """Build a CSR matrix without scipy's argument checks, which take longer than the rest of a small prediction."""
    n = len(starts) - 1
    X = copy.copy(_empty_csr(n, d)) if n <= 16 else sparse.csr_array((n, d))
    X.indptr = starts
    X.indices = indices
    X.data = data
    return X


@lru_cache(256)
def _empty_csr(n: int, d: int) -> Matrix:
    return sparse.csr_array((n, d))
