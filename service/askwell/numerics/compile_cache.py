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
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps
from numba.extending import is_jitted

_LIBRARIES = ("llvmlite", "numba", "numpy", "scipy")
"""Their versions are in the digest, so their code need not be."""
_CHECKSUM_BYTES = 32


def use_dependency_cache(dispatcher: Any) -> None:
    """Cache a function that `numba.njit` made without `cache=True`."""
    dispatcher._cache = FunctionCache(dispatcher.py_func)
    dispatcher._cache._cache_file = _Overloads(dispatcher, Path(dispatcher._cache.cache_path))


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
        return f"{self._name}-{_digest(versions, *_describe(self._dispatcher, set()))}"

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


def _describe(value: Any, seen: set[FunctionType]) -> Iterator[str]:
    """Text that changes whenever code compiled from `value` could. It has no line or address."""
    if is_jitted(value):
        yield from _describe((value.targetoptions, value.py_func), seen)
    elif isinstance(value, FunctionType):
        yield f"{value.__module__}.{value.__qualname__}"
        if value not in seen and value.__module__.partition(".")[0] not in _LIBRARIES:
            seen.add(value)
            closure = [cell.cell_contents for cell in value.__closure__ or ()]
            used = _globals_used(value.__globals__, set(_names(value.__code__)))
            yield from _describe((value.__code__, value.__defaults__, closure, used), seen)
    elif isinstance(value, CodeType):
        yield f"{value.co_code.hex()} {value.co_names} {value.co_varnames}"
        yield from _describe(value.co_consts, seen)
    elif isinstance(value, dict):
        yield from _describe([(key, value[key]) for key in sorted(value, key=repr)], seen)
    elif isinstance(value, set | frozenset):
        yield repr(sorted(map(repr, value)))
    elif isinstance(value, tuple | list):
        yield f"{len(value)} {getattr(value, '_fields', '')}"
        for item in value:
            yield from _describe(item, seen)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, type):
        yield f"{value.__qualname__} {list(getattr(value, '__members__', {}).values())}"
        yield f"{getattr(value, '_fields', '')} {getattr(value, '_field_defaults', '')}"
    elif isinstance(value, ModuleType):
        yield value.__name__
    elif hasattr(value, "__wrapped__"):  # An intrinsic.
        yield from _describe(value.__wrapped__, seen)
    else:
        yield repr(value).partition(" at 0x")[0]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _globals_used(namespace: dict[str, Any], names: set[str]) -> dict[str, Any]:
    """The globals that have these names, and such attributes of the modules among them."""
    used = {name: namespace[name] for name in names & namespace.keys()}
    for name, value in list(used.items()):
        if isinstance(value, ModuleType) and value.__name__.partition(".")[0] not in _LIBRARIES:
            used[name] = _globals_used(vars(value), names - {name})
    return used
