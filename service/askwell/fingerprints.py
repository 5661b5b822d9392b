"""Fingerprints of code that is not askwell's own: plug-ins, notebook classes and estimators.

A fingerprint covers the code as it is loaded, and the functions, classes and values that it refers
to. Comments and layout do not count. A library counts by its version.
"""

import dis
import hashlib
import secrets
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from importlib.metadata import PackageNotFoundError, entry_points, packages_distributions, version
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from askwell.numerics.code_description import CodeDescriber, nested_code

PLUGIN_GROUP = "askwell.plugins"

_INSTALL_FOLDERS = {"site-packages", "dist-packages"}


class Fingerprint(NamedTuple):
    """A digest of some code."""

    digest: str
    names: frozenset[str]
    """The attributes and globals that the code mentions."""


_taken: dict[type, Fingerprint] = {}


def fingerprint(value: Any) -> Fingerprint:
    """Of a class, a function or an object. What cannot be described gets a random one."""
    kind = value if isinstance(value, type) else None
    describer = _PluginDescriber(_package(kind.__module__) if kind else "")
    try:
        text = repr(list(describer.describe(value)))
    except Exception:  # Describing runs users' code, such as `__getstate__`.
        return Fingerprint(secrets.token_hex(8), frozenset({"budget"}))
    return Fingerprint(hashlib.sha256(text.encode()).hexdigest()[:16], frozenset(describer.names))


def class_fingerprint(kind: type) -> Fingerprint:
    """Taken once, because running the class may fill caches among its globals."""
    if kind not in _taken:
        _taken[kind] = fingerprint(kind)
    return _taken[kind]


def forget_fingerprints() -> None:
    """Take those of a notebook's classes again, as a cell may have changed what they refer to."""
    for kind in list(_taken):
        if _package(kind.__module__) not in plugin_packages():
            _taken.pop(kind, None)


@cache
def plugin_packages() -> frozenset[str]:
    """The top-level packages of the installed plug-ins."""
    return frozenset(_package(plugin.module) for plugin in entry_points(group=PLUGIN_GROUP))


def installed_version(distribution: str) -> str | None:
    with suppress(PackageNotFoundError):
        return version(distribution)
    return None


class _PluginDescriber(CodeDescriber):
    def __init__(self, own_package: str) -> None:
        super().__init__()
        self.names: set[str] = set()
        self._followed = plugin_packages() | {own_package}

    def is_library(self, module: str) -> bool:
        package = _package(module)
        if package == "askwell" or package in sys.stdlib_module_names:
            return True
        if package in self._followed or package == "__main__":
            return False
        return any(not _INSTALL_FOLDERS.isdisjoint(path.parts) for path in _locations(package))

    def of_function(self, function: FunctionType) -> Iterator[str]:
        yield from super().of_function(function)
        if self.is_library(function.__module__ or ""):
            yield _loaded_version(function.__module__)
            # A library's decorator hides the user's function.
            yield from self.describe(getattr(function, "__wrapped__", None))
            return
        if not self.is_new(function.__code__):
            return
        yield from self.describe(function.__kwdefaults__)
        for code in nested_code(function.__code__):
            self.names.update(code.co_names)
            for step in dis.get_instructions(code):
                if step.opname == "IMPORT_NAME":
                    yield from self._of_import(step.argval, function.__module__)

    def _of_import(self, module: str, importer: str) -> Iterator[str]:
        """An import within a function may not have run yet, so its files stand for it."""
        package = _package(module)
        if package == "askwell" or package in sys.stdlib_module_names:
            return
        if not _locations(package):  # A relative import.
            package = _package(importer)
        if self.is_library(package):
            yield _versions(package)
            return
        for location in _locations(package):
            for path in sorted(location.rglob("*.py")) if location.is_dir() else [location]:
                yield hashlib.sha256(path.read_bytes()).hexdigest()

    def of_class(self, kind: type) -> Iterator[str]:
        yield f"{kind.__module__}.{kind.__qualname__}"
        if self.is_library(kind.__module__):
            yield _loaded_version(kind.__module__)
        elif self.is_new(kind):
            own = {name: value for name, value in vars(kind).items() if _is_written(name, value)}
            private = getattr(kind, "__private_attributes__", {})
            defaults = {name: (one.default, one.default_factory) for name, one in private.items()}
            yield from self.describe((kind.__bases__, own, defaults))

    def of_module(self, module: ModuleType) -> Iterator[str]:
        yield f"{module.__name__} {_loaded_version(module.__name__)}"

    def of_object(self, value: Any) -> Iterator[str]:
        if isinstance(value, str | bytes | int | float | complex | None):
            yield repr(value)
        elif isinstance(value, property):
            yield from self.describe(value.fget)
        elif isinstance(value, cached_property):
            yield from self.describe(value.func)
        elif isinstance(value, MethodType):
            yield from self.describe((value.__func__, value.__self__))
        elif self.is_new(value):
            yield from self.describe((type(value), _state(value)))


def _state(value: Any) -> Any:
    """What pickle would store of an object."""
    try:
        reduced = value.__reduce_ex__(4)
    except TypeError:  # A lock or an open file holds no settings.
        return getattr(value, "__dict__", None)
    if isinstance(reduced, str):
        return reduced
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _is_written(name: str, value: Any) -> bool:
    """False for what Python, abc and pydantic put into a class."""
    is_special = name.startswith(("__", "_abc_"))
    return not is_special or isinstance(value, FunctionType | classmethod | staticmethod)


def _package(module: str) -> str:
    return module.partition(".")[0]


def _loaded_version(module: str) -> str:
    """Many packages have no `__version__`, and then their distribution's stands for it."""
    package = _package(module)
    if package in ("askwell", "__main__") or package in sys.stdlib_module_names:
        return ""
    return str(getattr(sys.modules.get(package), "__version__", "") or _versions(package))


def _versions(package: str) -> str:
    return repr(list(map(installed_version, _distributions().get(package, ()))))


@cache
def _locations(package: str) -> list[Path]:
    """A top-level package's folders or a module's file, found without importing it."""
    try:
        found = find_spec(package) if package else None
    except (ImportError, ValueError):
        return []
    if found is None:
        return []
    origins = [found.origin] if found.has_location and found.origin else []
    return list(map(Path, found.submodule_search_locations or origins))


_distributions = cache(packages_distributions)
