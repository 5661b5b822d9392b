"""A service that lives in a temporary folder, and the results that outlive it."""

import sqlite3
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import structlog
from pydantic import SecretStr
from sqlalchemy import delete

from askwell.client.inputs import Json
from askwell.settings import Settings, load_settings
from askwell.store.database import Database
from askwell.store.encoding_tables import encoding_chunks
from askwell.store.tables import dataset_files
from askwell.temporary import temporary_folder
from askwell.usecases import bundles, dashboard
from askwell.usecases.service import Service
from askwell.validation import parse

_silencing = threading.Lock()
_silences: list[dict[str, Any] | None] = []


@contextmanager
def scratch_settings() -> Iterator[Settings]:
    """The user's limits, but none of their data, database or broker."""
    with temporary_folder() as home:
        own: dict[str, Any] = {"home": home, "warm_up": False}
        own |= dict.fromkeys(["database_url", "broker_url", "token", "encoding_queue"])
        given = load_settings()
        if "encoders" not in given.model_fields_set:  # The user is the operator here.
            own["encoders"] = ("*", Path.cwd().anchor)
        own["encoding_cache"] = given.encoding_cache or given.cache / "encodings"
        yield given.model_copy(update=own | {"log_level": "ERROR"})


@contextmanager
def opened(settings: Settings, **engine_options: Any) -> Iterator[Service]:
    """A `Service` on the database of `settings`, whose connections are closed at the end."""
    database = Database(settings, connections=6, **engine_options)
    try:
        yield Service(settings, database)
    finally:
        database.engine.dispose()


@contextmanager
def silenced() -> Iterator[None]:
    """No logs until the last run in this process has ended; then structlog is as it was."""
    with _silencing:
        _silences.append(structlog.get_config() if structlog.is_configured() else None)
        structlog.configure(processors=[_drop])
    try:
        yield
    finally:
        with _silencing:
            if earlier := _silences.pop():
                structlog.configure(**earlier)
            else:
                structlog.reset_defaults()


def _drop(logger: Any, method: str, event: Any) -> Any:
    raise structlog.DropEvent


class LocalResults(ABC):
    """What a `Result` reads from, where there is no server."""

    def dashboard(self, experiment_id: str, /, **query: Any) -> Json:
        with self._service() as service:
            asked = parse(dashboard.DashboardQuery, query)
            return dashboard.get(service, experiment_id, asked).model_dump()

    def export(self, experiment_id: str, /, **query: Any) -> Iterator[bytes]:
        from askwell.usecases import exports

        with self._service() as service:
            yield from exports.stream(service, experiment_id, parse(dashboard.ExportQuery, query))

    def bundle(self, experiment_id: str, /, data: bool = False) -> Iterator[bytes]:
        with self._service() as service:
            yield from bundles.stream(service, experiment_id, bundles.BundleQuery(data=data))

    @abstractmethod
    def _service(self) -> AbstractContextManager[Service]: ...


@dataclass(frozen=True)
class Snapshot(LocalResults):
    """A scratch service's database, kept and queried in memory."""

    content: bytes = field(repr=False)

    @classmethod
    def of(cls, service: Service) -> "Snapshot":
        copy = service.settings.home / "snapshot.db"
        with service.database.write() as connection:
            connection.execute(delete(dataset_files))
            connection.execute(delete(encoding_chunks))
        with service.database.read() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(copy),))
        return cls(copy.read_bytes())

    def _service(self) -> AbstractContextManager[Service]:
        never_opened = {"database_url": SecretStr("sqlite:///snapshot")}
        return opened(load_settings().model_copy(update=never_opened), creator=self._connect)

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        connection.deserialize(self.content)
        return connection
