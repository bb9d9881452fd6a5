"""Warnings about a fit, each with a suggested remedy."""

from separatrix.common.errors import listed
from separatrix.common.schema import Integers, Notice
from separatrix.features.preprocessor import Preprocessor
from separatrix.learning.algorithms import ALGORITHMS
from separatrix.learning.exact.rounding import first_rounded_epoch
from separatrix.learning.fit import Fit
from separatrix.learning.problem import TrainingSet
from separatrix.learning.run import Algorithm

TOO_FEW_ROWS = Notice(
    code="too_few_rows",
    message="There are too few rows to cross-validate, so this is a logistic model with a light penalty, and its "
    "accuracy on new rows is unknown. Send at least two rows of each class.",
)
NO_TIME_TO_CHOOSE = Notice(
    code="not_converged",
    message="There was no time to cross-validate, so this is a logistic model with a moderate penalty, and its "
    "accuracy on new rows is unknown. Use fewer rows, or raise SEPARATRIX_MAX_FIT_SECONDS on the server.",
)

ROUNDING_DECIDED = "rounding_decided"

_WHY = {
    "cycle": "The weights came back to an earlier value, so more epochs cannot help.",
    "max_epochs": "Training used all of its epochs. Raise options.max_epochs to go on.",
    "time_limit": "Training ran out of time. Use fewer rows, or raise SEPARATRIX_MAX_FIT_SECONDS on the server.",
    "trace_limit": "Training stopped when its trace, which is complete up to here, reached the size limit. "
    "Raise SEPARATRIX_MAX_TRACE_BYTES on the server to go on.",
}


def advise(fit: Fit, preprocessor: Preprocessor, earlier: list[Notice]) -> list[Notice]:
    warnings = list(earlier)
    algorithm = ALGORITHMS[fit.algorithm]
    if not any(fit.run.epochs) and fit.stop == "max_epochs":
        return [*warnings, Notice(code="untrained", message="max_epochs is 0, so the model is untrained.")]
    if fit.stop in _WHY and (algorithm.converges or fit.stop not in ("cycle", "max_epochs")):
        message = _WHY[fit.stop]
        if fit.stop != "cycle" and not (fit.options.standardize or fit.options.is_exact):
            message += " Standardising often converges far sooner: set options.standardize to true."
        if algorithm.separates:
            message += (
                " GET /models/{id}/separability proves whether any hyperplane separates this data. "
                "If none does, use the algorithm auto."
            )
        warnings.append(Notice(code="not_converged", message=f"Not converged. {message}"))
    if fit.stop == "not_separable":
        message = (
            "Not converged. The errors prove that no hyperplane separates the rows, so more epochs cannot help. "
            "GET /models/{id}/separability names rows that conflict. For such data, use the algorithm auto."
        )
        warnings.append(Notice(code="not_converged", message=message))
    if fit.loss > algorithm.diverged_above:
        message = "The loss is far above that of no model at all. Lower options.learning_rate, or leave it out."
        warnings.append(Notice(code="diverged", message=message))
    return warnings + never_predicted(algorithm, preprocessor, fit.predicted)


def rounding_warnings(fit: Fit, rows: TrainingSet) -> list[Notice]:
    if (epoch := first_rounded_epoch(fit, rows)) is None:
        return []
    message = (
        f"In epoch {epoch}, float64 rounding decided a tie, so from there this run differs from a hand calculation. "
        'To match one, train with the option arithmetic: "exact".'
    )
    return [Notice(code=ROUNDING_DECIDED, message=message)]


def never_predicted(algorithm: Algorithm, preprocessor: Preprocessor, predicted: Integers) -> list[Notice]:
    """Warn about classes that are missing from `predicted`, the classes predicted for some training row."""
    absent = sorted(set(range(len(preprocessor.classes))) - set(predicted.tolist()))
    if not absent:
        return []
    if len(preprocessor.classes) > 2:
        remedy = 'Try options.class_weight "balanced", another algorithm, or more rows of it.'
    elif not algorithm.probabilities:
        remedy = "Try the algorithm auto with a threshold, or more rows of it."
    elif absent == [preprocessor.positive]:
        remedy = 'Try a lower threshold, such as {"recall": 0.8}, or more rows of it.'
    else:
        remedy = "Try a higher threshold, or more rows of it."
    message = f"No training row is predicted to be {listed(preprocessor.classes[at] for at in absent)}. {remedy}"
    return [Notice(code="class_never_predicted", message=message)]
