"""Finding, listing and deleting data sets."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Row
from sqlalchemy.exc import IntegrityError

from askwell.core.component import ByName, registered
from askwell.core.dataset import Dataset
from askwell.core.source import DataSource
from askwell.datasets.description import Description
from askwell.datasets.openml import OpenmlSet, number_in
from askwell.errors import Conflict, FieldError, InvalidInput
from askwell.store import datasets
from askwell.store.tables import DatasetStatus
from askwell.usecases import generated, monitoring, openml
from askwell.usecases.replies import Page, PageQuery, found, page_fields
from askwell.usecases.service import Service
from askwell.validation import Strict, choices, quoted

_GENERATED_VALUES_IN_A_REQUEST = 1_000_000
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
    stalled: str | None = None
    """Why it is not being read, while no live worker serves its queue."""
    built_in: bool
    file_name: str | None
    """The uploaded file's name; null for a data set that has no file."""
    hints: dict[str, Any] | None
    """The hints that the file was read with."""
    content_hash: str | None
    created_at: datetime


class DatasetPage(Page[DatasetReply]):
    """A page of data sets: uploads, newest first, then the built-in ones."""


class Deletion(Strict):
    unless_shared: bool = False
    """Refuse if a second upload was answered with this data set, as someone else may rely on it."""


def reply_for(row: Row[Any]) -> DatasetReply:
    """The API's reply for a data set's row."""
    return DatasetReply.model_validate({**row._mapping, **(row.description or _UNREAD)})


def get(service: Service, dataset_id: str) -> DatasetReply:
    """A data set by id. A built-in one is registered on first use."""
    if dataset_id in registered(DataSource):
        return reply_for(generated.register(service.database, ByName(DataSource).parse(dataset_id)))
    with service.database.read() as connection:
        reply = reply_for(found(datasets.get(connection, dataset_id), "data set", dataset_id))
        if reply.status is DatasetStatus.PROCESSING and not reply.built_in:
            reply.stalled = monitoring.stalled(connection)
        return reply


def fetch_openml(service: Service, wanted: OpenmlSet) -> tuple[DatasetReply, bool]:
    """Have a worker fetch a set of OpenML. The flag is false where it was there already."""
    row, is_new = openml.request(service, wanted.dataset_id)
    return reply_for(row), is_new


def page(service: Service, query: PageQuery) -> DatasetPage:
    with service.database.read() as connection:
        unstored = registered(DataSource).keys() - datasets.built_in_ids(connection)
    for name in unstored:
        get(service, name)
    with service.database.read() as connection:
        rows = datasets.page(connection, query.limit + 1, query.cursor)
    return DatasetPage(**page_fields(rows, query, reply_for))


def delete(service: Service, dataset_id: str, unless_shared: bool = False) -> None:
    """Delete a data set. Raises `Conflict` if it is built in or in use."""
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
        return generated.register(service.database, reference)
    with service.database.read() as connection:
        rows = datasets.matching(connection, reference)
    if not rows and number_in(reference):
        rows = [openml.request(service, reference)[0]]
    with service.database.read() as connection:
        if not rows:
            recent = [row.name for row in datasets.page(connection, 20, None) if not row.built_in]
            known = choices(reference, {*registered(DataSource), *recent})
            raise InvalidInput.at(field, f"no data set is named {quoted(reference)}; {known}")
    usable = _latest_readings([row for row in rows if row.status != DatasetStatus.FAILED])
    rows = [row for row in rows if row.id == reference] or usable or rows[-1:]
    if len(rows) > 1:
        ids = ", ".join(f"{row.id} ({_provenance(row)})" for row in rows)
        raise InvalidInput.at(field, f"several data sets have this name; use one id of: {ids}")
    if rows[0].status == DatasetStatus.FAILED:
        raise InvalidInput.at(field, f"its file could not be read: {rows[0].error}")
    if rows[0].status == DatasetStatus.PROCESSING and not rows[0].built_in:
        doing = "fetched from OpenML" if number_in(reference) else "read"
        raise InvalidInput.at(field, f"its file is still being {doing}; wait until it is `ready`")
    return rows[0]


def _latest_readings(rows: list[Row[Any]]) -> list[Row[Any]]:
    """Of an upload that several releases have read, only the last reading keeps the name."""
    oldest_first = sorted(rows, key=lambda row: row.created_at)
    return list({(r.upload_hash or r.id).partition(":")[0]: r for r in oldest_first}.values())


def _provenance(row: Row[Any]) -> str:
    """What tells an upload from another of the same name."""
    hints = [f"{key}={quoted(value)}" for key, value in (row.hints or {}).items()]
    return "; ".join([f"uploaded {row.created_at:%Y-%m-%d %H:%M} UTC", *hints])


def load_all(service: Service, references: Sequence[str | DataSource]) -> list[Dataset]:
    """The data of a specification's `datasets`. Nothing is stored, as it may be only a draft.

    A large generated data set is given as a `Placeholder`.
    """
    loaded: dict[str, Dataset] = {}
    errors: list[FieldError] = []
    for position, reference in enumerate(references):
        field = f"datasets.{position}"
        try:
            dataset_id, dataset = _load(service, reference, field, len(references))
        except InvalidInput as refusal:
            errors += refusal.errors
            continue
        if dataset_id in loaded:
            errors.append(FieldError(field, "this data set is listed twice"))
        loaded[dataset_id] = dataset
    if errors:
        raise InvalidInput(errors)
    return list(loaded.values())


def _load(
    service: Service, reference: str | DataSource, field: str, among: int
) -> tuple[str, Dataset]:
    if isinstance(reference, DataSource):
        dataset_id, _ = generated.identity(reference)
        most_values = min(generated.SMALL_VALUES, _GENERATED_VALUES_IN_A_REQUEST // among)
        with service.database.read() as connection:
            is_stored = datasets.get(connection, dataset_id) is not None
        # Stored or not, a large one gets the same answer.
        placeholder = reference.placeholder()
        if placeholder and placeholder.values > most_values:
            return dataset_id, placeholder
        if not is_stored:
            return dataset_id, generated.loaded(reference)
    else:
        dataset_id = resolve(service, reference, field).id
    return dataset_id, service.cache.dataset_or_placeholder(dataset_id)
