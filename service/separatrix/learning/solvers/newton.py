"""Newton's method for logistic regression: minimise Σ weight·−log P(y | x) + ½‖u‖², with the bias free.

u holds the coordinates of the weights under their `Prior`. Each step solves H·step = −gradient by conjugate gradients,
with a `Covariance` as the preconditioner. A model of few features needs one such iteration, and a wide one never forms
H. The method reads the rows only through sums, so they may be in parts or on a cluster.

Lin, Weng and Keerthi, Trust region Newton method for large-scale logistic regression (2008).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self, TypeVar

import numpy as np

from separatrix.common.interruption import poll
from separatrix.common.schema import Floats
from separatrix.learning.problem import MOST_RESULTS, Problem, TrainingSet
from separatrix.learning.solvers.bounds import are_crossed, projected
from separatrix.learning.solvers.covariance import Covariance
from separatrix.learning.solvers.curvature import Curvature
from separatrix.learning.solvers.loss import Loss, chances_of, hessian_times, loss_of
from separatrix.learning.solvers.prior import Prior

T = TypeVar("T")

_MOST_ITERATIONS = 100
_LEAST_WORK = 3e6
_MOST_WORK = 5e8
_MOST_HALVINGS = 30
_LEAST_SLOPE = 0.1  # Within bounds, a Newton step must promise this share of what plain descent does.
_NEAR = 2  # A rare class starts this much above the log of its size over the commonest class's.


@dataclass(frozen=True, eq=False)
class Iterate:
    """The whole state of the solver."""

    problem: TrainingSet
    prior: Prior
    U: Floats  # (K, p + 1) These are the coordinates, with the bias last.
    loss: Loss

    @classmethod
    def first(cls, problem: TrainingSet, prior: Prior) -> Self:
        """Start from zero, where the curvature is greatest and so no step overshoots.

        Each step moves a rare class's bias by only about 1, so such a bias starts near the log of the class's share.
        """
        totals = problem.class_totals
        logs = np.log(np.where(totals > 0, totals, 1e-6 * totals[totals > 0].min()))
        logs = np.minimum(0, logs - logs.max() + _NEAR)
        own = logs[problem.positive_classes]
        U = np.zeros((problem.K, len(prior.variances) + 1))
        U[:, -1] = own - logs.mean() if problem.K > 1 else 2 * own - logs.sum()
        return cls.at(problem, prior, U)

    @classmethod
    def at(cls, problem: TrainingSet, prior: Prior, U: Floats) -> Self:
        poll()
        keeps_chances = len(problem.sizes) == 1 and problem.n * problem.K <= MOST_RESULTS
        loss = problem.total(partial(loss_of, W=prior.weights(U), keeps_chances=keeps_chances), width=problem.K)
        return cls(problem, prior, U, loss)

    @cached_property
    def W(self) -> Floats:
        return self.prior.weights(self.U)

    @cached_property
    def objective(self) -> float:
        return self.loss.value + float(np.vdot(self.U[:, :-1], self.U[:, :-1])) / 2

    @cached_property
    def gradient(self) -> Floats:
        gradient = self.prior.coordinates(self.loss.gradient)
        gradient[:, :-1] += self.U[:, :-1]
        return gradient

    @cached_property
    def chances(self) -> Floats | None:
        """Return each row's probabilities, unless there are too many to keep."""
        return np.vstack(self.loss.chances) if self.loss.chances else None

    def total(self, function: Callable[[Problem, Floats], T]) -> T:
        """Sum a function of a block and its rows' probabilities over all the rows."""
        poll()
        if self.chances is None:
            return self.problem.total(partial(_with_chances, function, self.W), width=self.problem.K)
        return self.problem.total(function, along=self.chances, width=self.problem.K)

    def curvature(self, effort: float = 1) -> Curvature:
        """Measure the curvature. At an `effort` of 1, that takes about as long as the iterations that it saves."""
        problem = self.problem
        # A pass over dense rows serves all the classes with one matrix product, so it is cheaper to repeat.
        work = np.clip(100 * problem.n * problem.row_cost, _LEAST_WORK, _MOST_WORK)
        work = work if problem.is_sparse else max(_LEAST_WORK, work / (3 + problem.K))
        return Curvature.of(self.total, self.prior, effort * work, effort)

    def with_variances(self, variances: Floats) -> Self:
        """Return the same weights under other variances, except that a direction with none is removed.

        The bias then takes over that direction's mean, which is large for a number that is far from zero.
        """
        prior = replace(self.prior, variances=variances)
        U = self.U.copy()
        U[:, :-1] *= np.divide(self.prior.scales, prior.scales, out=np.zeros(len(variances)), where=variances > 0)
        if self.U[:, :-1][:, variances == 0].any():
            U[:, -1] += (self.W - prior.weights(U))[:, :-1] @ self.problem.moments.mean
            return self.at(self.problem, prior, U)
        return replace(self, prior=prior, U=U)

    def gain(self, covariance: Covariance) -> float:
        """Estimate how far the objective is above its minimum."""
        if self.problem.bounds:
            return abs(float(np.vdot(self.gradient, self._bounded_descent(covariance)[0]))) / 2
        return float(np.vdot(self.gradient, covariance.times(self.gradient))) / 2

    def step(self, covariance: Covariance, accuracy: float) -> Self:
        """Return the next iterate, or this one if float64 cannot tell a better one from it."""
        if not self.problem.bounds:
            return self._along(self._direction(self.gradient, covariance, accuracy))
        # Newton's step is taken with the bounds pushing back as they do on a step of plain descent.
        descent, force = self._bounded_descent(covariance)
        target = self.U + self._direction(self.gradient - force, covariance, accuracy) - covariance.times(force)
        direction = projected(self.problem.bounds, self.prior, covariance.times, target)[0] - self.U
        if are_crossed(self.problem.bounds, self.W[0]):  # Dropping a term can do this.
            return self.at(self.problem, self.prior, self.U + descent)
        is_steep = np.vdot(self.gradient, direction) < _LEAST_SLOPE * np.vdot(self.gradient, descent)
        return self._along(direction if is_steep else descent)

    def _bounded_descent(self, covariance: Covariance) -> tuple[Floats, Floats]:
        """Return the step −H⁻¹·gradient, turned aside by the bounds, and their force on it."""
        target = self.U - covariance.times(self.gradient)
        nearest, force = projected(self.problem.bounds, self.prior, covariance.times, target)
        return nearest - self.U, force

    def _along(self, direction: Floats) -> Self:
        """Halve the step until it lowers the objective."""
        slope = float(np.vdot(self.gradient, direction))
        for halvings in range(_MOST_HALVINGS):
            length = 0.5**halvings
            after = self.at(self.problem, self.prior, self.U + length * direction)
            if after.objective <= self.objective * (1 + 1e-14) + 1e-4 * length * slope:
                return after
        return self

    def _direction(self, gradient: Floats, covariance: Covariance, accuracy: float) -> Floats:
        """Run conjugate gradients until the residual has shrunk by the factor `accuracy`."""
        solution = np.zeros_like(self.U)
        residual = -gradient
        direction = covariance.times(residual)
        size = first_size = float(np.vdot(residual, direction))
        for _ in range(_MOST_ITERATIONS):
            product = self.prior.coordinates(self.total(partial(hessian_times, V=self.prior.weights(direction))))
            product[:, :-1] += direction[:, :-1]
            curvature = float(np.vdot(direction, product))
            if not 0 < curvature < math.inf:
                break
            solution += size / curvature * direction
            residual = residual - size / curvature * product
            scaled = covariance.times(residual)
            size, last_size = float(np.vdot(residual, scaled)), size
            if size <= accuracy**2 * first_size:
                break
            direction = scaled + size / last_size * direction
        return solution


def _with_chances(function: Callable[[Problem, Floats], T], W: Floats, block: Problem) -> T:
    return function(block, chances_of(block, W))
