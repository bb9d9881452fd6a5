"""The rows that a model was trained on, and the matrices that the textbook forms from them."""

from collections.abc import Sequence

import numpy as np

from separatrix.common.errors import Invalid, TooLarge
from separatrix.common.memory import object_bytes, reserve
from separatrix.common.schema import Label, Omissible, Schema
from separatrix.learning.algorithms import ALGORITHMS
from separatrix.learning.algorithms.fisher import within_classes
from separatrix.learning.algorithms.least_squares import correlations
from separatrix.learning.compiled.rows import dense
from separatrix.learning.fit import overflow_refused
from separatrix.learning.kernels import gram_matrix
from separatrix.learning.solvers.numerics import cross_products
from separatrix.runtime.registry import StoredModel
from separatrix.runtime.service import Service
from separatrix.workflows.segments import load_segment
from separatrix.workflows.tracing import PAGE_NUMBERS

LONGEST_SIDE = 2_000


class TrainingRow(Schema):
    index: int
    """Its row in the dataset, from 0."""
    x: list[float]
    label: Label


class RowPage(Schema):
    version: int
    total: int
    rows: list[TrainingRow]
    next: str | None = None


class Matrices(Schema):
    """The matrices, in the units that training used."""

    gram: Omissible[list[list[float]]] = None
    correlation: Omissible[list[list[float]]] = None
    """E[x·xᵀ], with a 1 appended to each row."""
    cross_correlation: Omissible[list[float]] = None
    """E[x·y], the bias last."""
    means: Omissible[list[list[float] | None]] = None
    """The mean of each class, in the order of `classes`. It is null for a class without rows."""
    priors: Omissible[list[float]] = None
    """Each class's share of the rows' weight."""
    scatter: Omissible[list[list[float]]] = None
    """The scatter within the classes: Σ (x − m)·(x − m)ᵀ, where m is the mean of the row's class."""
    rank: Omissible[int] = None
    """The rank of the centred data, or of the scatter."""


def row_page(
    service: Service, model: StoredModel, version: int | None, indices: list[int] | None, offset: int, limit: int
) -> RowPage:
    segment = load_segment(service, model, version)
    problem = segment.data.problem
    positions: Sequence[int] = range(problem.n)
    if indices is not None:
        found = segment.data.positions_of(indices)
        if absent := set(indices).difference(found):
            raise Invalid("unknown_row", f"Row {min(absent)} is not a training row of version {segment.version}.")
        positions = [found[index] for index in indices]
    rows = []
    if shown := positions[offset:][: min(limit, 1 + PAGE_NUMBERS // problem.d)]:
        ascending, order = np.unique(shown, return_inverse=True)
        examples = segment.data.at(ascending).at(order)
        for index, x, at in zip(examples.rows.tolist(), dense(examples.X).tolist(), examples.classes, strict=True):
            rows.append(TrainingRow(index=index, x=x, label=model.preprocessor.classes[at]))
    return RowPage(version=segment.version, total=len(positions), rows=rows)


@overflow_refused()
def matrices(service: Service, model: StoredModel, k: int) -> Matrices:
    matrix = model.algorithm.matrix
    if not matrix:
        others = ", ".join(name for name, each in ALGORITHMS.items() if each.matrix)
        raise Invalid("no_matrices", f"{model.snapshot.algorithm} forms no matrix. These do: {others}.")
    problem = load_segment(service, model).problem
    side = problem.n if matrix == "gram" else problem.d + 1
    if side > LONGEST_SIDE:
        message = f"The matrix is {side:,} a side, and up to {LONGEST_SIDE:,} are shown. Form it from /rows."
        raise TooLarge("too_large", message)
    reserve("Showing the matrix", object_bytes(side * (side + len(problem.labels))))
    if matrix == "gram":
        return Matrices(gram=gram_matrix(problem.collect().X, model.snapshot.kernel).tolist())
    if matrix == "scatter":
        Z = within_classes(problem.collect())
        return Matrices(
            means=[mean.tolist() if total else None for mean, total in zip(Z.means, Z.totals, strict=True)],
            priors=(Z.totals / Z.totals.sum()).tolist(),
            scatter=sum(map(cross_products, Z.bands()), np.zeros((problem.d, problem.d))).tolist(),
            rank=model.snapshot.training.rank,
        )
    R, p = correlations(problem)
    return Matrices(correlation=R.tolist(), cross_correlation=p[k].tolist(), rank=model.snapshot.training.rank)
