"""Built-in and generated data sets. They are stored, so that every worker sees the same numbers.

A small one is made when it is first named. A large one is checked on a placeholder and listed as
`processing`, until the first worker that needs it has made it.
"""

import hashlib
from datetime import timedelta
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, Row

from askwell.core.component import ByName
from askwell.core.dataset import Dataset
from askwell.core.placeholder import Placeholder
from askwell.core.source import DataSource
from askwell.datasets.description import describe, describe_placeholder
from askwell.errors import InvalidInput
from askwell.store import datasets
from askwell.store.database import Database
from askwell.store.tables import DatasetStatus, utc_now
from askwell.temporary import temporary_folder
from askwell.usecases.dataset_files import pack
from askwell.usecases.replies import found

SMALL_VALUES = 100_000
KEPT_UNUSED = timedelta(hours=1)


def identity(source: DataSource) -> tuple[str, str]:
    """The id and the name."""
    if source == ByName(DataSource).parse(source.name):
        return source.name, source.name
    digest = hashlib.sha256(source.model_dump_json().encode()).hexdigest()[:12]
    changed = source.model_dump(exclude_defaults=True)
    listed = ", ".join(f"{key}={value}" for key, value in changed.items())
    return f"{source.name}-{digest}", f"{source.name} ({listed})"


def register(database: Database, source: DataSource) -> Row[Any]:
    """The source's row, which is added if need be."""
    dataset_id, name = identity(source)
    with database.read() as connection:
        row = datasets.get(connection, dataset_id)
    if row and (dataset_id == source.name or utc_now() - row.created_at < KEPT_UNUSED / 2):
        return row
    if row:
        with database.write() as connection:
            if renewed := datasets.renew(connection, dataset_id):  # It must outlast this request.
                return renewed
    placeholder = source.placeholder()
    dataset = placeholder if placeholder and placeholder.values > SMALL_VALUES else loaded(source)
    with temporary_folder() as folder:
        if isinstance(dataset, Placeholder):
            columns = {
                "status": DatasetStatus.PROCESSING,
                "description": describe_placeholder(dataset).model_dump(mode="json"),
                "hints": source.model_dump(mode="json"),
            }
        else:
            columns = pack(dataset, describe(dataset), None, folder)
        with database.write() as connection:
            files = folder.iterdir()
            datasets.add(connection, files, id=dataset_id, name=name, built_in=True, **columns)
            return found(datasets.get(connection, dataset_id), "data set", dataset_id)


def pending_source(row: Row[Any]) -> DataSource | None:
    """What is to make a data set that has not been made yet."""
    is_pending = row.built_in and row.status == DatasetStatus.PROCESSING
    return ByName(DataSource).parse(row.hints) if is_pending else None


def make(database: Database, dataset_id: str, source: DataSource) -> None:
    """Of several workers that do this at once, the first to finish stores its data."""
    dataset = source.load()
    description = describe(dataset)
    if sum(count > 0 for count in description.classes.values()) == 1:
        raise InvalidInput.at("datasets", f"all rows of {identity(source)[1]} have the same label")
    with temporary_folder() as folder:
        columns = pack(dataset, description, None, folder)
        with database.write() as connection:
            datasets.fill(connection, dataset_id, folder.iterdir(), hints=None, **columns)


def with_hashes(connection: Connection, provenance: dict[str, Any]) -> dict[str, Any]:
    """An experiment's provenance, with the hashes of data that were made after its submission."""

    def completed(used: dict[str, Any]) -> dict[str, Any]:
        row = None if used["hash"] else datasets.get(connection, used["id"])
        return used | {"hash": row.content_hash} if row else used

    return provenance | {"datasets": [completed(used) for used in provenance["datasets"]]}


@lru_cache(1)
def loaded(source: DataSource) -> Dataset:
    """A form asks for pairings and an estimate, and then submits."""
    return source.load()
