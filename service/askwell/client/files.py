"""Reading and writing the user's files, with errors that name them."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from askwell.errors import AskwellError


@contextmanager
def reporting_file_errors(path: Path) -> Iterator[None]:
    """Turn an `OSError` in the block into an `AskwellError` that names `path`."""
    try:
        yield
    except OSError as error:
        raise AskwellError(f"{path}: {error.strerror or error}") from None


def write(chunks: Iterable[bytes], path: Path) -> None:
    """Write a file atomically, so a broken download leaves any older file as it was."""
    with (
        reporting_file_errors(path),
        _staged(path.expanduser()) as staged,
        staged.open("wb") as file,
    ):
        file.writelines(chunks)


@contextmanager
def _staged(path: Path) -> Iterator[Path]:
    if path.exists() and not path.is_file():  # A pipe or a device cannot be replaced.
        yield path
        return
    path = path.resolve()
    partial = path.with_name(f".askwell-{os.urandom(4).hex()}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
