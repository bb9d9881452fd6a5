"""Keeps an exact run within the server's limit."""

from separatrix.learning.exact.work import default_epochs, digits_of, exact_work
from separatrix.learning.options import ArithmeticOptions, Options
from separatrix.learning.problem import TrainingSet
from separatrix.limits import Limits

_REMEDY = 'Lower options.max_epochs, use fewer rows or features, set options.arithmetic to "float64"'


def within_exact_limit(options: Options, rows: TrainingSet, limits: Limits) -> Options:
    """Return the options with an exact run's epochs filled in, or refuse a run that is too large."""
    if not (isinstance(options, ArithmeticOptions) and options.is_exact):
        return options

    def check(epochs: int, digits: float) -> None:
        limits.check("max_exact_work", exact_work(rows, options, epochs, digits), "The work of an exact run", _REMEDY)

    check(options.max_epochs or 0, 0)  # The rows are read only if they are few.
    digits = digits_of(rows, options)
    epochs = options.max_epochs
    if epochs is None:
        epochs = default_epochs(rows, options, digits, limits.max_exact_work)
    check(epochs, digits)
    return options.replaced(max_epochs=epochs)
