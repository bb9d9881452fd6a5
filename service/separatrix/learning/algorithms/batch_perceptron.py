"""The batch perceptron is gradient descent on the perceptron loss −Σ y·g(x).

Each epoch t finds the set M of all mistakes, and then makes one update:

    w += ρₜ·Σ y·x        b += ρₜ·Σ y        summed over M

Theodoridis and Koutroumbas, Pattern Recognition, chapter 3.
"""

from functools import partial

from separatrix.common.schema import Floats
from separatrix.jit import compiled, inline
from separatrix.jit.interpreting import suited_to
from separatrix.learning.compiled.rows import add_to_weights
from separatrix.learning.epochs import full_batch
from separatrix.learning.options import BatchOptions
from separatrix.learning.problem import Data, g
from separatrix.learning.run import Algorithm


@inline
def add_if_wrong(data: Data, i: int, y: float, w: Floats, sums: Floats) -> bool:
    if y * g(data, i, w) <= 0:
        add_to_weights(data.X, i, y * data.sample_weight[i], sums)  # Σ y·x
        sums[-1] += y * data.sample_weight[i]  # Σ y
        return True
    return False


@inline
def update(rate: float, sums: Floats, w: Floats) -> None:
    for j in range(len(w)):  # The last entry is the bias.
        w[j] += rate * sums[j]


@compiled
def _run_epochs(block: full_batch.Block, state: full_batch.BatchState) -> None:
    full_batch.run_epochs(add_if_wrong, update, block, state)


def _rule(block: full_batch.Block, state: full_batch.BatchState) -> None:
    """Wrap `_run_epochs` in a plain function, which pickles by name. A cluster worker would recompile the original."""
    suited_to(state.W, _run_epochs)(block, state)


def _in_words(options: BatchOptions, K: int) -> str:
    rate = {"constant": "rate", "inverse": "(rate / t)", "inverse_sqrt": "(rate / sqrt(t))"}[options.schedule]
    return (
        "g(x) = w·x + b. In each epoch t, from 1, find all the rows with y·g(x) ≤ margin. Summing over them, add "
        f"{rate}·Σ y·x to w and {rate}·Σ y to b. Stop when there are none."
    )


ALGORITHM = Algorithm(
    "Gradient descent: one update from all the mistakes of an epoch.",
    BatchOptions,
    partial(full_batch.train, _rule),
    partial(full_batch.replay, _rule),
    rule=_in_words,
    summable=True,
    learning_curve="loss",
)
