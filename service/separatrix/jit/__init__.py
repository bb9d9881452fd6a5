"""The two decorators that turn a Python loop into machine code, with numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from separatrix.jit.cache import MachineCodeCache

F = TypeVar("F", bound=Callable[..., Any])

# Compiled functions never allocate: they fill the arrays passed in. So numba can skip reference counts (`_nrt`), whose
# atomic instructions would cost more than a short row does.
OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}


def compiled(function: F) -> F:
    """Compile a loop that Python calls. It releases the GIL and is cached on disk."""
    dispatcher = numba.njit(nogil=True, **OPTIONS)(function)
    dispatcher._cache = MachineCodeCache(function)  # `cache=True` would install numba's own cache here.
    return cast(F, dispatcher)


def inline(function: F) -> F:
    """Compile a function that only compiled functions call."""
    return cast(F, numba.njit(forceinline=True, **OPTIONS)(function))
