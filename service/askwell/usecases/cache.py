"""A process's copies of what never changes: data sets and specifications."""

import hashlib
import shutil
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

from askwell.core.dataset import Dataset
from askwell.datasets import archive
from askwell.errors import NotFound
from askwell.settings import Settings
from askwell.spec import ExperimentSpec
from askwell.store import datasets, experiments
from askwell.store.database import Database
from askwell.validation import parse

_DOWNLOADING = "downloading-"


class Cache:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._database = database
        of_database = hashlib.sha256(str(database.engine.url).encode()).hexdigest()[:12]
        self._root = settings.cache / "datasets" / of_database
        self._load = lru_cache(8)(lambda *key: archive.load(self._fetch(*key)))
        self._stored_spec = lru_cache(16)(self._read_spec)
        self.pinned: dict[str, ExperimentSpec] = {}
        """Specifications that the database cannot give back, such as those with an estimator."""

    def spec(self, experiment_id: str) -> ExperimentSpec:
        """An experiment's specification. Its `repeats` may since have grown."""
        return self.pinned.get(experiment_id) or self._stored_spec(experiment_id)

    def dataset(self, dataset_id: str) -> Dataset:
        return self._load(dataset_id, self._content_hash(dataset_id))

    def folder(self, dataset_id: str) -> Path:
        """Where a ready data set's files are on this machine."""
        return self._fetch(dataset_id, self._content_hash(dataset_id))

    def prune(self) -> None:
        """Remove this machine's copies of deleted data sets."""
        present = list(self._root.glob("*"))
        with self._database.read() as connection:
            stored = datasets.content_hashes(connection)
        for folder in present:
            if folder.name not in stored and not _is_being_downloaded(folder):
                shutil.rmtree(folder, ignore_errors=True)

    def _content_hash(self, dataset_id: str) -> str:
        with self._database.read() as connection:
            row = datasets.get(connection, dataset_id)
        if row is None or row.content_hash is None:
            raise NotFound(f"no ready data set has the id '{dataset_id}'")
        return str(row.content_hash)

    def _fetch(self, dataset_id: str, content_hash: str) -> Path:
        folder = self._root / content_hash
        if folder.is_dir():
            return folder
        self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.prune()
        with TemporaryDirectory(prefix=_DOWNLOADING, dir=self._root) as scratch:
            download = Path(scratch, "files")
            download.mkdir()
            with self._database.read() as connection:
                datasets.download(connection, dataset_id, download)
            if hash_of_folder(download) != content_hash:
                raise NotFound(f"the data set '{dataset_id}' was deleted while it was being read")
            try:
                download.rename(folder)
            except OSError:
                if not folder.is_dir():  # If it is, another process fetched it first.
                    raise
        return folder

    def _read_spec(self, experiment_id: str) -> ExperimentSpec:
        with self._database.read() as connection:
            row = experiments.get(connection, experiment_id)
        if row is None:
            raise NotFound(f"no experiment has the id '{experiment_id}'")
        return parse(ExperimentSpec, row.spec)


def _is_being_downloaded(folder: Path) -> bool:
    """An older download is one that a killed process left."""
    with suppress(FileNotFoundError):
        return folder.name.startswith(_DOWNLOADING) and time.time() < folder.stat().st_mtime + 86400
    return False


def hash_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_of_folder(folder: Path) -> str:
    listing = "".join(f"{path.name} {hash_of_file(path)}\n" for path in sorted(folder.iterdir()))
    return hashlib.sha256(listing.encode()).hexdigest()
