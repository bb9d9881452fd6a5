"""Options that several algorithms share."""

from dataclasses import replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from separatrix.common.errors import Invalid, listed
from separatrix.common.schema import Flag, Floats, Number, Omissible, Schema, Whole
from separatrix.learning.exact.numbers import as_typed
from separatrix.learning.problem import Problem, TrainingSet

DEFAULT_VISITS = 10**8

Seed = Annotated[Whole, Field(ge=0, le=2**53)]
Weight = Annotated[Number, Field(gt=0)]
Tolerance = Annotated[Number, Field(gt=0, lt=1)]
Standardize = Annotated[
    Flag, Field(description="Centre and scale numeric columns first. Weights are still reported in your units.")
]
Rate = Annotated[Number, Field(gt=0, le=1, description="η, the size of an update.")]
Order = Annotated[Literal["cyclic", "shuffled"], Field(description="The rows as given, or in a new order each epoch.")]
Schedule = Annotated[
    Literal["constant", "inverse", "inverse_sqrt"],
    Field(description="The rate in epoch t, from 0: ρ, ρ/(t+1) or ρ/√(t+1)."),
]
Multiclass = Annotated[
    Literal["one_vs_rest", "joint"],
    Field(description="With three classes or more: train each hyperplane alone, or each against its closest rival."),
]


class Options(Schema):
    standardize: Standardize = False
    class_weight: Literal["balanced"] | dict[str, Weight] | None = None
    """How much the rows of each class count. `balanced` gives every class the same total.

    The model shows `balanced` as the map that it came to.
    """

    @property
    def is_exact(self) -> bool:
        return False

    @property
    def mistake_margin(self) -> float:
        """Return the largest y·g(x) that is a mistake."""
        return 0.0

    def resolve(self, problem: Any) -> Self:
        """Fill in the defaults that depend on the data."""
        return self

    def balanced(self, problem: TrainingSet) -> Self:
        """Replace the class weight `balanced` with a weight per class, which then applies to later batches too."""
        if self.class_weight != "balanced":
            return self
        totals = problem.class_totals
        factors = np.divide(totals.sum() / np.count_nonzero(totals), totals, out=np.ones(len(totals)), where=totals > 0)
        return self.model_copy(update={"class_weight": dict(zip(problem.labels, factors.tolist(), strict=True))})

    def weigh(self, problem: Problem) -> Problem:
        factors = self.balanced(problem).class_weight
        if not isinstance(factors, dict):
            return problem
        if unknown := factors.keys() - set(problem.labels):
            raise Invalid(
                "invalid_options",
                f"options.class_weight names {listed(sorted(unknown))}. The classes are {listed(problem.labels)}.",
            )
        by_class = np.array([factors.get(label, 1.0) for label in problem.labels])
        return replace(problem, sample_weight=problem.sample_weight * by_class[problem.classes])


class PenaltyOptions(Options):
    """Options of the solvers that minimise ½‖w‖² + c·Σ loss."""

    standardize: Standardize = True
    c: Annotated[Number, Field(ge=1e-12, le=1e12)] = 1.0
    """How much the loss counts against the size of the weights. Smaller values give smoother models."""
    max_epochs: Annotated[Whole, Field(ge=0, le=10**9)] = 1000
    """The most iterations of the solver."""


Terms = Literal["linear", "curves", "pairs"]
Kind = Literal["line", "curve", "category", "words", "pair"]
Direction = Literal["increasing", "decreasing"]
Monotone = Annotated[
    Omissible[dict[str, Direction]],
    Field(description="For two classes: the only way that the positive class's probability may move with a column."),
]
Variance = Annotated[Number, Field(ge=1e-12, le=1e12)]


class TermOptions(Options):
    """Options that determine the features. The model applies them before the algorithm sees any rows."""

    monotone: Monotone = None
    terms: Terms = "linear"
    """A straight line for each number, a curve for each, or curves and some pairs of columns."""
    knots: Omissible[Annotated[Whole, Field(ge=2, le=256)]] = None
    """The most knots of a curve. By default 24 to 64, as the rows allow, and fewer in a wide table."""
    curve_variance: Omissible[Variance] = None
    """How far a curve may stray from a straight line. By default 4.

    It is the variance, from end to end, of a random walk that is added to the line.
    """
    pairs: Omissible[
        Annotated[list[Annotated[list[str], Field(min_length=2, max_length=2)]], Field(max_length=200)]
    ] = None
    """Two columns for each pair. By default the 20 most promising pairs.

    There are fewer by default beyond 200,000 rows, and none beyond 100 columns. Each side of a pair has up to 10 knots,
    or the 8 commonest categories.
    """
    pair_variance: Omissible[Variance] = None
    """How large the effects of pairs may be. By default 0.25."""
    variances: Omissible[dict[Kind, dict[str, Annotated[Number, Field(ge=0, le=1e12)]]]] = None
    """The prior variance of single terms, by kind and then by name, as `auto` learns them. 0 drops a term.

    An example is `{"curve": {"age": 1.5}, "pair": {"age × job": 0.1}}`. A line's variance is that of its slope per
    standard deviation. A curve of 0 becomes a clipped line. Calendar terms are of the kind `curve`.
    """
    trends: Omissible[dict[str, Annotated[Number, Field(ge=0, le=1e100)]]] = None
    """Columns that move with time. Each has a line that goes on this far past its latest value, in days for a date.

    With curves, the default is 0 for each such column that is found. `/learn` moves the end of a trend up to its latest
    row, unless that lies over a whole training span ahead.
    """
    clip: Omissible[Flag] = None
    """Keep each number within its training range, as curves always do."""
    tf_idf: Omissible[Flag] = None
    """Weigh words by tf-idf, and not by their counts. It is on by default with curves and pairs.

    A word then counts (1 + log count) · idf, and each text is scaled to length 1.
    """
    selected_columns: Omissible[Annotated[list[str], Field(min_length=1)]] = None
    """Use only these columns. `auto` sets it for `max_columns`."""


