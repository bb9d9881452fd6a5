"""How much work an exact run may take, which is known before it starts. A unit is about one product of fractions."""

from bisect import bisect_right

import numpy as np

from separatrix.learning.compiled.rows import dense
from separatrix.learning.kernels import formula_of
from separatrix.learning.options import EpochOptions, Start
from separatrix.learning.problem import TrainingSet

DEFAULT_WORK = 1_000_000  # This takes up to about a second.
_PER_VISIT = 10  # The loop around a rule costs as much as this many products.
_SHORT_DIGITS = 300  # Up to this length, the time of a product hardly depends on the digits.


def exact_work(rows: TrainingSet, options: EpochOptions, epochs: int, digits: float = 0) -> int:
    """Return the work if every visit is a mistake. `digits` is the length of the longest score."""
    work = (epochs + 1) * rows.n * rows.K * (rows.d + _PER_VISIT)  # The last pass assesses the model.
    if kernel := getattr(options, "kernel", None):
        degree = formula_of(kernel).degree
        work += rows.n**2 * (epochs * rows.K // 2 + rows.d + degree)
        digits *= degree
    if getattr(options, "schedule", None) == "inverse":
        digits += epochs / np.log(10)  # The least common multiple of 1 to t is about eᵗ.
    return int(work * max(1, digits / _SHORT_DIGITS) ** 2)


def digits_of(rows: TrainingSet, options: EpochOptions) -> float:
    """Estimate the length of a score, from how many powers of ten lie between the numbers that it is made of."""
    problem = rows.collect()
    start = getattr(options, "initial", None)
    others = [getattr(options, "learning_rate", 1), getattr(getattr(options, "kernel", None), "offset", 1)]
    others += [*start.weights, start.bias] if isinstance(start, Start) else []
    others += options.class_weight.values() if isinstance(options.class_weight, dict) else []
    numbers = np.abs(np.concatenate([dense(problem.X).ravel(), problem.sample_weight, others, [1]]))
    return 2 * (17 + float(np.ptp(np.log10(numbers[numbers > 0]))))


def default_epochs(rows: TrainingSet, options: EpochOptions, digits: float, limit: int) -> int:
    """Return the most epochs, from 1 to 1000, that fit in the default work and in the limit."""
    most = min(DEFAULT_WORK, limit)
    return max(1, bisect_right(range(1, 1001), most, key=lambda epochs: exact_work(rows, options, epochs, digits)))
