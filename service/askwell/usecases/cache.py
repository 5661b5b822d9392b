"""A process's copies of data sets and specifications."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from sqlalchemy import Row

from askwell.core.dataset import Dataset
from askwell.datasets import archive
from askwell.errors import NotFound
from askwell.settings import Settings
from askwell.spec import ExperimentSpec
from askwell.store import datasets, experiments
from askwell.store.database import Database
from askwell.usecases import generated
from askwell.usecases.dataset_files import LocalCopies, Stamp
from askwell.usecases.replies import found
from askwell.validation import parse


class Cache:
    """Loads data sets and specifications by id, and keeps the recently used ones."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._database, self._copies = database, LocalCopies(settings, database)
        self._load = lru_cache(8)(lambda folder, _stamp: archive.load(folder))
        self._stored_spec = lru_cache(16)(self._read_spec)
        self.pinned: dict[str, ExperimentSpec] = {}
        """Specifications that the database cannot give back, such as those with an estimator."""

    def spec(self, experiment_id: str) -> ExperimentSpec:
        """An experiment's specification. Its `repeats` may since have grown."""
        if pinned := self.pinned.get(experiment_id):
            return pinned
        with self._database.read() as connection:
            revision = experiments.revision(connection, experiment_id)
        return self._stored_spec(experiment_id, revision)

    def dataset(self, dataset_id: str) -> Dataset:
        """A data set, verified against its hash. One that is still to be generated is made now."""
        return self._load(*self._copy(dataset_id))

    def dataset_or_placeholder(self, dataset_id: str) -> Dataset:
        """For requests, which leave the generating of large data sets to workers."""
        source = generated.pending_source(self._row(dataset_id))
        return (source and source.placeholder()) or self.dataset(dataset_id)

    def folder(self, dataset_id: str) -> Path:
        """Where a data set's verified files are on this machine."""
        return self._copy(dataset_id)[0]

    def was_damaged(self) -> bool:
        """Whether the files of a data set in use have changed since this was last asked."""
        return self._copies.have_changed()

    def prune(self) -> None:
        """Remove this machine's copies of deleted data sets, and those past the size limit."""
        self._copies.prune()

    def _copy(self, dataset_id: str) -> tuple[Path, Stamp]:
        row = self._row(dataset_id)
        if source := generated.pending_source(row):
            generated.make(self._database, dataset_id, source)
            row = self._row(dataset_id)
        if row.content_hash is None:
            raise NotFound(f"no ready data set has the id '{dataset_id}'")
        return self._copies.get(dataset_id, row.content_hash)

    def _row(self, dataset_id: str) -> Row[Any]:
        with self._database.read() as connection:
            return found(datasets.get(connection, dataset_id), "data set", dataset_id)

    def _read_spec(self, experiment_id: str, _revision: int | None) -> ExperimentSpec:
        with self._database.read() as connection:
            row = experiments.get(connection, experiment_id)
        if row is None:
            raise NotFound(f"no experiment has the id '{experiment_id}'")
        return parse(ExperimentSpec, row.spec)
