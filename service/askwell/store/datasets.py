"""Data sets and their files, which are kept in parts because both databases cap a value."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Row, delete, exists, func, insert, or_, select, update

from askwell.store import tasks
from askwell.store.campaign_tables import campaigns
from askwell.store.database import upsert
from askwell.store.tables import (
    DatasetStatus,
    dataset_files,
    datasets,
    experiment_datasets,
    utc_now,
)

ORIGINAL = "upload"
"""The name of the file as it was uploaded, which is kept so that it can be read again."""

_PART_BYTES = 8 * 1024**2


def add(connection: Connection, files: Iterable[Path], **values: Any) -> bool:
    """False if an equal data set was added first."""
    statement = upsert(connection, datasets).values(created_at=utc_now(), **values)
    if not connection.scalar(statement.on_conflict_do_nothing().returning(datasets.c.id)):
        return False
    _put_files(connection, values["id"], files)
    return True


def get(connection: Connection, dataset_id: str) -> Row[Any] | None:
    return connection.execute(select(datasets).where(datasets.c.id == dataset_id)).first()


def with_upload_hash(connection: Connection, upload_hash: str) -> Row[Any] | None:
    return connection.execute(select(datasets).filter_by(upload_hash=upload_hash)).first()


def count_upload(connection: Connection, upload_hash: str) -> Row[Any] | None:
    """Note one more upload of a data set that is ready or being read, if there is one."""
    same = update(datasets).filter_by(upload_hash=upload_hash)
    same = same.where(datasets.c.status != DatasetStatus.FAILED)
    counted = same.values(upload_count=datasets.c.upload_count + 1).returning(datasets)
    return connection.execute(counted).first()


def lock(connection: Connection, dataset_id: str) -> Row[Any] | None:
    return connection.execute(select(datasets).filter_by(id=dataset_id).with_for_update()).first()


def matching(connection: Connection, name_or_id: str) -> list[Row[Any]]:
    """The data sets with this id or name."""
    matches = or_(datasets.c.id == name_or_id, datasets.c.name == name_or_id)
    return list(connection.execute(select(datasets).where(matches).order_by(datasets.c.id)))


def page(connection: Connection, limit: int, after: str | None) -> list[Row[Any]]:
    """Uploads, newest first, and then the built-in data sets."""
    order = (datasets.c.built_in, datasets.c.id.desc())
    statement = select(datasets).order_by(*order).limit(limit)
    if after:
        is_later = datasets.c.id < after
        last = get(connection, after)
        if last and last.built_in:
            statement = statement.where(datasets.c.built_in, is_later)
        else:
            statement = statement.where(datasets.c.built_in | is_later)
    return list(connection.execute(statement))


def built_in_ids(connection: Connection) -> set[str]:
    return set(connection.scalars(select(datasets.c.id).where(datasets.c.built_in)))


def content_hashes(connection: Connection) -> set[str]:
    return set(connection.scalars(select(datasets.c.content_hash)))


def waiting(connection: Connection) -> list[str]:
    """The ids of uploads that a worker has yet to read."""
    unread = select(datasets.c.id).filter_by(status=DatasetStatus.PROCESSING, built_in=False)
    return list(connection.scalars(unread.filter_by(appended_to=None).order_by(datasets.c.id)))


def appending(connection: Connection) -> list[str]:
    unread = select(datasets.c.id).filter_by(status=DatasetStatus.PROCESSING)
    return list(connection.scalars(unread.where(datasets.c.appended_to.is_not(None))))


def replace(connection: Connection, files: Iterable[Path], **values: Any) -> None:
    """Store a data set in place of any pending one of its id, and of that one's file."""
    connection.execute(delete(datasets).filter_by(id=values["id"]))
    add(connection, files, **values)


