"""Chooses a model's terms on some training rows: a term for each column first, then pairs, round by round."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from separatrix.additive.axes import Trend
from separatrix.additive.cells import Cells
from separatrix.additive.design import Component, Design, owners_of
from separatrix.additive.placement import Placement
from separatrix.additive.screening import Candidate, Contrasts, evidence_of, ranked_pairs
from separatrix.additive.terms import Term
from separatrix.additive.variances import Evidence, doubtful, learn_variances, settled
from separatrix.common.schema import Floats
from separatrix.learning.compiled.products import scores_of
from separatrix.learning.options import Kind, PriorOptions
from separatrix.learning.problem import Problem
from separatrix.learning.solvers import loss
from separatrix.learning.solvers.newton import Iterate
from separatrix.learning.solvers.prior import Basis, Prior

_STEPS = 3  # The variances need no more. Further updates overfit where the classes come apart.
_BEYOND_CHANCE = 2.4  # Chance seldom gives any pair evidence of this many times the log of the number of columns.
_LEAST_EVIDENCE = 2
_FIRST_VARIANCES: dict[Kind, float] = {"line": 1.0, "curve": 1.0, "category": 0.5, "words": 10.0}
MOST_NUMBERS = 200  # More columns of numbers than this get lines, which share one variance.
_SELECTION_ROUNDS = 12


@dataclass(frozen=True, eq=False)
class TrainingRows:
    placement: Placement
    labels: Problem  # It has the rows' classes, and weights on the scale of independent rows, but no features.
    standardizes: bool

    @cached_property
    def contrasts(self) -> Contrasts:
        return Contrasts.of(self.placement, self.labels.K)

    def stacked(self, design: Design) -> tuple[Problem, Basis, list[Component]]:
        """Return the rows under a design, and the directions of its prior."""
        cells = self.placement.cells
        problem = replace(self.labels, X=design.expand(cells), roles=np.zeros(design.width, int), bounds=design.bounds)
        if design.is_identity and (design.width > MOST_NUMBERS or problem.is_sparse):
            deviations = np.sqrt(problem.moments.variance) if self.standardizes else np.ones(design.width)
            return problem, Basis.of([1 / np.where(deviations, deviations, 1)]), [Component("line", "", design.width)]
        return problem, *design.components(problem.moments, standardizes=True)


@dataclass(frozen=True, eq=False)
class Selection:
    """Terms with their variances, and roughly the fit that those give."""

    design: Design
    components: list[Component]
    variances: Floats  # Each component has one.
    fit: Iterate
    evidence: Evidence

    @classmethod
    def first(cls, rows: TrainingRows, options: PriorOptions) -> Self:
        """Learn a variance for each of the terms that the options ask for."""
        design = rows.placement.design(options)
        problem, basis, components = rows.stacked(design)
        variances = np.array([_FIRST_VARIANCES[each.kind] for each in components])
        fit = Iterate.first(problem, Prior(basis, variances[owners_of(components)]))
        fit, variances, evidence = learn_variances(fit, components, variances, _STEPS)
        return cls(design, components, variances, fit, evidence)

    def has_evident_pair(self, rows: TrainingRows) -> bool:
        """Return whether the best pair has more evidence than chance gives the best of so many."""
        return any(
            each.evidence > _BEYOND_CHANCE * math.log(len(rows.placement.sides)) for each in self.candidates(rows, 1)
        )

    def with_pairs(self, rows: TrainingRows, count: int) -> Self:
        """Add up to `count` pairs that have evidence, and update the variances."""
        new = [each for each in self.candidates(rows, count) if each.evidence > _LEAST_EVIDENCE]
        if not new:
            return self
        design = replace(self.design, given=[*self.design.given, *(rows.placement.pair(each.columns) for each in new)])
        problem, basis, components = rows.stacked(design)
        variances = np.append(self.variances, [each.variance for each in new])
        prior = Prior(basis, variances[owners_of(components)])
        # The first pairs change the fit most, and a missing one makes others look real, so they get a second update.
        U = np.insert(self.fit.U, [-1] * (len(prior.variances) - len(self.fit.prior.variances)), 0, axis=1)
        fit, variances, evidence = learn_variances(
            Iterate.at(problem, prior, U), components, variances, 1 if self.pairs else 2
        )
        return type(self)(design, components, variances, fit, evidence)

    def pruned(self, rows: TrainingRows, keeps_pairs: bool) -> Self:
        """Drop the small terms that chance could explain."""
        is_kept = [keeps_pairs and each.kind == "pair" for each in self.components]
        evidence = self.evidence._replace(statistics=np.where(is_kept, np.inf, self.evidence.statistics))
        return self._with_variances(self.variances * ~doubtful(self.fit, evidence, owners_of(self.components)))

    def scaled(self, rows: TrainingRows, factor: float, kind: Kind | None = None) -> Self:
        """Multiply the variances of one kind, or all of them, by a factor."""
        return self._with_variances(
            self.variances * [factor if kind in (None, each.kind) else 1 for each in self.components]
        )

    def without(self, rows: TrainingRows, names: list[str]) -> Self:
        """Drop the terms with these names."""
        return self._with_variances(self.variances * [each.name not in names for each in self.components])

    def held(self, rows: TrainingRows) -> Self:
        """Keep each trend flat beyond the training rows. That changes no feature of those rows."""
        given = [
            Term.of(axis.replaced(reach=0.0)) if isinstance(axis := term.axes[0], Trend) else term
            for term in self.design.given
        ]
        return replace(self, design=replace(self.design, given=given))

    def scores(self, cells: Cells) -> Floats:
        return scores_of(self.design.expand(cells), self.fit.W)

    @property
    def pairs(self) -> list[list[str]]:
        """Return the pairs that have not been dropped."""
        pairs = [term.sides for term in self.design.given if term.is_pair]
        return list(compress(pairs, self.variances[len(self.variances) - len(pairs) :]))

    def candidates(self, rows: TrainingRows, count: int) -> list[Candidate]:
        """Return the `count` new pairs that best explain the residuals."""
        if len(rows.placement.sides) < 2:
            return []
        chances = np.vstack(self.fit.total(lambda _, chances: [chances]))
        present = [term.sides for term in self.design.given if term.is_pair]
        r = loss.residuals(rows.labels, chances)
        h = loss.curvatures(rows.labels, chances)
        # The fit has shrunk the residuals of its own rows, so pairs are judged against residuals of that size.
        h *= (r**2).sum(axis=0) / (1e-300 + h.sum(axis=0))
        ranked = ranked_pairs(rows.contrasts, r, h, count + len(present))
        return [each for each in ranked if each.columns not in present][:count]

    def _with_variances(self, variances: Floats) -> Self:
        if np.array_equal(variances, self.variances):
            return self
        fit = settled(self.fit.with_variances(variances[owners_of(self.components)]))
        return replace(self, variances=variances, fit=fit)


def best_pairs(rows: TrainingRows, options: PriorOptions, count: int) -> list[list[str]]:
    """Return the `count` pairs that best explain what the options' other terms leave, whatever their evidence."""
    return [each.columns for each in Selection.first(rows, options).candidates(rows, count)] if count else []


