"""Connections and transactions that behave alike on SQLite and Postgres."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from pydantic_core import from_json, to_json
from sqlalchemy import URL, Connection, Engine, Float, Table, create_engine, exc, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from askwell.errors import AskwellError, Unavailable
from askwell.settings import Settings
from askwell.store.sqlite import Sqlite

if TYPE_CHECKING:
    from askwell.store.postgres import Postgres

_LONGEST_QUEUE_SECONDS = 0.25


class Database:
    """A pool of connections. A fault of the database is raised as `Unavailable`, with its cause."""

    def __init__(self, settings: Settings, connections: int = 2, **engine_options: Any) -> None:
        """At most `connections` are open at once, and half of them are kept when idle."""
        url = database_url(settings)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine: Engine = create_engine(
            url,
            pool_size=connections // 2,
            max_overflow=connections - connections // 2,
            pool_pre_ping=not self.is_sqlite,
            hide_parameters=True,
            json_serializer=lambda value: to_json(value, inf_nan_mode="null").decode(),
            json_deserializer=from_json,
            **engine_options,
        )
        timeout = settings.database_timeout_seconds
        self._writing = threading.Lock()
        self.backend: Sqlite | Postgres
        if self.is_sqlite:
            self.backend = Sqlite(self.engine, timeout)
        else:
            from askwell.store import postgres  # A laptop need not import the driver.

            self.backend = postgres.Postgres(self.engine, settings.lease_seconds, timeout)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection on which each statement sees the latest commits."""
        try:
            with self.engine.connect() as connection:
                self.backend.prepare(connection)
                yield connection
        except exc.TimeoutError as error:
            raise Unavailable("every database connection is busy") from error
        except exc.DBAPIError as error:
            if cause := self.backend.cause_of(error.orig or error):
                raise Unavailable(cause) from error
            is_outage = isinstance(error, exc.OperationalError | exc.InterfaceError)
            if error.connection_invalidated or (is_outage and not self.is_sqlite):
                raise Unavailable("the database cannot be reached") from error
            raise

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction, on disk by the time the block ends."""
        with self._turn_to_write(), self.read() as connection, connection.begin():
            self.backend.begin(connection)
            yield connection

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        """SQLite's writers wait by ever longer sleeps, so one process's threads queue here first.

        After a short wait a thread goes on regardless, and SQLite's own lock and timeout decide.
        """
        has_turn = self.is_sqlite and self._writing.acquire(timeout=_LONGEST_QUEUE_SECONDS)
        try:
            yield
        finally:
            if has_turn:
                self._writing.release()

    @contextmanager
    def deleting(self) -> Iterator[Connection]:
        """Like `write`, for a transaction that frees space. It works on a full disk too."""
        with self.read() as connection, self.backend.freeing_space(connection):
            self.backend.begin(connection)
            yield connection
            connection.commit()

    def keep_reserve(self) -> None:
        """Set aside the space that `deleting` needs on a full disk. Postgres does so itself."""
        if isinstance(self.backend, Sqlite):
            self.backend.keep_reserve()

    def check_writable(self) -> None:
        """Raise `Unavailable` if the disk is full or the database is read-only."""
        with self.read() as connection:
            self.backend.check_writable(connection)


def database_url(settings: Settings) -> URL:
    """The configured database's URL, or by default a SQLite file in askwell's home."""
    if settings.database_url is None:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        return URL.create("sqlite", database=str(settings.home.resolve() / "askwell.db"))
    advice = "ASKWELL_DATABASE_URL must be postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE"
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (exc.ArgumentError, ValueError):
        raise AskwellError(advice) from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        if "@" in (url.host or ""):
            raise AskwellError(f"{advice}; write an @ in the password as %40")
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise AskwellError(advice)
    return url


def explain(failure: Exception) -> str:
    """For operators' logs: with the driver's own words, which name hosts and users."""
    cause = getattr(failure.__cause__, "orig", None)
    return f"{failure}: {cause}".partition("\n")[0] if cause else repr(failure)


class now(FunctionElement[float]):
    """The database's clock in seconds, by which every lease is judged."""

    type = Float()
    inherit_cache = True


@compiles(now)
def _postgres_now(*_: Any, **__: Any) -> str:
    return "extract(epoch from clock_timestamp())::float8"


@compiles(now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400)"


def upsert(database: Connection | str, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An insert that offers `on_conflict_do_…`, for a connection or the name of its dialect."""
    dialect = database if isinstance(database, str) else database.dialect.name
    return sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)


def new_id() -> str:
    """Unique, and ordered by time, so that an id can serve as a list's cursor."""
    return f"{time.time_ns() // 1000:013x}{secrets.token_hex(3)}"
