"""Receiving a file, and reading it: at once if it is small, else on a worker."""

import hashlib
import re
import shutil
from itertools import count
from pathlib import Path
from typing import IO, Any

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import Connection

from askwell.core.component import registered
from askwell.core.source import DataSource
from askwell.errors import Conflict, InvalidInput, TooLarge
from askwell.ingest.hints import Hints
from askwell.settings import Settings
from askwell.store import datasets
from askwell.store.database import new_id
from askwell.store.tables import DatasetStatus
from askwell.store.tasks import Job, JobKind
from askwell.temporary import temporary_folder
from askwell.usecases.dataset_files import hash_of_file, pack
from askwell.usecases.datasets import DatasetReply, get, reply_for
from askwell.usecases.replies import found
from askwell.usecases.service import Service
from askwell.validation import Name, quoted

READ_AT_ONCE_BYTES = 2 * 1024**2
READING_VERSION = 2
"""Raise it in a release that reads some file differently, so that an upload is read anew."""
_LONGEST_STEM = 235


class UploadOptions(Hints):
    """A data set's name, and hints for reading its file."""

    name: Name | None = None
    """What to call the data set; by default the file's name."""


def upload(
    service: Service, content: IO[bytes], file_name: str, options: UploadOptions
) -> tuple[DatasetReply, bool]:
    """Store a file. The flag is false where the same bytes and options were there already."""
    with temporary_folder() as scratch:
        return _store(service, receive(content, scratch, service.settings), file_name, options)


def receive(content: IO[bytes], folder: Path, settings: Settings) -> Path:
    """Copy an uploaded stream to a file in `folder`. Raises `TooLarge`."""
    path = folder / datasets.ORIGINAL
    with path.open("wb") as file:
        shutil.copyfileobj(content, file, 1024**2)
    if path.stat().st_size > settings.max_upload_bytes:
        raise upload_too_large(settings)
    return path


def reread(service: Service, dataset_id: str, options: UploadOptions) -> tuple[DatasetReply, bool]:
    """Read an upload's file with other hints, as a new data set. The earlier one is unchanged.

    Without a `name` the new one is numbered, so that the earlier name still means one data set.
    The flag is false where that reading was there already.
    """
    earlier = get(service, dataset_id)
    if earlier.file_name is None:
        raise Conflict(f"{quoted(earlier.name)} was not uploaded, so it has no file to read again")
    if options.name in (None, earlier.name) and _stored_hints(options) == earlier.hints:
        return earlier, False
    with temporary_folder() as scratch:
        with service.database.read() as connection:
            name = options.name or _next_reading_name(connection, earlier.name)
            datasets.download(connection, dataset_id, scratch, original=True)
        path = Path(scratch, datasets.ORIGINAL)
        if not path.exists():
            raise Conflict("this data set's file was not kept; upload it again with these hints")
        # An upload under the file's own name gives none, and must count as the same.
        named = options.model_copy(update={"name": None if name == earlier.file_name else name})
        return _store(service, path, earlier.file_name, named)


def _store(
    service: Service, path: Path, file_name: str, options: UploadOptions
) -> tuple[DatasetReply, bool]:
    """`path` is alone in a scratch folder."""
    name, folder = _usable_name(options.name or file_name), path.with_name("read")
    identity = hash_of_file(path) + options.model_dump_json(exclude_defaults=True)
    upload_hash = f"{hashlib.sha256(identity.encode()).hexdigest()}:{READING_VERSION}"
    with service.database.write() as connection:
        if earlier := datasets.count_upload(connection, upload_hash):
            return reply_for(earlier), False

    if is_small(path):
        columns = read_file(path, file_name, options, service.settings, folder)
        files = [path, *folder.iterdir()]
    else:
        columns, files = {"status": DatasetStatus.PROCESSING}, [path]
    with service.database.write() as connection:
        earlier = datasets.with_upload_hash(connection, upload_hash)
        if earlier and earlier.status == DatasetStatus.FAILED:
            datasets.remove(connection, earlier.id)
        is_new = datasets.add(
            connection,
            files,
            id=new_id(),
            name=name,
            built_in=False,
            upload_hash=upload_hash,
            file_name=file_name,
            hints=_stored_hints(options),
            **columns,
        )
        if not is_new:
            datasets.count_upload(connection, upload_hash)
        row = found(datasets.with_upload_hash(connection, upload_hash), "data set", name)
    if row.status == DatasetStatus.PROCESSING:
        service.enqueue(Job(JobKind.READ_DATASET, row.id))
    return reply_for(row), is_new


def _stored_hints(options: UploadOptions) -> dict[str, Any]:
    return options.model_dump(mode="json", exclude_defaults=True, exclude={"name"})


def _next_reading_name(connection: Connection, name: str) -> str:
    stem = re.sub(r" \(reading \d+\)$", "", name)[:_LONGEST_STEM]
    numbered = (f"{stem} (reading {number})" for number in count(2))
    return next(one for one in numbered if not datasets.matching(connection, one))


def upload_too_large(settings: Settings) -> TooLarge:
    """The error for an upload over the size limit."""
    limit = settings.max_upload_bytes
    return TooLarge(f"the file is over the limit of {limit:,} bytes (ASKWELL_MAX_UPLOAD_BYTES)")


def is_small(path: Path) -> bool:
    """Images are never small, as a few bytes can hold a great many pixels."""
    from askwell.ingest.readers.image_archive import holds_images
    from askwell.ingest.readers.unpacking import unpacked_size

    return not holds_images(path) and unpacked_size(path, READ_AT_ONCE_BYTES) <= READ_AT_ONCE_BYTES


def read_file(
    path: Path, file_name: str, hints: Hints, settings: Settings, folder: Path
) -> dict[str, Any]:
    """Ingest a file, write the data set into `folder`, and return the columns of its row."""
    from askwell.ingest.pipeline import ingest  # The readers take a while to import.

    dataset, description, table = ingest(path, file_name, hints, settings)
    return pack(dataset, description, table, folder)


def _usable_name(name: str) -> str:
    if name in registered(DataSource):
        raise InvalidInput.at("name", f"'{name}' is a built-in data set; choose another `name`")
    try:
        return TypeAdapter(Name).validate_python(name)
    except ValidationError:
        raise InvalidInput.at("name", "give a `name` of 1 to 255 characters on one line") from None