def best_columns(rows: TrainingRows, options: PriorOptions, count: int) -> list[str]:
    """Choose `count` columns by forward selection: each round adds those that best explain the residuals."""
    design = rows.placement.design(options)
    problem, basis, components = rows.stacked(design)
    prior = Prior(basis, np.array([_FIRST_VARIANCES[each.kind] for each in components])[owners_of(components)])
    owners = design.feature_columns[basis.firsts.searchsorted(np.arange(len(prior.variances)), "right") - 1]
    chosen = np.zeros(len(design.fills), bool)
    current = Iterate.first(problem, replace(prior, variances=np.zeros(len(owners))))
    while chosen.sum() < count:
        current = settled(current.with_variances(prior.variances * chosen[owners]))
        every = current.with_variances(prior.variances)
        curvature = every.curvature(effort=0)
        gradient = every.gradient[:, :-1] - every.gradient[:, -1:] * curvature.means
        evidence = np.bincount(owners, evidence_of(gradient, curvature.diagonal).sum(axis=0), len(chosen))
        more = min(count - chosen.sum(), math.ceil(count / _SELECTION_ROUNDS))
        chosen[np.argsort(-np.where(chosen, -np.inf, evidence), kind="stable")[:more]] = True
    return [name for name, is_chosen in zip(design.columns, chosen, strict=True) if is_chosen]
