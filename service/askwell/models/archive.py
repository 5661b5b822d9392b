"""The model file: a zip of one JSON document and NumPy arrays.

Loading runs no code from the file and imports nothing. An object can be only of a class that the
annotation of its field names.
"""

import json
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from io import BytesIO
from typing import IO, Any, TypeVar, get_args, get_type_hints

import numpy as np
from scipy import sparse

from askwell.core.exported import ExportedModel
from askwell.errors import AskwellError, TooLarge

T = TypeVar("T")

FORMAT = "askwell model"
VERSION = 1
"""Raise it whenever a stored class changes its name or fields, and keep reading the older ones."""

_DOCUMENT = "model.json"
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, MemoryError, RuntimeError),
    *(AttributeError, ArithmeticError, LookupError, TypeError, ValueError),
)


class NotAModel(AskwellError):
    """A file cannot be loaded as a model. The message says why."""


def dumps(root: object) -> bytes:
    """The model file of `root`. Equal objects give equal bytes."""
    arrays: list[Any] = []
    document = {"format": FORMAT, "version": VERSION, "model": _encoded(root, type(root), arrays)}
    with zipfile.ZipFile(file := BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), json.dumps(document), zipfile.ZIP_DEFLATED)
        for at, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{at}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    return file.getvalue()


def load(file: IO[bytes], root: type[T], most_bytes: int) -> T:
    """Read a model file. Raises `NotAModel`, or `TooLarge` past `most_bytes` unpacked."""
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > most_bytes:
                limit = f"{most_bytes:,} bytes, which is the limit (ASKWELL_MAX_UNPACKED_BYTES)"
                raise TooLarge(f"the model unpacks to more than {limit}")
            document = json.loads(archive.read(_DOCUMENT))
            if (document["format"], document["version"]) != (FORMAT, VERSION):
                found = f"the model has format {str(document['version'])[:20]}"
                raise NotAModel(f"{found}, and this askwell reads {VERSION}; upgrade askwell")
            model = _Decoder(archive)(document["model"], root)
    except _DAMAGE as error:
        raise NotAModel(f"this is no askwell model, or is damaged: {str(error)[:200]}") from None
    if not isinstance(model, root):
        raise NotAModel("this is no askwell model")
    return model


def _encoded(value: Any, annotation: Any, arrays: list[Any]) -> Any:
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if sparse.issparse(value):
        matrix = sparse.csr_array(value)
        parts = matrix.data, matrix.indices, matrix.indptr, matrix.shape
        return {"sparse": _encoded(parts, Any, arrays)}
    if isinstance(value, np.generic | Enum):
        return value.item() if isinstance(value, np.generic) else value.value
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, slice):
        return {"slice": _encoded((value.start, value.stop), Any, arrays)}
    if isinstance(value, dict):
        return {"dict": {key: _encoded(one, annotation, arrays) for key, one in value.items()}}
    if type(value) in (tuple, list):
        return [_encoded(item, annotation, arrays) for item in value]
    if _classes(annotation).get(name := type(value).__name__) is not type(value):
        raise TypeError(f"a {name} cannot be stored where {annotation} is declared")
    own = _fields(type(value)).items()  # type: ignore[arg-type]
    return {"class": name, "fields": {k: _encoded(getattr(value, k), at, arrays) for k, at in own}}


class _Decoder:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, self._unread = archive, set(archive.namelist())

    def __call__(self, value: Any, annotation: Any) -> Any:
        match value:
            case list():
                return tuple(self(item, annotation) for item in value)
            case {"array": int(number)}:
                self._unread.remove(name := f"{number}.npy")  # Once, so the size limit holds.
                return np.lib.format.read_array(self._archive.open(name), allow_pickle=False)
            case {"sparse": parts}:
                *arrays, shape = self(parts, Any)
                matrix = sparse.csr_array(tuple(arrays), shape=shape)
                matrix.check_format(full_check=True)
                return matrix
            case {"slice": [int(start), int(stop)]}:
                return slice(start, stop)
            case {"dict": items}:
                return {key: self(item, annotation) for key, item in items.items()}
            case {"class": name, "fields": given}:
                if (kind := _classes(annotation).get(name)) is None:
                    raise NotAModel(f"the model has a {name[:80]!r}; is its plug-in installed?")
                return kind(**{key: self(given[key], at) for key, at in _fields(kind).items()})
            case dict():
                raise ValueError("it holds an unknown kind of value")
        return value


@cache
def _fields(kind: type) -> dict[str, Any]:
    hints = get_type_hints(kind)
    names = [field.name for field in fields(kind)] if is_dataclass(kind) else list(hints)
    return {name: hints[name] for name in names}


def _classes(annotation: Any) -> dict[str, type]:
    """The dataclasses and named tuples that a field may hold, by name."""
    named = _named(annotation)
    return {one.__name__: one for one in named if is_dataclass(one) or hasattr(one, "_fields")}


def _named(annotation: Any) -> Iterator[type]:
    for argument in get_args(annotation):
        yield from _named(argument)
    if isinstance(annotation, type) and not get_args(annotation):
        yield annotation
        if issubclass(annotation, ExportedModel):
            for subclass in annotation.__subclasses__():
                yield from _named(subclass)
