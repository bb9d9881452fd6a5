"""Rosenblatt's perceptron, in its primal form: g(x) = w·x + b.

Visit the rows in order, and correct the weights whenever y·g(x) ≤ 0. Stop after an epoch with no mistake.
This is example 2.1 of Li Hang's Statistical Learning Methods, which ends at w = (1, 1) and b = −3:

>>> import numpy as np
>>> problem = Problem.of(np.array([[3.0, 3], [4, 3], [1, 1]]), [+1, +1, -1])
>>> run = train(problem, PerceptronOptions(max_epochs=10), Budget())
>>> run.W.tolist(), run.updates, run.stops
([[1.0, 1.0, -3.0]], 7, ['separated'])

With a `margin`, the test is y·g(x) ≤ margin, since `g` returns any score within the margin as zero.
"""

from separatrix.common.schema import Floats
from separatrix.jit import compiled, inline
from separatrix.jit.interpreting import suited_to
from separatrix.learning.algorithms import joint_perceptron
from separatrix.learning.compiled.rows import add_to_weights
from separatrix.learning.epochs import loops, one_vs_rest
from separatrix.learning.options import MarginOptions, Multiclass, PrimalOptions
from separatrix.learning.problem import Data, Problem, g
from separatrix.learning.run import Algorithm, Budget, Run
from separatrix.learning.trace.update_log import replay


@inline
def learn(data: Data, i: int, y: float, rate: float, W: Floats, k: int) -> bool:
    """Train hyperplane k on row i, whose label y is ±1. Return whether the hyperplane changed."""
    w, b = W[k], W[k, data.d :]  # The bias is stored after the d weights.
    eta = rate * data.sample_weight[i]
    if y * g(data, i, w) <= 0:
        add_to_weights(data.X, i, eta * y, w)  # w += η·y·x
        b[0] += eta * y
        return True
    return False


@compiled
def _run_epochs(data: Data, W: Floats, state: loops.EpochState) -> None:
    loops.run_epochs(learn, loops.stop_if_clean, data, W, state)


class PerceptronOptions(MarginOptions, PrimalOptions):
    multiclass: Multiclass = "one_vs_rest"


def train(problem: Problem, options: PerceptronOptions, budget: Budget) -> Run:
    if options.multiclass == "joint" and problem.K > 1:
        return joint_perceptron.train(problem, options, budget)
    return one_vs_rest.train(suited_to(problem.X, _run_epochs), problem, options, budget)


def _in_words(options: PerceptronOptions, K: int) -> str:
    if options.multiclass == "joint" and K > 1:
        return joint_perceptron.IN_WORDS
    return (
        "g(x) = w·x + b. Visit the rows in turn. When y·g(x) ≤ margin, add rate·y·x to w and rate·y to b. "
        "Stop after an epoch with no mistake."
    )


ALGORITHM = Algorithm(
    "The textbook's rule: correct the weights at each mistake.",
    PerceptronOptions,
    train,
    replay,
    rule=_in_words,
    online=True,
)
