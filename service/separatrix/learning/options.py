"""Options that several algorithms share."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from separatrix.errors import Invalid
from separatrix.learning.problem import Problem
from separatrix.schema import Flag, Floats, Integers, Number, Schema, Whole

DEFAULT_VISITS = 10**8

Seed = Annotated[Whole, Field(ge=0, le=2**53)]
Schedule = Literal["constant", "inverse", "inverse_sqrt"]


def rate_at(rate: float, schedule: Schedule, t: Integers) -> Floats:
    """The learning rate in epoch t, counted from 0.

    >>> rate_at(1.0, "inverse", np.arange(2)).tolist()
    [1.0, 0.5]
    """
    passed = t + 1.0
    divisors = {"constant": np.ones_like(passed), "inverse": passed, "inverse_sqrt": np.sqrt(passed)}
    return np.asarray(rate / divisors[schedule])


class Options(Schema):
    standardize: Flag = False
    """Centre and scale numeric columns first. Weights are still reported in your units."""

    def resolve(self, problem: Problem) -> Self:
        """Fill in the defaults that depend on the data."""
        return self


class EpochOptions(Options):
    max_epochs: Annotated[Whole, Field(ge=0, le=10**9)] | None = None
    """By default 1000, lowered (not under 5) so that a run visits at most 10^8 rows."""
    seed: Seed = 0
    """Decides a shuffled order and random initial weights."""

    def resolve(self, problem: Problem) -> Self:
        if self.max_epochs is not None:
            return self
        return self.model_copy(update={"max_epochs": min(1000, max(5, DEFAULT_VISITS // problem.n))})

    @property
    def epochs(self) -> int:
        assert self.max_epochs is not None, "options are resolved before training"
        return self.max_epochs


class WalkOptions(EpochOptions):
    """For rules that visit one row at a time."""

    order: Literal["cyclic", "shuffled"] = "cyclic"
    """The rows as given, or in a new order each epoch."""


class Start(Schema):
    weights: list[Number]
    bias: Number = 0.0


class StartOptions(EpochOptions):
    """For rules that may start from any weights."""

    initial: Literal["zeros", "random"] | Start = "zeros"
    """Where every hyperplane starts. Random weights are uniform in [-1, 1)."""

    def start(self, problem: Problem) -> Floats:
        shape = (problem.K, problem.d + 1)
        if problem.resume:
            return problem.resume["w"].copy()
        if self.initial == "zeros":
            return np.zeros(shape)
        if self.initial == "random":
            return np.random.default_rng(self.seed).uniform(-1, 1, shape)
        if len(self.initial.weights) != problem.d:
            raise Invalid(
                "invalid_options",
                f"options.initial.weights has {len(self.initial.weights)} numbers, "
                f"but the data has {problem.d} features. Give one weight for each.",
            )
        W = np.tile([*self.initial.weights, self.initial.bias], (problem.K, 1)).astype(np.float64)
        return problem.scaling.to_training(W) if problem.scaling else W
