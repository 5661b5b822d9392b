"""A disk cache for numba that is invalidated when a function's dependencies change.

numba's own cache checks only the function's source file, so a caller would keep stale machine code
for a callee or constant in another file. Here the key is a digest of the function and of everything
that it refers to.
"""

import hashlib
import pickle
import secrets
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from askwell.numerics.code_description import CodeDescriber

_CHECKSUM_BYTES = 32


def use_dependency_cache(dispatcher: Any) -> None:
    """Cache a function that `numba.njit` made without `cache=True`."""
    dispatcher._cache = _Cache(dispatcher.py_func)
    dispatcher._cache._cache_file = _Overloads(dispatcher, Path(dispatcher._cache.cache_path))


class _Cache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Machine code needs only numba's runtime. numba would set up its whole compiler too."""
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)


class _Overloads:
    """One file for each signature, named by its content, so processes never mix them up."""

    def __init__(self, dispatcher: Any, folder: Path) -> None:
        self._dispatcher, self._folder = dispatcher, folder
        function = dispatcher.py_func
        self._name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"

    @cached_property
    def _prefix(self) -> str:
        """Found on first use, when the whole module has been defined."""
        versions = (
            f"{sys.hexversion} {numba.__version__} {np.__version__} {numba.config.BOUNDSCHECK}"
        )
        return f"{self._name}-{_digest(versions, *CodeDescriber().describe(self._dispatcher))}"

    def _path(self, key: Any) -> Path:
        signature, machine, _ = key
        return self._folder / f"{self._prefix}-{_digest(*_types(signature), repr(machine))}.nbc"

    def load(self, key: Any) -> Any:
        """None, so that it is compiled again, if the file is missing or damaged."""
        with suppress(OSError, ImportError, AttributeError):
            stored = self._path(key).read_bytes()
            checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if hashlib.sha256(content).digest() == checksum:
                return pickle.loads(content)
        return None

    def save(self, key: Any, compiled: Any) -> None:
        content, unfinished = dumps(compiled), self._folder / f"{secrets.token_hex(8)}.tmp"
        with suppress(OSError):  # A full disk only costs time.
            if not self._dispatcher.py_func.__closure__:  # Closures share a name.
                self._remove(lambda name: not name.startswith(self._prefix))
            try:
                unfinished.write_bytes(hashlib.sha256(content).digest() + content)
                unfinished.replace(self._path(key))
            finally:
                unfinished.unlink(missing_ok=True)

    def flush(self) -> None:
        self._remove(lambda name: True)

    def _remove(self, is_unwanted: Callable[[str], bool]) -> None:
        for path in self._folder.glob(f"{self._name}-*.nb[ci]"):
            if is_unwanted(path.name):
                path.unlink(missing_ok=True)


def _digest(*parts: str) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def _types(signature: Any) -> Iterator[str]:
    """A named tuple's type prints without its fields, whose order the machine code relies on."""
    for kind in signature:
        yield f"{kind} {getattr(kind, 'fields', '')} {getattr(kind, 'instance_class', '')}"
        yield from _types(getattr(kind, "types", ()))
