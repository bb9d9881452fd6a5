"""Chooses a model's terms on some training rows: a term for each column first, then pairs, round by round."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from separatrix.additive.cells import Cells
from separatrix.additive.design import Component, Design
from separatrix.additive.placement import Placement
from separatrix.additive.screening import Candidate, evidence_of, ranked_pairs
from separatrix.additive.variances import learn_variances, settled
from separatrix.common.schema import Floats
from separatrix.learning.compiled.products import scores_of
from separatrix.learning.options import Kind, PriorOptions
from separatrix.learning.parallel import reserve_per_thread
from separatrix.learning.problem import Problem
from separatrix.learning.solvers import loss
from separatrix.learning.solvers.newton import Iterate
from separatrix.learning.solvers.prior import Basis, Prior

T = dict(steps=3, psteps=1, admit=0.0, gate=0.6, opg=1)
_FIRST_VARIANCES: dict[Kind, float] = {"line": 1.0, "curve": 1.0, "category": 0.5, "words": 10.0}
MOST_NUMBERS = 200  # More columns of numbers than this get lines, which share one variance.
_SELECTION_ROUNDS = 12

Variances = dict[tuple[Kind, str], float]


@dataclass(frozen=True, eq=False)
class TrainingRows:
    placement: Placement
    labels: Problem  # It has the rows' classes, and weights on the scale of independent rows, but no features.
    standardizes: bool

    def stacked(self, design: Design) -> tuple[Problem, Basis, list[Component]]:
        """Return the rows under a design, and the directions of its prior."""
        cells = self.placement.cells
        stored = cells.values.size if design.is_identity else self.labels.n * design.values_per_row
        reserve_per_thread("Choosing the terms", 16 * stored + 64 * self.labels.K * (self.labels.n + design.width))
        problem = replace(self.labels, X=design.expand(cells)[0], roles=np.zeros(design.width, int))
        if design.is_identity and (design.width > MOST_NUMBERS or problem.is_sparse):
            deviations = np.sqrt(problem.moments.variance) if self.standardizes else np.ones(design.width)
            return problem, Basis.of([1 / np.where(deviations, deviations, 1)]), [Component("line", "", design.width)]
        return problem, *design.components(problem.moments, standardizes=True)


@dataclass(frozen=True, eq=False)
class Selection:
    """Terms with their variances, and roughly the weights that those give. It holds none of the rows."""

    design: Design
    variances: Variances
    coefficients: dict[Component, Floats]  # These are the weights along each component's directions.
    W: Floats
    doubtful: list[tuple[Kind, str]]

    @classmethod
    def first(cls, rows: TrainingRows, options: PriorOptions) -> Self:
        """Learn a variance for each of the terms that the options ask for."""
        return cls._fit(rows, rows.placement.design(options), {}, None, T["steps"])

    def with_pairs(self, rows: TrainingRows, count: int) -> Self:
        """Add up to `count` pairs that have evidence, and learn all the variances again."""
        new = [each for each in self.candidates(rows, count) if each.evidence > T["admit"]]
        if not new or new[0].evidence < T["gate"] * 2 * math.log(len(rows.placement.sides)):
            return self
        pairs = [rows.placement.pair(each.columns) for each in new]
        kept = [term for term in self.design.given if not term.is_pair or self.variances["pair", term.name]]
        variances = self.variances | {("pair", pair.name): each.variance for pair, each in zip(pairs, new, strict=True)}
        return self._fit(rows, replace(self.design, given=kept + pairs), variances, self, T["psteps"])

    def scaled(self, rows: TrainingRows, factor: float) -> Self:
        """Multiply all the variances by a factor."""
        return self._fit(rows, self.design, {key: factor * each for key, each in self.variances.items()}, self, 0)

    def pruned(self, rows: TrainingRows) -> Self:
        """Drop the terms that chance could explain."""
        if not self.doubtful:
            return self
        return self._fit(rows, self.design, self.variances | dict.fromkeys(self.doubtful, 0.0), self, 0)

    def scores(self, cells: Cells) -> Floats:
        return scores_of(self.design.expand(cells)[0], self.W)

    @property
    def pairs(self) -> list[list[str]]:
        return [term.columns for term in self.design.given if term.is_pair and self.variances["pair", term.name]]

    def candidates(self, rows: TrainingRows, count: int) -> list[Candidate]:
        """Return the `count` new pairs that best explain the residuals."""
        labels = rows.labels
        _, chances = loss.row_losses(self.scores(rows.placement.cells), labels.classes, labels.positive_classes)
        present = [term.columns for term in self.design.given if term.is_pair]
        residuals = loss.residuals(labels, chances)
        ranked = ranked_pairs(rows.placement, residuals, T['opg'] * residuals**2 + (1 - T['opg']) * loss.curvatures(labels, chances), count + len(present))
        return [each for each in ranked if each.columns not in present][:count]

    @classmethod
    def _fit(cls, rows: TrainingRows, design: Design, known: Variances, before: Self | None, steps: int) -> Self:
        """Fit the design, from the weights `before`. The variances are learned for `steps` steps, or else kept."""
        problem, basis, components = rows.stacked(design)
        sizes = [each.size for each in components]
        variances = np.array([known.get((kind, name), _FIRST_VARIANCES.get(kind)) for kind, name, _ in components])
        prior = Prior(basis, np.repeat(variances, sizes))
        if before:
            old = [before.coefficients.get(each, np.zeros((problem.K, each.size))) for each in components]
            U = np.column_stack([np.hstack(old) / np.where(prior.scales, prior.scales, 1), before.W[:, -1]])
            current = Iterate.at(problem, prior, U)
        else:
            current = Iterate.first(problem, prior)
        is_doubtful = np.zeros(len(components), bool)
        if steps:
            current, variances, is_doubtful = learn_variances(current, components, variances, steps)
        else:
            current = settled(current)
        coefficients = np.split(current.U[:, :-1] * current.prior.scales, np.cumsum(sizes[:-1], dtype=int), axis=1)
        learned = {(kind, name): each for (kind, name, _), each in zip(components, variances.tolist(), strict=True)}
        doubtful = [components[at][:2] for at in np.flatnonzero(is_doubtful & (variances > 0))]
        return cls(design, learned, dict(zip(components, coefficients, strict=True)), current.W, doubtful)


def best_pairs(rows: TrainingRows, options: PriorOptions, count: int) -> list[list[str]]:
    """Return the `count` pairs that best explain what the options' other terms leave, whatever their evidence."""
    return [each.columns for each in Selection.first(rows, options).candidates(rows, count)] if count else []


def best_columns(rows: TrainingRows, options: PriorOptions, count: int) -> list[str]:
    """Choose `count` columns by forward selection: each round adds those that best explain the residuals."""
    design = rows.placement.design(options)
    problem, basis, components = rows.stacked(design)
    prior = Prior(basis, np.repeat([_FIRST_VARIANCES[each.kind] for each in components], [c.size for c in components]))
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
