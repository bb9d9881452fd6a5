"""Runs the source of a compiled function as plain Python, which can work on any kind of number."""

from functools import cache
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from separatrix.jit import F

SLOWDOWN = 500  # Interpreted code takes about this many times as long.


def suited_to(numbers: NDArray[Any], function: F) -> F:
    """Return a compiled function as it is, or interpreted if `numbers` holds Python objects."""
    if numbers.dtype.kind != "O":
        return function
    return cast(F, np.errstate(over="ignore")(_interpreted(function)))  # Integers wrap around, as in machine code.


@cache
def _interpreted(function: Any) -> Any:
    """Return a copy of the function's source, in which the compiled functions that it names are interpreted too."""
    source = function.py_func
    names = source.__code__.co_names

    def plain(value: Any) -> Any:
        if isinstance(value, ModuleType) and value.__name__.startswith("separatrix."):
            return SimpleNamespace(**among(vars(value)))
        return _interpreted(value) if hasattr(value, "py_func") else value

    def among(scope: dict[str, Any]) -> dict[str, Any]:
        return {name: plain(scope[name]) for name in names if name in scope}

    return FunctionType(source.__code__, source.__globals__ | among(source.__globals__), argdefs=source.__defaults__)
