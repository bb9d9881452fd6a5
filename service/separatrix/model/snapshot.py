"""The versioned document that holds a whole model. It is what is stored, exported and imported."""

from functools import reduce
from itertools import pairwise
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationInfo, WrapValidator, model_validator

from separatrix.common.packing import Arrays
from separatrix.common.schema import Floats, Label, ListOf, Notice, Omissible, PositiveVector, Schema, Vector
from separatrix.features.preprocessor import Preprocessor
from separatrix.learning.algorithms import ALGORITHMS
from separatrix.learning.algorithms.dual_perceptron import DualOptions
from separatrix.learning.algorithms.logistic import LogisticOptions
from separatrix.learning.kernels import Kernel, Linear, Rbf
from separatrix.learning.options import AutoOptions, Options
from separatrix.learning.run import Stop
from separatrix.model.statistics import TrainingStatistics
from separatrix.validation.figures import CrossValidation
from separatrix.validation.probabilities import Probability

OPTIONS: dict[str, type[Options]] = {"auto": AutoOptions} | {name: each.options for name, each in ALGORITHMS.items()}


def _options_of_algorithm(value: Any, handler: object, info: ValidationInfo) -> Any:
    options = OPTIONS.get(info.data.get("algorithm", ""))
    return options.model_validate(value) if options else value


if TYPE_CHECKING:
    AlgorithmName = str
    AlgorithmOrAuto = str
    AnyOptions = Options
else:
    AlgorithmName = Literal[tuple(ALGORITHMS)]
    AlgorithmOrAuto = Literal[tuple(OPTIONS)]
    AnyOptions = reduce(or_, OPTIONS.values())
# These options are checked against the `algorithm` field, which must come before them.
TypedOptions = Annotated[AnyOptions, WrapValidator(_options_of_algorithm)]


class Hyperplane(Schema):
    label: Label
    """The class on its positive side."""
    weights: Vector | None
    bias: float
    origin_distance: float | None
    stop_reason: Stop
    epochs: int = Field(ge=0, le=2**53)
    alpha: Omissible[list[float]] = None
    """The dual coefficients, with w = Σ α·y·x in the units that the rule ran in.

    Of `svm`, `alpha[j]` belongs to the row `support[j]`, and every other row has α = 0.
    Of `dual_perceptron`, there is one for each training row, in the order of /rows.
    """
    margin: Omissible[float] = None
    """Of a support vector machine: the distance from the hyperplane to where g(x) = ±1.

    It is in your units, though with `standardize` the margin was made widest in standardised ones.
    """
    support: Omissible[list[int]] = None
    """Its support vectors, as rows of the dataset."""

    @property
    def with_bias(self) -> Floats:
        """The weights, followed by the bias."""
        return np.append([] if self.weights is None else self.weights, self.bias)


class Training(Schema):
    rows: int
    converged: bool
    stop_reason: Stop
    epochs: int = Field(ge=0, le=2**53)
    updates: int = Field(ge=0, le=2**53)
    accuracy: float
    loss: float
    seconds: float
    rank: Omissible[int] = None
    objective: Omissible[float] = None
    """½‖w‖² + c·Σ loss, in the units that the rule ran in."""


class Trial(Schema):
    """One of the candidates of `auto`."""

    algorithm: AlgorithmName
    options: dict[str, Any]
    accuracy: float | None = None
    """Cross-validated. Null if there are too few rows for that."""
    log_loss: Omissible[float] = None
    """Cross-validated. The choice is made by this."""
    chosen: bool


class KernelSum(Schema):
    """g(x) = Σ cⱼ·K(xⱼ, x) + b. The rows xⱼ are in the units that the rule ran in, one after another."""

    values: list[float]
    columns: list[list[Annotated[int, Field(ge=0)]]] | None
    """For sparse rows, the features that each has values in."""
    coefficients: list[list[float]]
    """By hyperplane."""
    norms: list[Annotated[float, Field(ge=0)]]

    def fits(self, K: int, d: int) -> bool:
        if not len(self.coefficients) == len(self.norms) == K or len(set(map(len, self.coefficients))) != 1:
            return False
        m = len(self.coefficients[0])
        if self.columns is None:
            return len(self.values) == m * d
        ascending = all(a < b for row in self.columns for a, b in pairwise([*row, d]))
        return ascending and len(self.columns) == m and len(self.values) == sum(map(len, self.columns))


