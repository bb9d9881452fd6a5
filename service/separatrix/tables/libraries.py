"""The libraries that read files, imported on first use: a process that only predicts numbers never needs them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["pl", "python_calamine", "xlrd"]


class _Deferred:
    """Imports a module on first attribute access. importlib's LazyLoader is not thread-safe before Python 3.12."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        return getattr(import_module(self._name), attribute)


if TYPE_CHECKING:
    import polars as pl
    import python_calamine
    import xlrd
else:
    pl = _Deferred("polars")
    python_calamine, xlrd = map(_Deferred, ("python_calamine", "xlrd"))
