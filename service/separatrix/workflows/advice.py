"""What to tell the user about a fit, and what to do next."""

from separatrix.errors import listed
from separatrix.learning.fit import Fit
from separatrix.schema import Notice
from separatrix.tables.recipe import Examples, Recipe

_WHY = {
    "cycle": "The weights came back to an earlier value, so more epochs cannot help: "
    "no hyperplane separates this data, or only within rounding.",
    "max_epochs": "Training used all of its epochs, which does not show that the data is inseparable. "
    "Raise options.max_epochs to go on.",
    "time_limit": "Training ran out of time. Use fewer rows, or raise SEPARATRIX_MAX_FIT_SECONDS on the server.",
    "trace_limit": "Training stopped when its trace, which is complete up to here, reached the size limit. "
    "Raise SEPARATRIX_MAX_TRACE_BYTES on the server to go on.",
}


def advise(fit: Fit, recipe: Recipe, examples: Examples) -> list[Notice]:
    warnings = list(examples.warnings)
    if not any(fit.run.epochs) and fit.stop == "max_epochs":
        return [*warnings, Notice(code="untrained", message="max_epochs is 0, so the model is untrained.")]
    if fit.stop in _WHY:
        message = _WHY[fit.stop]
        if fit.stop != "cycle" and not fit.options.standardize:
            message += " Standardising often converges far sooner: set options.standardize to true."
        warnings.append(Notice(code="not_converged", message=f"Not converged. {message}"))
    if absent := sorted(set(range(len(recipe.classes))) - set(fit.predicted.tolist())):
        names = listed(recipe.classes[at] for at in absent)
        message = f"No training row is predicted to be {names}. Try another algorithm, or more rows of it."
        warnings.append(Notice(code="class_never_predicted", message=message))
    return warnings
