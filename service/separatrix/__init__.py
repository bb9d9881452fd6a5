"""Separatrix trains, serves and explains linear classifiers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from separatrix.common.garbage import collection_paused

if TYPE_CHECKING:
    from separatrix.client import Client, ServiceError, Unreachable
    from separatrix.estimator import Classifier as Classifier

__all__ = ["Client", "ServiceError", "Unreachable"]


def __getattr__(name: str) -> Any:
    """Import the client and the estimator on first use, so that the server starts without them."""
    if name == "Classifier":  # It needs the extra `sklearn`, so `import *` leaves it out.
        with collection_paused():
            return import_module("separatrix.estimator").Classifier
    if name not in __all__:
        raise AttributeError(f"module 'separatrix' has no attribute {name!r}")
    return getattr(import_module("separatrix.client"), name)
