"""The disk cache of machine code. It differs from numba's in three ways.

numba notices a change to a function's own file, but not to the files that it inlines from. Here the name of each
cache file holds a digest of all the compiled source that its module imports, directly or not.

numba refuses to run without a folder that it can write to. Here a read-only cache is still read, and whatever cannot
be saved is compiled again at the next start.

numba gives a function's files the next free number, so two processes that save at once can give two signatures the
same file. Here a file's number is a digest of its signature.
"""

import hashlib
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import caching

_ROOT = Path(__file__).parents[2]
_COMPILED_CODE = re.compile(r"^\s*(@compiled|@inline|import numba|from numba)\b", re.MULTILINE)
_IMPORT = re.compile(r"^from (separatrix[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def _source(module: str) -> str:
    """Return a module's source text, or "" if the name is not a module."""
    path = _ROOT.joinpath(*module.split("."))
    files = [path.with_suffix(".py"), path / "__init__.py"]
    return next((file.read_text("utf-8") for file in files if file.is_file()), "")


@cache
def _imports(module: str) -> list[str]:
    statements = _IMPORT.findall(_source(module))
    names = [f"{package}.{name}" for package, imported in statements for name in re.findall(r"\w+", imported)]
    return [name for name in [*names, *(package for package, _ in statements)] if _source(name)]


def compiled_sources(module: str) -> list[str]:
    """Return the modules that contain compiled code, among `module` and its direct and indirect imports."""
    reached = [module]
    for each in reached:
        reached.extend(set(_imports(each)).difference(reached))
    return sorted(name for name in reached if _COMPILED_CODE.search(_source(name)))


@cache
def _source_digest(module: str) -> str:
    return hashlib.sha256("\0".join(map(_source, compiled_sources(module))).encode()).hexdigest()[:16]


class _ReadOnly:
    def ensure_cache_path(self) -> None:
        """Skip the write test, since numba rejects a locator whose folder is not writable."""


class _ReadOnlyProvided(_ReadOnly, caching.UserProvidedCacheLocator):  # type: ignore[misc]
    """Locates a read-only NUMBA_CACHE_DIR, as in a container with a read-only file system."""


class _ReadOnlyInTree(_ReadOnly, caching.InTreeCacheLocator):  # type: ignore[misc]
    """Locates the read-only `__pycache__` folders of an installation that belongs to another user."""


class _Files(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = [*caching.CompileResultCacheImpl._locator_classes, _ReadOnlyProvided, _ReadOnlyInTree]

    def __init__(self, function: Any) -> None:
        self._digest = _source_digest(function.__module__)
        super().__init__(function)

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return f"{super().get_filename_base(fullname, abiflags)}.{self._digest}"


class _Index(caching.IndexDataCacheFile):  # type: ignore[misc]
    def save(self, key: Any, data: Any) -> None:
        """Save machine code. Another process may overwrite the new entry in the index, which only costs a compile."""
        name = self._data_name(int.from_bytes(hashlib.sha256(repr(key).encode()).digest()[:8]))
        self._save_data(name, data)
        self._save_index(self._load_index() | {key: name})


class MachineCodeCache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Files

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = _Index(self.cache_path, self._impl.filename_base, self._impl.locator.get_source_stamp())

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError):
            return super().load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, result)
