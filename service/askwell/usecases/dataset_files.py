"""A data set's files: packing them, and this machine's verified copies."""

import hashlib
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import structlog
from sqlalchemy.exc import NoResultFound

from askwell.core.dataset import Dataset
from askwell.datasets import archive
from askwell.datasets.description import Description
from askwell.errors import Conflict
from askwell.settings import Settings
from askwell.store import datasets
from askwell.store.database import Database
from askwell.store.tables import DatasetStatus
from askwell.temporary import is_temporary, remove_abandoned, temporary_folder
from askwell.usecases.replies import found

if TYPE_CHECKING:
    import pyarrow as pa

log = structlog.get_logger()

_IN_USE_SECONDS = 60
"""A copy that was used so recently is not evicted, as a process may be about to open it."""

Stamp: TypeAlias = tuple[tuple[str, int, int, int, int], ...]
"""Changes whenever a file of a folder is written, replaced, added or removed."""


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


def hash_of_file(path: Path) -> str:
    """The SHA-256 of a file, in hex."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_of_folder(folder: Path) -> str:
    """The SHA-256 of a folder's file names and contents, in hex."""
    listing = "".join(f"{path.name} {hash_of_file(path)}\n" for path in sorted(folder.iterdir()))
    return hashlib.sha256(listing.encode()).hexdigest()


class LocalCopies:
    """Folders named by the hash of their content, shared by the processes of one machine."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._database, self._most_bytes = database, settings.max_cache_bytes
        of_database = hashlib.sha256(str(database.engine.url).encode()).hexdigest()[:12]
        self._root = settings.cache / "datasets" / of_database
        self._verified: dict[str, Stamp] = {}
        self._first_stamps: dict[Path, Stamp] = {}

    def get(self, dataset_id: str, content_hash: str) -> tuple[Path, Stamp]:
        """A whole copy. Each process hashes it on first use, and again if a file has changed."""
        folder = self._root / content_hash
        stamp = self._verified[content_hash] = self._verify(dataset_id, folder)
        self._first_stamps.setdefault(folder, stamp)
        return folder, stamp

    def have_changed(self) -> bool:
        """Whether a copy has changed since `get` gave it out. Each change is reported once."""
        has_changed = False
        for folder, stamp in list(self._first_stamps.items()):
            with suppress(OSError):
                if _stamp(folder) == stamp:
                    continue
            has_changed |= folder.exists()  # The maps of an evicted copy stay whole.
            del self._first_stamps[folder]
        return has_changed

    def _verify(self, dataset_id: str, folder: Path) -> Stamp:
        with suppress(OSError):
            stamp = _stamp(folder)
            if self._verified.get(folder.name) == stamp or hash_of_folder(folder) == folder.name:
                os.utime(folder)
                return stamp
        if folder.exists():
            log.warning("a cached data set is damaged, and is fetched again", dataset=dataset_id)
        self._fetch(dataset_id, folder)
        return _stamp(folder)

    def prune(self, room_for: int = 0) -> None:
        """Remove copies of deleted data sets, and the least recently used past the size limit."""
        remove_abandoned(self._root)
        present = [folder for folder in self._root.glob("*") if not is_temporary(folder)]
        with self._database.read() as connection:
            stored = datasets.content_hashes(connection)
        for folder in present:
            if folder.name not in stored:
                shutil.rmtree(folder, ignore_errors=True)

        copies = []
        for folder in self._root.parent.glob("*/*"):  # Of every database.
            with suppress(OSError):
                if not is_temporary(folder):
                    copies.append((folder.stat().st_mtime, _size(folder), folder))
        excess = room_for + sum(size for _, size, _ in copies) - self._most_bytes
        for used_at, size, folder in sorted(copies):
            if excess > 0 and time.time() > used_at + _IN_USE_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)
                excess -= size

    def _fetch(self, dataset_id: str, folder: Path) -> None:
        self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._database.read() as connection:
            size = datasets.stored_bytes(connection, dataset_id)
        self.prune(room_for=size)
        with temporary_folder(self._root) as download:
            with self._database.read() as connection, suppress(NoResultFound):
                datasets.download(connection, dataset_id, download)
            if hash_of_folder(download) != folder.name:
                with self._database.read() as connection:
                    found(datasets.get(connection, dataset_id), "data set", dataset_id)
                raise Conflict(
                    f"the database's copy of the data set '{dataset_id}' is damaged; "
                    "restore a backup, or delete it and upload it again"
                )
            try:
                download.rename(folder)
            except OSError:
                # File by file, so that the folder never vanishes from under another process.
                names = {path.name for path in download.iterdir()}
                for name in names:
                    (download / name).replace(folder / name)
                for stray in (path for path in folder.iterdir() if path.name not in names):
                    stray.unlink(missing_ok=True)


def _stamp(folder: Path) -> Stamp:
    stats = ((path.name, path.stat()) for path in sorted(folder.iterdir()))
    return tuple(
        (name, at.st_ino, at.st_size, at.st_mtime_ns, at.st_ctime_ns) for name, at in stats
    )


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.iterdir())
