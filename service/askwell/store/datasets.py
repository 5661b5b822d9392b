"""Data sets and their files, which are kept in parts because both databases cap a value."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, or_, select, update

from askwell.store.database import upsert
from askwell.store.tables import DatasetStatus, dataset_files, datasets, utc_now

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


def matching(connection: Connection, name_or_id: str) -> list[Row[Any]]:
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
    unclaimed = select(datasets.c.id).filter_by(status=DatasetStatus.PROCESSING, lease=None)
    return list(connection.scalars(unclaimed.order_by(datasets.c.id)))


def claim(connection: Connection, dataset_id: str, lease: str) -> Row[Any] | None:
    unclaimed = update(datasets).filter_by(
        id=dataset_id, status=DatasetStatus.PROCESSING, lease=None
    )
    return connection.execute(unclaimed.values(lease=lease).returning(datasets)).first()


def conclude(connection: Connection, lease: str, files: Iterable[Path], **values: Any) -> None:
    """Replace an upload by what was read from it, unless the lease was lost meanwhile."""
    held = update(datasets).filter_by(lease=lease).values(lease=None, **values)
    if dataset_id := connection.scalar(held.returning(datasets.c.id)):
        connection.execute(delete(dataset_files).filter_by(dataset_id=dataset_id))
        _put_files(connection, dataset_id, files)


def lose(connection: Connection, lease: str) -> int:
    """Count a lost lease, and return how many workers have now died reading its upload."""
    lost = update(datasets).filter_by(lease=lease).values(losses=datasets.c.losses + 1)
    return connection.scalar(lost.returning(datasets.c.losses)) or 0


def release(connection: Connection, lease: str) -> None:
    connection.execute(update(datasets).filter_by(lease=lease).values(lease=None))


def remove(connection: Connection, dataset_id: str) -> None:
    connection.execute(delete(datasets).filter_by(id=dataset_id))


def download(connection: Connection, dataset_id: str, folder: Path) -> None:
    """Write the data set's files into `folder`, holding one part in memory at a time."""
    parts = select(dataset_files.c.name, dataset_files.c.part).filter_by(dataset_id=dataset_id)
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
