"""Fetching a data set from OpenML, as a file that is then read like an upload."""

import socket
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path
from typing import Any, NamedTuple

from askwell.errors import InvalidInput
from askwell.ingest import in_memory

_SILENCE_SECONDS = 120


class Fetched(NamedTuple):
    """A data set of OpenML, written to a file."""

    name: str
    path: Path
    hints: dict[str, Any]


def fetch(number: int, folder: Path) -> Fetched:
    """Write the set into `folder`, with its default target as the label and its declared types."""
    try:
        with _socket_timeout(), warnings.catch_warnings(action="ignore"):
            bunch = _download(number, folder / "downloads")
    except (OSError, HTTPException, ValueError, KeyError) as error:
        raise InvalidInput.at("", f"OpenML did not give the data set {number}: {error}") from None
    target = bunch.target
    hints: dict[str, Any] = {}
    if target is not None and bunch.frame is None:  # Sparse, with classes as strings.
        hints["task"] = "regression" if target.dtype.kind == "f" else "classification"
    elif target is not None and target.ndim == 1:
        hints["task"] = "regression" if target.dtype.kind in "fiu" else "classification"
    path, implied = in_memory.write((bunch.data, target), folder)
    if bunch.frame is not None:
        # Categories are often coded as numbers, which would be read as amounts.
        hints["category"] = list(bunch.data.select_dtypes("category").columns)
    return Fetched(f"{str(bunch.details['name'])[:200]} (OpenML {number})", path, implied | hints)


def _download(number: int, folder: Path) -> Any:
    from sklearn.datasets import fetch_openml

    try:
        return fetch_openml(data_id=number, data_home=str(folder))
    except TypeError:  # With some versions of pandas, the quick parser fails on numbered classes.
        return fetch_openml(data_id=number, data_home=str(folder), parser="liac-arff")


@contextmanager
def _socket_timeout() -> Iterator[None]:
    """scikit-learn sets none, so a silent server would hold a worker for good."""
    earlier = socket.getdefaulttimeout()
    socket.setdefaulttimeout(_SILENCE_SECONDS)
    try:
        yield
    finally:
        socket.setdefaulttimeout(earlier)
