"""The multiclass perceptron, which `multiclass: "joint"` chooses. Each class k has a score gₖ(x) = wₖ·x + bₖ.

When the best other class scores at least as high as the true one, add the row to the true class and subtract it
from that rival.

Crammer and Singer, Ultraconservative online algorithms for multiclass problems (2003).
"""

import numpy as np

from separatrix.common.schema import Floats
from separatrix.jit import compiled, inline
from separatrix.jit.interpreting import suited_to
from separatrix.learning.compiled.rows import add, quick_score, score
from separatrix.learning.epochs import loops
from separatrix.learning.epochs.driver import EpochDriver
from separatrix.learning.options import PrimalOptions
from separatrix.learning.problem import Data, Problem, finite
from separatrix.learning.run import Budget, Run

IN_WORDS = (
    "Each class has its own g(x) = w·x + b. Visit the rows in turn. The rival is the other class with the highest "
    "g(x), or the first of those. When the row's own g(x) less the rival's is ≤ margin, add rate·x to its own w and "
    "rate to its own b, and subtract them from the rival's. Stop after an epoch with no mistake."
)


@inline
def learn(data: Data, i: int, rate: float, W: Floats) -> int:
    """Train all classes on row i. Return the rival class that it was subtracted from, or -1 if nothing changed."""
    rival = find_rival(data, i, W)
    if rival >= 0:
        eta = rate * data.sample_weight[i]
        add(data.X, i, eta, W[data.classes[i]])  # w += η·x and b += η
        add(data.X, i, -eta, W[rival])  # w −= η·x and b −= η
    return rival


@inline
def find_rival(data: Data, i: int, W: Floats) -> int:
    """Return the top-scoring other class (the first, on a tie) if it scores at least as high as the true one, or -1."""
    own = data.classes[i]
    # Most rows need no exact scores, because the true class leads by more than the error of `quick_score`.
    safe = quick_score(data.X, i, W[own]) - data.min_margin - 2 * data.error_bound
    contested = False
    for k in range(len(W)):
        contested |= k != own and not quick_score(data.X, i, W[k]) < safe
    if not contested:
        return -1
    own_score = finite(score(data.X, i, W[own]))
    rival, highest = -1, -np.inf
    for k in range(len(W)):
        other = -np.inf if k == own else finite(score(data.X, i, W[k]))
        if other > highest:
            rival, highest = k, other
    return rival if own_score - highest <= data.min_margin else -1


@compiled
def _run_epochs(data: Data, W: Floats, state: loops.EpochState) -> None:
    loops.run_joint_epochs(learn, loops.stop_if_all_clean, data, W, state)


def train(problem: Problem, options: PrimalOptions, budget: Budget) -> Run:
    initial = options.start(problem)
    W = initial.copy()
    driver = EpochDriver(problem, options, options.learning_rate, budget, {"w": W}, cycles_in=W)
    for state in driver:
        suited_to(W, _run_epochs)(driver.data(W), W, state)
    return driver.result(initial, W, joint=True, steps_per_update=2)
