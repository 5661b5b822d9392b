"""Finding, listing and deleting data sets."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from sqlalchemy import Row
from sqlalchemy.exc import IntegrityError

from askwell.core.component import ByName, registered
from askwell.core.dataset import Dataset
from askwell.core.source import DataSource
from askwell.datasets import archive
from askwell.datasets.description import Description, describe
from askwell.errors import Conflict, FieldError, InvalidInput
from askwell.store import datasets
from askwell.store.tables import DatasetStatus
from askwell.usecases.cache import hash_of_folder
from askwell.usecases.replies import Page, PageQuery, found, page_fields
from askwell.usecases.service import Service
from askwell.validation import Strict, choices, quoted

if TYPE_CHECKING:
    import pyarrow as pa

_UNREAD: dict[str, Any] = {
    **dict.fromkeys(Description.model_fields, 0),
    "task": None,
    "classes": {},
    "columns": [],
    "label_choices": [],
    "leaks": [],
    "warnings": [],
    "reading": None,
}


class DatasetReply(Description):
    """A data set. Its counts are 0 until it is ready."""

    id: str
    name: str
    status: DatasetStatus
    error: str | None
    built_in: bool
    file_name: str | None
    """The uploaded file's name; null for a data set that has no file."""
    hints: dict[str, Any] | None
    """The hints that the file was read with."""
    content_hash: str | None
    created_at: datetime


class DatasetPage(Page[DatasetReply]):
    pass


class Deletion(Strict):
    unless_shared: bool = False
    """Refuse if a second upload was answered with this data set, as someone else may rely on it."""


def reply_for(row: Row[Any]) -> DatasetReply:
    return DatasetReply.model_validate({**row._mapping, **(row.description or _UNREAD)})


def get(service: Service, dataset_id: str) -> DatasetReply:
    if dataset_id in registered(DataSource):
        return reply_for(_built_in(service, ByName(DataSource).parse(dataset_id)))
    with service.database.read() as connection:
        return reply_for(found(datasets.get(connection, dataset_id), "data set", dataset_id))


def page(service: Service, query: PageQuery) -> DatasetPage:
    with service.database.read() as connection:
        unstored = registered(DataSource).keys() - datasets.built_in_ids(connection)
    for name in unstored:
        get(service, name)
    with service.database.read() as connection:
        rows = datasets.page(connection, query.limit + 1, query.cursor)
    return DatasetPage(**page_fields(rows, query, reply_for))


def delete(service: Service, dataset_id: str, unless_shared: bool = False) -> None:
    if dataset_id in registered(DataSource):
        raise Conflict(f"'{dataset_id}' is built in and cannot be deleted")
    try:
        with service.database.deleting() as connection:
            row = found(datasets.lock(connection, dataset_id), "data set", dataset_id)
            if unless_shared and row.upload_count > 1:
                raise Conflict("this data set was uploaded more than once, so others may use it")
            datasets.remove(connection, dataset_id)
    except IntegrityError:
        raise Conflict("experiments or campaigns use this data set; delete them first") from None
    service.cache.prune()


def resolve(service: Service, reference: str | DataSource, field: str) -> Row[Any]:
    """The ready data set that a specification's `field` means."""
    if isinstance(reference, DataSource):
        return _built_in(service, reference)
    with service.database.read() as connection:
        rows = datasets.matching(connection, reference)
        if not rows:
            recent = [row.name for row in datasets.page(connection, 20, None) if not row.built_in]
            known = choices(reference, {*registered(DataSource), *recent})
            raise InvalidInput.at(field, f"no data set is named {quoted(reference)}; {known}")
    usable = [row for row in rows if row.status != DatasetStatus.FAILED]
    rows = [row for row in rows if row.id == reference] or usable or rows[-1:]
    if len(rows) > 1:
        ids = ", ".join(f"{row.id} ({_provenance(row)})" for row in rows)
        raise InvalidInput.at(field, f"several data sets have this name; use one id of: {ids}")
    if rows[0].status == DatasetStatus.FAILED:
        raise InvalidInput.at(field, f"its file could not be read: {rows[0].error}")
    if rows[0].status == DatasetStatus.PROCESSING:
        raise InvalidInput.at(field, "its file is still being read; wait until it is `ready`")
    return rows[0]


def _provenance(row: Row[Any]) -> str:
    """What tells an upload from another of the same name."""
    hints = [f"{key}={quoted(value)}" for key, value in (row.hints or {}).items()]
    return "; ".join([f"uploaded {row.created_at:%Y-%m-%d %H:%M} UTC", *hints])


def load_all(service: Service, references: Sequence[str | DataSource]) -> list[Dataset]:
    """The data of a specification's `datasets`. Nothing is stored, as it may be only a draft."""
    loaded: dict[str, Dataset] = {}
    errors: list[FieldError] = []
    for position, reference in enumerate(references):
        field = f"datasets.{position}"
        try:
            dataset_id, dataset = _load(service, reference, field)
        except InvalidInput as refusal:
            errors += refusal.errors
            continue
        if dataset_id in loaded:
            errors.append(FieldError(field, "this data set is listed twice"))
        loaded[dataset_id] = dataset
    if errors:
        raise InvalidInput(errors)
    return list(loaded.values())


def _load(service: Service, reference: str | DataSource, field: str) -> tuple[str, Dataset]:
    if isinstance(reference, DataSource):
        dataset_id, _ = _identity(reference)
        with service.database.read() as connection:
            is_stored = datasets.get(connection, dataset_id) is not None
        if not is_stored:
            return dataset_id, _generated(reference)
    else:
        dataset_id = resolve(service, reference, field).id
    return dataset_id, service.cache.dataset(dataset_id)


def pack(
    dataset: Dataset, description: Description, table: "pa.Table | None", folder: Path
) -> dict[str, Any]:
    """Write a data set's files into `folder`, and return the columns of its row."""
    archive.save(dataset, table, folder)
    return {
        "status": DatasetStatus.READY,
        "description": description.model_dump(mode="json"),
        "content_hash": hash_of_folder(folder),
    }


def _built_in(service: Service, source: DataSource) -> Row[Any]:
    """Stored on first use like an upload, so that every worker sees the very same numbers."""
    dataset_id, name = _identity(source)
    with service.database.read() as connection:
        if row := datasets.get(connection, dataset_id):
            return row
    dataset = _generated(source)
    with TemporaryDirectory() as scratch:
        columns = pack(dataset, describe(dataset), None, Path(scratch))
        with service.database.write() as connection:
            files = Path(scratch).iterdir()
            datasets.add(connection, files, id=dataset_id, name=name, built_in=True, **columns)
            return found(datasets.get(connection, dataset_id), "data set", dataset_id)


def _identity(source: DataSource) -> tuple[str, str]:
    """The id and the name."""
    if source == ByName(DataSource).parse(source.name):
        return source.name, source.name
    digest = hashlib.sha256(source.model_dump_json().encode()).hexdigest()[:12]
    changed = source.model_dump(exclude_defaults=True)
    listed = ", ".join(f"{key}={value}" for key, value in changed.items())
    return f"{source.name}-{digest}", f"{source.name} ({listed})"


@lru_cache(1)
def _generated(source: DataSource) -> Dataset:
    """A form asks for pairings and an estimate, and then submits."""
    return source.load()
