"""A folder in which `askwell.run` keeps its trials, so that later runs can reuse them."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import SecretStr

from askwell.client.files import reporting_file_errors
from askwell.client.scratch import LocalResults, opened, scratch_settings
from askwell.errors import Conflict
from askwell.settings import Settings
from askwell.store import experiments
from askwell.store.schema import migrate
from askwell.store.tables import ACTIVE
from askwell.usecases.service import Service

_MOST_UNFINISHED = 1000


@dataclass(frozen=True)
class TrialStore(LocalResults):
    """An SQLite database in `folder`. Results read from it on demand."""

    folder: Path

    @contextmanager
    def for_run(self, settings: Settings) -> Iterator[Service]:
        """A service on the store, which no other run may use meanwhile."""
        with reporting_file_errors(self.folder):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with opened(self._with_database(settings)) as service:
            migrate(service.database)
            with self._locked():
                _cancel_unfinished(service)
                yield service

    @contextmanager
    def _opened(self) -> Iterator[Service]:
        with scratch_settings() as settings, opened(self._with_database(settings)) as service:
            yield service

    def _service(self) -> AbstractContextManager[Service]:
        if not (self.folder / "trials.db").exists():
            raise Conflict(f"the store {self.folder} has been removed, and this result with it")
        return self._opened()

    def _with_database(self, settings: Settings) -> Settings:
        url = SecretStr(f"sqlite:///{self.folder / 'trials.db'}")
        return settings.model_copy(update={"database_url": url})

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Only a run's own processes have its Python objects, so two cannot share the tasks."""
        with closing(sqlite3.connect(self.folder / "lock", timeout=0)) as lock:
            try:
                lock.execute("BEGIN EXCLUSIVE")
            except sqlite3.OperationalError:
                message = f"another run is using the store {self.folder}; wait, or name another"
                raise Conflict(message) from None
            yield


def _cancel_unfinished(service: Service) -> None:
    """What an interrupted run finished stays, to be reused."""
    with service.database.write() as connection:
        for status in ACTIVE:
            wanted = experiments.matching(status, None, None, None, None, None)
            for row in experiments.page(connection, _MOST_UNFINISHED, None, *wanted):
                experiments.cancel(connection, row.id)