class PriorOptions(TermOptions, PenaltyOptions):
    """Options that say how large each term's weights are expected to be."""

    def variance(self, kind: Kind, name: str) -> float:
        """Return a term's own variance, or else that of its kind."""
        return (self.variances or {}).get(kind, {}).get(name, self.default(kind))

    def default(self, kind: Kind) -> float:
        return {"curve": self.curve_variance or 4.0, "pair": self.pair_variance or 0.25}.get(kind, self.c)


class AutoOptions(Options):
    standardize: Standardize = True
    terms: Terms = "pairs"
    """The most that it may use. `linear` keeps a straight line for each number."""
    max_columns: Annotated[Whole, Field(ge=1)] | None = None
    """Use at most this many columns. Predictions then need only those."""
    monotone: Monotone = None
    folds: Annotated[Whole, Field(ge=2, le=20)] | None = None
    """By default 5, or 4 from 500 rows."""
    seed: Seed = 0
    """Decides the folds, and the sample of a large table."""


class EpochOptions(Options):
    max_epochs: Annotated[Whole, Field(ge=0, le=10**9)] | None = None
    """By default 1000, lowered (not under 5) so that a run visits at most 10^8 rows.

    0 leaves the model untrained.
    """
    seed: Seed = 0
    """Decides a shuffled order and random initial weights."""

    def resolve(self, problem: Any) -> Self:
        if self.max_epochs is not None:
            return self
        return self.model_copy(update={"max_epochs": min(1000, max(5, DEFAULT_VISITS // problem.n))})

    @property
    def epochs(self) -> int:
        assert self.max_epochs is not None, "options are resolved before training"
        return self.max_epochs


class OrderOptions(EpochOptions):
    """Options of the rules that visit one row at a time."""

    order: Order = "cyclic"


class ArithmeticOptions(EpochOptions):
    """Options of the rules that can run in fractions. A default is not written, so that any release can read them."""

    arithmetic: Annotated[Literal["float64", "exact"], Field(exclude_if=lambda value: value == "float64")] = "float64"
    """`exact` takes decimals as typed and works in fractions, as a hand calculation does.

    It is for small data. By default it runs as many epochs as take about a second, up to 1000.
    """

    @property
    def is_exact(self) -> bool:
        return self.arithmetic == "exact"

    def inexact_choice(self) -> str | None:
        """Return a choice among these options that leads to numbers other than the typed decimals, with its remedy."""
        if self.standardize:
            return "standardize, which takes square roots. Turn that off"
        if self.class_weight == "balanced":
            return 'class_weight "balanced", whose weights are rounded. Give each class its weight'
        return None

    @model_validator(mode="after")
    def _check_can_be_exact(self) -> Self:
        if self.is_exact and (choice := self.inexact_choice()):
            raise ValueError(f'arithmetic "exact" cannot be used with {choice}, or use arithmetic "float64"')
        return self


class MarginOptions(ArithmeticOptions):
    margin: Annotated[Number, Field(ge=0, exclude_if=lambda value: value == 0)] = 0.0
    """A row is a mistake when y·g(x) ≤ margin."""

    @property
    def mistake_margin(self) -> float:
        return self.margin


class Start(Schema):
    weights: list[Number]
    bias: Number = 0.0


class StartOptions(EpochOptions):
    """Options of the rules that may start from any weights."""

    initial: Literal["zeros", "random"] | Start = "zeros"
    """Where every hyperplane starts. Random weights are uniform in [-1, 1)."""

    def start(self, problem: TrainingSet) -> Floats:
        W = self._start(problem)
        return as_typed(W) if self.is_exact else W

    def _start(self, problem: TrainingSet) -> Floats:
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


class PrimalOptions(StartOptions, OrderOptions):
    """Options of the perceptron and of the rules that are built on it."""

    learning_rate: Rate = 1.0


class BatchOptions(MarginOptions, StartOptions):
    learning_rate: Annotated[Number, Field(gt=0)] = 1.0
    schedule: Schedule = "constant"

    def inexact_choice(self) -> str | None:
        if self.schedule == "inverse_sqrt":
            return 'the schedule "inverse_sqrt", which takes square roots. Choose "constant" or "inverse"'
        return super().inexact_choice()
