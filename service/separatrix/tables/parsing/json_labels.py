"""Labels that come with a type of their own, as in JSON or an array."""

from collections.abc import Sequence

from separatrix.common.errors import Invalid, quoted
from separatrix.common.schema import Label


def checked(labels: Sequence[object], place: str) -> list[Label]:
    """Return the labels after checking that they are all text, all booleans or all whole numbers."""
    kinds = set(map(type, labels))
    if len(kinds) <= 1 and kinds <= {str, bool}:
        return list(labels)  # type: ignore[arg-type]
    for at, label in enumerate(labels):
        if isinstance(label, float) and not label.is_integer():
            raise fractional_label(f"{place}[{at}]", label)
        if type(label) not in (int, float) or abs(label) > (2**53 if type(label) is float else 2**63 - 1):  # type: ignore[arg-type]
            raise Invalid(
                "invalid_label",
                f"{place}[{at}] is {quoted(label)}. Labels must be all text, all booleans, or all whole numbers "
                "of at most 18 digits; a mix of types is refused.",
            )
    return [int(label) for label in labels]  # type: ignore[call-overload]


def fractional_label(place: str, label: object) -> Invalid:
    return Invalid(
        "fractional_label",
        f"{place}: {quoted(label)} is fractional, so it looks like a measurement and not a class. "
        "Choose another target, or group the values into classes.",
    )
