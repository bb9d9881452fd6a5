"""Fisher's linear discriminant: maximise J(w) = (w·m₊ − w·m₋)² / wᵀ·S·w.

Class k has the mean mₖ and the share Pₖ of the n rows. S = Σ (x − mₖ)·(x − mₖ)ᵀ is the scatter within the classes.
The length of w and the bias are those of Bayes' rule for normal classes that share the covariance C = S / n:

    w = C⁻¹·(m₊ − m₋)        b = −½·w·(m₊ + m₋) + ln(P₊ / P₋)

More classes each get wₖ = C⁻¹·(mₖ − m) and bₖ = −½·wₖ·(mₖ + m) + ln Pₖ, where m is the mean of all the rows.
A singular C has its pseudo-inverse. If there is no scatter at all, the nearest mean wins.

Duda, Hart and Stork, Pattern Classification, sections 2.6.2 and 3.8.2.
"""

import numpy as np

from separatrix.common.schema import Floats
from separatrix.learning.algorithms import logistic
from separatrix.learning.options import Options
from separatrix.learning.problem import Problem
from separatrix.learning.run import Algorithm, Budget, BudgetExhausted, Run
from separatrix.learning.solvers.pseudo_inverse import Deviations, PseudoInverse
from separatrix.learning.trace.iterations import Iterations, replay_iterations

LEAST_SPREAD = 1e-4  # As in scikit-learn, a direction with less than this share of a column's spread has none.


class FisherOptions(Options):
    pass


def within_classes(problem: Problem) -> Deviations:
    return Deviations(problem, problem.classes, len(problem.labels))


def discriminants(Z: Deviations, inverse: PseudoInverse) -> Floats:
    """Return (wₖ, bₖ) for every class. A class without rows gets w = 0, and a bias so low that it never wins."""
    n = Z.totals.sum()
    present = Z.totals > 0
    priors = Z.totals[present] / n
    means = Z.means[present]
    m = priors @ means
    if Z.squares.any():
        w = np.array([n * inverse.solve_scatter(mean - m) for mean in means])
        heights = np.log(priors)
    else:
        w = means - m
        heights = np.zeros(len(means))
    at_m = heights - (w * (means - m)).sum(axis=1) / 2  # These are the classes' scores at m.
    W = np.zeros((len(present), len(m) + 1))
    W[present] = np.column_stack([w, at_m - w @ m])
    W[~present, -1] = at_m.min() - 1
    return W


def train(problem: Problem, options: FisherOptions, budget: Budget) -> Run:
    iterations = Iterations(problem, budget)
    try:
        with budget.enforced():
            Z = within_classes(problem)
            inverse = PseudoInverse(Z, LEAST_SPREAD)
            W = discriminants(Z, inverse)
    except BudgetExhausted as exhausted:
        return iterations.run([exhausted.reason] * problem.K)
    positive = problem.positive_classes
    iterations.add(W[positive] - W[1 - positive] if problem.K == 1 else W[positive])
    return iterations.run(["solved"] * problem.K, rank=inverse.rank, joint=problem.K > 1)


def _in_words(options: FisherOptions, K: int) -> str:
    other = "the other class" if K == 1 else "all the rows"
    odds = "the ratio of the two classes' sizes" if K == 1 else "the class's share of the rows"
    return (
        f"g(x) = w·x + b. Let m be the mean of the class with y = +1, and m' that of {other}. S sums the outer product "
        "of each row's deviation from its own class's mean. With n rows, solve S·w = n·(m - m'). "
        f"Then b = ln(P) - w·(m + m')/2, where P is {odds}."
    )


ALGORITHM = Algorithm(
    "The direction that parts the class means most, for the scatter within the classes.",
    FisherOptions,
    train,
    replay_iterations,
    logistic.ALGORITHM.loss,  # The scores are log-odds.
    separates=False,
    learning_curve="loss",
    matrix="scatter",
    rule=_in_words,
)