class State(Schema):
    """What an online algorithm goes on from, in the units that the rule runs in."""

    epochs: int = Field(ge=0, le=2**52)
    w: Omissible[list[Vector]] = None
    """The running weights, bias last, unless they are the hyperplanes themselves."""
    u: Omissible[list[Vector]] = None
    """The averaged perceptron's Σ t·Δ, over so many `visits`."""
    precision: Omissible[list[PositiveVector]] = None
    """Of logistic regression: how settled each weight is. A new row moves it in proportion to x / precision."""
    centre: Omissible[list[Vector]] = None
    """Of logistic regression: the running mean of each number, about which a new row turns the hyperplane."""
    slope_precision: Omissible[list[Annotated[Floats, ListOf(Annotated[float, Field(ge=0)])]]] = None
    """Of logistic regression with curves: how settled the overall slope of each is, at its first feature."""
    visits: int = Field(0, ge=0, le=2**52)
    automatic: bool = False
    """Whether the rate of `lms` came from the data, and so is lowered when longer rows arrive."""

    def arrays(self) -> Arrays:
        return {name: np.array(value) for name, value in self if value is not None}


class FeatureScaling(Schema):
    """The rule ran on (x − mean) / scale."""

    mean: Vector
    scale: PositiveVector


class Snapshot(Schema, validate_by_name=True, serialize_by_alias=True):
    format: Literal["separatrix-model"] = "separatrix-model"
    format_version: Literal[1] = 1
    version: int = Field(1, ge=1, le=2**30)
    algorithm: AlgorithmName
    options: TypedOptions
    preprocessor: Preprocessor = Field(alias="recipe")
    scaling: FeatureScaling | None = None
    hyperplanes: list[Hyperplane]
    training: Training
    warnings: list[Notice]
    selection: Omissible[list[Trial]] = None
    cross_validation: Omissible[CrossValidation] = None
    kernel_sum: Omissible[KernelSum] = None
    state: Omissible[State] = None
    """What /learn resumes. A logistic model has `precision`, the running means as `centre`, and `slope_precision`."""
    statistics: Omissible[TrainingStatistics] = None
    threshold: Omissible[Probability] = None
    """A row gets the positive class if that has at least this probability."""
    request: Omissible[dict[str, Any]] = None
    """The training fields as they were sent, without the data and the name."""

    @property
    def kernel(self) -> Kernel:
        return self.options.kernel if isinstance(self.options, DualOptions) else Linear()

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        """Check that the fields agree, since a snapshot may come from anywhere and compiled code checks no bounds."""
        d = self.preprocessor.feature_map.width
        labels = [self.preprocessor.classes[at] for at in self.preprocessor.positive_classes]
        if [plane.label for plane in self.hyperplanes] != labels:
            raise ValueError("the hyperplanes do not match the classes")
        kernel = self.kernel
        curved = self.kernel_sum
        if isinstance(kernel, Linear) != (curved is None) or (isinstance(kernel, Rbf) and not kernel.gamma):
            raise ValueError("a nonlinear kernel, and no other, needs kernel_sum and resolved options")
        if curved and not curved.fits(len(self.hyperplanes), d):
            raise ValueError("kernel_sum does not match the features and hyperplanes")
        vectors = [] if curved else [plane.weights for plane in self.hyperplanes]
        vectors += [self.scaling.mean, self.scaling.scale] if self.scaling else []
        if any(vector is None or len(vector) != d for vector in vectors):
            raise ValueError(f"weights and scaling need one number for each of the {d} features")
        # The first release stored logistic models without state.
        is_logistic = isinstance(self.options, LogisticOptions)
        if ALGORITHMS[self.algorithm].online != (self.state is not None or is_logistic):
            raise ValueError("an online algorithm, and no other, needs state")
        if self.state and is_logistic != (self.state.precision is not None):
            raise ValueError("the state of logistic, and no other, needs precision")
        arrays = {name: rows for name, rows in self.state or () if isinstance(rows, list)}
        for name, rows in arrays.items():
            if name not in ALGORITHMS[self.algorithm].new_feature(self.options):
                raise ValueError(f"the state of {self.algorithm} has no {name}")
            if list(map(len, rows)) != [d + 1] * len(self.hyperplanes):
                raise ValueError(f"state needs {d + 1} numbers for each hyperplane")
        if self.threshold is not None and not (ALGORITHMS[self.algorithm].probabilities and len(labels) == 1):
            raise ValueError("only a logistic model of two classes may have a threshold")
        if self.statistics and not self.statistics.fits(self.preprocessor.feature_map, len(self.hyperplanes)):
            raise ValueError("statistics does not match the features and hyperplanes")
        if not d or self.options.standardize != bool(self.scaling):
            raise ValueError("a model needs features, and scaling just if it is standardised")
        return self