def conclude(connection: Connection, dataset_id: str, files: Iterable[Path], **values: Any) -> None:
    """Store what was read from an upload, unless it was deleted. A failure keeps no file."""
    unread = update(datasets).filter_by(id=dataset_id, status=DatasetStatus.PROCESSING)
    if connection.execute(unread.values(**values)).rowcount:
        if values["status"] == DatasetStatus.FAILED:
            connection.execute(delete(dataset_files).filter_by(dataset_id=dataset_id))
        _put_files(connection, dataset_id, files)


def give_up(connection: Connection, dataset_id: str, error: str) -> None:
    """Mark an upload as failed."""
    conclude(connection, dataset_id, [], status=DatasetStatus.FAILED, error=error)


def remove(connection: Connection, dataset_id: str) -> None:
    connection.execute(delete(datasets).filter_by(id=dataset_id))
    tasks.cancel(connection, dataset_id)


def fill(connection: Connection, dataset_id: str, files: Iterable[Path], **values: Any) -> None:
    """Store a generated data set, unless another worker has."""
    pending = update(datasets).filter_by(id=dataset_id, status=DatasetStatus.PROCESSING)
    if connection.scalar(pending.values(**values).returning(datasets.c.id)):
        _put_files(connection, dataset_id, files)


def renew(connection: Connection, dataset_id: str) -> Row[Any] | None:
    """Reset a data set's `created_at`, which postpones its removal as unused."""
    renewed = update(datasets).filter_by(id=dataset_id).values(created_at=utc_now())
    return connection.execute(renewed.returning(datasets)).first()


def unused_generated(connection: Connection, before: datetime) -> list[str]:
    """With default parameters, a source has its name as its id, and is always listed."""
    unused = select(datasets.c.id).where(
        datasets.c.built_in,
        datasets.c.id != datasets.c.name,
        datasets.c.created_at < before,
        ~exists().where(experiment_datasets.c.dataset_id == datasets.c.id),
        ~exists().where(campaigns.c.dataset_id == datasets.c.id),
    )
    return list(connection.scalars(unused))


def remove_if_older(connection: Connection, dataset_id: str, before: datetime) -> None:
    old = delete(datasets).filter_by(id=dataset_id).where(datasets.c.created_at < before)
    connection.execute(old)


def stored_bytes(connection: Connection, dataset_id: str) -> int:
    """The size of the data set's archive."""
    size = select(func.sum(func.length(dataset_files.c.content)))
    size = size.where(dataset_files.c.dataset_id == dataset_id, dataset_files.c.name != ORIGINAL)
    return connection.scalar(size) or 0


def download(connection: Connection, dataset_id: str, folder: Path, original: bool = False) -> None:
    """Write the data set's archive, or else its `original`, into `folder`, a part at a time."""
    is_original = dataset_files.c.name == ORIGINAL
    parts = select(dataset_files.c.name, dataset_files.c.part).filter_by(dataset_id=dataset_id)
    parts = parts.where(is_original if original else ~is_original)
    for name, part in connection.execute(parts.order_by("name", "part")).all():
        content = select(dataset_files.c.content).filter_by(
            dataset_id=dataset_id, name=name, part=part
        )
        with (folder / name).open("ab") as file:
            file.write(connection.execute(content).scalar_one())


def _put_files(connection: Connection, dataset_id: str, files: Iterable[Path]) -> None:
    for path in files:
        with path.open("rb") as file:
            for part in range(path.stat().st_size // _PART_BYTES + 1):
                key = {"dataset_id": dataset_id, "name": path.name, "part": part}
                connection.execute(insert(dataset_files), key | {"content": file.read(_PART_BYTES)})


def original_part(connection: Connection, dataset_id: str, part: int) -> bytes | None:
    """One part of the uploaded file. None past its end."""
    own = select(dataset_files.c.content).filter_by(dataset_id=dataset_id, name=ORIGINAL, part=part)
    content: bytes | None = connection.scalar(own)
    return content


def has_original(connection: Connection, dataset_id: str) -> bool:
    """Whether the uploaded file itself is stored."""
    parts = select(dataset_files.c.part).filter_by(dataset_id=dataset_id, name=ORIGINAL)
    return connection.execute(parts.limit(1)).first() is not None
