"""Describing code as text, with everything that it refers to, so that it can be hashed."""

import hashlib
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.extending import is_jitted

_NUMBA_LIBRARIES = ("llvmlite", "numba", "numpy", "scipy")


class CodeDescriber:
    """Gives text that changes whenever a value's code could. It has no line number or address.

    It covers what numba can compile. A subclass may go further into classes and objects.
    """

    def __init__(self) -> None:
        self._seen: dict[int, Any] = {}

    def describe(self, value: Any) -> Iterator[str]:
        if is_jitted(value):
            yield from self.describe((value.targetoptions, value.py_func))
        elif isinstance(value, FunctionType):
            yield from self.of_function(value)
        elif isinstance(value, CodeType):
            yield f"{value.co_code.hex()} {value.co_names} {value.co_varnames}"
            yield from self.describe(value.co_consts)
        elif isinstance(value, dict):
            yield from self.describe([(key, value[key]) for key in sorted(value, key=repr)])
        elif isinstance(value, set | frozenset):
            yield repr(sorted(map(repr, value)))
        elif isinstance(value, tuple | list):
            yield f"{len(value)} {getattr(value, '_fields', '')}"
            for item in value:
                yield from self.describe(item)
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
            yield f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
        elif isinstance(value, type):
            yield from self.of_class(value)
        elif isinstance(value, ModuleType):
            yield from self.of_module(value)
        elif hasattr(value, "__wrapped__"):  # An intrinsic, or a decorated function.
            yield from self.describe(value.__wrapped__)
        else:
            yield from self.of_object(value)

    def is_library(self, module: str) -> bool:
        """Whether a version number stands for the module's code, which is then left out."""
        return module.partition(".")[0] in _NUMBA_LIBRARIES

    def is_new(self, value: Any) -> bool:
        """False from the second time on, which ends cycles."""
        is_new = id(value) not in self._seen
        self._seen[id(value)] = value
        return is_new

    def of_function(self, function: FunctionType) -> Iterator[str]:
        yield f"{function.__module__}.{function.__qualname__}"
        if not self.is_library(function.__module__ or "") and self.is_new(function):
            closure = [cell.cell_contents for cell in function.__closure__ or ()]
            names = {name for code in nested_code(function.__code__) for name in code.co_names}
            used = self._globals_used(function.__globals__, names)
            yield from self.describe((function.__code__, function.__defaults__, closure, used))

    def of_class(self, kind: type) -> Iterator[str]:
        yield f"{kind.__qualname__} {list(getattr(kind, '__members__', {}).values())}"
        yield f"{getattr(kind, '_fields', '')} {getattr(kind, '_field_defaults', '')}"

    def of_module(self, module: ModuleType) -> Iterator[str]:
        yield module.__name__

    def of_object(self, value: Any) -> Iterator[str]:
        yield repr(value).partition(" at 0x")[0]

    def _globals_used(self, namespace: dict[str, Any], names: set[str]) -> dict[str, Any]:
        """The globals that have these names, and such attributes of the modules among them."""
        used = {name: namespace[name] for name in names & namespace.keys()}
        for name, value in list(used.items()):
            if isinstance(value, ModuleType) and not self.is_library(value.__name__):
                used[name] = self._globals_used(vars(value), names - {name})
        return used


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """A code object, and those of the functions and comprehensions within it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)
