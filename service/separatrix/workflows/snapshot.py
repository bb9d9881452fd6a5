"""The versioned document that holds a whole model. It is what is stored, exported and imported."""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationInfo, WrapValidator, model_validator

from separatrix.learning.algorithms import ALGORITHMS
from separatrix.learning.fit import Fit
from separatrix.learning.hyperplanes import distance
from separatrix.learning.options import Options
from separatrix.learning.run import Stop
from separatrix.schema import Label, Notice, Omissible, Schema
from separatrix.tables.recipe import Recipe


def _options_of_algorithm(value: Any, handler: object, info: ValidationInfo) -> Any:
    algorithm = ALGORITHMS.get(info.data.get("algorithm", ""))
    return algorithm.options.model_validate(value) if algorithm else value


if TYPE_CHECKING:
    AlgorithmName = str
    AnyOptions = Options
else:
    AlgorithmName = Literal[tuple(ALGORITHMS)]
    AnyOptions = reduce(or_, (algorithm.options for algorithm in ALGORITHMS.values()))
# Checked against the `algorithm` field, which must come before it.
TypedOptions = Annotated[AnyOptions, WrapValidator(_options_of_algorithm)]


class Hyperplane(Schema):
    label: Label
    """The class on its positive side."""
    weights: list[float] | None
    bias: float
    origin_distance: float | None
    stop_reason: Stop
    epochs: int = Field(ge=0, le=2**53)
    alpha: Omissible[list[float]] = None
    """The dual form's coefficient of each training row."""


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


class FeatureScaling(Schema):
    """The rule ran on (x − mean) / scale."""

    mean: list[float]
    scale: list[Annotated[float, Field(gt=0)]]


class Snapshot(Schema):
    format: Literal["separatrix-model"] = "separatrix-model"
    format_version: Literal[1] = 1
    version: int = Field(1, ge=1, le=2**30)
    algorithm: AlgorithmName
    options: TypedOptions
    recipe: Recipe
    scaling: FeatureScaling | None
    hyperplanes: list[Hyperplane]
    training: Training
    warnings: list[Notice]

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        """Kernels do not check bounds, and a snapshot may come from anywhere."""
        d, recipe = len(self.recipe.encoding.features), self.recipe
        if [plane.label for plane in self.hyperplanes] != [recipe.classes[owner] for owner in recipe.owners]:
            raise ValueError("the hyperplanes do not match the classes")
        vectors = [plane.weights for plane in self.hyperplanes]
        vectors += [self.scaling.mean, self.scaling.scale] if self.scaling else []
        if any(vector is None or len(vector) != d for vector in vectors):
            raise ValueError(f"weights and scaling need one number for each of the {d} features")
        return self


def snapshot_of(fit: Fit, recipe: Recipe, rows: int, warnings: list[Notice]) -> Snapshot:
    run, scaling = fit.run, fit.scaling
    hyperplanes = [
        Hyperplane(
            label=recipe.classes[owner],
            weights=fit.model.W[k, :-1].tolist(),
            bias=fit.model.W[k, -1],
            origin_distance=distance(float(fit.model.W[k, -1]), fit.model.norms[k]),
            stop_reason=fit.stops[k],
            epochs=run.epochs[k],
            alpha=None if run.alpha is None else run.alpha[k].tolist(),
        )
        for k, owner in enumerate(recipe.owners)
    ]
    training = Training(
        rows=rows,
        converged=fit.stop in ("separated", "solved"),
        stop_reason=fit.stop,
        epochs=int(np.max(run.epochs)),
        updates=run.updates,
        accuracy=fit.accuracy,
        loss=fit.loss,
        seconds=fit.seconds,
        rank=run.rank,
    )
    return Snapshot(
        algorithm=fit.algorithm,
        options=fit.options,
        recipe=recipe,
        scaling=FeatureScaling(mean=scaling.mean.tolist(), scale=scaling.scale.tolist()) if scaling else None,
        hyperplanes=hyperplanes,
        training=training,
        warnings=warnings,
    )
