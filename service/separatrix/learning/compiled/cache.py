"""The disk cache of machine code. It differs from numba's in two ways.

numba notices a change to a function's own file, but not to the files that it inlines from. Here the name of each
cache file holds a digest of all the source that is compiled.

numba refuses to run without a folder that it can write to. Here a read-only cache is still read, and whatever cannot
be saved is compiled again at the next start.
"""

import hashlib
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import caching

_LEARNING = Path(__file__).parent.parent
_COMPILED_CODE = re.compile(rb"^\s*(@kernel|@inline|import numba|from numba)\b", re.MULTILINE)


def compiled_sources() -> list[Path]:
    return [path for path in sorted(_LEARNING.rglob("*.py")) if _COMPILED_CODE.search(path.read_bytes())]


@cache
def _source_digest() -> str:
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in compiled_sources())).hexdigest()[:16]


class _ReadOnly:
    def ensure_cache_path(self) -> None:
        """numba passes over a locator that fails to write here."""


class _ReadOnlyProvided(_ReadOnly, caching.UserProvidedCacheLocator):  # type: ignore[misc]
    """NUMBA_CACHE_DIR, as in a container with a read-only file system."""


class _ReadOnlyInTree(_ReadOnly, caching.InTreeCacheLocator):  # type: ignore[misc]
    """The `__pycache__` folders of an installation that belongs to another user."""


class _Files(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = [*caching.CompileResultCacheImpl._locator_classes, _ReadOnlyProvided, _ReadOnlyInTree]

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return f"{super().get_filename_base(fullname, abiflags)}.{_source_digest()}"


class MachineCodeCache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Files

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError):
            return super().load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, result)
