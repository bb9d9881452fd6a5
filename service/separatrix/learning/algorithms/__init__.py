"""The registry of algorithms. To add an algorithm, write its module and list it in `ALGORITHMS`."""

from separatrix.learning.algorithms import (
    averaged_perceptron,
    batch_perceptron,
    dual_perceptron,
    fisher,
    ho_kashyap,
    least_squares,
    lms,
    logistic,
    perceptron,
    pocket,
    relaxation,
    svm,
)
from separatrix.learning.run import Algorithm

ALGORITHMS: dict[str, Algorithm] = {
    "perceptron": perceptron.ALGORITHM,
    "dual_perceptron": dual_perceptron.ALGORITHM,
    "batch_perceptron": batch_perceptron.ALGORITHM,
    "least_squares": least_squares.ALGORITHM,
    "pocket": pocket.ALGORITHM,
    "averaged_perceptron": averaged_perceptron.ALGORITHM,
    "lms": lms.ALGORITHM,
    "relaxation": relaxation.ALGORITHM,
    "ho_kashyap": ho_kashyap.ALGORITHM,
    "fisher": fisher.ALGORITHM,
    "logistic": logistic.ALGORITHM,
    "svm": svm.ALGORITHM,
}
SUMMABLE = [name for name, algorithm in ALGORITHMS.items() if algorithm.summable]
