"""A model as a list of effect tables. Its score is the baseline plus each table's effect, which averages zero.

The tables are purified: a pair keeps only what its two columns cannot say alone, and the rest moves into their own
tables. Reasons, plots and exports all read these tables, and none needs to know which terms made them.

Lengerich, Tan, Chang, Hooker and Caruana, Purifying interaction effects with the functional ANOVA (2020).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from separatrix.additive.axes import AnyAxis, Curve, Empty, TableKind, hats
from separatrix.additive.cells import Cells
from separatrix.additive.design import Design
from separatrix.additive.terms import Term
from separatrix.common.schema import Floats, Integers, Matrix
from separatrix.jit import compiled
from separatrix.learning.compiled.rows import Csr, as_csr


@dataclass(frozen=True)
class EffectTable:
    """A row's effect is `offset`, plus `values` times the term's features, plus `if_empty` if its number is empty.

    An empty number takes its column's fill first. Each array but `shares` has a row for each hyperplane.
    """

    term: Term
    values: Floats  # (K, features)
    offset: Floats
    shares: Floats  # (features,) This is each feature's mean over the training rows.
    if_empty: Floats | None = None
    empty_share: float = 0.0

    @property
    def kind(self) -> TableKind:
        return "pair" if self.term.is_pair else self.term.axes[0].shown_as


@dataclass(frozen=True, eq=False)
class EffectTables:
    source: Design
    tables: list[EffectTable]  # Each column has one, in their order. Those of the extra terms follow.
    baseline: Floats  # (K,) This is the mean score of the training rows.

    @classmethod
    def of(cls, design: Design, W: Floats, means: Floats) -> Self:
        """Tabulate the hyperplanes W. `means` has each feature's mean over the training rows."""
        places = {name: j for j, name in enumerate(design.columns)}
        tables: list[EffectTable] = []
        for term, span in zip(design.terms, design.spans, strict=True):
            table = EffectTable(term, W[:, span], -W[:, span] @ means[span], means[span])
            if isinstance(term.axes[0], Empty):
                own = tables[j := places[term.columns[0]]]
                offset = own.offset + table.offset
                tables[j] = replace(own, offset=offset, if_empty=table.values[:, 0], empty_share=table.shares[0])
            else:
                tables.append(table)
        places = {table.term.name: at for at, table in enumerate(tables) if not table.term.is_pair}
        for at, table in enumerate(tables):
            if table.term.is_pair:
                tables[at] = _purified(design, table, tables, [places[name] for name in table.term.sides])
        return cls(design, tables, W[:, :-1] @ means + W[:, -1])

    @cached_property
    def design(self) -> Design:
        """Return the design whose features the tables' values multiply. The marks of empty cells come last."""
        empties = [Term.of(Empty(column=each.term.columns[0])) for each in self.tables if each.if_empty is not None]
        return replace(self.source, given=[*(each.term for each in self.tables), *empties])

    def features(self, cells: Cells) -> Csr:
        return as_csr(self.design.expand(cells))

    def effects(self, features: Csr, planes: Integers) -> Floats:
        """Return each table's effect on each row, under the hyperplane that `planes` names for that row."""
        owners, values, offsets = self._stacked
        effects = offsets[planes]
        _add_effects(features, planes.astype(np.int64), owners, values, effects)
        return effects

    def mean_effects(self, means: Floats) -> Floats:
        """Return each table's mean effect under each hyperplane, over rows whose features have these means."""
        owners, values, offsets = self._stacked
        return np.asarray(offsets + [np.bincount(owners, each * means, len(self.tables)) for each in values])

    @cached_property
    def column_shares(self) -> Matrix:
        """Return each column's share of each table, as a (tables, columns) matrix. A pair's columns get half each."""
        places = {name: j for j, name in enumerate(self.source.columns)}
        columns = [places[each.term.columns[side]] for each in self.tables for side in (0, -1)]
        shape = (len(self.tables), len(places))
        return sparse.csr_array((np.full(len(columns), 0.5), (np.arange(len(columns)) // 2, columns)), shape)

    @cached_property
    def _stacked(self) -> tuple[Integers, Floats, Floats]:
        """Return the table of each of the design's features, their values, and the tables' offsets."""
        parts = [(at, each.values) for at, each in enumerate(self.tables)]
        parts += [(at, each.if_empty[:, None]) for at, each in enumerate(self.tables) if each.if_empty is not None]
        owners = np.repeat([at for at, _ in parts], [values.shape[1] for _, values in parts])
        values = np.ascontiguousarray(np.hstack([values for _, values in parts]))
        return owners, values, np.column_stack([each.offset for each in self.tables])


def _purified(design: Design, pair: EffectTable, tables: list[EffectTable], places: list[int]) -> EffectTable:
    """Move the pair's row-weighted marginal means into its columns' tables, which are at these `places`."""
    sides = [side.with_others() for side in pair.term.axes]
    term = Term.of(*sides)
    rows, columns = pair.term.shape(design.columns)
    values = np.zeros((len(pair.values), *term.shape(design.columns)))
    values[:, :rows, :columns] = pair.values.reshape(-1, rows, columns)
    # The rows of any other category have no cell in the pair. They are what its columns' own shares leave over.
    first, second = (_shares_along(design, tables[j], side) for j, side in zip(places, sides, strict=True))
    shares = np.zeros(values.shape[1:])
    shares[:rows, :columns] = pair.shares.reshape(rows, columns)
    shares[:rows, columns:] = (first[:rows] - shares[:rows].sum(axis=1))[:, None] * (second[columns:] > 1e-9)
    shares[rows:] = (second - shares.sum(axis=0)) * (first[rows:, None] > 1e-9)
    shares = shares.clip(0) / (shares.clip(0).sum() or 1)
    # The marginals are the weighted least squares fit of the table by a row effect plus a column effect.
    normal = np.block([[np.diag(shares.sum(axis=1)), shares], [shares.T, np.diag(shares.sum(axis=0))]])
    weighted = values * shares
    marginals = np.hstack([weighted.sum(axis=2), weighted.sum(axis=1)]) @ np.linalg.pinv(normal, 1e-12, hermitian=True)
    moved = np.split(marginals, [len(first)], axis=1)
    offset = pair.offset
    for j, side, heights, side_shares in zip(
        places, sides, moved, (shares.sum(axis=1), shares.sum(axis=0)), strict=True
    ):
        tables[j] = _with_marginal(design, tables[j], side, heights, heights @ side_shares)
        offset = offset + heights @ side_shares
    pure = values - moved[0][:, :, None] - moved[1][:, None]
    return EffectTable(term, pure.reshape(len(pure), -1), offset, shares.ravel())


def _shares_along(design: Design, own: EffectTable, side: AnyAxis) -> Floats:
    """Return the share of the training rows at each of a side's features, from its column's own table."""
    column = design.columns[side.column]
    features = _features_at(design, side, [*own.term.axes[0].points(column), side.points(column)[-1]])
    return np.asarray(np.append(own.shares, max(0, 1 - own.shares.sum())) @ features)


def _with_marginal(design: Design, own: EffectTable, side: AnyAxis, heights: Floats, mean: Floats) -> EffectTable:
    """Add a function of a side, less its `mean`, to its column's own table."""
    axis = own.term.axes[0]
    if isinstance(axis, Curve) and isinstance(side, Curve):
        if not set(axis.knots).issuperset(side.knots):
            knots = sorted({*axis.knots, *side.knots})
            shares = np.zeros(len(knots))
            shares[np.searchsorted(knots, axis.knots)] = own.shares
            values = own.values @ _features_at(design, axis, knots).T
            axis = axis.replaced(knots=knots)
            own = replace(own, term=Term.of(axis), values=values, shares=shares)
        added = heights @ _features_at(design, side, axis.knots).T
        return replace(own, values=own.values + added, offset=own.offset - mean)
    # An unknown category sets none of the column's own features, so the offset carries the height of the others.
    others = heights[:, -1]
    added = (heights - others[:, None]) @ _features_at(design, side, list(axis.points(design.columns[axis.column]))).T
    return replace(own, values=own.values + added, offset=own.offset + others - mean)


def _features_at(design: Design, axis: AnyAxis, cells: list[float]) -> Floats:
    """Return the features of a pair's side, or of a curve, at these cells."""
    points = axis.points(design.columns[axis.column])
    if not axis.is_other(points[-1]):
        return hats(cells, points)
    is_listed = np.equal.outer(cells, points[:-1])
    return np.column_stack([is_listed, ~is_listed.any(axis=1)]).astype(float)


@compiled
def _add_effects(X: Csr, planes: Integers, owners: Integers, values: Floats, effects: Floats) -> None:
    for i, k in enumerate(planes):
        for at in range(X.starts[i], X.starts[i + 1]):
            effects[i, owners[X.columns[at]]] += X.values[at] * values[k, X.columns[at]]
