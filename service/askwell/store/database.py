"""Connections and transactions that behave alike on SQLite and Postgres."""

import secrets
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic_core import from_json, to_json
from sqlalchemy import URL, Connection, Engine, Float, Table, create_engine, event, exc, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from askwell.errors import AskwellError, Unavailable
from askwell.settings import Settings

_SQLITE_BUSY_SECONDS = 60
_UNDEFINED_TABLE = "42P01"
_USELESS_CONNECTION = ("25P03", "25006")
"""Its transaction idled too long, or its server has become a read-only standby."""


class Database:
    def __init__(self, settings: Settings, connections: int = 2) -> None:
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
            connect_args=(
                {"timeout": _SQLITE_BUSY_SECONDS, "isolation_level": None}
                if self.is_sqlite
                else {"connect_timeout": 2, "tcp_user_timeout": 10_000, "keepalives_idle": 10}
            ),
        )
        self._lease_seconds = settings.lease_seconds
        event.listen(self.engine, "connect", _set_up_sqlite if self.is_sqlite else self._set_up)
        event.listen(self.engine, "handle_error", _discard_if_useless)

    def _set_up(self, connection: Any, _: Any) -> None:
        # A frozen process must lose its row locks along with its lease.
        milliseconds = int(1000 * max(self._lease_seconds, 5))
        connection.execute(f"SET idle_in_transaction_session_timeout = {milliseconds}")
        connection.execute("SET jit = off")
        connection.commit()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection on which each statement sees the latest commits."""
        with _reporting_outages(), self.engine.connect() as connection:
            if not self.is_sqlite:
                connection.execution_options(isolation_level="AUTOCOMMIT")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction, on disk by the time the block ends."""
        with _reporting_outages(), self.engine.begin() as connection:
            if self.is_sqlite:
                # A deferred write would fail at once, whatever the busy timeout.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection


def database_url(settings: Settings) -> URL:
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


def _set_up_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    # Switching a new file to WAL ignores the busy timeout, so processes take turns by hand.
    for attempts_left in reversed(range(200)):
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or not attempts_left:
                raise
            time.sleep(0.05)
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute(f"PRAGMA journal_size_limit = {64 * 1024**2}")


def _discard_if_useless(context: ExceptionContext) -> None:
    if getattr(context.original_exception, "sqlstate", None) in _USELESS_CONNECTION:
        context.is_disconnect = True


def explain(failure: Exception) -> str:
    """For operators' logs: with the driver's own words, which name hosts and users."""
    cause = getattr(failure.__cause__, "orig", None)
    return f"{failure}: {cause}".partition("\n")[0] if cause else repr(failure)


@contextmanager
def _reporting_outages() -> Iterator[None]:
    try:
        yield
    except exc.TimeoutError as error:
        raise Unavailable("every database connection is busy") from error
    except exc.DBAPIError as error:
        state = getattr(error.orig, "sqlstate", None)
        if state == _UNDEFINED_TABLE or "no such table" in str(error.orig):
            raise Unavailable("the database has no schema; run `askwell migrate`") from error
        is_outage = isinstance(error, exc.OperationalError | exc.InterfaceError)
        if is_outage or error.connection_invalidated:
            raise Unavailable("the database cannot be reached") from error
        raise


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


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An insert that offers `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def new_id() -> str:
    """Unique, and ordered by time, so that an id can serve as a list's cursor."""
    return f"{time.time_ns() // 1000:013x}{secrets.token_hex(3)}"
